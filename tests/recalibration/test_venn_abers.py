import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.isotonic import IsotonicRegression

from skcalib.datasets import make_multiclass_predictions
from skcalib.recalibration import VennAbers


def textbook(scores, y, asked, weights=None):
    """Two isotonic refits for each test score."""
    weights = np.ones(len(y)) if weights is None else weights
    return [
        [
            IsotonicRegression()
            .fit([*scores, score], [*y, label], [*weights, 1])
            .predict([score])[0]
            for label in (0, 1)
        ]
        for score in asked
    ]


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("decimals", [1, 2, 12], ids=["tied", "some ties", "untied"])
def test_equals_the_textbook_procedure(rng, decimals, weighted):
    scores = rng.uniform(0.06, 0.94, 300).round(decimals)
    y = rng.binomial(1, scores**2)
    asked = np.concatenate(
        (scores[:25], rng.random(25), [0, 1, min(scores), max(scores)])
    )
    weights = rng.lognormal(5, 1, 300) if weighted else None
    venn = VennAbers().fit(scores, y, weights)
    if weighted:
        weights = weights * weights.sum() / (weights**2).sum()
    lower, upper = np.transpose(textbook(scores, y, asked, weights))
    assert_allclose(venn.predict_interval(asked).T, [lower, upper], atol=1e-12)
    assert_allclose(venn.transform(asked), upper / (1 - lower + upper), atol=1e-12)


@pytest.mark.filterwarnings("ignore::UserWarning")
@given(st.lists(st.tuples(st.sampled_from([0, 2, 4, 6]), st.booleans()), min_size=1))
def test_equals_the_textbook_procedure_on_any_small_sample(rows):
    scores, y = np.transpose(rows)
    asked = np.arange(-1, 8)
    venn = VennAbers(input_type="logit").fit(scores, y)
    assert_allclose(
        venn.predict_interval(asked), textbook(scores, y, asked), atol=1e-12
    )


def test_more_classes_get_a_pair_each():
    data = make_multiclass_predictions(200, n_classes=3, random_state=0)
    proba, y = data.y_proba, data.y_true
    pairs = VennAbers().fit(proba, y).predict_interval(proba[:5])
    assert pairs.shape == (5, 3, 2)
    assert_allclose(
        pairs[:, 2], textbook(proba[:, 2], y == 2, proba[:5, 2]), atol=1e-12
    )

"""Rounding rarely changes a randomized set."""

import numpy as np
import pytest
from scipy.special import softmax
from sklearn.frozen import FrozenEstimator
from sklearn.tree import DecisionTreeClassifier

from skcalib._numerics._row_noise import row_noise
from skcalib.conformal import ConformalClassifier
from skcalib.conformal._set_scores import adaptive_scores
from tests.conformal.models import echo


@pytest.mark.parametrize("score", ["aps", "raps"])
@pytest.mark.parametrize("n_classes", [2, 10, 300])
def test_a_rounding_step_or_a_cast_changes_few_sets(score, n_classes, rng):
    logits = 2 * rng.normal(size=(3000, n_classes))
    y = (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)
    proba = softmax(logits, axis=1)
    model = ConformalClassifier(
        echo(range(n_classes)), conformity_score=score, random_state=0
    ).fit(proba[:1500], y[:1500])
    sets, narrow = model.predict_set(proba[1500:]), proba[1500:].astype(np.float32)
    assert sets[np.arange(1500), y[1500:]].mean() == pytest.approx(0.9, abs=0.035)
    for rounded in (
        narrow,
        np.nextafter(narrow, np.float32(1)),
        softmax(logits[1500:].astype(np.float32), axis=1),
    ):
        assert (model.predict_set(rounded) != sets).any(axis=1).mean() < 0.01


def test_rows_that_are_close_do_not_tie(rng):
    noise = rng.normal(size=6000)
    X, y = 1e4 + noise[:, None], np.digitize(rng.normal(noise, 0.3), [-1, 0, 1])
    tree = FrozenEstimator(DecisionTreeClassifier().fit(X[:500], y[:500]))
    model = ConformalClassifier(tree, conformity_score="aps", random_state=0)
    sets = model.fit(X[500:3000], y[500:3000]).predict_set(X[3000:])
    assert sets[np.arange(3000), y[3000:]].mean() == pytest.approx(0.9, abs=0.025)


def test_a_model_stored_without_steady_draws_keeps_its_own(rng):
    X = rng.dirichlet([1, 1, 1], 50)
    model = ConformalClassifier(echo(range(3)), conformity_score="aps")
    del model.fit(X, np.arange(50) % 3)._steady_draws
    expected = adaptive_scores(X, row_noise(X, model._scoring[0]), 0, 1)
    assert (model._scores(X, X) == expected).all()

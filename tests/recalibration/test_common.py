"""What every recalibrator must do."""

import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import logit
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.metrics import brier_score_loss

from skcalib.datasets import make_binary_predictions, make_multiclass_predictions
from tests.recalibration.instances import RECALIBRATORS

BINARY = make_binary_predictions(600, slope=0.4, random_state=0)
THREE = make_multiclass_predictions(600, n_classes=3, temperature=1.5, random_state=0)
P, Y = BINARY.y_proba, BINARY.y_true
GRID = np.linspace(0, 1, 201)
both_tasks = pytest.mark.parametrize("data", [BINARY, THREE], ids=["binary", "three"])


@pytest.fixture(params=RECALIBRATORS, ids=repr)
def recalibrator(request):
    return clone(request.param)


def assert_probabilities(proba):
    assert ((proba >= 0) & (proba <= 1)).all()
    assert_allclose(proba.sum(axis=1), 1, atol=1e-6)


@pytest.mark.parametrize("n_classes", [2, 4])
def test_mends_an_overconfident_model(recalibrator, n_classes):
    train, test = (
        make_multiclass_predictions(
            8_000, n_classes=n_classes, temperature=4, spread=1, random_state=seed
        )
        for seed in (0, 1)
    )
    proba = recalibrator.fit(train.y_proba, train.y_true).predict_proba(test.y_proba)
    before, after, best = (
        brier_score_loss(test.y_true, p) for p in (test.y_proba, proba, test.true_proba)
    )
    assert after - best < (before - best) / 5


def test_every_shape_of_binary_scores(recalibrator):
    expected = recalibrator.fit(P, Y).predict_proba(P)
    assert_probabilities(expected)
    for scores in P, P[:, None], np.column_stack((1 - P, P)):
        transformed = recalibrator.fit_transform(scores, Y)
        assert transformed.shape == scores.shape
        assert_array_equal(transformed.reshape(len(P), -1)[:, -1], expected[:, 1])
        assert_array_equal(recalibrator.predict_proba(scores), expected)
        assert_array_equal(recalibrator.predict(scores), expected.argmax(axis=1))


@pytest.mark.parametrize("labels", [[1, 2], [-1, 1], ["a", "b"], [False, True]])
def test_the_names_of_labels_do_not_matter(recalibrator, labels):
    expected = recalibrator.fit_transform(P, Y)
    assert_array_equal(recalibrator.fit_transform(P, np.array(labels)[Y]), expected)
    assert recalibrator.classes_.tolist() == labels


def test_pos_label(recalibrator):
    expected, y = recalibrator.fit_transform(P, Y), np.where(Y, "ill", "well")
    with pytest.warns(UserWarning, match="class 'well'.*pos_label"):
        recalibrator.fit(P, y)
    recalibrator.set_params(pos_label="ill").fit(P, y)
    assert_array_equal(recalibrator.transform(P), expected)
    assert_array_equal(recalibrator.predict_proba(P)[:, 0], expected)


def test_columns_follow_classes(recalibrator):
    rows = THREE.y_true != 1
    y = np.array([9, 5, 2])[THREE.y_true]
    expected = recalibrator.fit_transform(THREE.y_proba, THREE.y_true)
    assert_array_equal(
        recalibrator.fit_transform(THREE.y_proba, y, classes=[9, 5, 2]), expected
    )
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", r".*none of the classes \[5\]")
        recalibrator.fit(THREE.y_proba[rows], 11 - y[rows], classes=[2, 5, 9])
    assert recalibrator.classes_.tolist() == [2, 5, 9]
    assert recalibrator.predict([[0.98, 0.01, 0.01], [0.01, 0.01, 0.98]]).tolist() == [
        2,
        9,
    ]
    assert_probabilities(recalibrator.predict_proba(THREE.y_proba))
    with pytest.raises(ValueError, match="Pass classes="):
        recalibrator.fit(THREE.y_proba[rows], y[rows])


@both_tasks
def test_logits_serve_as_well_as_probabilities(recalibrator, data):
    expected = recalibrator.fit_transform(data.y_proba, data.y_true)
    logits = logit(P) if data is BINARY else np.log(data.y_proba) + P[:, None]
    recalibrator.set_params(input_type="logit")
    assert (
        np.abs(recalibrator.fit_transform(logits, data.y_true) - expected).mean() < 5e-3
    )


@both_tasks
def test_a_weight_of_zero_drops_a_row(recalibrator, data, rng):
    weights = rng.integers(0, 3, len(P))
    X, y, kept = data.y_proba, data.y_true, weights > 0
    dropped = recalibrator.fit(X[kept], y[kept], weights[kept]).transform(X)
    assert_array_equal(recalibrator.fit(X, y, weights).transform(X), dropped)
    assert (
        np.abs(recalibrator.fit(X[kept], y[kept]).transform(X) - dropped).max() > 1e-5
    )


@both_tasks
def test_the_scale_of_weights_does_not_matter(recalibrator, data, rng):
    weights, X = rng.uniform(1, 3, len(P)), data.y_proba
    expected = recalibrator.fit(X, data.y_true, weights).transform(X)
    scaled = recalibrator.fit(X, data.y_true, weights * 10_000).transform(X)
    assert_allclose(scaled, expected, atol=1e-5)


@both_tasks
def test_a_row_does_not_depend_on_its_batch(recalibrator, data):
    whole = recalibrator.fit_transform(data.y_proba, data.y_true)
    alone = [recalibrator.transform(data.y_proba[[row]]) for row in range(40)]
    assert_allclose(np.concatenate(alone), whole[:40], rtol=1e-13)


@both_tasks
@pytest.mark.parametrize("input_type", ["proba", "logit"])
def test_input_is_neither_written_to_nor_returned(recalibrator, data, input_type):
    arrays = [data.y_proba.copy(), data.y_true.copy(), np.ones(len(P))]
    for array in arrays:
        array.flags.writeable = False
    recalibrator.set_params(input_type=input_type).fit(*arrays)
    assert not np.shares_memory(recalibrator.transform(arrays[0]), arrays[0])


def test_float32_matrices_stay_float32(recalibrator):
    narrow = THREE.y_proba.astype(np.float32)
    result = recalibrator.fit_transform(narrow, THREE.y_true)
    assert result.dtype == np.float32
    wide = recalibrator.fit_transform(narrow.astype(float), THREE.y_true)
    assert_allclose(result, wide, atol=1e-4)


@pytest.mark.parametrize(
    ("scores", "y"),
    [
        ([0.7] * 10, [0, 0, 0, 1, 0] * 2),
        ([0.5] * 4, [0, 1, 1, 1]),
        ([0.0] * 4, [0, 1, 0, 1]),
        ([0.1, 0.2, 0.8, 0.9], [0, 0, 1, 1]),
        ([0.0, 0.0, 1.0, 1.0], [0, 0, 1, 1]),
        ([0.1, 0.5, 0.5, 0.9], [0, 0, 1, 1]),
        ([0.2, 0.8], [0, 1]),
        (GRID, GRID > 0.9),
    ],
)
def test_constant_or_separated_scores(recalibrator, scores, y):
    proba = recalibrator.fit(scores, y).predict_proba(GRID)
    assert_probabilities(proba)
    assert (np.diff(proba[:, 1]) >= 0).all()


@pytest.mark.filterwarnings("ignore:The calibration rows hold none")
@pytest.mark.parametrize("label", [0, 1])
def test_rows_of_one_class(recalibrator, label):
    recalibrator.fit(P[:20], [label] * 20)
    assert recalibrator.classes_.tolist() == [0, 1]
    assert_probabilities(recalibrator.predict_proba(GRID))


def test_one_hot_rows(recalibrator):
    one_hot = np.eye(3)[THREE.y_proba.argmax(axis=1)]
    recalibrator.fit(one_hot, THREE.y_true)
    assert_probabilities(
        recalibrator.predict_proba(np.vstack((one_hot, THREE.y_proba)))
    )


@both_tasks
def test_pickling(recalibrator, data):
    expected = recalibrator.fit_transform(data.y_proba, data.y_true)
    restored = pickle.loads(pickle.dumps(recalibrator))
    assert_array_equal(restored.transform(data.y_proba), expected)


@pytest.mark.parametrize("container", ["pandas", "polars"])
def test_set_output_and_feature_names(recalibrator, container):
    table = pd.DataFrame(THREE.y_proba, columns=list("xyz"))
    recalibrator.set_output(transform=container)
    result = recalibrator.fit_transform(table, THREE.y_true)
    assert list(result.columns) == ["calibrated_0", "calibrated_1", "calibrated_2"]
    assert_array_equal(result, recalibrator.predict_proba(table))
    with pytest.raises(ValueError, match="feature names should match"):
        recalibrator.transform(table[list("zyx")])
    result = recalibrator.fit_transform(pd.Series(P), Y)
    assert (list(result.columns), len(result)) == (["calibrated_1"], len(P))


def test_mistakes(recalibrator):
    with pytest.raises(NotFittedError):
        recalibrator.transform(P)
    with pytest.raises(ValueError, match='input_type="logit"'):
        recalibrator.fit(logit(P), Y)
    with pytest.raises(ValueError, match=r"3 features, but .* expecting 1"):
        recalibrator.fit(P, Y).transform(THREE.y_proba)
    with pytest.raises(ValueError, match=r"X has a missing value .* row 1"):
        recalibrator.transform([0.5, np.nan])
    with pytest.raises(ValueError, match="X has an infinite value"):
        recalibrator.set_params(input_type="logit").fit([0, -np.inf], [0, 1])
    with pytest.raises(ValueError, match="input_type must be one of"):
        recalibrator.set_params(input_type="auto").fit(P, Y)

"""Temperature, Platt, isotonic and binning, against independent answers."""

import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import brentq
from scipy.special import expit, logit, softmax
from sklearn.exceptions import ConvergenceWarning
from sklearn.isotonic import IsotonicRegression

from skcalib._numerics import _newton
from skcalib.datasets import make_binary_predictions, make_multiclass_predictions
from skcalib.recalibration import (
    HistogramBinning,
    IsotonicCalibration,
    PlattScaling,
    ScalingBinning,
    TemperatureScaling,
)
from skcalib.recalibration._fitting import _temperature

BINARY = make_binary_predictions(400, slope=0.5, intercept=0.4, random_state=0)
THREE = make_multiclass_predictions(400, n_classes=3, temperature=1.5, random_state=0)
P, Y = BINARY.y_proba, BINARY.y_true
seeds = st.integers(0, 2**32)


@pytest.mark.parametrize("data", [BINARY, THREE], ids=["binary", "three"])
@pytest.mark.parametrize(
    "method",
    [
        TemperatureScaling,
        PlattScaling,
        IsotonicCalibration,
        HistogramBinning,
        ScalingBinning,
    ],
)
def test_an_integer_weight_repeats_a_row(method, data, rng):
    X, y, weights = data.y_proba, data.y_true, rng.integers(0, 4, len(P))
    repeated = method().fit(X.repeat(weights, axis=0), y.repeat(weights))
    assert_allclose(
        method().fit(X, y, weights).transform(X), repeated.transform(X), atol=1e-9
    )


@pytest.mark.parametrize(
    ("n_rows", "n_classes"), [(300, 2), (300, 5), (3_000, 100), (210_000, 2)]
)
@pytest.mark.parametrize("scale", [1e-6, 0.3, 3, 1e7])
def test_temperature_is_the_root_of_the_gradient(n_rows, n_classes, scale):
    data = make_multiclass_predictions(n_rows, n_classes=n_classes, random_state=0)
    logits = np.log(data.y_proba)
    observed = logits[np.arange(n_rows), data.y_true].sum()
    expected = brentq(
        lambda t: (softmax(logits / t, 1) * logits).sum() - observed, 0.5, 2
    )
    fitted = TemperatureScaling(input_type="logit").fit(scale * logits, data.y_true)
    assert fitted.temperature_ == pytest.approx(scale * expected, rel=3e-7)


def test_temperature_on_cifar10(reference):
    data = reference("predictions/cifar10_vgg16.npz")
    fitted = TemperatureScaling().fit(data["probs"], data["labels"])
    assert fitted.temperature_ == pytest.approx(1.686309, abs=1e-6)
    assert_array_equal(fitted.predict(data["probs"]), data["probs"].argmax(axis=1))


def test_temperature_ignores_a_masked_class():
    logits = np.log(THREE.y_proba)
    masked = np.column_stack((logits, np.full(len(logits), -1e300)))
    scaling = TemperatureScaling(input_type="logit")
    expected = scaling.fit(logits, THREE.y_true).temperature_
    assert scaling.fit(masked, THREE.y_true).temperature_ == pytest.approx(expected)


@pytest.mark.parametrize("n_classes", [2, 3, 7])
def test_temperature_of_scores_that_tell_exactly_nothing(n_classes):
    y = np.arange(n_classes).repeat(10)
    proba = TemperatureScaling().fit_transform(np.eye(n_classes)[0 * y], y)
    assert_allclose(proba, 1 / n_classes, atol=1e-5)


def test_temperature_without_a_best_value_keeps_the_ranking():
    X = THREE.y_proba
    all_right = TemperatureScaling().fit(X, X.argmax(axis=1))
    all_wrong = TemperatureScaling().fit(X, X.argmin(axis=1))
    assert 0 < all_right.temperature_ < 0.1
    assert_allclose(all_wrong.transform(X), 1 / 3, atol=1e-5)
    assert_array_equal(all_wrong.predict(X), X.argmax(axis=1))


@pytest.mark.parametrize(("n_rows", "prevalence"), [(200, 0.3), (120_000, 0.001)])
def test_platt_equals_statsmodels(n_rows, prevalence, rng):
    data = make_binary_predictions(
        n_rows, slope=0.6, prevalence=prevalence, random_state=0
    )
    weights, design = rng.random(n_rows), sm.add_constant(logit(data.y_proba))
    model = sm.GLM(data.y_true, design, sm.families.Binomial(), var_weights=weights)
    fitted = PlattScaling().fit(data.y_proba, data.y_true, weights)
    assert_allclose([*fitted.intercept_, *fitted.slope_], model.fit().params, atol=1e-7)


def test_platt_leaves_a_calibrated_model_alone():
    levels = np.array([0.01, 0.1, 0.5, 0.9, 0.99])
    y = (np.arange(100) < 100 * levels[:, None]).ravel()
    assert_allclose(PlattScaling().fit(levels.repeat(100), y).transform(levels), levels)


@pytest.mark.parametrize(
    ("logits", "y"), [(logit(P), Y), (np.array([-2.0, -1, 1, 2]), [0, 0, 1, 1])]
)
@pytest.mark.parametrize("scale", [1e-9, 1e7, 1e200])
def test_platt_does_not_depend_on_the_scale_of_logits(logits, y, scale):
    scaling = PlattScaling(input_type="logit")
    assert_allclose(
        scaling.fit_transform(logits * scale, y), scaling.fit_transform(logits, y)
    )


def test_platt_on_separated_classes_keeps_the_order():
    logits = np.array([-2, -1, 1, 2]) * 1e7
    proba = PlattScaling(input_type="logit").fit_transform(logits, [0, 0, 1, 1])
    assert 0 < proba[0] < proba[1] < 0.5 < proba[2] < proba[3] < 1


def test_platt_is_not_thrown_by_one_huge_logit():
    scaling = PlattScaling(input_type="logit")
    expected = scaling.fit(logit(P), Y).slope_
    scaling.fit(np.append(logit(P), 1e8), np.append(Y, 1))
    assert scaling.slope_ == pytest.approx(expected, rel=1e-5)


def test_clip_is_the_floor_of_the_logit():
    scaling = PlattScaling(clip=0.01).fit(P, Y)
    expected = expit(scaling.slope_ * logit([0.01, 0.99]) + scaling.intercept_)
    assert_allclose(scaling.transform([0, 1]), expected)
    with pytest.raises(ValueError, match="clip must be a number in"):
        PlattScaling(clip=0).fit(P, Y)


@pytest.mark.parametrize(
    ("solver", "method"), [(_newton, PlattScaling), (_temperature, TemperatureScaling)]
)
def test_a_fit_that_stops_short_warns(monkeypatch, solver, method):
    monkeypatch.setattr(solver, "MAX_STEPS", 1)
    with pytest.warns(ConvergenceWarning):
        method().fit(P, Y)


@pytest.mark.filterwarnings("ignore::UserWarning")
@given(seeds, st.integers(2, 200), st.integers(1, 6), st.booleans())
def test_isotonic_equals_scikit_learn(seed, n_rows, digits, weighted):
    rng = np.random.default_rng(seed)
    x, new = rng.random(n_rows).round(digits), rng.random(100)
    y, weights = rng.random(n_rows) < x, rng.random(n_rows) if weighted else None
    expected = IsotonicRegression(out_of_bounds="clip").fit(x, y, weights).predict(new)
    result = IsotonicCalibration().fit(x, y, weights).transform(new)
    assert_allclose(result, expected, atol=1e-10)


def test_isotonic_pools_ties_first():
    fitted = IsotonicCalibration().fit([0.1, 0.2, 0.2, 0.2], [1, 0, 0, 0])
    assert_allclose(fitted.transform([0, 0.1, 0.15, 0.2, 1]), 0.25)


@pytest.mark.parametrize("method", [PlattScaling, IsotonicCalibration, ScalingBinning])
def test_many_classes_are_one_against_the_rest(method):
    X, y = THREE.y_proba, THREE.y_true
    columns = np.transpose([method().fit_transform(X[:, k], y == k) for k in range(3)])
    assert_allclose(
        method().fit_transform(X, y), columns / columns.sum(1, keepdims=True)
    )


def test_a_row_that_every_class_rejects_is_uniform():
    X = np.array([[0.6, 0.4, 0], [0, 0.6, 0.4], [0.4, 0, 0.6]])
    fitted = IsotonicCalibration().fit(X, [0, 1, 2])
    assert_allclose(fitted.transform([[0.2, 0.4, 0.4]]), 1 / 3)


def test_a_class_without_rows_is_named():
    with pytest.warns(UserWarning, match=r"none of the classes \['b'\]"):
        IsotonicCalibration().fit(
            np.eye(3)[[0, 2]], ["a", "c"], classes=["a", "b", "c"]
        )


def test_what_each_binning_averages():
    order = np.argsort(P)
    fitted = PlattScaling().fit_transform(P, Y)
    for binning, averaged in (HistogramBinning(8), Y), (ScalingBinning(8), fitted):
        expected = averaged[order].reshape(8, -1).mean(axis=1).repeat(50)
        assert_allclose(binning.fit_transform(P, Y)[order], expected)


@pytest.mark.parametrize("method", [HistogramBinning, ScalingBinning])
def test_columns_stay_discrete_without_normalizing(method):
    proba = method(4, normalize=False).fit_transform(THREE.y_proba, THREE.y_true)
    assert [len(set(column)) for column in proba.T] == [4, 4, 4]


def test_scaling_binning_takes_another_scaler():
    X, y = np.log(THREE.y_proba), THREE.y_true
    binning = ScalingBinning(
        1, normalize=False, scaler=TemperatureScaling(), input_type="logit"
    )
    expected = TemperatureScaling(input_type="logit").fit_transform(X, y).mean(axis=0)
    assert_allclose(binning.fit_transform(X, y)[0], expected)
    with pytest.raises(TypeError, match="scaler must be a recalibrator"):
        ScalingBinning(scaler="platt").fit(P, Y)


@pytest.mark.parametrize("method", [IsotonicCalibration, HistogramBinning])
def test_logits_that_differ_only_in_the_other_classes_order_stay_tied(method, rng):
    logits = np.log(rng.multinomial(6, [0.25] * 4, 2000) + 0.1)
    y = (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)
    fitted = method(input_type="logit").fit(logits, y)
    for steps in getattr(fitted, "knots_", None) or fitted.bin_edges_:
        assert np.diff(steps).min() > 1e-9

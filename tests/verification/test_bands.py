import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit, logit
from sklearn.isotonic import IsotonicRegression

from skcalib.datasets import make_binary_predictions, make_multiclass_predictions
from skcalib.metrics import reliability_curve
from skcalib.verification import reliability_band

METHODS = ["binned", "smooth", "isotonic"]


def test_binned_is_clopper_pearson_around_the_curve():
    data = make_binary_predictions(600, prevalence=0.03, random_state=0)
    band = reliability_band(data.y_true, data.y_proba)
    curve = reliability_curve(data.y_true, data.y_proba)
    table = pd.DataFrame(vars(band))
    pd.testing.assert_frame_equal(table[list(vars(curve))], pd.DataFrame(vars(curve)))
    exact = [
        stats.binomtest(round(rate * count), count).proportion_ci(0.9)
        for rate, count in zip(curve.event_rate, curve.count, strict=True)
    ]
    assert (curve.event_rate == 0).any()
    np.testing.assert_allclose(table[["low", "high"]], exact, atol=1e-9)


def test_the_isotonic_curve_is_scikit_learns():
    data = make_binary_predictions(700, slope=0.5, random_state=0)
    band = reliability_band(data.y_true, data.y_proba, method="isotonic")
    fit = IsotonicRegression().fit(data.y_proba, data.y_true)
    np.testing.assert_allclose(band.event_rate, fit.predict(band.mean_proba))
    assert (np.diff([band.low, band.high]) >= 0).all()


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("simultaneous", [False, True])
def test_coverage_with_repeated_patients(method, simultaneous, rng):
    covered = []
    for _ in range(25):
        data = make_binary_predictions(
            1500, slope=0.7, rows_per_group=10, correlation=0.9, random_state=rng
        )
        options = {"method": method, "simultaneous": simultaneous}
        band = reliability_band(
            data.y_true, data.y_proba, groups=data.groups, **options
        )
        truth = expit(0.7 * logit(band.mean_proba))
        inside = (band.low <= truth) & (truth <= band.high)
        covered.append(inside.all() if simultaneous else inside.mean())
    assert np.mean(covered) >= 0.85


@pytest.mark.parametrize("method", METHODS)
def test_a_large_sample_narrows_the_band_and_shows_the_error(method):
    data = make_binary_predictions(50_000, intercept=0.7, random_state=0)
    band = reliability_band(data.y_true, data.y_proba, method=method)
    assert band.mass @ (band.high - band.low) < 0.08
    assert band.mass @ (band.low > band.mean_proba) > 0.9


@pytest.mark.parametrize("method", METHODS)
def test_no_events_leave_a_band(method):
    band = reliability_band([0] * 300, np.linspace(0, 0.02, 300), method=method)
    assert (band.low == 0).all()
    assert (band.high >= 1 - 0.05 ** (1 / 300)).all()


@pytest.mark.parametrize("method", METHODS)
def test_copies_of_a_patient_add_nothing(method):
    data, rows = make_binary_predictions(300, random_state=0), np.arange(300).repeat(4)
    once = reliability_band(data.y_true, data.y_proba, method=method)
    copies = reliability_band(
        data.y_true[rows], data.y_proba[rows], method=method, groups=rows
    )
    np.testing.assert_allclose([copies.low, copies.high], [once.low, once.high], 1e-6)


@pytest.mark.parametrize("method", METHODS)
def test_marginal_holds_one_class_after_the_other(method):
    data = make_multiclass_predictions(300, n_classes=3, random_state=0)
    arrays = np.array(list("abc"))[data.y_true], data.y_proba
    band = reliability_band(*arrays, method=method, kind="marginal")
    alone = reliability_band(*arrays, method=method, kind="binary", pos_label="b")
    np.testing.assert_array_equal(band.high[band.label == "b"], alone.high)


@pytest.mark.parametrize("seed", range(3))
def test_the_smooth_curve_is_calm_and_reaches_the_highest_risks(seed):
    data = make_binary_predictions(5000, prevalence=0.07, slope=0.8, random_state=seed)
    band = reliability_band(data.y_true, data.y_proba, method="smooth")
    assert (np.diff(band.event_rate) > 0).all()
    assert band.mean_proba[-1] == pytest.approx(data.y_proba.max(), abs=0.01)


@pytest.mark.parametrize(
    "truth", [lambda p: 0.05 + 0.8 * p, lambda p: p + 0.07 * np.sin(4 * np.pi * p)]
)
def test_the_smooth_band_follows_what_is_no_logistic_line(truth, rng):
    covered = []
    for p in rng.random((12, 10_000)):
        band = reliability_band(rng.random(len(p)) < truth(p), p, method="smooth")
        rate = truth(band.mean_proba)
        covered.append(np.mean((band.low <= rate) & (rate <= band.high)))
    assert np.mean(covered) >= 0.78


def test_the_smooth_curve_keeps_two_values_apart():
    y = np.r_[np.arange(500) < 50, np.arange(500) < 400]
    band = reliability_band(y, np.repeat([0.0, 1.0], 500), method="smooth")
    np.testing.assert_allclose(band.event_rate, [0.1, 0.8], atol=0.005)

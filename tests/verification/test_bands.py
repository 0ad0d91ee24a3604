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

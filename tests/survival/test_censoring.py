"""The weights and the influences, against their definitions and against a peer."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.metrics import brier_score_loss

from skcalib import metrics, verification
from skcalib._censoring._predictions import read_risks
from skcalib._measures._assessment import Assessment
from skcalib._measures._table import MEASURES
from skcalib.datasets import make_censored_predictions
from skcalib.survival import at_horizon
from tests.fuzz.public import numbers

pytestmark = pytest.mark.filterwarnings("ignore:Only .* still followed")


def tied_cohort(seed, n_rows):
    """Return whole-number times in two strata, of which each is followed to 5."""
    rng = np.random.default_rng(seed)
    time, status = rng.integers(0, 8, n_rows), rng.integers(0, 3, n_rows)
    time[:4], status[:4] = (5, 6, 2, 1), (0, 1, 1, 0)
    site = np.arange(n_rows) % 2
    return (
        time,
        status,
        site,
        rng.uniform(0.05, 0.95, n_rows),
        rng.uniform(1, 3, n_rows),
    )


def weight_by_definition(time, status, weights, row, horizon=5):
    if status[row] == 0 and time[row] < horizon:
        return 0
    uncensored = 1
    for moment in np.unique(time[time < min(time[row], horizon)]):
        lost = weights[(time == moment) & (status == 0)].sum()
        uncensored *= 1 - lost / (lost + weights[time > moment].sum())
    return 1 / uncensored


@given(st.integers(0, 999), st.integers(4, 40))
def test_weights_follow_the_definition(seed, n_rows):
    time, status, site, risk, weights = tied_cohort(seed, n_rows)
    found = read_risks(at_horizon(time, status, 5, strata=site), risk, weights)
    wanted = [
        weight_by_definition(time, status, weights * (site == site[row]) + 1e-300, row)
        for row in range(n_rows)
    ]
    assert_allclose(found.censoring_weights, wanted)
    assert found.known().weights.sum() == pytest.approx(found.weights.sum())


@pytest.mark.parametrize(
    "name",
    ["observed_expected_ratio", "calibration_slope", "roc_auc_score", "log_loss"],
)
@given(seed=st.integers(0, 999))
@settings(max_examples=5)
def test_influences_are_derivatives_in_the_weights(name, seed):
    time, status, site, risk, weights = tied_cohort(seed, 60)
    rows = read_risks(at_horizon(time, status, 5, strata=site), risk, weights)
    found = Assessment(rows)
    influence = found.term(name).influence
    if not MEASURES[name].of_curve:
        influence = found.rows.influence(influence, found.rows.known_rows)
    for row in range(0, 60, 7):
        step = 1e-4 * (np.arange(60) == row)
        up, down = (
            Assessment(replace(rows, weights=weights * (1 + s))).value(name)
            for s in (step, -step)
        )
        assert (up - down) / 2e-4 == pytest.approx(influence[row], abs=1e-6)


def test_scikit_survival_gives_the_same_scores():
    peer = pytest.importorskip("sksurv.metrics")
    data = make_censored_predictions(2000, slope=0.8, random_state=0)
    y = np.rec.fromarrays([data.event == 1, data.time])
    ours = verification.estimate_measures(
        at_horizon(data.time, data.event, 5, strata=1), data.y_proba
    )
    kept = y[:], y[:]
    brier = peer.brier_score(*kept, 1 - data.y_proba, 5)[1][0]
    assert ours["brier_score_loss"].value == pytest.approx(brier)
    y["f0"][y["f1"] > 5] = False  # its weights fail for an event after the last loss
    auc = peer.cumulative_dynamic_auc(y, y, data.y_proba, 5)[1]
    assert ours["roc_auc_score"].value == pytest.approx(auc)


CALLS = {
    name: getattr(metrics, name)
    for name in (
        *("calibration_error", "expected_calibration_error", "calibration_slope"),
        *("adaptive_calibration_error", "smooth_calibration_error"),
        *("integrated_calibration_index", "calibration_intercept"),
        *("observed_expected_ratio", "reliability_curve", "score_decomposition"),
        *("uncertainty_calibration_error", "variation_calibration_error"),
        *("accuracy_confidence_curve", "risk_coverage_curve"),
    )
} | {
    "net_benefit": lambda *a, **k: metrics.net_benefit(*a, **k, thresholds=[0.2, 0.4]),
    "measures": lambda *a, **k: verification.estimate_measures(*a, **k, threshold=0.3),
    "interval": verification.calibration_interval,
    "certify": lambda *a, **k: verification.certify(*a, **k, tolerance=0.05),
    "cutoff": lambda *a, **k: verification.certify(
        *a, **k, tolerance=0.05, measure="cutoff"
    ),
    "compare": lambda y, p, **k: verification.compare_models(y, {0: p, 1: p**2}, **k),
    **{
        method: lambda *a, m=method, **k: verification.reliability_band(
            *a, **k, method=m
        )
        for method in ("binned", "smooth", "isotonic")
    },
    **{
        f"{method} test": lambda *a, m=method, **k: verification.calibration_test(
            *a, **k, method=m
        )
        for method in ("combined", "score", "binned", "kuiper", "spiegelhalter")
    },
}


@pytest.mark.parametrize("name", CALLS)
def test_without_censoring_every_result_is_the_binary_one(name):
    data = make_censored_predictions(400, censored=0, competing=0.3, random_state=0)
    weights = {"sample_weight": np.arange(400) % 3}
    found = CALLS[name](data.y_true, data.y_proba, **weights)
    wanted = CALLS[name](data.y_uncensored, data.y_proba, **weights)
    assert numbers(found).tolist() == numbers(wanted).tolist()


@pytest.mark.parametrize("name", CALLS)
def test_the_order_of_rows_and_rows_of_weight_0_do_not_matter(name, rng):
    data = make_censored_predictions(600, competing=0.2, n_values=40, random_state=1)
    y, risk = at_horizon(np.ceil(4 * data.time), data.event, 20), data.y_proba
    weights = rng.integers(0, 3, 600)
    kept = rng.permutation(np.flatnonzero(weights))
    found = numbers(CALLS[name](y, risk, sample_weight=weights))
    wanted = numbers(CALLS[name](y[kept], risk[kept], sample_weight=7 * weights[kept]))
    assert np.isfinite(found).all()
    # Some intervals are simulated, along axes whose sign rounding may turn.
    assert_allclose(found, wanted, atol=2e-3 if name == "measures" else 1e-6)


def test_estimates_are_those_of_complete_follow_up():
    data = make_censored_predictions(
        60_000, slope=0.7, intercept=-0.3, censoring_hazard_ratio=1.8, competing=0.2,
        random_state=0,
    )  # fmt: skip
    options = {"threshold": 0.3, "confidence_level": 0.999}
    found = verification.estimate_measures(data.y_true, data.y_proba, **options)
    complete = verification.estimate_measures(
        data.y_uncensored, data.y_proba, **options
    )
    for name, own in found.items():
        assert own.low <= complete[name].value <= own.high, name
        assert own.high - own.low < 3 * (complete[name].high - complete[name].low), name


@pytest.mark.parametrize("metric", [metrics.observed_expected_ratio, brier_score_loss])
def test_each_resample_estimates_its_own_curve(metric):
    data = make_censored_predictions(500, censored=0.6, random_state=0)
    y, risk = at_horizon(data.time, data.event, 5, strata=1), data.y_proba
    found = verification.bootstrap_interval(metric, y, risk, n_resamples=400)
    wanted = verification.estimate_measures(y, risk)[metric.__name__]
    assert found.value == pytest.approx(wanted.value)
    assert found.high - found.low == pytest.approx(wanted.high - wanted.low, rel=0.1)


def test_a_band_that_is_not_followed_joins_its_neighbour():
    risk = np.linspace(0.1, 0.9, 300)
    time = np.where(risk > 0.75, 2.0, np.tile([1.0, 3.0, 6.0], 100))
    status = np.tile([1, 0, 0, 0], 75)
    rows = read_risks(at_horizon(time, status, 5, strata=6), risk)
    assert np.bincount(rows.curve.strata).tolist() == [50, 50, 50, 50, 100]
    assert rows.censoring_weights.sum() == pytest.approx(300)
    sites = np.where(risk > 0.75, "late", "early")
    with pytest.raises(ValueError, match="Nobody in the stratum 'late' is followed"):
        metrics.calibration_slope(at_horizon(time, status, 5, strata=sites), risk)


@pytest.mark.parametrize(("n_rows", "n_bands"), [(400, 5), (2000, 10), (20_000, 30)])
def test_the_number_of_strata_grows_with_the_rows(n_rows, n_bands):
    data = make_censored_predictions(n_rows, random_state=0)
    assert read_risks(data.y_true, data.y_proba).curve.n_strata == n_bands


def test_a_small_study_of_coverage_and_false_alarms():
    design = {"censoring_hazard_ratio": 1.5, "competing": 0.2, "rows_per_group": 2}
    names, covered, alarms = ["observed_expected_ratio", "calibration_slope"], [], []
    for seed in range(150):
        data = make_censored_predictions(600, **design, random_state=seed)
        given, groups = (data.y_true, data.y_proba), {"groups": data.groups}
        found = verification.estimate_measures(*given, measures=names, **groups)
        covered.append([own.low <= 1 <= own.high for own in found.values()])
        test = verification.calibration_test(*given, method="combined", **groups)
        alarms.append(test.pvalue <= 0.05)
    assert np.mean(covered, axis=0) == pytest.approx([0.9, 0.9], abs=0.07)
    assert np.mean(alarms) < 0.1


def test_intervals_are_as_wide_as_the_noise_where_few_of_the_sickest_are_followed():
    design, found = {"censored": 0.8, "censoring_hazard_ratio": 1.5}, []
    for seed in range(200):
        data = make_censored_predictions(2000, **design, random_state=seed)
        (own,) = verification.estimate_measures(
            data.y_true, data.y_proba, measures=["brier_score_loss"]
        ).values()
        found.append((own.value, (own.high - own.low) / 3.29))
    values, errors = np.transpose(found)
    assert 1 <= errors.mean() / values.std() < 1.3


def test_a_given_uncertainty_orders_censored_rows_as_the_confidence_does():
    data = make_censored_predictions(300, random_state=0)
    given = data.y_true, data.y_proba
    entropy = metrics.predictive_entropy(data.y_proba)
    curve = metrics.risk_coverage_curve(*given, uncertainty=entropy)
    assert_allclose(curve.risk, metrics.risk_coverage_curve(*given).risk)

"""A small seeded version of examples/studies/clinical_designs.py."""

import numpy as np
import pytest
import statsmodels.api as sm
from pytest import approx  # noqa: PT013
from scipy import stats
from scipy.special import expit, logit, ndtr

from skcalib.report import calibration_report
from skcalib.verification import (
    calibration_interval,
    calibration_test,
    certify,
    estimate_measures,
    reliability_band,
)

pytestmark = pytest.mark.filterwarnings("ignore:The tolerance of")


def hospitals(rng, count=8):
    groups = np.arange(count).repeat(rng.integers(40, 160, count))
    p = expit(rng.normal(-1.2, 1, len(groups)))
    latent = 0.15 * rng.normal(size=count)[groups] + rng.normal(size=len(groups))
    return ndtr(latent / np.hypot(1, 0.15)) < p, p, {"groups": groups}


def thinned(rng, center, n_rows, of_events, of_others):
    p = expit(rng.normal(center, 1, n_rows))
    y = rng.random(n_rows) < p
    weights = np.where(y, of_events, of_others)
    kept = rng.random(n_rows) * weights < 1
    return y[kept], p[kept], {"sample_weight": weights[kept]}


def visits(rng):
    """The sick come six times as often, and the predictions are right for a visit."""
    risk = rng.choice([0.03, 0.06, 0.1, 0.2, 0.35], 300)
    y = rng.random(300) < risk
    groups = np.arange(300).repeat(1 + y * rng.poisson(5, 300))
    return y[groups], expit(logit(risk) + np.log(6))[groups], {"groups": groups}


DESIGNS = {
    "hospitals": hospitals,
    "case-control": lambda rng: thinned(rng, -4, 6000, 1, 40),
    "few events kept": lambda rng: thinned(rng, -1, 1500, 10, 1),
    "visits": visits,
}


def at_most(n_runs, chance):
    return stats.binom.ppf(0.995, n_runs, chance)


@pytest.mark.parametrize("design", DESIGNS)
def test_level_power_and_coverage(design, rng):
    alarms, seen, missed = [], [], []
    for _ in range(60):
        y, p, keywords = DESIGNS[design](rng)
        high = expit(logit(p) + 0.8)
        for proba, found in (p, alarms), (high, seen):
            tests = (
                calibration_test(y, proba, method=method, **keywords)
                for method in ("combined", "score")
            )
            found.append([test.pvalue <= 0.05 for test in tests])
        ideals = {"calibration_slope": 1, "observed_expected_ratio": 1}
        estimates = estimate_measures(y, p, measures=list(ideals), **keywords)
        missed.append([not one.low <= 1 <= one.high for one in estimates.values()])
    assert np.sum(alarms, axis=0).max() <= at_most(60, 0.05)
    assert np.sum(missed, axis=0).max() <= at_most(60, 0.1)
    assert np.mean(seen, axis=0)[0] >= 0.85
    assert np.mean(seen, axis=0)[1] >= 0.7


@pytest.mark.parametrize("method", ["binned", "smooth", "isotonic"])
def test_bands_under_heavy_events(method, rng):
    missed = 0
    for _ in range(25):
        y, p, keywords = DESIGNS["few events kept"](rng)
        band = reliability_band(y, p, method=method, simultaneous=True, **keywords)
        missed += np.any((band.mean_proba < band.low) | (band.mean_proba > band.high))
    assert missed <= at_most(25, 0.1)


def test_a_tolerance_that_is_met_is_not_refuted_where_the_sick_come_more_often(rng):
    refuted = np.zeros(2)
    for _ in range(100):
        y, p, keywords = visits(rng)
        refuted += [
            certify(y, p + 0.15, tolerance=tolerance, **keywords).verdict == "refuted"
            for tolerance in (0.15, 0.02)
        ]
    assert refuted[0] <= at_most(100, 0.05)
    assert refuted[1] >= 75


def test_the_auc_of_six_events(rng):
    y, covered, widths = np.arange(200) < 6, 0, []
    for _ in range(200):
        p = expit(rng.normal(size=200) + y * 2**0.5 * stats.norm.ppf(0.88))
        found = estimate_measures(y, p, measures="roc_auc_score", confidence_level=0.95)
        (auc,) = found.values()
        covered += auc.low <= 0.88 <= auc.high
        widths.append(auc.high - auc.low)
    assert 200 - covered <= at_most(200, 0.05)
    assert np.median(widths) < 0.36


def test_the_score_test_is_coxs(rng):
    p = expit(rng.normal(0, 1, 5000))
    y = rng.random(5000) < expit(0.05 + 0.95 * logit(p))
    x = sm.add_constant(logit(p))
    score = x.T @ (y - p)
    expected = score @ np.linalg.solve(x.T * p * (1 - p) @ x, score)
    found = calibration_test(y, p, method="score")
    assert (found.statistic, found.df) == (approx(expected, rel=0.02), 2)
    assert found.pvalue == approx(stats.chi2.sf(found.statistic, 2))


def test_the_weighted_slope_has_the_sandwich(rng):
    y, p, keywords = thinned(rng, -1, 30_000, 10, 1)
    x, family = sm.add_constant(logit(p)), sm.families.Binomial()
    model = sm.GLM(y, x, family, var_weights=keywords["sample_weight"])
    expected = model.fit(cov_type="HC0").conf_int(0.1)[1]
    (found,) = estimate_measures(
        y, p, measures="calibration_slope", **keywords
    ).values()
    assert (found.low, found.high) == approx(expected, abs=1e-3)


def test_five_equal_groups_get_students_interval(rng):
    y, p, groups = rng.random(500) < 0.3, rng.random(500), np.arange(500) % 5
    found = estimate_measures(
        y, p, measures="net_benefit", threshold=0.5, groups=groups
    )
    means = np.bincount(groups, (p >= 0.5) * (2.0 * y - 1)) / 100
    expected = stats.ttest_1samp(means, 0).confidence_interval(0.9)
    assert (found["net_benefit"].low, found["net_benefit"].high) == approx(expected)
    assert "5 groups" in estimate_measures(y, p, groups=groups % 4)["log_loss"].note


def test_a_rejection_lifts_the_interval_off_zero(rng):
    n_rejected = 0
    for _ in range(40):
        y, p, keywords = hospitals(rng)
        p = expit(logit(p) + 0.4)
        if calibration_test(y, p, method="combined", **keywords).pvalue < 0.05:
            found = calibration_interval(y, p, **keywords)
            assert 0 < found.low <= found.value <= found.high
            n_rejected += 1
    assert n_rejected >= 10


@pytest.mark.parametrize(
    ("sample", "words"),
    [
        (lambda rng: hospitals(rng, 5), "only 5 groups"),
        (visits, "Larger groups have more events"),
        (lambda rng: thinned(rng, -1, 200, 20, 1), "with the event"),
        (lambda rng: hospitals(rng, 30)[:2], None),
        (DESIGNS["case-control"], None),
    ],
)
def test_results_warn_where_the_level_is_approximate(sample, words, rng):
    y, p, *keywords = sample(rng)
    keywords = keywords[0] if keywords else {}
    results = [
        calibration_test(y, p, **keywords),
        calibration_interval(y, p, **keywords),
        reliability_band(y, p, **keywords),
        certify(y, p, tolerance=0.05, **keywords),
        estimate_measures(y, p, measures="log_loss", **keywords),
    ]
    for result in results:
        assert (result.caution is None) == (words is None)
        assert words is None or words in str(result)


def test_the_report_warns_of_sizes_that_follow_the_outcome(rng):
    y, p, keywords = visits(rng)
    assert "Larger groups" in calibration_report(y, p, **keywords).to_json()
    shuffled = rng.permutation(keywords["groups"])
    assert "Larger groups" not in calibration_report(y, p, groups=shuffled).to_json()


def test_a_certificate_warns_of_few_heavy_events(rng):
    y, p, keywords = thinned(rng, 0, 1200, 20, 1)
    assert "about 20 times" in str(certify(y, p, tolerance=0.1, **keywords))
    assert certify(y, p, tolerance=0.1).caution is None

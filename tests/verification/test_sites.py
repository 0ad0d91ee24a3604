"""Pooling sites, against metafor's values and an optimizer of the likelihood."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.special import expit, logit
from scipy.stats import norm, t

from skcalib.datasets import make_binary_predictions, make_censored_predictions
from skcalib.survival import at_horizon
from skcalib.verification import estimate_measures, pool_sites
from skcalib.verification._random_effects import fit_random_effects, predictive_bounds

RATIO, INTERCEPT = "observed_expected_ratio", "calibration_intercept"
SLOPE, AUC = "calibration_slope", "roc_auc_score"
METAFOR = {
    RATIO: ("log_oe", np.log),
    INTERCEPT: ("intercept", np.positive),
    SLOPE: ("slope", np.positive),
    AUC: ("logit_auc", logit),
}
DATA = make_binary_predictions(1200, slope=0.8, prevalence=0.3, random_state=0)
Y, P, SITE = DATA.y_true, DATA.y_proba, np.arange(1200) % 4


def numbers(result):
    table = pd.DataFrame(result.values())
    return table[["value", "low", "high", "prediction_low", "tau2"]].to_numpy()


def errors(result):
    return np.array([[s.standard_error for s in one.sites] for one in result.values()])


@pytest.mark.parametrize(
    ("column", "key"), [("region", "pooled"), ("group", "pooled_over_groups")]
)
def test_gusto_equals_metafor(reference, data_folder, column, key):
    table = reference("validation/gusto_regions.csv.gz")
    values = json.loads((data_folder / "validation/values.json").read_text())
    values = values["gusto_regions"]
    result = pool_sites(table.day30, table.p, table[column], confidence_level=0.95)
    for name, (theirs, scale) in METAFOR.items():
        own, expected = result[name], values[key][theirs]
        assert_allclose(
            scale([own.value, own.low, own.high]),
            [expected[end] for end in ("estimate", "lower", "upper")],
            atol=1e-5,
        )
        new_site = scale([own.prediction_low, own.prediction_high])
        assert_allclose(new_site, expected["prediction_k_minus_2"], atol=1e-4)
        assert own.tau2 == pytest.approx(expected["tau2"], abs=1e-5)
        assert 100 * own.i2 == pytest.approx(expected["i2"], abs=0.01)
        if column == "region":
            sites, centres = pd.DataFrame(own.sites), pd.DataFrame(values["centres"])
            assert_allclose(scale(sites.value), centres[theirs], atol=1e-6)
            assert_allclose(sites.standard_error, centres[f"{theirs}_se"], rtol=1e-3)
            assert sites.n_events.tolist() == centres.events.tolist()


@settings(max_examples=25)
@given(
    st.lists(st.tuples(st.floats(-3, 3), st.floats(-3, 1)), min_size=2, max_size=8),
)
def test_no_variance_has_a_higher_restricted_likelihood(pairs):
    values, exponents = np.transpose(pairs)
    variances = 10**exponents

    def likelihood(tau2):
        weights = 1 / (variances + np.reshape(tau2, (-1, 1)))
        mean = (weights @ values / weights.sum(axis=1))[:, None]
        full = norm.logpdf(values, mean, weights**-0.5).sum(axis=1)
        return full - np.log(weights.sum(axis=1)) / 2

    fit = fit_random_effects(values, variances)
    assert likelihood(fit.tau2) >= likelihood(np.geomspace(1e-8, 1e3, 500)).max() - 1e-9
    assert fit.error.value > 0


def test_the_cautious_interval_keeps_its_level_where_sites_differ_little(rng):
    draws, variances = rng.normal(0, 1.25**0.5, (100, 20)), np.ones(20)
    bounds = [predictive_bounds(own, variances, 0.05) for own in draws]
    assert 0.88 < np.diff(norm.cdf(bounds, 0, 0.5)).mean() < 0.97
    # Exact estimates leave Student's interval, with one degree less than is usual.
    values = draws[0, :6]
    reach = t.ppf(0.95, 4) * (values.var() * 7 / 4) ** 0.5
    exact = predictive_bounds(values, np.full(6, 1e-9), 0.05)
    assert_allclose(exact, values.mean() + np.array([-reach, reach]), rtol=1e-4)


def test_prediction_intervals_cover_new_sites(rng):
    covered = []
    for _ in range(25):
        site = np.arange(5000) % 10
        score = rng.normal(-1, 1, 5000)
        y = rng.random(5000) < expit(score + rng.normal(0, 0.4, 10)[site])
        own = pool_sites(y, expit(score), site, measures=INTERCEPT)[INTERCEPT]
        covered += [np.ptp(norm.cdf([own.prediction_low, own.prediction_high], 0, 0.4))]
    assert np.mean(covered) == pytest.approx(0.9, abs=0.05)


@pytest.mark.parametrize(
    ("y", "p", "remark", "pooled_in"),
    [
        ([0] * 30, P[:30], "no events", {RATIO, INTERCEPT}),
        ([1] * 30, P[:30], "only events", {RATIO, INTERCEPT}),
        ([1], [0.01], "fewer than 10 rows", set()),
        ([0, 1] * 15, [0.4] * 30, "no ", {RATIO, INTERCEPT}),
        ([0, 1] * 15, [0.3, 0.6] * 15, " ", {RATIO, INTERCEPT}),
        ([0, 1] * 15, [0.0] * 30, "no ", set()),
    ],
    ids=["no events", "all events", "one row", "constant", "separated", "all zero"],
)
@pytest.mark.parametrize("weighted", [False, True])
def test_an_odd_site_is_handled_and_named(y, p, remark, pooled_in, weighted):
    given = np.append(Y, y), np.append(P, p), np.append(SITE, [9] * len(y))
    weights = 1 + np.arange(len(given[0])) % 3 * weighted
    result = pool_sites(*given, sample_weight=weights)
    without = pool_sites(Y, P, SITE, sample_weight=weights[:1200])
    assert np.isfinite(numbers(result)).all()
    for name, own in result.items():
        assert (own.sites[-1].weight > 0) == (name in pooled_in)
        assert sum(site.weight for site in own.sites) == pytest.approx(1)
        if name not in pooled_in:
            assert own.value == pytest.approx(without[name].value)
            assert own.note.startswith(f"Left out: 1 site with {remark.lstrip()}")
            assert own.note in repr(result)
            assert own.sites[-1].note.startswith("Left out")


def test_a_site_without_events_counts_against_the_model():
    given = np.append(Y, [0] * 40), np.append(P, [0.25] * 40), [*SITE, *[9] * 40]
    ratio = pool_sites(*given)[RATIO]
    assert ratio.value < pool_sites(Y, P, SITE)[RATIO].value
    assert "half an event" in ratio.note
    assert (ratio.sites[-1].value, ratio.sites[-1].low) == (0, 0)
    alone = pool_sites([0] * 40, [0.25] * 40, [9] * 40)[RATIO]
    assert alone.value == pytest.approx(0.5 / 10.5)


def test_too_few_sites_give_what_they_can():
    one, two = (pool_sites(Y, P, SITE % k)[SLOPE] for k in (1, 2))
    assert one.value == pytest.approx(estimate_measures(Y, P)[SLOPE].value)
    assert np.isnan([one.low, one.tau2, two.prediction_low]).all()
    assert two.low < two.value < two.high
    assert "prediction interval 3" in str(two)
    assert "n/a" in repr(pool_sites([1], [0.5], ["a"]))
    assert "Join small sites" in pool_sites(Y, P, np.arange(1200) % 60).caution


def test_labels_containers_and_zero_weights_change_nothing():
    plain = pool_sites(Y, P, SITE)
    names = pd.Series(np.array(["d", "c", "b", "a"])[SITE], dtype="category")
    labels = np.where(Y, "dead", "living")
    other = pool_sites(labels, np.c_[P, 1 - P], names, pos_label="dead")
    assert_allclose(numbers(other), numbers(plain), atol=1e-9)
    longer = [*Y, 1, 1], [*P, 0.1, 0.2], [*SITE, 0, 7]
    weighted = pool_sites(*longer, sample_weight=[3] * 1200 + [0, 0])
    assert_allclose(numbers(weighted), numbers(plain), atol=1e-9)
    assert_allclose(numbers(pool_sites(Y, P, SITE, groups=SITE)), numbers(plain))
    assert repr(pickle.loads(pickle.dumps(plain))) == repr(plain)
    unnamed = pool_sites(Y, P, np.where(SITE == 3, np.nan, SITE))[SLOPE]
    assert (unnamed.n_sites, unnamed.sites[-1].site) == (3, None)


def test_copies_of_a_patient_add_no_precision():
    single = pool_sites(Y, P, SITE)
    copies = (np.repeat(column, 4) for column in (Y, P, SITE))
    grouped = pool_sites(*copies, groups=np.arange(4800) // 4)
    # The binomial error of the ratio takes the expected events as fixed.
    assert_allclose(errors(grouped), errors(single), rtol=0.2)


def test_each_site_has_its_own_censoring():
    cohorts = [
        make_censored_predictions(2000, slope=0.7, censored=share, random_state=seed)
        for seed, share in enumerate([0, 0.2, 0.4, 0.6, 0.3])
    ]
    time, event, risk = np.hstack([(c.time, c.event, c.y_proba) for c in cohorts])
    site = np.arange(10_000) // 2000
    event[(site == 4) & (time > 2)] = 0
    time[site == 4] = time[site == 4].clip(max=2)
    result = pool_sites(at_horizon(time, event, 5), risk, site)
    assert result[SLOPE].low < 0.7 < result[SLOPE].high
    assert result[AUC].note == "Left out: 1 site with nobody followed to the horizon."
    alone = estimate_measures(cohorts[3].y_true, cohorts[3].y_proba)
    for name, (_, scale) in METAFOR.items():
        own = result[name].sites[3]
        assert own.value == pytest.approx(alone[name].value)
        width = scale(alone[name].high) - scale(alone[name].low)
        assert own.standard_error == pytest.approx(width / 3.29, rel=0.05)


def test_wrong_arguments_are_named():
    with pytest.raises(ValueError, match="sites has 3"):
        pool_sites(Y, P, [1, 2, 3])
    with pytest.raises(ValueError, match="measures must name"):
        pool_sites(Y, P, SITE, measures="log_loss")

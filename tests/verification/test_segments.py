"""The search for miscalibrated segments."""

import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scipy import stats
from scipy.special import expit, logit

from examples.studies import segment_search as study
from skcalib.survival import at_horizon
from skcalib.verification import find_miscalibrated_segments

RNG, N = np.random.default_rng(7), 6000
X = pd.DataFrame(
    {
        "age": RNG.integers(20, 90, N),
        "ward": RNG.choice(list("ABCDEF"), N),
        "lab": np.where(RNG.random(N) < 0.2, np.nan, RNG.lognormal(size=N)),
    }
)
P, LUCK = expit(RNG.normal(-0.7, 0.8, N)), RNG.random(N)
OLD_ON_C = ((X["age"] > 50) & (X["ward"] == "C")).to_numpy()
Y = LUCK < P + 0.3 * OLD_ON_C


@pytest.fixture(scope="module")
def result():
    return find_miscalibrated_segments(Y, P, X)


def rules(*arguments, **options):
    return [s.rule for s in find_miscalibrated_segments(*arguments, **options).segments]


def test_the_segment_is_named_and_measured_on_half_of_its_rows(result):
    (segment,) = result.segments
    assert segment.rule == "age > 50 and ward is C"
    assert_array_equal(segment.mask(X), OLD_ON_C)
    assert segment.n_rows == OLD_ON_C.sum()
    assert 0.4 < segment.n_held_out / segment.n_rows < 0.6
    assert segment.observed == segment.n_events / segment.n_held_out
    assert 0.2 < segment.low < 0.3 < segment.high < 0.4
    assert result.pvalue <= segment.pvalue < 1e-6
    assert 'In "age > 50 and ward is C" the predictions are too low' in str(result)
    assert pd.DataFrame(result.segments).columns[-1] == "direction"


def test_the_overall_interval_is_clopper_and_pearsons_at_its_share(result):
    exact = stats.binomtest(Y.sum(), N).proportion_ci(1 - 0.1 * 0.15)
    ends = result.overall.low, result.overall.high
    assert ends == pytest.approx(np.subtract(exact, P.mean()))


def test_order_containers_and_rows_of_no_weight_change_nothing(result):
    rows = np.append(np.arange(50), np.random.default_rng(0).permutation(N))
    again = find_miscalibrated_segments(
        np.where(Y, "ill", "well")[rows],
        P[rows],
        pl.DataFrame(X.iloc[rows].to_dict("list")),
        sample_weight=3.0 * (np.arange(N + 50) >= 50),
        pos_label="ill",
    )
    assert again.segments[0].rule == result.segments[0].rule
    assert again.segments[0].low == pytest.approx(result.segments[0].low)


def test_a_mask_serves_new_rows_also_after_pickling(result):
    segment = replace(pickle.loads(pickle.dumps(result)).segments[0], pvalue=0)
    new = {"ward": ["C", "C", "Z", None], "age": [51, None, 80, 80]}
    assert segment.mask(new).tolist() == [True, False, False, False]
    assert_array_equal(segment.mask(X.to_numpy()), OLD_ON_C)


def test_an_overall_shift_is_not_blamed_on_a_feature():
    shifted = find_miscalibrated_segments(expit(logit(P) + 0.6) > LUCK, P, X)
    assert [one.rule for one in shifted.segments] == ["all rows"]
    assert shifted.segments[0].mask(X).all()
    assert "recalibrate the model" in shifted.summary
    risk = expit(logit(P) + 0.6 + 1.5 * X["lab"].isna())
    assert rules(risk > LUCK, P, X) == ["lab is missing", "all rows"]


def test_a_wrong_slope_gives_rules_on_the_prediction():
    found = find_miscalibrated_segments(expit(0.3 * logit(P)) > LUCK, P, X)
    assert all("prediction" in s.rule and " and " not in s.rule for s in found.segments)
    segment = found.segments[0]
    expected = eval(segment.rule, {"prediction": P})
    assert_array_equal(segment.mask(X), expected)
    assert_array_equal(segment.mask(X[:9], np.c_[1 - P, P][:9]), expected[:9])
    assert len(pickle.dumps(found)) < N
    with pytest.raises(ValueError, match=r"call mask\(features, y_proba\)"):
        segment.mask(X[::-1])


def test_levels_that_err_alike_share_a_rule():
    y = P + 0.2 * X["ward"].isin(["B", "E"]) > LUCK
    assert rules(y, P, X) == ["ward is B or E"]


def test_a_text_with_hundreds_of_levels():
    code = (np.arange(N) % 300).astype(str)
    code[:200] = "rare disease"
    y = P + 0.4 * (code == "rare disease") > LUCK
    assert rules(y, P, X.assign(code=code)) == ["code is rare disease"]


def test_a_part_of_a_segment_is_listed_only_if_it_is_much_worse():
    rng = np.random.default_rng(0)
    a, b = rng.random((2, 60_000)) < 0.3
    p, luck = expit(rng.normal(-3, 1.2, 60_000)) / 2, rng.random(60_000)
    assert rules(luck < p + 0.2 * a, p, {"a": a, "b": b}) == ["a is True"]
    worse = luck < p + 0.1 * a + 0.2 * (a & b)
    assert rules(worse, p, {"a": a, "b": b})[0] == "a is True and b is True"


def test_limits_are_kept():
    assert " and " not in "".join(rules(Y, P, X, max_conditions=1))
    found = find_miscalibrated_segments(Y, P, X, min_rows=400, max_segments=1)
    assert [one.n_held_out >= 400 for one in found.segments] == [True]


def test_identifiers_constants_and_the_outcome_are_left_out():
    more = {"id": np.arange(N).astype(str), "one": np.ones(N), "died": LUCK < P}
    with pytest.warns(UserWarning, match=r"features\['died'\] repeats y_true"):
        found = find_miscalibrated_segments(LUCK < P, P, more)
    assert not found.segments
    assert list(found.unused) == list(more)
    assert '"id" was not searched: each of its values is rare.' in found.summary


def test_many_classes_are_judged_by_the_top_label_or_by_one_class():
    proba = np.c_[P, 0.8 * (1 - P), 0.2 * (1 - P)]
    y = np.where(Y, 0, 1 + (np.random.default_rng(0).random(N) < 0.2))
    assert rules(y, proba, X, kind="binary", pos_label=0) == ["age > 50 and ward is C"]
    top = find_miscalibrated_segments(y, proba, X)
    assert top.overall.expected == pytest.approx(proba.max(axis=1).mean())
    assert "ward is C" in top.segments[0].rule


def test_a_rule_on_the_confidence_masks_one_column_by_its_top_label():
    y = expit(0.3 * logit(P)) > LUCK
    segment = find_miscalibrated_segments(y, P, X, kind="top-label").segments[0]
    expected = eval(segment.rule, {"confidence": np.maximum(P, 1 - P)})
    assert segment.n_rows == expected.sum()
    assert_array_equal(segment.mask(X), expected)
    assert_array_equal(segment.mask(X[:99], P[:99]), expected[:99])


def test_a_segment_that_is_not_followed_to_the_horizon_is_not_judged():
    time = np.where(LUCK < P, LUCK / P, 2.0)
    end = np.where(X["ward"] == "C", 0.3, 3)
    outcome = at_horizon(np.minimum(time, end), time < np.minimum(end, 2), 1)
    assert rules(outcome, P, X) == []


@pytest.mark.parametrize(("gap", "censored"), [(0.18, False), (0.3, True)])
def test_a_segment_in_nine_features_is_found(gap, censored):
    design = study.Design(fault="pair", gap=gap, censored=censored)
    found = study.run(design, np.random.default_rng(0), 0)
    assert found == {"alarm": True, "found": True, "covered": True}


def test_all_of_the_xor_is_found():
    design = study.Design(4000, fault="xor", gap=0.15)
    arguments, _, gaps, _ = study.draw(design, np.random.default_rng(0))
    segments = find_miscalibrated_segments(*arguments).segments
    masks = [one.mask(arguments[2]) for one in segments]
    assert (np.sum(masks, axis=0) == 1).all()
    assert all(
        (gaps[m] * s.gap > 0).all() for m, s in zip(masks, segments, strict=True)
    )


def test_false_alarms_stay_at_their_level_only_if_patients_are_declared():
    rng, alarms = np.random.default_rng(0), []
    for _ in range(30):
        (y, p, features), options, *_ = study.draw(study.Design(1600, visits=16), rng)
        few = {name: features[name] for name in ("age", "ward")}
        alarms.append(
            [
                bool(rules(y, p, few, **given))
                for given in (options, {"max_segments": 1})
            ]
        )
    declared, ignored = np.mean(alarms, axis=0)
    assert declared < 0.15
    assert ignored > 0.5


@settings(max_examples=40, deadline=None)
@given(st.data(), st.integers(1, 19), st.booleans())
def test_any_small_sample_gives_a_consistent_result(data, n, has_design):
    def column(*values):
        return data.draw(st.lists(st.sampled_from(values), min_size=n, max_size=n))

    y, p = column(0, 1), column(0, 1e-9, 0.5, 0.9, 1)
    features = {"a": column(0.5, -1, 7, None), "prediction": column("u", "v", None)}
    design = {"groups": column(*range(8)), "sample_weight": column(1, 2, 30)}
    found = find_miscalibrated_segments(
        y, p, features, min_rows=1, **(design if has_design else {})
    )
    assert 0 <= found.pvalue <= 1
    assert found.overall.low <= found.overall.gap <= found.overall.high
    assert "nan" not in str(found)
    for one in found.segments:
        assert found.pvalue <= one.pvalue < 0.05
        assert one.low <= one.gap <= one.high
        assert one.mask(features).sum() == one.n_rows


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"features": X[:5]}, "features has 5"),
        ({"min_rows": 0}, "min_rows"),
        ({"kind": "marginal"}, "kind must be"),
        ({"confidence_level": 90}, "confidence_level"),
    ],
)
def test_wrong_arguments_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        find_miscalibrated_segments(Y, P, **{"features": X} | options)

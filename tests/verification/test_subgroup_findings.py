"""What is found in subgroups, in which direction, and how often by chance."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from skcalib._inference._wording import interval_texts, points
from skcalib.verification import subgroup_calibration


@pytest.mark.parametrize(
    ("truth", "direction"),
    [
        (lambda z: z + 0.5, "too low"),
        (lambda z: z - 0.5, "too high"),
        (lambda z: z / 2, "too extreme"),
        (lambda z: z * 2, "too moderate"),
        (lambda z: z + 1.5 * (z**2 - 1) * np.exp(-(z**2) / 8) + 0.4, "uneven"),
    ],
)
def test_a_finding_has_its_direction(truth, direction):
    z = np.linspace(-2, 2, 2000)
    # The running total of events follows that of the risks, so there is no noise.
    events = np.diff(np.round(expit(np.r_[truth(z), z]).cumsum()), prepend=0) > 0
    result = subgroup_calibration(events, expit(np.r_[z, z]), np.arange(4000) // 2000)
    assert [group.direction for group in result.subgroups] == [direction, None]
    assert direction in str(result)


def test_a_few_certain_misses_do_not_outvote_a_large_shift():
    y_proba = np.r_[0, 0, 0, np.tile([0.3, 0.4, 0.5], 200)]
    y_true = np.r_[1, 1, 1, np.arange(600) // 3 % 20 < 11]
    assert subgroup_calibration(y_true, y_proba, [0] * 603).worst.direction == "too low"


@pytest.mark.parametrize(("scale", "direction"), [(2, "too narrow"), (0.5, "too wide")])
def test_a_regressors_direction(rng, scale, direction):
    given = {"y_pred": np.zeros(400), "y_std": np.ones(400), "subgroups": [0] * 400}
    result = subgroup_calibration(rng.normal(0, scale, 400), **given)
    assert result.worst.direction == direction


@pytest.mark.parametrize("n_rows", [4, 9, 25])
@pytest.mark.parametrize("weighted", [False, True])
def test_a_few_rows_that_are_grossly_wrong(rng, n_rows, weighted):
    y_true = np.r_[np.arange(500) % 5 == 0, np.zeros(n_rows)]
    y_proba = np.r_[np.full(500, 0.2), np.linspace(0.9, 0.97, n_rows)]
    weights = rng.uniform(1, 2, len(y_true)) if weighted else None
    worst = subgroup_calibration(
        y_true, y_proba, y_proba > 0.5, sample_weight=weights
    ).worst
    assert (worst.n_rows, worst.direction) == (n_rows, "too high")
    assert 0.1 < worst.low < 0.935 < worst.high


def test_a_feature_costs_the_others_the_same_whatever_its_levels(rng):
    y_proba, site = rng.uniform(0.2, 0.6, 1200), np.arange(1200) % 2
    y_true = rng.random(1200) < y_proba + 0.1 * site

    def beside(other):
        found = subgroup_calibration(y_true, y_proba, {"site": site, "other": other})
        return found.subgroups[1]

    plain = beside(rng.integers(2, size=1200))
    assert plain.miscalibrated
    assert beside(rng.integers(60, size=1200)) == plain
    with pytest.warns(UserWarning, match="repeats y_true"):
        assert beside(y_true).pvalue == pytest.approx(plain.pvalue / 2)


def test_many_whole_numbers_come_with_advice(rng):
    arrays = rng.random(600) < 0.3, np.full(600, 0.3), {"age": np.arange(600) % 30}
    assert "n_bands={'age': 4}" in str(subgroup_calibration(*arrays))
    assert "n_bands" not in str(subgroup_calibration(*arrays, n_bands={"age": 4}))


def test_undersampled_events_raise_few_false_alarms(rng):
    alarms = 0
    for _ in range(40):
        y_proba = expit(rng.normal(-2.6, 1, 3000))
        y_true = rng.random(3000) < y_proba
        kept = ~y_true | (rng.random(3000) < 0.1)
        alarms += subgroup_calibration(
            *(y_true[kept], y_proba[kept], np.arange(kept.sum()) % 4),
            sample_weight=1 + 9 * y_true[kept],
        ).worst.miscalibrated
    assert alarms <= 5


@given(
    st.lists(st.floats(-2, 2).map(lambda x: round(x, 11)), min_size=3, max_size=3),
    st.sampled_from([0, 1]),
)
def test_rounding_never_reaches_what_an_interval_excludes(numbers, ideal):
    low, value, high = sorted(numbers)
    _, *shown = map(float, interval_texts(value, low, high, 3, ideal))
    assert (shown[0] <= ideal <= shown[1]) == (low <= ideal <= high)
    assert shown == pytest.approx([low, high], abs=5.1e-4)
    assert (float(points(abs(low))) > 0) == (low != 0)


def test_weighted_nhanes_by_race_beside_age_in_years(reference):
    columns = ["Age", "BMI", "Diabetes", "Race1", "WTMEC2YR"]
    people = reference("clinical/nhanes_2009_2012.csv.gz", usecols=columns).dropna()
    adults = people.query("Age >= 20 and WTMEC2YR > 0")
    X, y, weights = adults[["Age", "BMI"]], adults.Diabetes == "Yes", adults.WTMEC2YR
    model = LogisticRegression().fit(X, y, weights / weights.mean())
    result = subgroup_calibration(
        *(y, model.predict_proba(X), adults[["Race1", "Age"]]),
        sample_weight=weights,
        confidence_level=0.95,
    )
    assert {group.level: group.direction for group in result.subgroups[:5]} == {
        **dict.fromkeys(["Black", "Mexican", "Other"], "too low"),
        "Hispanic": None,
        "White": "too high",
    }

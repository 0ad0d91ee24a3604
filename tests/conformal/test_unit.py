"""With groups, coverage is for a patient's random visit, or on request for rows."""

import numpy as np
import pytest
from scipy.special import erf

from skcalib.conformal import ConformalClassifier, ConformalRegressor


def half_width(y, groups, unit, level=0.9):
    model = ConformalRegressor("precomputed", confidence_level=level, unit=unit)
    return model.fit(0 * y[:, None], y, groups=groups).predict_interval([[0]])[0, 1]


def test_room_is_left_for_the_largest_group():
    y, groups = np.arange(1.0, 17), np.r_[:12, [12] * 4]
    assert half_width(y, groups, "row", 0.75) == 0.75 * (16 + 4)
    assert half_width(y, None, "row", 0.75) == half_width(y, None, "group", 0.75) == 13
    with pytest.warns(UserWarning, match="9 groups are needed"):
        assert half_width(y, groups, "row") == np.inf


def test_rows_are_covered_when_the_sick_have_more_visits(rng):
    widths = {"group": [], "row": []}
    for _ in range(20):
        sick = rng.random(300) < 0.2
        groups = np.arange(300).repeat(np.where(sick, 12, 2))
        y = rng.normal(0, np.where(sick, 3, 1)[groups])
        for unit, found in widths.items():
            found.append(half_width(y, groups, unit))
    # The sick have 60% of the visits.
    covered = {
        unit: np.mean(erf(np.divide.outer(found, [3, 1]) / 2**0.5) @ [0.6, 0.4])
        for unit, found in widths.items()
    }
    assert covered["group"] < 0.8
    assert 0.895 < covered["row"] < 0.92


def test_sets_for_rows_follow_the_large_groups():
    proba = np.repeat([[0.9, 0.1], [0.3, 0.7]], [200, 50], axis=0)
    y, groups = np.r_[[0] * 249, 1], np.r_[:200, np.arange(200, 210).repeat(5)]
    for unit, expected in ("group", False), ("row", True):
        model = ConformalClassifier("precomputed", unit=unit).fit(
            proba, y, None, groups
        )
        assert model.predict_set([[0.3, 0.7]])[0, 0] == expected


@pytest.mark.parametrize("wrapper", [ConformalClassifier, ConformalRegressor])
def test_an_unknown_unit_is_refused(wrapper):
    with pytest.raises(ValueError, match="unit"):
        wrapper("precomputed", unit="patient").fit([[0.2], [0.7]], [0, 1])

"""The size of a validation study, against pmvalsampsize and a sample of that size."""

import json

import numpy as np
import pytest
from scipy.special import expit, logit, ndtri

from skcalib.verification import estimate_measures, validation_sample_size

KEYWORDS = {
    "cstatistic": "auc",
    "lpnormal": "normal_log_odds",
    "lpbeta": "beta",
    "oeciwidth": "ratio_width",
    "csciwidth": "slope_width",
}


@pytest.mark.parametrize(
    "case", ["valve_normal", "valve_beta", "valve_from_auc", "covid"]
)
def test_rows_equal_those_of_pmvalsampsize(data_folder, case):
    values = json.loads((data_folder / "validation/values.json").read_text())
    values = values["sample_size"][case]
    arguments = {
        KEYWORDS.get(key, key): value
        for key, value in values["arguments"].items()
        if key not in ("lpcstat", "seed", "simobs")
    }
    size = validation_sample_size(**arguments, confidence_level=0.95)
    ratio, slope, auc, *benefit = size.criteria.values()
    their_ratio, their_slope, their_auc, *their_benefit, _ = values["n"].values()
    # The package searches in steps, rounds, and simulates the slope's information.
    assert ratio == pytest.approx(their_ratio, abs=2)
    assert auc == pytest.approx(their_auc, abs=1)
    assert benefit == pytest.approx(their_benefit, abs=1)
    if case == "valve_from_auc":
        assert slope == pytest.approx(their_slope, rel=0.1)
    else:
        assert slope == pytest.approx(values["slope_n_by_quadrature"], abs=1)
    assert size.n_rows == max(size.criteria.values())
    assert (size.caution is None) == (case in ("valve_from_auc", "covid"))


def test_a_sample_has_the_widths_that_were_planned(rng):
    y, spread = rng.random(100_000) < 0.2, 2**0.5 * ndtri(0.8)
    risk = expit(logit(0.2) + (y - 0.5) * spread**2 + rng.normal(0, spread, len(y)))
    found = estimate_measures(y, risk, threshold=0.15)
    size = validation_sample_size(prevalence=0.2, auc=0.8, threshold=0.15)
    # The criterion for the ratio takes the expected events as fixed, so it asks more.
    for name, width in list(size.widths.items())[1:]:
        own = found[name.removeprefix("standardized_")]
        seen = (own.high - own.low) * (len(y) / size.criteria[name]) ** 0.5
        if name == "standardized_net_benefit":
            gain = (risk >= 0.15) * np.where(y, 1, -0.15 / 0.85) - y * own.value / 0.2
            seen = 3.29 * gain.std() / 0.2 / size.criteria[name] ** 0.5
        assert seen == pytest.approx(width, rel=0.06)
    pilot = validation_sample_size(prevalence=0.2, auc=0.8, y_proba=[*risk, 0, 1])
    assert pilot.n_rows == pytest.approx(size.n_rows, rel=0.02)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"prevalence": 20}, "prevalence must"),
        ({"auc": 0.5}, "auc must"),
        ({"slope_width": 0}, "slope_width must"),
        ({"beta": (1, 2), "y_proba": [0.1, 0.2]}, "only one of"),
        ({"beta": 2}, "pair of numbers"),
        ({"normal_log_odds": (-2, 0)}, r"normal_log_odds\[1\]"),
        ({"y_proba": [0.2] * 9}, "hardly vary"),
        ({"y_proba": [20, 30]}, "y_proba"),
        ({"sensitivity": 0.9}, "need the threshold"),
    ],
)
def test_wrong_arguments_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        validation_sample_size(**{"prevalence": 0.2, "auc": 0.8} | options)

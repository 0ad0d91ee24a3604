"""--time, --horizon and --competing."""

import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from skcalib.datasets import make_censored_predictions
from skcalib.recalibration import PlattScaling
from skcalib.report import calibration_report
from skcalib.survival import at_horizon

DATA = make_censored_predictions(400, competing=0.3, slope=0.7, random_state=0)
TABLE = pd.DataFrame(
    {"days": np.ceil(365 * DATA.time), "status": DATA.event, "risk": DATA.y_proba}
)
COLUMNS = "a.csv --outcome status --prediction risk"
TIMES = f"{COLUMNS} --time days --horizon 1826"


def outcome(table):
    return at_horizon(table["days"], table["status"], 1826)


@pytest.mark.parametrize(
    ("words", "options"),
    [
        ([0, 1, 2], "--competing 2"),
        ([0, 2, 1], "--positive 2 --competing 1"),
        ([1, 2, 3], "--positive 2 --competing 3"),
        (["Alive", "Relapse", "Died"], "--positive relapse --competing died"),
    ],
)
def test_the_report_is_that_of_the_library(done, words, options):
    table = TABLE.copy()
    table.loc[3, "days"] = np.nan
    table.assign(status=np.array(words)[DATA.event]).to_csv("a.csv", index=False)
    result = done(f"report {TIMES} {options} --json")
    found, kept = json.loads(result.out), table.dropna()
    wanted = json.loads(calibration_report(outcome(kept), kept["risk"]).to_json())
    for name, own in wanted["models"]["risk"].items():
        assert found["models"]["risk"][name] == pytest.approx(own)
    assert found["counts"]["risk"]["missing_outcome"] == 1
    assert "The first is line 5" in result.err


def test_fit_and_apply(done):
    TABLE.to_csv("a.csv", index=False)
    result = done(f"fit {TIMES} --competing 2 --method platt -o fix.json")
    assert "by the horizon 1826" in result.out
    done("apply fix.json a.csv -o b.csv")
    wanted = PlattScaling().fit(DATA.y_proba, outcome(TABLE)).transform(DATA.y_proba)
    assert_allclose(pd.read_csv("b.csv")["risk_calibrated"], wanted, 1e-6)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (f"{COLUMNS} --time days", "needs both --time"),
        (f"{COLUMNS} --competing 2", "needs both --time"),
        (f"{COLUMNS} --time days --horizon 5y", "not a positive number"),
        (f"{COLUMNS} --time risk --horizon 1 --competing 2", "named as the time"),
        (f"{COLUMNS} --time days --horizon 1e6 --competing 2", "beyond the longest"),
        (f"{TIMES} --std days", "--time is not for regression"),
        (TIMES, "'2' is an unknown status"),
        (f"{TIMES} --positive 1", "'2' is an unknown status"),
        (f"{TIMES} --positive 1 --competing 1", "another meaning"),
        (f"{TIMES} --competing 3", "'2' is an unknown status"),
    ],
)
def test_refusals(refused, options, message):
    TABLE.to_csv("a.csv", index=False)
    assert message in refused(f"report {options}")


def test_a_negative_time_and_a_misspelt_status_are_named(refused):
    TABLE.assign(days=TABLE["days"].mask(TABLE.index == 1, -9)).to_csv(
        "a.csv", index=False
    )
    assert "line 3, column 'days'" in refused(f"report {TIMES} --competing 2")
    words = np.array(["other", "relapse", "other"])[DATA.event]
    TABLE.assign(status=words).to_csv("a.csv", index=False)
    assert "nearest is 'other'" in refused(
        f"report {TIMES} --positive relapse --competing othr"
    )

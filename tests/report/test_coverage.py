"""The intervals against known truth. The long version is a study."""

from collections import defaultdict

import numpy as np
import pytest

from skcalib.datasets import make_binary_predictions, make_regression_predictions
from skcalib.report import calibration_report, regression_report
from tests.report.reading import parse

N_ROWS, VISITS, N_REPETITIONS = 400, 4, 60


def classifiers(n_rows, seed):
    data = make_binary_predictions(n_rows, rows_per_group=VISITS, random_state=seed)
    models = {"model": data.y_proba, "rival": data.y_proba.round(1) * 0.8 + 0.05}
    return calibration_report(data.y_true, models, groups=data.groups)


def regressors(n_rows, seed):
    data = make_regression_predictions(n_rows, rows_per_group=VISITS, random_state=seed)
    stds = {"model": data.y_std, "rival": data.y_std**0.5}
    return regression_report(data.y_true, data.y_pred, stds, groups=data.groups)


def estimates(report):
    return {
        (part, name): estimate
        for part, found in enumerate(
            (*report["models"].values(), report["comparisons"][0]["differences"])
        )
        for name, estimate in found.items()
        if name != "n" and estimate["low"] is not None
    }


@pytest.mark.parametrize("simulate", [classifiers, regressors])
def test_intervals_cover_with_repeated_patients(simulate, monkeypatch):
    # Recalibration has its own tests, and would take most of the time.
    monkeypatch.setattr("skcalib.report._analysis._gains._LEAST_ROWS", np.inf)
    truth = estimates(parse(simulate(100_000, N_REPETITIONS)))
    hits, alarms = defaultdict(list), []
    for seed in range(N_REPETITIONS):
        report = parse(simulate(N_ROWS, seed))
        alarms.append(report["verdicts"]["model"]["finding"] == "miscalibrated")
        for key, estimate in estimates(report).items():
            hits[key].append(estimate["low"] <= truth[key]["value"] <= estimate["high"])
    coverage = {key: np.mean(held) for key, held in hits.items()}
    assert len(coverage) > 20
    assert min(coverage.values()) >= 0.83  # four standard errors below the level
    assert 0.93 <= np.mean(list(coverage.values())) <= 0.985
    assert np.mean(alarms) <= 0.14

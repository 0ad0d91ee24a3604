"""How often the report's 95% intervals hold the truth, and its verdict's false alarms.

Each setting is a population of 300,000 rows, whose own report is the truth. Samples
of whole patients are drawn from it. Pass a number to change the 400 repetitions.
"""

import json
import sys
from collections import defaultdict
from unittest import mock

import numpy as np
from scipy.special import expit, logit, softmax

from skcalib.datasets import (
    make_binary_predictions,
    make_multiclass_predictions,
    make_regression_predictions,
)
from skcalib.report import calibration_report, regression_report

POPULATION = 300_000
# The kind of model, the rows of a sample, whether they are weighted, the simulator's
# options. Unless those say otherwise, the model is calibrated.
SETTINGS = {
    "A": ("binary", 60, False, {}),
    "B": ("binary", 500, False, {"prevalence": 0.3, "slope": 0.6, "intercept": 0.3}),
    "C": ("binary", 1000, False, {"prevalence": 0.02}),
    "D": ("binary", 1000, False, {"rows_per_group": 5, "slope": 0.7}),
    "E": ("binary", 1000, False, {"rows_per_group": 50}),
    "F": ("binary", 1000, True, {"prevalence": 0.2}),
    "G": ("multiclass", 400, False, {"n_classes": 4, "temperature": 1.5}),
    "H": ("regression", 60, False, {}),
    "I": ("regression", 1000, False, {"scale": 1.2, "power": 0.7}),
    "J": ("regression", 1000, True, {"rows_per_group": 5}),
}


def population(kind, weighted, options):
    """Return a function that reports on some rows, for a model and a noisier rival."""
    rng = np.random.default_rng(0)
    simulate = {
        "binary": make_binary_predictions,
        "multiclass": make_multiclass_predictions,
        "regression": make_regression_predictions,
    }[kind]
    data = simulate(POPULATION, **options, random_state=1)
    weights = rng.lognormal(0, 0.7, POPULATION) if weighted else None
    if kind == "regression":
        rival = data.y_pred + 0.3 * data.y_std * rng.normal(size=POPULATION)
    elif kind == "binary":
        rival = expit(logit(data.y_proba) + 0.5 * rng.normal(size=POPULATION))
    else:
        noise = 0.5 * rng.normal(size=data.y_proba.shape)
        rival = softmax(np.log(data.y_proba) + noise, axis=1)

    def report(rows):
        design = {
            "groups": np.arange(len(rows)) // options.get("rows_per_group", 1),
            "sample_weight": weights[rows] if weighted else None,
        }
        y = data.y_true[rows]
        if kind == "regression":
            means = {"model": data.y_pred[rows], "rival": rival[rows]}
            found = regression_report(y, means, data.y_std[rows], **design)
        else:
            models = {"model": data.y_proba[rows], "rival": rival[rows]}
            thresholds = options.get("prevalence", 0.5) if kind == "binary" else None
            found = calibration_report(y, models, thresholds=thresholds, **design)
        return json.loads(found.to_json())

    return report


def estimates(report):
    found = dict(report["models"]["model"])
    for decision in report["thresholds"]["model"]:
        found |= {key: decision[key] for key in ("net_benefit", "sensitivity")}
    differences = report["comparisons"][0]["differences"]
    found |= {f"paired {name}": value for name, value in differences.items()}
    del found["n"]
    return found


# Recalibration is not under study, and would take most of the time.
@mock.patch("skcalib.report._analysis._gains._LEAST_ROWS", np.inf)
def run(setting, n_repetitions):
    """Return the intervals' coverage, and how often miscalibration is declared."""
    kind, n_rows, weighted, options = SETTINGS[setting]
    report, size = population(kind, weighted, options), options.get("rows_per_group", 1)
    truth = estimates(report(np.arange(POPULATION)))
    rng, hits, alarms = np.random.default_rng(2), defaultdict(list), []
    for _ in range(n_repetitions):
        patients = rng.integers(POPULATION // size, size=n_rows // size)
        found = report((patients[:, None] * size + np.arange(size)).ravel())
        alarms.append(found["verdicts"]["model"]["finding"] == "miscalibrated")
        for name, estimate in estimates(found).items():
            if estimate["low"] is not None:
                value = truth[name]["value"]
                hits[name].append(estimate["low"] <= value <= estimate["high"])
    coverage = {name: np.mean(held) for name, held in hits.items()}
    return coverage | {"declared miscalibrated": np.mean(alarms)}


if __name__ == "__main__":
    n_repetitions = int(sys.argv[1]) if len(sys.argv) > 1 else 400
    for settings in "ABCDEFG", "HIJ":
        results = {setting: run(setting, n_repetitions) for setting in settings}
        print("measure", *settings, sep=",")
        names = dict.fromkeys(name for found in results.values() for name in found)
        for name in sorted(names, key=lambda name: name.startswith("declared")):
            shares = (found.get(name) for found in results.values())
            cells = ("" if share is None else f"{100 * share:.0f}" for share in shares)
            print(name, *cells, sep=",", flush=True)

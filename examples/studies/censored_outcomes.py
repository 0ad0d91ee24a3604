"""Coverage, false alarms and power under censoring, beside dropping the censored.

    python examples/studies/censored_outcomes.py [--runs 1000] [--jobs 2] [SETTING ...]

Intervals are judged on a miscalibrated model, against the values of two million rows
with complete follow-up. False alarms are those for the true risks.
"""

import argparse

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy.special import expit, logit

from skcalib.datasets import make_censored_predictions
from skcalib.verification import calibration_test, estimate_measures, reliability_band

RISK = {"censoring_hazard_ratio": 1.5}
SETTINGS = {
    "20% censored": (1000, {"censored": 0.2}),
    "50%": (1000, {"censored": 0.5}),
    "80%": (2000, {"censored": 0.8}),
    "20%, by risk": (1000, {"censored": 0.2, **RISK}),
    "50%, by risk": (1000, {"censored": 0.5, **RISK}),
    "80%, by risk": (2000, {"censored": 0.8, **RISK}),
    "competing": (1000, {"competing": 0.4, **RISK}),
    "3% events": (2000, {"prevalence": 0.03, **RISK}),
    "4 rows each": (1200, {"rows_per_group": 4, **RISK}),
    "all three": (
        3000,
        {"competing": 0.4, "prevalence": 0.05, "rows_per_group": 3, **RISK},
    ),
}
MEASURES = {
    "observed_expected_ratio": "O/E",
    "calibration_intercept": "intercept",
    "calibration_slope": "slope",
    "roc_auc_score": "AUC",
    "brier_score_loss": "Brier",
    "net_benefit": "benefit",
    "calibration_error": "error",
}
TESTS = "combined", "score", "binned", "hosmer-lemeshow", "spiegelhalter", "kuiper"


def stated(true_risk, prevalence):
    """Return risks that are too extreme, with slope 0.75, and too high."""
    return expit(
        logit(prevalence) + (logit(true_risk) - logit(prevalence) + 0.2) / 0.75
    )


def true_values(options):
    prevalence = options.get("prevalence", 0.3)
    data = make_censored_predictions(
        2_000_000, prevalence=prevalence, censored=0, random_state=0
    )
    found = estimate_measures(
        *(data.y_uncensored, stated(data.true_proba, prevalence)),
        measures=list(MEASURES),
        threshold=prevalence,
    )
    return {name: own.value for name, own in found.items()}


def one_run(n_rows, options, truth, seed):
    """Return the figures of one cohort, by method and by name."""
    data = make_censored_predictions(n_rows, **options, random_state=seed)
    prevalence, found = options.get("prevalence", 0.3), {}
    risk, known = (
        stated(data.true_proba, prevalence),
        (data.event > 0) | (data.time >= 5),
    )
    y = data.y_true
    for method, outcome, rows in (
        ("ours", y, slice(None)),
        ("dropped", data.y_uncensored, known),
        ("complete", data.y_uncensored, slice(None)),
    ):
        given, groups = (outcome[rows], risk[rows]), data.groups[rows]
        names = list(MEASURES)[: {"ours": None, "dropped": 5, "complete": 0}[method]]
        estimates = names and estimate_measures(
            *given, measures=names, threshold=prevalence, groups=groups
        )
        for name in names:
            own = estimates[name]
            found[method, MEASURES[name]] = own.low <= truth[name] <= own.high
        for test in TESTS[: {"ours": None, "dropped": 1, "complete": 0}[method]]:
            calibrated = outcome[rows], data.true_proba[rows]
            result = calibration_test(*calibrated, method=test, groups=groups)
            found[method, test] = result.pvalue <= 0.05
        if method != "dropped":
            result = calibration_test(*given, method="combined", groups=groups)
            found[method, "power"] = result.pvalue <= 0.05
    band = reliability_band(y, risk, n_bins=10, groups=data.groups)
    index = band.bin_high[:-1].searchsorted(risk)
    rates = np.bincount(index, data.true_proba) / np.bincount(index)
    found["ours", "band"] = ((band.low <= rates) & (rates <= band.high)).mean()
    return found


def study(name, n_runs):
    n_rows, options = SETTINGS[name]
    truth = true_values(options)
    runs = [one_run(n_rows, options, truth, seed) for seed in range(1, n_runs + 1)]
    return 100 * pd.DataFrame(runs).astype(float).mean()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("settings", nargs="*", default=list(SETTINGS))
    parser.add_argument("--runs", type=int, default=1000)
    parser.add_argument("--jobs", type=int, default=2)
    given = parser.parse_args()
    rows = Parallel(given.jobs)(delayed(study)(s, given.runs) for s in given.settings)
    table = pd.DataFrame(rows, given.settings)
    table.columns = pd.MultiIndex.from_tuples(table.columns)
    for method in "ours", "dropped", "complete":
        print(
            f"\n{method}, in per cent\n{table[method].to_string(float_format='%.1f')}"
        )


if __name__ == "__main__":
    main()

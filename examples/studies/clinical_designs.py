"""Every interval, band and test in clinical designs, beside a textbook method.

python examples/studies/clinical_designs.py [--runs 1000] [--only 0 4] [part ...]
"""

import argparse
import sys
import warnings
import zlib
from collections import defaultdict
from functools import cache

import numpy as np
from _clinical_designs import STUDIES
from _textbook import Sample
from verification_guarantees import print_table

from skcalib import metrics
from skcalib.verification import (
    calibration_interval,
    calibration_test,
    certify,
    estimate_measures,
    reliability_band,
)

TESTS = ["combined", "score", "binned", "kuiper", "spiegelhalter", "hosmer-lemeshow"]
TAIL, N_BINS = 0.05, 10
SMOOTH = {"integrated_calibration_index": "ICI", "smooth_calibration_error": "smooth"}
OVERALL = {
    "roc_auc_score": "AUC",
    "observed_expected_ratio": "O/E",
    "calibration_intercept": "intercept",
    "calibration_slope": "slope",
    "brier_score_loss": "Brier",
    "log_loss": "log loss",
}
DECISION = {
    "net_benefit": "net benefit",
    "sensitivity": "sensitivity",
    "specificity": "specificity",
    "positive_predictive_value": "PPV",
}


@cache
def models(study):
    """Return a calibrated model, and some whose error is about as hard to see in all.

    That is 2.7 standard errors, at which tests differ most in power.
    """
    rng, right, noise = np.random.default_rng(0), study.model(), []
    for _ in range(200):
        kinds, y_true, weights, _ = study.sample(rng)
        p = right.proba[kinds]
        z = np.log(p / (1 - p))
        spread, residuals = weights * p * (1 - p), weights * (y_true - p)
        z -= spread @ z / spread.sum()
        noise.append((residuals.sum() / spread.sum(), residuals @ z / (spread @ z**2)))
    shift, tilt = np.minimum(2.7 * np.std(noise, axis=0), (1.5, 0.6))
    return {
        "calibrated": right,
        "too high": study.model(shift),
        "too low": study.model(-shift),
        "too extreme": study.model(0, 1 + tilt),
        "far too high": study.model(2.5 * shift),
        "bent": study.model(bend=0.7 * tilt),
        "both": study.model(0.7 * shift, 1 + 0.7 * tilt),
    }


@cache
def truths(study):
    """Return the measures of the model that errs in both ways, in the population."""
    model = models(study)["both"]
    y_true, y_proba = np.repeat([1, 0], len(model.proba)), np.tile(model.proba, 2)
    weights = np.append(model.truth, 1 - model.truth)
    whole = Sample(y_true, y_proba, weights, None)
    found = {name: one[0] for name, one in whole.replicates(study.prevalence).items()}
    found["calibration_intercept"] = whole.line(0)[0][0]
    found["calibration_slope"] = whole.line(1)[0][0]
    for name in SMOOTH:
        found[name] = getattr(metrics, name)(y_true, y_proba, sample_weight=weights)
    return found


class Run:
    """One sample. Each part yields a table, a column and a record for that cell."""

    def __init__(self, study, rng):
        self.study = study
        self.kinds, self.y_true, weights, groups = study.sample(rng)
        self.design = {"sample_weight": weights, "groups": groups}
        self._samples = {}

    def ours(self, function, model, **options):
        y_proba = models(self.study)[model].proba[self.kinds]
        return function(self.y_true, y_proba, **self.design, **options)

    def test(self, model, method):
        options = {"n_simulations": 199, "random_state": int(self.kinds.sum())}
        return self.ours(calibration_test, model, method=method, **options)

    def textbook(self, model):
        if model not in self._samples:
            y_proba = models(self.study)[model].proba[self.kinds]
            self._samples[model] = Sample(self.y_true, y_proba, *self.design.values())
        return self._samples[model]

    def level(self):
        for method in TESTS:
            test = self.test("calibrated", method)
            yield "false alarms", method, [test.pvalue <= 0.05]
        pvalues = self.textbook("calibrated").pvalues()
        yield "false alarms", "textbook", np.less_equal(pvalues, 0.05)

    def power(self):
        for model in "too high", "too low", "too extreme", "both":
            test = self.test(model, "combined")
            pvalues = test.pvalue, *self.textbook(model).pvalues()
            yield "power", model, np.less_equal(pvalues, 0.05)
        methods = "combined", "hosmer-lemeshow"
        tests = (self.test("bent", m) for m in methods)
        yield "power", "bent", [test.pvalue <= 0.05 for test in tests]

    def error(self):
        for model in "calibrated", "both", "far too high":
            sample, population = self.textbook(model), models(self.study)[model]
            truth = population.binned_error([sample.bins(N_BINS)[0]])
            found = self.ours(calibration_interval, model, n_bins=N_BINS)
            theirs = sample.error_interval(N_BINS, TAIL)
            yield "error", model, compare(truth, (found.low, found.high), theirs)
        truth = population.l2_error()
        verdict = self.ours(certify, model, tolerance=truth).verdict
        yield "error", "wrongly refuted", [verdict == "refuted"]

    def measures(self):
        threshold, names = self.study.prevalence, [*OVERALL, *DECISION]
        found = self.ours(
            estimate_measures, "both", measures=names, threshold=threshold
        )
        theirs = self.textbook("both").intervals(threshold, TAIL)
        for table, labels in ("measures", OVERALL), ("decisions", DECISION):
            for name, label in labels.items():
                ours, truth = (
                    (found[name].low, found[name].high),
                    truths(self.study)[name],
                )
                yield table, label, compare(truth, ours, theirs[name])
        yield "decisions", "withheld", [np.isnan(found["roc_auc_score"].low)]
        yield "decisions", "warned", [bool(found.caution)]

    def smooth(self):
        found = self.ours(estimate_measures, "both", measures=list(SMOOTH))
        for name, label in SMOOTH.items():
            ours = found[name].low, found[name].high
            yield "bands", label, compare(truths(self.study)[name], ours, ours)[:1]

    def bands(self):
        for method in "binned", "smooth", "isotonic":
            options = {"method": method, "n_bins": N_BINS, "simultaneous": True}
            band = self.ours(reliability_band, "calibrated", **options)
            record = [holds(band.mean_proba, band.low, band.high)]
            if method == "binned":
                low, high, proba = self.textbook("calibrated").band(N_BINS, TAIL)
                wider = np.mean(band.high - band.low) / np.mean(high - low)
                record += [holds(proba, low, high), wider]
            yield "bands", f"{method} band", record


def holds(truth, low, high):
    return np.all((low - 1e-12 <= truth) & (truth <= high + 1e-12))


def compare(truth, ours, theirs):
    """Return whether each covers, and the ratio of their widths, if ours exists."""
    if np.isnan(ours[0]):
        return [np.nan] * 3
    return (
        holds(truth, *ours),
        holds(truth, *theirs),
        np.ptp(ours) / max(np.ptp(theirs), 1e-9),
    )


def cell(table, records):
    """Return per cents, and for an interval the median ratio of the widths."""
    records = np.array(records, float)
    texts = [f"{100 * share:.1f}" for share in np.nanmean(records, axis=0)]
    if len(texts) == 3 and table != "power":
        texts[2] = f"{np.nanmedian(records[:, 2]):.2f}"
    return " / ".join(texts)


def simulate(study, parts, runs):
    """Return the records of each table's each column."""
    rng = np.random.default_rng(zlib.crc32(str(study).encode()))
    tables = defaultdict(lambda: defaultdict(list))
    for _ in range(runs):
        run = Run(study, rng)
        for part in parts:
            for table, column, record in getattr(run, part)():
                tables[table][column].append(record)
    return tables


PARTS = ["level", "power", "error", "measures", "bands", "smooth"]

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}")
    parser.add_argument("--runs", type=int, default=1000)
    parser.add_argument("--only", type=int, nargs="+", help="the designs' positions")
    arguments = parser.parse_args()
    warnings.filterwarnings("ignore", "The tolerance of")
    np.seterr(all="ignore")  # where a textbook formula has no value
    lines = defaultdict(list)
    for position in arguments.only or range(len(STUDIES)):
        found = simulate(STUDIES[position], arguments.parts or PARTS, arguments.runs)
        for table, columns in found.items():
            lines[table] = lines[table] or [["design", *columns]]
            cells = (cell(table, records) for records in columns.values())
            lines[table].append([str(STUDIES[position]), *cells])
            print(f"{table}:", " | ".join(lines[table][-1]), file=sys.stderr)
    for table, rows in lines.items():
        print_table(table, rows)

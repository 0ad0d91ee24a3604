"""Every recalibrator beside scikit-learn's and probmetrics', on real predictions.

A method is fitted on n rows of a task and scored on the rest. A cell is the per cent
change in the score for one task and n, averaged over four random splits.
"""

import argparse
import warnings
from importlib.metadata import version

import numpy as np
import pandas as pd
from _recalibration_tasks import (
    further_tasks,
    hard_tasks,
    published_tasks,
    unseen_tasks,
)
from probmetrics.calibrators import get_calibrator
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.frozen import FrozenEstimator

from skcalib import recalibration

SIZES, SEEDS = (100, 250, 2000), range(4)
OURS = [
    *("AutoRecalibrator", "TemperatureScaling", "PlattScaling", "BetaCalibration"),
    *("VectorScaling", "MatrixScaling", "IsotonicCalibration", "HistogramBinning"),
    *("ScalingBinning", "VennAbers"),
]
PEERS = [
    *(f"scikit-learn {name}" for name in ("sigmoid", "isotonic", "temperature")),
    *(f"probmetrics {name}" for name in ("ts-mix", "logistic", "svs", "sms")),
]
# The wider sets compare the default with each library's strongest methods.
RIVALS = ["AutoRecalibrator", *PEERS[:2], "probmetrics sms"]
# Keeps the log loss finite where the label's probability is exactly 0.
LOG_LOSS_FLOOR = 1e-15


class StoredPredictions(ClassifierMixin, BaseEstimator):
    """A classifier whose X is its own probabilities."""

    def fit(self, X, y):
        self.classes_ = np.arange(X.shape[1])
        return self

    def predict_proba(self, X):
        return X

    def predict(self, X):
        return X.argmax(axis=1)


def fit(method, proba, y):
    library, _, name = method.partition(" ")
    with warnings.catch_warnings(action="ignore"):  # of classes without rows
        if library == "probmetrics":
            return get_calibrator(name).fit(proba, y)
        if library == "scikit-learn":
            frozen = FrozenEstimator(StoredPredictions().fit(proba, y))
            all_rows = [(np.arange(len(y)),) * 2]
            return CalibratedClassifierCV(frozen, method=name, cv=all_rows).fit(
                proba, y
            )
        classes = np.arange(proba.shape[1])
        return getattr(recalibration, method)().fit(proba, y, classes=classes)


def repair(method, proba, y, train, test):
    try:
        return fit(method, proba[train], y[train]).predict_proba(proba[test])
    except (IndexError, ValueError, RuntimeError):
        if method in OURS or len(np.unique(y[train])) == proba.shape[1]:
            raise
        return proba[test]  # a peer that needs rows of every class changes nothing


def scores(y, proba):
    of_label = proba[np.arange(len(y)), y]
    brier = np.mean(np.square(proba).sum(axis=1) - 2 * of_label + 1)
    return np.array([brier, -np.log(of_label.clip(LOG_LOSS_FLOOR)).mean()])


def cells(tasks, methods):
    records = []
    for task, proba, y in tasks:
        proba = np.column_stack((1 - proba, proba)) if proba.ndim == 1 else proba
        for seed in SEEDS:
            rows = np.random.default_rng(seed).permutation(len(y))
            for n in SIZES:
                train, test = rows[:n], rows[n:]
                before = scores(y[test], proba[test])
                for method in methods:
                    after = scores(y[test], repair(method, proba, y, train, test))
                    records.append((method, task, n, *100 * (after / before - 1)))
    table = pd.DataFrame(records, columns=["method", "task", "n", "Brier", "log loss"])
    return table.groupby(["method", "task", "n"], sort=False).mean()


def print_table(title, table, digits="+.2f"):
    print(f"\n.. csv-table:: {title}")
    names = [" ".join(map(str, np.atleast_1d(name))) for name in table.columns]
    print(f"   :header: {', '.join([table.index.name, *names])}\n")
    for name, row in table.iterrows():
        print(f"   {name}, " + ", ".join(f"{value:{digits}}" for value in row))


def summary(table):
    """Return the mean and the worst cell in Brier score by n, and the mean log loss."""
    brier = table["Brier"].groupby(["method", "n"], sort=False)
    columns = {
        f"{name} {n}": values.xs(n, level="n")
        for name, values in (("mean", brier.mean()), ("worst", brier.max()))
        for n in SIZES
    }
    log_loss = table["log loss"].groupby("method", sort=False).mean()
    return pd.DataFrame(columns | {"log loss": log_loss})


def compare(title, tasks, methods):
    tasks = list(tasks)
    table = cells(tasks, methods)
    print_table(f"Per cent change on {len(tasks)} {title}", summary(table))
    if several := [name for name, proba, _ in tasks if proba.ndim == 2]:
        brier = table["Brier"].xs(SIZES[-1], level="n").unstack("method")
        ours_and_sms = brier.loc[several, ["AutoRecalibrator", "probmetrics sms"]]
        print_table(f"Several classes at {SIZES[-1]} rows", ours_and_sms)
    return table


def published():
    table = compare("published tasks", published_tasks(), OURS + PEERS)
    default = table.loc["AutoRecalibrator"].unstack("n", sort=False)
    print_table("The default, by task and n", default)


def further():
    compare("further tasks", further_tasks(), RIVALS)


def hard():
    compare("hard tasks", hard_tasks(), RIVALS)


def unseen():
    compare("unseen tasks", unseen_tasks(), RIVALS)


def many_classes():
    methods = "TemperatureScaling", "VectorScaling", "MatrixScaling", "probmetrics sms"
    rng = np.random.default_rng(0)
    truth = 2.5 * rng.standard_normal((40_000, 100))
    y = (truth + rng.gumbel(size=truth.shape)).argmax(axis=1)
    distorted = {"temperature": 1.5 * truth}
    distorted["and bias"] = z = 1.5 * truth + rng.normal(0, 0.5, 100)
    distorted["and slopes"] = z = z * rng.lognormal(0, 0.2, 100)
    distorted["and mixing"] = z + z @ rng.normal(0, 0.03, (100, 100))
    rows = {}
    for name, logits in distorted.items():
        proba = softmax(logits, axis=1)
        for n in 1_000, 10_000:
            fits = (fit(method, proba[:n], y[:n]) for method in methods)
            rows[f"{name} (n = {n})"] = [
                scores(y[10_000:], fitted.predict_proba(proba[10_000:]))[1]
                for fitted in fits
            ]
    table = pd.DataFrame(rows, index=methods).T.rename_axis("distortion")
    print_table("Held-out log loss with 100 classes", table, ".4f")


if __name__ == "__main__":
    parts = {
        part.__name__: part for part in (published, further, hard, unseen, many_classes)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts, help="run one part")
    only = parser.parse_args().only
    print(*(f"{name} {version(name)}" for name in ("scikit-learn", "probmetrics")))
    for name, part in parts.items():
        if only in (None, name):
            part()

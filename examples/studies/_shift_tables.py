"""The tables of the shift study, from its saved results."""

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

from skcalib.metrics import predictive_entropy
from skcalib.shift import ImageShift

METRIC_NAMES = {
    "accuracy": "Accuracy",
    "brier_score": "Brier score",
    "log_loss": "Log loss",
    "expected_calibration_error": "ECE",
}
CORRUPTIONS = ImageShift.corruptions


def gather(runs, key):
    """Return one of the saved tables for all seeds together."""
    return pd.concat(run[key].assign(seed=seed) for seed, run in enumerate(runs))


def curves_of(runs, shifts):
    """Return the scores under some shifts, as their mean."""
    curves = gather(runs, "curves")
    chosen = curves[curves["shift"].isin(shifts)]
    keys = ["model", "metric", "intensity", "seed"]
    return chosen.groupby(keys, sort=False)["value"].mean().reset_index()


def print_tables(results):
    digits, posts, stays = (results[k] for k in ("digits", "newsgroups", "diabetes"))
    churn, two_classes = ["token_churn"], METRIC_NAMES | {"roc_auc": "AUC"}
    tables = {
        "Digits, clean": _scores(digits, ["rotation"], shifted=False),
        "Digits, rotated": _scores(digits, ["rotation"]),
        "Digits, translated": _scores(digits, ["translation"]),
        "Digits, corrupted": _scores(digits, CORRUPTIONS),
        "Digits and Fashion-MNIST": _foreign(digits),
        "Posts, clean": _scores(posts, churn, shifted=False),
        "Posts, churned": _scores(posts, churn),
        "Posts of even and odd classes": _foreign(posts),
        "Stays, clean": _scores(stays, churn, two_classes, shifted=False),
        "Stays, churned": _scores(stays, churn, two_classes),
        "Brier score by ensemble size": _sizes(results),
    }
    for title, values in tables.items():
        _print_table(title, values)
    for name, runs in results.items():
        for key in "kl_weight", "temperature", "cpu_seconds":
            print(f"{name}, {key}:", *(f"{run[key]:.3g}" for run in runs))
    seconds = sum(run["cpu_seconds"] for runs in results.values() for run in runs)
    print(f"CPU time in all: {seconds / 60:.1f} minutes")


def _scores(runs, shifts, names=METRIC_NAMES, shifted=True):
    curves = curves_of(runs, shifts)
    curves = curves[(curves["intensity"] > 0) == shifted]
    keys = [curves["model"].rename("Method"), curves["metric"].map(names), "seed"]
    return curves.groupby(keys, sort=False)["value"].mean()


def _foreign(runs):
    values = {}
    for seed, run in enumerate(runs):
        for method, proba in run["proba"].items():
            known, foreign = (predictive_entropy(proba[k]) for k in ("test", "foreign"))
            is_foreign = np.repeat([False, True], [len(known), len(foreign)])
            columns = {
                "Entropy, known": known.mean(),
                "Entropy, foreign": foreign.mean(),
                "AUC": roc_auc_score(is_foreign, np.r_[known, foreign]),
                "Foreign at 90%": np.mean(proba["foreign"].max(axis=1) >= 0.9),
            }
            values |= {(method, name, seed): v for name, v in columns.items()}
    return pd.Series(values).rename_axis(["Method", "column", "seed"])


def _sizes(results):
    tasks = {"digits": "Digits", "newsgroups": "Posts", "diabetes": "Stays"}
    sets = {"test": "clean", "shifted": "shifted"}
    values = {
        (f"{tasks[name]}, {sets[row.rows]}", row.size, row.seed): row.brier_score
        for name, runs in results.items()
        for row in gather(runs, "sizes").itertuples()
        if row.size in (1, 2, 5, 10)
    }
    return pd.Series(values).rename_axis(["Members", "column", "seed"])


def _print_table(title, values):
    """Print (row, column, seed) values as their mean and deviation over the seeds."""
    cells = values.groupby(level=[0, 1], sort=False).agg(_mean_and_deviation)
    rows, columns = (cells.index.unique(level) for level in (0, 1))
    lines = [[values.index.names[0], *map(str, columns)]]
    lines += [[row, *(cells[row, column] for column in columns)] for row in rows]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    rule = ["=" * width for width in widths]
    print(f"\n.. table:: {title}\n")
    for line in rule, lines[0], rule, *lines[1:], rule:
        print("  ", " ".join(map(str.ljust, line, widths)).rstrip())


def _mean_and_deviation(values):
    return f"{values.mean():.3f} ± {values.std():.3f}"

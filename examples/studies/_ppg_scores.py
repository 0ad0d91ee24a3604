"""The tables of the wearable PPG study.

A figure is the mean over seeds. Its interval resamples the test patients, the same ones
for every seed and method, and its spread is the standard deviation over the seeds.
"""

import time

import numpy as np
import pandas as pd
from scipy.stats import norm, rankdata

from skcalib import metrics
from skcalib.verification import bootstrap_interval, small_scale_reliability

N_RESAMPLES = 200
# Isotonic regression says exactly 0 or 1, and is then sometimes wrong.
LOG_LOSS_FLOOR = 1e-6
SHARES_KEPT = (1.0, 0.75, 0.5, 0.25)


def fibrillation_scores(y, risk):
    right = np.maximum(np.where(y, risk, 1 - risk), LOG_LOSS_FLOOR)
    n_events = y.sum()
    # From ranks, as roc_auc_score checks its input for longer than this takes.
    wins = rankdata(risk)[y == 1].sum() - n_events * (n_events + 1) / 2
    return {
        "ECE": metrics.expected_calibration_error(y, risk),
        "ACE": metrics.adaptive_calibration_error(y, risk),
        "smECE": metrics.smooth_calibration_error(y, risk),
        "UCE": metrics.uncertainty_calibration_error(y, risk, scale=0.5),
        "VCE": metrics.variation_calibration_error(y, risk),
        "Log loss": -np.log(right).mean(),
        "AUC": wins / n_events / (len(y) - n_events),
    }


def class_scores(y, risk):
    scores = {}
    for name, label in ("AF", 1), ("other", 0):
        rows = (risk > 0.5) == label
        stated, right = np.maximum(risk, 1 - risk)[rows], y[rows] == label
        scores[f"Called {name}: ECE"] = metrics.expected_calibration_error(
            right, stated
        )
        scores[f"Called {name}: confidence - accuracy"] = stated.mean() - right.mean()
    return scores


def pressure_scores(y, answer):
    mean, std = answer.T
    return {
        "MAE": np.abs(y - mean).mean(),
        "Sharpness": metrics.sharpness(std),
        "Mean z²": metrics.mean_squared_z_score(y, mean, std),
        "ENCE": metrics.expected_normalized_calibration_error(y, mean, std),
        "Coverage error": metrics.coverage_calibration_error(y, mean, std),
        "90% coverage": (np.abs(y - mean) <= norm.ppf(0.95) * std).mean(),
    }


def error_of_kept(y, answer, shares, by=None):
    """Return the MAE of each share of the rows, taking the lowest ``by`` first."""
    order = np.argsort(answer[:, 1] if by is None else by, kind="stable")
    running = np.abs(y - answer[:, 0])[order].cumsum()
    n_kept = np.ceil(np.asarray(shares) * len(y)).astype(int)
    return running[n_kept - 1] / n_kept


def rejection_scores(y, answer):
    errors = error_of_kept(y, answer, SHARES_KEPT, answer[:, 2])
    return {f"{s:.0%} kept": e for s, e in zip(SHARES_KEPT, errors, strict=True)}


def with_ranking(run):
    """Append what ranks the rows. The baseline has none, and takes the ensemble's."""
    answers = run["predictions"]
    ranked = {
        "Predict the mean, on the ensemble's rows": ("Predict the mean", "Ensemble"),
        **{name: (name, name) for name in ("Point estimate", "Dropout", "Ensemble")},
    }
    return run | {
        "predictions": {
            name: np.column_stack((answers[own], answers[ranker][:, 1]))
            for name, (own, ranker) in ranked.items()
        }
    }


def summarize(runs, scorer):
    y, patient = runs[0]["y"], runs[0]["patient"]
    rows = {}
    for method in runs[0]["predictions"]:
        answers = [run["predictions"][method] for run in runs]
        by_seed = pd.DataFrame([scorer(y, answer) for answer in answers])

        def mean_over_seeds(y, *answers):
            return np.mean([list(scorer(y, a).values()) for a in answers], axis=0)

        ends = bootstrap_interval(
            mean_over_seeds, y, *answers, groups=patient, n_resamples=N_RESAMPLES
        )
        rows[method] = pd.DataFrame(
            {"mean": by_seed.mean(), "sd": by_seed.std()}
        ).assign(low=ends.low, high=ends.high)
    return pd.concat(rows)


def small_scale(runs):
    rows = {}
    for method in runs[0]["predictions"]:
        by_seed = []
        for run in runs:
            cells = {}
            for sizes in (10, 100), "groups":
                result = small_scale_reliability(
                    run["y"],
                    run["predictions"][method],
                    sizes=sizes,
                    groups=run["patient"] if sizes == "groups" else None,
                    n_simulations=39,
                )
                names = (
                    ["One patient"] if result.by_group else [f"{n} rows" for n in sizes]
                )
                for name, *gaps in zip(
                    names, result.observed, result.chance, strict=True
                ):
                    cells[name], cells[f"{name}: chance"] = gaps
            by_seed.append(cells)
        rows[method] = pd.DataFrame(by_seed).agg(["mean", "std"]).T
    return pd.concat(rows).rename(columns={"std": "sd"})


def score(runs):
    start = time.process_time()
    tables = {
        "Atrial fibrillation": summarize(runs["af"], fibrillation_scores),
        "By predicted class": summarize(runs["af"], class_scores),
        "At small scale": small_scale(runs["af"]),
    }
    for task, name in ("sbp", "Systolic"), ("dbp", "Diastolic"):
        tables[f"{name} pressure"] = summarize(runs[task], pressure_scores)
        ranked = [with_ranking(run) for run in runs[task]]
        tables[f"{name} MAE after rejection"] = summarize(ranked, rejection_scores)
    training = sum(run["cpu_seconds"] for task in runs.values() for run in task)
    return {"tables": tables, "cpu_seconds": training + time.process_time() - start}


def print_tables(scores):
    for title, table in scores["tables"].items():
        methods, columns = (table.index.unique(level) for level in (0, 1))
        lines = [["Method", *columns]]
        for method in methods:
            cells = [_cell(table.loc[method, column]) for column in columns]
            lines.append([method, *(top for top, _ in cells)])
            if "low" in table:
                lines.append(["", *(bottom for _, bottom in cells)])
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        rule = ["=" * width for width in widths]
        print(f"\n.. table:: {title}\n")
        for line in rule, lines[0], rule, *lines[1:], rule:
            print("  ", " ".join(map(str.ljust, line, widths)).rstrip())
    print(f"\nCPU time in all: {scores['cpu_seconds'] / 60:.1f} minutes")


def _cell(row):
    size = abs(row["mean"])
    number = f"{{:.{1 if size >= 5 else 2 if size >= 1 else 3}f}}".format
    interval = f"({number(row['low'])}, {number(row['high'])})" if "low" in row else ""
    return f"{number(row['mean'])} ± {number(row['sd'])}", interval

"""The figures of the wearable PPG study."""

import numpy as np
from _ppg_scores import error_of_kept, with_ranking
from matplotlib.figure import Figure

from skcalib.plot import CoverageDisplay, ReliabilityDisplay, VarianceCalibrationDisplay

PRESSURES = {"sbp": "Systolic", "dbp": "Diastolic"}


def draw_figures(runs, scores, folder):
    figures = {
        "scores": _intervals(scores["tables"]["Atrial fibrillation"]),
        "reliability": _reliability(runs["af"][0]),
        "pressure": _pressure(runs["sbp"][0]),
        "rejection": _rejection(runs),
    }
    folder.mkdir(parents=True, exist_ok=True)
    for name, figure in figures.items():
        figure.savefig(folder / f"wearable_ppg_{name}.png", dpi=85)


def _intervals(table):
    figure = Figure(figsize=(12, 3.2), layout="constrained")
    names = table.index.unique(1)
    for ax, name in zip(
        figure.subplots(1, len(names), sharey=True), names, strict=True
    ):
        column = table.xs(name, level=1)
        ax.hlines(column.index, column["low"], column["high"])
        ax.plot(column["mean"], column.index, "o")
        ax.set_title(name)
        ax.grid(axis="x", alpha=0.3)
    ax.invert_yaxis()
    figure.supxlabel(
        "Mean over seeds, with a 90% interval over patients", size="medium"
    )
    return figure


def _reliability(run):
    figure = Figure(figsize=(12, 5), layout="constrained")
    families = "Point estimate", "Dropout", "Ensemble"
    for panel, family in zip(figure.subplots(1, 3), families, strict=True):
        shown = {k: v for k, v in run["predictions"].items() if k.startswith(family)}
        ReliabilityDisplay.from_predictions(
            run["y"],
            shown,
            groups=run["patient"],
            strategy="uniform",
            n_bins=8,
            ax=panel,
        )
    return figure


def _pressure(run):
    figure = Figure(figsize=(11, 4.6), layout="constrained")
    names = "Predict the mean", "Point estimate", "Ensemble", "Ensemble + scaling"
    means, stds = ({n: run["predictions"][n][:, i] for n in names} for i in (0, 1))
    left, right = figure.subplots(1, 2)
    VarianceCalibrationDisplay.from_predictions(
        run["y"], means, stds, n_bins=5, ax=left
    )
    CoverageDisplay.from_predictions(run["y"], means, stds, ax=right)
    return figure


def _rejection(runs):
    figure = Figure(figsize=(11, 4), layout="constrained")
    shares = np.linspace(0.1, 1, 37)
    for ax, (task, title) in zip(figure.subplots(1, 2), PRESSURES.items(), strict=True):
        ranked = [with_ranking(run) for run in runs[task]]
        for method in ranked[0]["predictions"]:
            answers = [run["predictions"][method] for run in ranked]
            errors = np.array(
                [error_of_kept(ranked[0]["y"], a, shares, a[:, 2]) for a in answers]
            )
            ax.plot(100 * shares, errors.mean(axis=0), label=method)
            ax.fill_between(100 * shares, errors.min(0), errors.max(0), alpha=0.15)
        ax.set(title=title, xlabel="Segments kept (%)", ylabel="MAE (mmHg)")
    figure.legend(
        *ax.get_legend_handles_labels(),
        loc="outside upper center",
        ncols=4,
        frameon=False,
    )
    return figure

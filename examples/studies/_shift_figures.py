"""The figures of the shift study. A line is the seeds' mean, a band their range."""

import io

import numpy as np
from _shift_tables import CORRUPTIONS, METRIC_NAMES, curves_of, gather
from matplotlib.figure import Figure
from PIL import Image

from skcalib.metrics import accuracy_confidence_curve, predictive_entropy

STYLES = {
    "Plain": ("#000000", "-"),
    "Temperature": ("#888888", "--"),
    "Dropout": ("#0072b2", "-"),
    "Ensemble": ("#d55e00", "-"),
    "SVI": ("#009e73", "-"),
    "Last-layer dropout": ("#56b4e9", ":"),
    "Last-layer SVI": ("#cc79a7", "-."),
    "Clean": ("#0072b2", "-"),
    "Shifted": ("#d55e00", "-"),
}
SHIFTED = {
    "digits": "Digits rotated by 60°",
    "newsgroups": "Posts, 60% churn",
    "diabetes": "Stays, 60% churn",
}
# Fewer rows above a threshold say little about their accuracy.
LEAST_ROWS = 20


def draw_figures(results, folder):
    digits, posts, stays = (results[k] for k in ("digits", "newsgroups", "diabetes"))
    figures = {
        "digits": _against_intensity(
            (curves_of(digits, ["rotation"]), "Rotation in degrees", 180),
            (curves_of(digits, ["translation"]), "Translation in pixels", 14),
            (curves_of(digits, CORRUPTIONS), "Intensity, 16 corruptions", 1),
        ),
        "posts": _against_intensity(
            (curves_of(posts, ["token_churn"]), "Share of words churned", 1)
        ),
        "stays": _against_intensity(
            (curves_of(stays, ["token_churn"]), "Share of categories churned", 1)
        ),
        "corruptions": _each_corruption(digits),
        "confidence": _against_confidence(results),
        "entropy": _entropies(results),
        "size": _ensemble_sizes(results),
    }
    folder.mkdir(parents=True, exist_ok=True)
    for name, figure in figures.items():
        handles, labels = figure.axes[0].get_legend_handles_labels()
        figure.legend(
            handles, labels, loc="outside upper center", ncols=7, frameon=False
        )
        figure.savefig(buffer := io.BytesIO(), dpi=90)
        # A palette makes the file less than half the size.
        image = Image.open(buffer).convert("RGB").quantize(kmeans=1)
        image.save(folder / f"dataset_shift_{name}.png", optimize=True)


def _grid(n_rows, n_columns, **options):
    figure = Figure((11, 0.4 + 2.3 * n_rows), layout="constrained")
    axes = figure.subplots(n_rows, n_columns, squeeze=False, **options)
    for ax in axes.flat:
        ax.spines[["top", "right"]].set_visible(False)
    return figure, axes


def _draw(ax, x, by_seed, name):
    colour, dashes = STYLES[name]
    ax.plot(x, np.mean(by_seed, axis=0), dashes, color=colour, label=name)
    low, high = np.min(by_seed, axis=0), np.max(by_seed, axis=0)
    ax.fill_between(x, low, high, color=colour, alpha=0.12, linewidth=0)


def _draw_curves(ax, curves, metric, unit=1):
    for method, rows in curves[curves["metric"] == metric].groupby("model", sort=False):
        by_seed = rows.pivot(index="seed", columns="intensity", values="value")
        _draw(ax, unit * by_seed.columns, by_seed.to_numpy(), method)


def _against_intensity(*panel_rows):
    figure, axes = _grid(len(panel_rows), 4)
    for row, (curves, label, unit) in zip(axes, panel_rows, strict=True):
        for ax, (metric, name) in zip(row, METRIC_NAMES.items(), strict=True):
            _draw_curves(ax, curves, metric, unit)
            ax.set(xlabel=label, ylabel=name)
    return figure


def _each_corruption(runs):
    figure, axes = _grid(4, 4, sharex=True)
    figure.set_figheight(7.5)
    for ax, kind in zip(axes.flat, CORRUPTIONS, strict=True):
        _draw_curves(ax, curves_of(runs, [kind]), "brier_score")
        ax.set_title(kind, size="medium")
    figure.supxlabel("Intensity", size="medium")
    figure.supylabel("Brier score", size="medium")
    return figure


def _against_confidence(results):
    figure, axes = _grid(2, 4, sharex="col")
    columns = [
        ("digits", ["shifted"], SHIFTED["digits"], 0),
        ("digits", ["test", "foreign"], "Digits with Fashion-MNIST", 0),
        ("newsgroups", ["test", "foreign"], "Posts, even and odd classes", 0),
        ("diabetes", ["shifted"], SHIFTED["diabetes"], 0.5),
    ]
    for (top, bottom), (name, sets, title, start) in zip(axes.T, columns, strict=True):
        runs, thresholds = results[name], np.linspace(start, 0.99, 50)
        for method in runs[0]["proba"]:
            curves = [_above_thresholds(run, method, sets, thresholds) for run in runs]
            accuracy, kept = np.swapaxes(curves, 0, 1)
            _draw(top, thresholds, accuracy, method)
            _draw(bottom, thresholds, kept, method)
        top.set_title(title, size="medium")
        bottom.set_xlabel("Least confidence")
    axes[0, 0].set_ylabel("Accuracy of the rows kept")
    axes[1, 0].set_ylabel("Share of rows kept")
    return figure


def _above_thresholds(run, method, sets, thresholds):
    """Return the accuracy and the share of the rows that reach each confidence."""
    proba = np.vstack([run["proba"][method][key] for key in sets])
    # Foreign rows belong to one more class, which is never predicted.
    n_classes, y = proba.shape[1], run["column"]
    y = np.pad(y, (0, len(proba) - len(y)), constant_values=n_classes)
    curve = accuracy_confidence_curve(
        y, np.pad(proba, [(0, 0), (0, 1)]), labels=np.arange(n_classes + 1)
    )
    points = np.searchsorted(curve.threshold, thresholds)
    accuracy, kept = (np.append(v, 0)[points] for v in (curve.accuracy, curve.coverage))
    return np.where(kept * len(y) < LEAST_ROWS, np.nan, accuracy), kept


def _entropies(results):
    figure, axes = _grid(2, 3, sharex="col")
    columns = [
        ("digits", {"test": "Digits", "foreign": "Fashion-MNIST"}),
        (
            "newsgroups",
            {"test": "Posts, even classes", "foreign": "Posts, odd classes"},
        ),
        ("diabetes", {"test": "Stays", "shifted": SHIFTED["diabetes"]}),
    ]
    for column, (name, titles) in zip(axes.T, columns, strict=True):
        runs = results[name]
        for ax, (key, title) in zip(column, titles.items(), strict=True):
            for method in runs[0]["proba"]:
                proba = np.vstack([run["proba"][method][key] for run in runs])
                colour, dashes = STYLES[method]
                ax.hist(
                    predictive_entropy(proba),
                    np.linspace(0, np.log(proba.shape[1]), 21),
                    weights=np.full(len(proba), 1 / len(proba)),
                    histtype="step",
                    color=colour,
                    linestyle=dashes,
                    linewidth=1.3,
                    label=method,
                )
            ax.set_title(title, size="medium")
        column[-1].set_xlabel("Entropy in nats")
    figure.supylabel("Share of rows", size="medium")
    return figure


def _ensemble_sizes(results):
    figure, axes = _grid(2, 3, sharex=True)
    for column, (name, runs) in zip(axes.T, results.items(), strict=True):
        sizes = gather(runs, "sizes")
        for ax, metric in zip(column, ["brier_score", "log_loss"], strict=True):
            for key, label in ("test", "Clean"), ("shifted", "Shifted"):
                rows = sizes[sizes["rows"] == key]
                by_seed = rows.pivot(index="seed", columns="size", values=metric)
                change = 100 * (by_seed.div(by_seed[1], axis=0) - 1)
                _draw(ax, change.columns, change.to_numpy(), label)
            ax.set_ylabel(f"{METRIC_NAMES[metric]}, change in %")
        column[0].set_title(SHIFTED[name], size="medium")
        column[-1].set_xlabel("Members")
    return figure

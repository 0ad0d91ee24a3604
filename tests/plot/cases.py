"""One way to draw each Display, for the tests that all of them must pass."""

import io

import numpy as np
from matplotlib.collections import Collection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from skcalib import plot
from skcalib.datasets import make_binary_predictions


def new_ax():
    return Figure(figsize=(7, 5)).add_subplot()


def svg(figure):
    buffer = io.StringIO()
    figure.savefig(buffer, format="svg")
    return buffer.getvalue()


def legend_texts(display):
    return [text.get_text() for text in display.legend_.get_texts()]


def count_points(ax):
    total = 0
    for artist in ax.get_children():
        if isinstance(artist, Line2D):
            total += len(artist.get_xydata())
        elif isinstance(artist, Collection):
            total += sum(len(path.vertices) for path in artist.get_paths())
        elif isinstance(artist, Patch):
            total += len(artist.get_path().vertices)
    return total


def sample(n_rows):
    data = make_binary_predictions(n_rows, slope=0.7, random_state=0)
    return data.y_true, data.y_proba


def each(models, convert):
    if isinstance(models, dict):
        return {name: convert(proba) for name, proba in models.items()}
    return convert(models)


def _classifier(display, **fixed):
    return lambda y, p, **kwargs: display.from_predictions(y, p, **fixed, **kwargs)


def _normal(display):
    def draw(y, p, **kwargs):
        std = each(p, lambda proba: np.asarray(proba) + 0.1)
        return display.from_predictions(y, p, std, **kwargs)

    return draw


def _intervals(y, p, **kwargs):
    bounds = each(p, lambda proba: np.outer(proba, [-1, 1.5]))
    return plot.LocalCoverageDisplay.from_predictions(
        y, bounds, interval_level=0.9, **kwargs
    )


def _pit(y, p, **kwargs):
    table = each(p, lambda proba: np.outer(proba, [-1, 0.9, 3]))
    return plot.PITDisplay.from_predictions(
        y, table, quantiles=[0.2, 0.5, 0.8], **kwargs
    )


def _subgroups(y, p, **kwargs):
    site = np.arange(len(y)) % 3
    return plot.SubgroupDisplay.from_predictions(y, p, site, **kwargs)


def _shift(y, p, **kwargs):
    levels = each(p, lambda proba: {0: proba, 1: np.asarray(proba) ** 2})
    return plot.ShiftCurveDisplay.from_predictions(
        y, levels, metrics="expected_calibration_error", **kwargs
    )


# Each is called as draw(y_true, y_proba, **options), with labels 0 and 1.
CASES = {
    "accuracy": _classifier(plot.AccuracyConfidenceDisplay),
    "binned": _classifier(plot.ReliabilityDisplay),
    "coverage": _normal(plot.CoverageDisplay),
    "decision": _classifier(plot.DecisionCurveDisplay),
    "entropy": lambda y, p, **kwargs: plot.EntropyDisplay.from_predictions(p, **kwargs),
    "intervals": _intervals,
    "isotonic": _classifier(plot.ReliabilityDisplay, method="isotonic"),
    "pit": _pit,
    "risk": _classifier(plot.RiskCoverageDisplay),
    "shift": _shift,
    "small_scale": _classifier(plot.SmallScaleDisplay, n_simulations=19),
    "smooth": _classifier(plot.ReliabilityDisplay, method="smooth"),
    "subgroups": _subgroups,
    "variance": _normal(plot.VarianceCalibrationDisplay),
}

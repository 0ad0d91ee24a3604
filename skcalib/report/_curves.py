"""The points that the figures draw, so that a report need not keep its rows."""

from functools import partial
from typing import Any

import numpy as np

from skcalib._inputs._predictions import Predictions
from skcalib._inputs._regression import GaussianPredictions
from skcalib.metrics import (
    coverage_curve,
    local_variance_curve,
    net_benefit,
    reliability_curve,
)
from skcalib.plot._canvas import round_up
from skcalib.report._breakdown import arguments_of
from skcalib.report._cohort import against_rest
from skcalib.report._summary import DecisionCurve, Settings
from skcalib.verification import reliability_band

_HISTOGRAM_BINS = 10_000
MOST_CLASS_PANELS = 12


def reliability(rows: Predictions, settings: Settings) -> dict[str, Any]:
    """Return the smooth and the binned curve, and the distribution beneath them."""
    given = arguments_of(rows)
    band = partial(
        reliability_band, confidence_level=settings.confidence_level, groups=rows.groups
    )
    return {
        "smooth": band(**given, method="smooth"),
        "binned": band(**given, n_bins=settings.n_bins),
        "distribution": reliability_curve(
            **given, n_bins=_HISTOGRAM_BINS, strategy="uniform"
        ),
    }


def class_reliability(
    rows: Predictions, columns: list[int], settings: Settings
) -> dict[int, dict[str, Any]]:
    """Return the reliability of some classes, each against the rest."""
    return {
        column: reliability(against_rest(rows, column), settings) for column in columns
    }


def decision_thresholds(prevalence: float, settings: Settings) -> np.ndarray:
    """Return 100 steps, which for a rare outcome end near ten times its rate."""
    end = round_up(
        max(10 * prevalence, 1.25 * max(settings.thresholds, default=0)) or 1
    )
    steps = np.arange(100) / 100 if end >= 1 else np.linspace(0, end, 101)
    return steps.round(12)


def decision(rows: Predictions, thresholds: np.ndarray) -> DecisionCurve:
    """Return the net benefit of the model and of treating everyone."""
    given = arguments_of(rows) | {"thresholds": thresholds}
    everyone = given | {"y_proba": np.ones(len(rows.codes))}
    return DecisionCurve(thresholds, net_benefit(**given), net_benefit(**everyone))


def regression(rows: GaussianPredictions, settings: Settings) -> dict[str, Any]:
    """Return coverage by level and, if each row has a z-score, error by deviation."""
    given = arguments_of(rows)
    curves: dict[str, Any] = {"coverage": coverage_curve(**given)}
    if rows.std.min() > 0:
        curves["variance"] = local_variance_curve(**given, n_bins=settings.n_bins)
    return curves

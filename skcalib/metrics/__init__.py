"""How wrong a model's uncertainty is: point estimates, curves and scorers."""

from skcalib.metrics._binned import (
    adaptive_calibration_error,
    calibration_error,
    expected_calibration_error,
)
from skcalib.metrics._reliability import ReliabilityCurve, reliability_curve
from skcalib.metrics._scorer_names import get_scorer, get_scorer_names

__all__ = [
    "ReliabilityCurve",
    "adaptive_calibration_error",
    "calibration_error",
    "expected_calibration_error",
    "get_scorer",
    "get_scorer_names",
    "reliability_curve",
]

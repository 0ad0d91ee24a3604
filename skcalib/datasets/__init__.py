"""Simulated predictions whose true calibration error is known."""

from skcalib.datasets._classification import (
    SimulatedPredictions,
    make_binary_predictions,
    make_multiclass_predictions,
)

__all__ = [
    "SimulatedPredictions",
    "make_binary_predictions",
    "make_multiclass_predictions",
]

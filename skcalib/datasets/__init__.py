"""Simulated predictions whose true calibration error is known."""

from skcalib._docstrings import share_parameters
from skcalib.datasets._censored import SimulatedFollowUp, make_censored_predictions
from skcalib.datasets._classification import (
    SimulatedPredictions,
    make_binary_predictions,
    make_multiclass_predictions,
)
from skcalib.datasets._regression import (
    SimulatedRegression,
    make_regression_predictions,
)

__all__ = [
    "SimulatedFollowUp",
    "SimulatedPredictions",
    "SimulatedRegression",
    "make_binary_predictions",
    "make_censored_predictions",
    "make_multiclass_predictions",
    "make_regression_predictions",
]
share_parameters(globals())

"""Outcomes that are censored, or have competing risks, judged at a horizon."""

from skcalib._docstrings import share_parameters
from skcalib._inputs._horizon import HorizonOutcome
from skcalib.survival._at_horizon import at_horizon
from skcalib.survival._classifier import HorizonClassifier

__all__ = ["HorizonClassifier", "HorizonOutcome", "at_horizon"]
share_parameters(globals())

"""Ensembles of any estimator, whose members' disagreement is a model's own doubt."""

from skcalib._docstrings import share_parameters
from skcalib.ensemble._classifier import EnsembleClassifier
from skcalib.ensemble._regressor import EnsembleRegressor

__all__ = ["EnsembleClassifier", "EnsembleRegressor"]
share_parameters(globals())

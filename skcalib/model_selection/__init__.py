"""Choosing among fitted candidates, and correcting their performance for optimism."""

from skcalib.model_selection._internal_validation import internal_validation
from skcalib.model_selection._refit import refit_best_calibrated
from skcalib.model_selection._validation_result import (
    CorrectedEstimate,
    InternalValidation,
)

__all__ = [
    "CorrectedEstimate",
    "InternalValidation",
    "internal_validation",
    "refit_best_calibrated",
]

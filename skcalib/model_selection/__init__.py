"""Choosing among fitted candidates."""

from skcalib.model_selection._refit import refit_best_calibrated

__all__ = ["refit_best_calibrated"]

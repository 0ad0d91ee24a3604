"""Binning and solvers on canonical arrays, shared by metrics and recalibrators."""

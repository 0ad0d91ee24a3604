"""Measure, prove and repair the calibration of a model's uncertainty.

The names are in the subpackages, which load on first use, as in scikit-learn.
"""

import importlib
from types import ModuleType

__version__ = "0.2.0"
_SUBPACKAGES = (
    *("conformal", "datasets", "ensemble", "export", "linear_model", "metrics"),
    *("model_selection", "monitoring", "neural_network", "plot", "recalibration"),
    *("report", "shift", "survival", "verification"),
)


def __getattr__(name: str) -> ModuleType:
    if name not in _SUBPACKAGES:
        raise AttributeError(f"module 'skcalib' has no attribute {name!r}")
    return importlib.import_module(f"skcalib.{name}")


def __dir__() -> list[str]:
    return [*_SUBPACKAGES, "__version__"]

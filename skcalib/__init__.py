"""Measure, prove and repair the calibration of a model's uncertainty.

Import from the subpackages, as in scikit-learn: ``skcalib.metrics``,
``skcalib.recalibration`` and so on.
"""

__version__ = "0.1.0"

"""Test a model against dataset shift, and correct for the shifts that allow it."""

from skcalib.shift._curve import shift_curve
from skcalib.shift._density_ratio import DensityRatio
from skcalib.shift._image import ImageShift
from skcalib.shift._prior import PriorShiftCorrection
from skcalib.shift._signal import SignalShift
from skcalib.shift._table import TableShift

__all__ = [
    "DensityRatio",
    "ImageShift",
    "PriorShiftCorrection",
    "SignalShift",
    "TableShift",
    "shift_curve",
]

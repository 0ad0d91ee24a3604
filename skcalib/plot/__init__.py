"""Displays in scikit-learn's style. Drawing needs matplotlib, from the report extra."""

from skcalib._docstrings import share_parameters
from skcalib.plot._decision import DecisionCurveDisplay
from skcalib.plot._entropy import EntropyDisplay
from skcalib.plot._horizons import HorizonDisplay
from skcalib.plot._intervals import LocalCoverageDisplay
from skcalib.plot._monitor import MonitorDisplay
from skcalib.plot._pit import PITDisplay
from skcalib.plot._regression import CoverageDisplay, VarianceCalibrationDisplay
from skcalib.plot._reliability import ReliabilityDisplay
from skcalib.plot._segments import SegmentDisplay
from skcalib.plot._selective import AccuracyConfidenceDisplay, RiskCoverageDisplay
from skcalib.plot._shift import ShiftCurveDisplay
from skcalib.plot._sites import SiteDisplay
from skcalib.plot._small_scale import SmallScaleDisplay
from skcalib.plot._subgroups import SubgroupDisplay

__all__ = [
    "AccuracyConfidenceDisplay",
    "CoverageDisplay",
    "DecisionCurveDisplay",
    "EntropyDisplay",
    "HorizonDisplay",
    "LocalCoverageDisplay",
    "MonitorDisplay",
    "PITDisplay",
    "ReliabilityDisplay",
    "RiskCoverageDisplay",
    "SegmentDisplay",
    "ShiftCurveDisplay",
    "SiteDisplay",
    "SmallScaleDisplay",
    "SubgroupDisplay",
    "VarianceCalibrationDisplay",
]
share_parameters(globals())

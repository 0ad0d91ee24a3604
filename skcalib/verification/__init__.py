"""What a sample can prove about calibration: intervals, tests and certificates."""

from skcalib._docstrings import share_parameters
from skcalib._measures._subgroup_table import SubgroupCalibration, SubgroupError
from skcalib.verification._bands import ReliabilityBand, reliability_band
from skcalib.verification._bootstrap import BootstrapInterval, bootstrap_interval
from skcalib.verification._certify import Certificate, certify
from skcalib.verification._estimates import (
    MeasureEstimate,
    MeasureEstimates,
    compare_models,
    estimate_measures,
)
from skcalib.verification._interval import CalibrationInterval, calibration_interval
from skcalib.verification._sample_size import required_sample_size
from skcalib.verification._segment_table import Segment, SegmentSearch
from skcalib.verification._segments import find_miscalibrated_segments
from skcalib.verification._significance import CalibrationTest, calibration_test
from skcalib.verification._sites import (
    PooledEstimate,
    PooledSites,
    SiteEstimate,
    pool_sites,
)
from skcalib.verification._small_scale import (
    SmallScaleReliability,
    small_scale_reliability,
)
from skcalib.verification._subgroups import subgroup_calibration
from skcalib.verification._validation_size import (
    ValidationSampleSize,
    validation_sample_size,
)

__all__ = [
    "BootstrapInterval",
    "CalibrationInterval",
    "CalibrationTest",
    "Certificate",
    "MeasureEstimate",
    "MeasureEstimates",
    "PooledEstimate",
    "PooledSites",
    "ReliabilityBand",
    "Segment",
    "SegmentSearch",
    "SiteEstimate",
    "SmallScaleReliability",
    "SubgroupCalibration",
    "SubgroupError",
    "ValidationSampleSize",
    "bootstrap_interval",
    "calibration_interval",
    "calibration_test",
    "certify",
    "compare_models",
    "estimate_measures",
    "find_miscalibrated_segments",
    "pool_sites",
    "reliability_band",
    "required_sample_size",
    "small_scale_reliability",
    "subgroup_calibration",
    "validation_sample_size",
]
share_parameters(globals())

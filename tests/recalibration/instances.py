"""The one list of recalibrators that every common test runs on."""

from skcalib.recalibration import (
    HistogramBinning,
    IsotonicCalibration,
    PlattScaling,
    ScalingBinning,
    TemperatureScaling,
)

RECALIBRATORS = [
    TemperatureScaling(),
    PlattScaling(),
    IsotonicCalibration(),
    HistogramBinning(),
    ScalingBinning(),
]

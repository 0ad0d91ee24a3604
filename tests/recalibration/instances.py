"""The one list of recalibrators that every common test runs on."""

from skcalib.recalibration import (
    AutoRecalibrator,
    BetaCalibration,
    HistogramBinning,
    IsotonicCalibration,
    MatrixScaling,
    Multicalibrator,
    PlattScaling,
    ScalingBinning,
    SubgroupRecalibrator,
    TemperatureScaling,
    VectorScaling,
    VennAbers,
)

RECALIBRATORS = [
    TemperatureScaling(),
    PlattScaling(),
    IsotonicCalibration(),
    HistogramBinning(),
    ScalingBinning(),
    BetaCalibration(),
    VectorScaling(),
    MatrixScaling(),
    VennAbers(),
    AutoRecalibrator(),
    SubgroupRecalibrator(),
    Multicalibrator(),
]

"""How miscalibration is fixed: recalibrators, and estimators that cross-fit them."""

from skcalib.recalibration._binning import HistogramBinning, ScalingBinning
from skcalib.recalibration._classifier_scores import ClassifierScores
from skcalib.recalibration._isotonic import IsotonicCalibration
from skcalib.recalibration._platt import PlattScaling
from skcalib.recalibration._recalibrated_classifier import RecalibratedClassifier
from skcalib.recalibration._temperature import TemperatureScaling

__all__ = [
    "ClassifierScores",
    "HistogramBinning",
    "IsotonicCalibration",
    "PlattScaling",
    "RecalibratedClassifier",
    "ScalingBinning",
    "TemperatureScaling",
]

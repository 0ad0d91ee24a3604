"""How miscalibration is fixed: recalibrators, and estimators that cross-fit them."""

from skcalib._docstrings import share_parameters
from skcalib.recalibration._affine import MatrixScaling, VectorScaling
from skcalib.recalibration._auto import AutoRecalibrator
from skcalib.recalibration._beta import BetaCalibration
from skcalib.recalibration._binning import HistogramBinning, ScalingBinning
from skcalib.recalibration._classifier_scores import ClassifierScores
from skcalib.recalibration._isotonic import IsotonicCalibration
from skcalib.recalibration._json import load_json, save_json
from skcalib.recalibration._multicalibrator import Multicalibrator
from skcalib.recalibration._platt import PlattScaling
from skcalib.recalibration._quantile import QuantileRecalibrator
from skcalib.recalibration._recalibrated_classifier import RecalibratedClassifier
from skcalib.recalibration._recalibrated_regressor import RecalibratedRegressor
from skcalib.recalibration._subgroup import SubgroupRecalibrator
from skcalib.recalibration._temperature import TemperatureScaling
from skcalib.recalibration._variance import IsotonicVariance, VarianceScaling
from skcalib.recalibration._venn_abers import VennAbers

__all__ = [
    "AutoRecalibrator",
    "BetaCalibration",
    "ClassifierScores",
    "HistogramBinning",
    "IsotonicCalibration",
    "IsotonicVariance",
    "MatrixScaling",
    "Multicalibrator",
    "PlattScaling",
    "QuantileRecalibrator",
    "RecalibratedClassifier",
    "RecalibratedRegressor",
    "ScalingBinning",
    "SubgroupRecalibrator",
    "TemperatureScaling",
    "VarianceScaling",
    "VectorScaling",
    "VennAbers",
    "load_json",
    "save_json",
]
share_parameters(globals())

"""How wrong a model's uncertainty is: point estimates, curves and scorers."""

from skcalib._docstrings import share_parameters
from skcalib._numerics._entropy import UncertaintyDecomposition
from skcalib.metrics._accumulator import CalibrationAccumulator
from skcalib.metrics._binned import (
    adaptive_calibration_error,
    calibration_error,
    expected_calibration_error,
)
from skcalib.metrics._clinical import (
    calibration_intercept,
    calibration_slope,
    net_benefit,
    observed_expected_ratio,
    scaled_brier_score,
)
from skcalib.metrics._coverage import (
    interval_coverage,
    interval_score,
    interval_width,
    set_coverage,
    set_size,
)
from skcalib.metrics._decomposition import ScoreDecomposition, score_decomposition
from skcalib.metrics._entropy_errors import (
    uncertainty_calibration_error,
    variation_calibration_error,
)
from skcalib.metrics._gaussian import (
    coverage_calibration_error,
    expected_normalized_calibration_error,
    gaussian_crps,
    gaussian_nll,
    mean_squared_z_score,
    sharpness,
)
from skcalib.metrics._quantiles import quantile_calibration_error, quantile_crps
from skcalib.metrics._regression_curves import (
    CoverageCurve,
    LocalCoverageCurve,
    LocalVarianceCurve,
    coverage_curve,
    local_coverage_curve,
    local_variance_curve,
)
from skcalib.metrics._reliability import ReliabilityCurve, reliability_curve
from skcalib.metrics._scorer import get_scorer, get_scorer_names
from skcalib.metrics._selective import (
    AccuracyConfidenceCurve,
    RiskCoverageCurve,
    accuracy_confidence_curve,
    risk_coverage_curve,
)
from skcalib.metrics._smooth import (
    integrated_calibration_index,
    smooth_calibration_error,
)
from skcalib.metrics._uncertainty import (
    decompose_uncertainty,
    predictive_entropy,
)

__all__ = [
    "AccuracyConfidenceCurve",
    "CalibrationAccumulator",
    "CoverageCurve",
    "LocalCoverageCurve",
    "LocalVarianceCurve",
    "ReliabilityCurve",
    "RiskCoverageCurve",
    "ScoreDecomposition",
    "UncertaintyDecomposition",
    "accuracy_confidence_curve",
    "adaptive_calibration_error",
    "calibration_error",
    "calibration_intercept",
    "calibration_slope",
    "coverage_calibration_error",
    "coverage_curve",
    "decompose_uncertainty",
    "expected_calibration_error",
    "expected_normalized_calibration_error",
    "gaussian_crps",
    "gaussian_nll",
    "get_scorer",
    "get_scorer_names",
    "integrated_calibration_index",
    "interval_coverage",
    "interval_score",
    "interval_width",
    "local_coverage_curve",
    "local_variance_curve",
    "mean_squared_z_score",
    "net_benefit",
    "observed_expected_ratio",
    "predictive_entropy",
    "quantile_calibration_error",
    "quantile_crps",
    "reliability_curve",
    "risk_coverage_curve",
    "scaled_brier_score",
    "score_decomposition",
    "set_coverage",
    "set_size",
    "sharpness",
    "smooth_calibration_error",
    "uncertainty_calibration_error",
    "variation_calibration_error",
]
share_parameters(globals())

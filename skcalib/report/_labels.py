"""What each measure is called, what it says, and the order in which they are given."""

from typing import NamedTuple


class Label(NamedTuple):
    """A measure's name for readers, and a line on how to read it."""

    name: str
    meaning: str = ""
    decimals: int | None = 3  # at least; None where the target's unit sets the scale
    short: str = ""


LABELS = {
    "roc_auc_score": Label("AUC", "C-statistic; 0.5 is chance, 1 is perfect"),
    "accuracy_score": Label("Accuracy", "Share of rows whose likeliest class is right"),
    "observed_expected_ratio": Label(
        "Observed/expected", "Ideal 1; above 1, predictions are too low", 2, "O/E"
    ),
    "calibration_intercept": Label(
        "Calibration intercept", "Ideal 0; above 0, predictions are too low", 2
    ),
    "calibration_slope": Label(
        "Calibration slope", "Ideal 1; below 1, predictions are too extreme", 2, "Slope"
    ),
    "calibration_error": Label(
        "Calibration error", "Ideal 0; typical gap between predicted and observed"
    ),
    "marginal_calibration_error": Label(
        "Marginal calibration error", "Ideal 0; the same gap, over all classes"
    ),
    "squared_calibration_error": Label("Squared calibration error", decimals=4),
    "brier_score_loss": Label("Brier score", "Mean squared error; lower is better"),
    "brier_miscalibration": Label("Miscalibration part", "Adds to the Brier score"),
    "brier_discrimination": Label("Discrimination part", "Subtracts from it"),
    "brier_uncertainty": Label(
        "Uncertainty part", "Brier score of predicting the prevalence for all"
    ),
    "log_loss": Label("Log loss", "Lower is better; punishes confident misses"),
    "flagged": Label("Flagged"),
    "sensitivity": Label("Sensitivity"),
    "specificity": Label("Specificity"),
    "positive_predictive_value": Label("Positive predictive value"),
    "net_benefit": Label("Net benefit"),
    "net_benefit_of_all": Label("Net benefit of treating all"),
    "root_mean_squared_error": Label(
        "Root mean squared error", "In the outcome's unit", None, "RMSE"
    ),
    "mean_absolute_error": Label("Mean absolute error", "In the outcome's unit", None),
    "mean_error": Label(
        "Mean error", "Ideal 0; above 0, predictions are too low", None
    ),
    "interval_coverage": Label(
        "Coverage", "Share of outcomes inside the {level} prediction interval"
    ),
    "mean_squared_z_score": Label(
        "Mean squared z-score", "Ideal 1; above 1, the uncertainty is understated", 2
    ),
    "coverage_calibration_error": Label(
        "Coverage error",
        "Ideal 0; mean gap between coverage and level, over all levels",
    ),
    "expected_normalized_calibration_error": Label(
        "Spread error (ENCE)", "Ideal 0; relative gap between stated and actual spread"
    ),
    "sharpness": Label("Sharpness", "Root of the mean predicted variance", None),
    "gaussian_crps": Label(
        "CRPS", "Continuous ranked probability score; lower is better", None
    ),
    "gaussian_nll": Label("Negative log-likelihood", "Lower is better"),
}

_LINE = (
    *("observed_expected_ratio", "calibration_intercept", "calibration_slope"),
    "calibration_error",
)
_OVERALL = (
    *("brier_score_loss", "brier_miscalibration", "brier_discrimination"),
    *("brier_uncertainty", "log_loss"),
)
SECTIONS: dict[str, dict[str, tuple[str, ...]]] = {
    "binary": {
        "Discrimination": ("roc_auc_score",),
        "Calibration": _LINE,
        "Overall": _OVERALL,
    },
    "multiclass": {
        "Discrimination": ("accuracy_score", "roc_auc_score"),
        "Calibration of the likeliest class": _LINE,
        "All classes": ("marginal_calibration_error", *_OVERALL),
    },
    "regression": {
        "Predicted means": (
            *("root_mean_squared_error", "mean_absolute_error", "mean_error"),
        ),
        "Calibration of the uncertainty": (
            *("interval_coverage", "mean_squared_z_score"),
            *("coverage_calibration_error", "expected_normalized_calibration_error"),
        ),
        "Overall": ("sharpness", "gaussian_crps", "gaussian_nll"),
    },
}


def main_measures(task: str) -> list[str]:
    """Return the names of a model's measures, in the order of the report."""
    return [name for names in SECTIONS[task].values() for name in names]

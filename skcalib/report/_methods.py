"""The methods, as a paragraph for a paper. It names only what was done."""

from skcalib import __version__
from skcalib.report._comparisons import MOST_MODELS_IN_ALL_PAIRS
from skcalib.report._gains import N_FOLDS, ROWS_TO_LEARN_FROM
from skcalib.report._intervals import ROWS_PER_BIN
from skcalib.report._summary import Summary
from skcalib.verification._wording import percent


def methods(summary: Summary) -> str:
    """Return the paragraph."""
    is_regression = summary.study.task == "regression"
    sentences = _regression(summary) if is_regression else _classification(summary)
    sentences += _design(summary)
    sentences += _further(summary)
    sentences.append(f"Analyses used skcalib {__version__}.")
    return " ".join(sentences)


def _classification(summary: Summary) -> list[str]:
    settings, is_binary = summary.settings, summary.study.task == "binary"
    level = percent(settings.confidence_level)
    if is_binary:
        found = [
            "Discrimination was measured by the area under the receiver operating "
            "characteristic curve (AUC)."
        ]
    else:
        found = [
            "Discrimination was measured by accuracy and by the mean area under the "
            "receiver operating characteristic curve (AUC) of each class against the "
            "rest. Calibration refers to the probability of the likeliest class, "
            "but the calibration error was also computed over all classes (marginal) "
            "and for each."
        ]
    found.append(
        "Calibration was assessed with smoothed and binned calibration curves, the "
        "ratio of observed to expected events, the calibration intercept (with the "
        "slope fixed at 1) and slope from logistic regression on the log-odds of the "
        "predictions, and the debiased root mean squared calibration error in up to "
        f"{settings.n_bins} quantile bins (Kumar, Liang and Ma, 2019), which estimates "
        "a lower bound on the true error."
    )
    if any(model.counts.n_certain for model in summary.models):
        found.append(
            "Predictions of exactly 0 or 1 were excluded from the intercept and slope "
            "only."
        )
    found.append(
        "Overall performance was measured by the log loss and the Brier score"
        f"{'' if is_binary else ' (summed over classes)'}, which was decomposed by "
        "isotonic regression (Dimitriadis, Gneiting and Jordan, 2021)."
    )
    if is_binary:
        found.append(
            "Clinical utility was assessed by decision curve analysis (Vickers and "
            "Elkin, 2006)."
        )
    found.append(
        f"Confidence intervals (CI) are two-sided at {level}. They are Wald intervals "
        "for the slope and the intercept (with a sandwich variance if the slope "
        "differed from 1), Clopper-Pearson intervals for proportions, and "
        "inverted noncentral chi-squared tests for the calibration error. Other "
        "intervals use influence-function standard errors (for the AUC, DeLong's "
        "method) with Satterthwaite degrees of freedom, on the log or logit scale for "
        "bounded measures. Lower limits for the parts of the Brier score are "
        "cross-validated."
    )
    found.append(_rule("observed/expected ratio, slope or calibration error", summary))
    if settings.tolerance is not None:
        found.append(
            f"A tolerance of {settings.tolerance:g} was tested against confidence "
            "bounds on the unbinned root mean squared error and, where those were "
            "inconclusive, on the largest net error over any range of predictions."
        )
    return found


def _regression(summary: Summary) -> list[str]:
    settings = summary.settings
    found = [
        "Each prediction was read as a normal distribution with the stated mean and "
        "standard deviation. The means were assessed by the root mean squared, mean "
        "absolute and mean error (outcome minus prediction).",
        "Calibration of the uncertainty was assessed by the coverage of central "
        f"{percent(settings.interval_level)} prediction intervals, the mean squared "
        "z-score, the mean absolute gap between coverage and level over the levels 1% "
        "to 99%, and the expected normalized calibration error (ENCE; Levi et al., "
        f"2022) in up to {settings.n_bins} quantile bins of the standard deviation. "
        "Noise biases the last two upward, which their intervals allow for.",
        "Overall performance was measured by the continuous ranked probability score "
        "(CRPS) and the negative log-likelihood.",
        "Confidence intervals (CI) are two-sided at "
        f"{percent(settings.confidence_level)}. "
        "They are Clopper-Pearson intervals for coverage, and otherwise use "
        "influence-function standard errors with Satterthwaite degrees of freedom, on "
        "the log scale for positive means.",
        _rule("mean error or any of those four measures of calibration", summary),
    ]
    if settings.tolerance is not None:
        found.append(
            f"A tolerance of {settings.tolerance:g} was tested against confidence "
            "bounds on the distance of the coverage from its level."
        )
    return found


def _rule(measures: str, summary: Summary) -> str:
    return (
        f"Miscalibration was declared if the {measures} differed from its ideal after "
        f"Bonferroni correction for these {len(summary.settings.ideals)} tests."
    )


def _design(summary: Summary) -> list[str]:
    found = []
    if summary.study.grouped:
        found.append(
            "Rows of the same group were treated as dependent: all intervals are "
            "cluster-robust, and cross-validation kept groups whole."
        )
    if summary.study.weighted:
        found.append("Estimates and intervals used the given sampling weights.")
    counts = [model.counts for model in summary.models]
    if any(one.missing_outcome or one.missing_prediction for one in counts):
        found.append(
            "Rows without an outcome or a prediction were excluded for the model "
            "concerned, and nothing was imputed."
        )
    return found


def _has_small_subgroups(summary: Summary) -> bool:
    parts = (part for m in summary.models if m.subgroups for part in m.subgroups.parts)
    enough = ROWS_PER_BIN * summary.settings.n_bins
    return any(part.error.n_rows < enough for part in parts)


def _further(summary: Summary) -> list[str]:
    found, is_regression = [], summary.study.task == "regression"
    if any(model.subgroups for model in summary.models):
        found.append(
            f"Intervals for {'coverage' if is_regression else 'the calibration error'} "
            "within subgroups were Bonferroni-corrected over a model's subgroups."
        )
        if not is_regression and _has_small_subgroups(summary):
            found.append(f"Small subgroups had one bin for every {ROWS_PER_BIN} rows.")
    if summary.comparisons:
        many = len(summary.judged) > MOST_MODELS_IN_ALL_PAIRS
        found.append(
            f"Models were compared {'with the first ' * many}by paired differences on "
            "the rows that both had, without correction for multiple comparisons."
        )
    if any(gain.after is not None for m in summary.models for gain in m.gains.values()):
        method = {
            "binary": "a blend of logistic, beta and isotonic calibration, shrunk "
            "toward the original predictions",
            "multiclass": "temperature scaling with a bias for each class, shrunk "
            "toward the original predictions",
            "regression": "one factor on all standard deviations",
        }[summary.study.task]
        large = any(m.counts.n >= 2 * ROWS_TO_LEARN_FROM for m in summary.models)
        fitted = ", fitted on a random part of the training folds" * large
        found.append(
            f"The gain from recalibration was estimated by {N_FOLDS}-fold "
            f"cross-validation of {method}{fitted}."
        )
    return found

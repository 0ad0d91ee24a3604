"""The methods, as a paragraph for a paper. It names only what was done."""

from skcalib import __version__
from skcalib._inference._intervals import ROWS_PER_BIN
from skcalib._inference._wording import count
from skcalib._measures._folds import N_FOLDS, ROWS_TO_LEARN_FROM
from skcalib.report._analysis._comparisons import MOST_MODELS_IN_ALL_PAIRS
from skcalib.report._outcome import Outcome
from skcalib.report._render._phrases import series
from skcalib.report._summary import Summary


def methods(summary: Summary, outcome: Outcome) -> str:
    """Return the paragraph."""
    sentences = outcome.methods(summary) + _design(summary) + _further(summary, outcome)
    sentences += [topic.methods(summary) for topic in summary.topics]
    if len(sharing := [t.key for t in summary.topics if t.tests]) > 1:
        sentences.append(f"The tests of {series(sharing)} shared one level equally.")
    return " ".join([*sentences, f"Analyses used skcalib {__version__}."])


def decision_rule(measures: str, summary: Summary) -> str:
    """Say when miscalibration was declared."""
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
    return any(
        part.error.n_rows < enough and "calibration_error" in part.measures
        for part in parts
    )


def _further(summary: Summary, outcome: Outcome) -> list[str]:
    found = []
    if any(model.subgroups for model in summary.models):
        found.append(
            f"Intervals for {outcome.subgroup_error} within subgroups were "
            "Bonferroni-corrected over a model's subgroups"
            + ", with an equal share for each feature" * (summary.revision > 1)
            + "."
        )
        if _has_small_subgroups(summary):
            found.append(f"Small subgroups had one bin for every {ROWS_PER_BIN} rows.")
    if summary.small_cells.pooled:
        least = count(summary.settings.min_cell or 0, summary.study.unit)
        found.append(f"Subgroups with fewer than {least} were pooled.")
    if summary.comparisons:
        many = len(summary.judged) > MOST_MODELS_IN_ALL_PAIRS
        found.append(
            f"Models were compared {'with the first ' * many}by paired differences on "
            "the rows that both had, without correction for multiple comparisons."
        )
    if any(gain.after is not None for m in summary.models for gain in m.gains.values()):
        large = any(m.counts.n >= 2 * ROWS_TO_LEARN_FROM for m in summary.models)
        fitted = ", fitted on a random part of the training folds" * large
        found.append(
            f"The gain from recalibration was estimated by {N_FOLDS}-fold "
            f"cross-validation of {outcome.recalibrator}{fitted}."
        )
        if any(model.updates for model in summary.models):
            found.append(
                "On the same folds it was compared with logistic updates of the "
                "intercept alone, and of the intercept and the slope."
            )
    return found

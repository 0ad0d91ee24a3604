"""The verdict in plain words. Each sentence rests on an interval in the report."""

from skcalib.report._labels import LABELS
from skcalib.report._phrases import count, quoted, series, with_interval
from skcalib.report._summary import Comparison, Model, Summary
from skcalib.report._verdict._classifier import ClassifierWriter
from skcalib.report._verdict._regressor import RegressorWriter
from skcalib.report._verdict._writer import HEADLINES, Verdict
from skcalib.verification._wording import percent

__all__ = ["Verdict", "compare_in_words", "judge"]


def judge(model: Model, summary: Summary) -> Verdict:
    """Return the verdict on one model."""
    if not model.counts.n:
        reason = next(iter(model.measures.values())).reason or ""
        return Verdict("no rows", HEADLINES["no rows"], [reason], [])
    writer = RegressorWriter if summary.study.task == "regression" else ClassifierWriter
    return writer(model, summary).verdict()


def compare_in_words(comparison: Comparison, summary: Summary) -> str:
    """Say which of two models scores better, if the rows show it."""
    key = "gaussian_crps" if summary.study.task == "regression" else "brier_score_loss"
    pair = quoted(comparison.model), quoted(comparison.reference)
    if not comparison.n:
        return f"{pair[0]} and {pair[1]} share no rows, so they cannot be compared."
    level, findings = percent(summary.settings.confidence_level), []
    for name, lower_is_better in (key, True), ("roc_auc_score", False):
        found = comparison.differences.get(name)
        if found is None or found.value is None:
            continue
        label = LABELS[name].name
        claim = f"no clear difference in {label}"
        if found.low is None and found.value:
            claim = f"a difference in {label} that these rows cannot judge"
        if found.excludes(0):
            better = (found.value < 0) == lower_is_better
            claim = f"a {'better' if better else 'worse'} {label}"
        findings.append(f"{claim} (difference {with_interval(name, found, level)})")
    return (
        f"Compared with {pair[1]} on {count(comparison.n, 'shared row')}, {pair[0]} "
        f"shows {series(findings or ['no measurable difference'])}."
    )

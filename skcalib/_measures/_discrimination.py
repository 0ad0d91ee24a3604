"""How well the classes are told apart: accuracy, and the area under the ROC curve."""

from dataclasses import replace
from typing import Any

import numpy as np

from skcalib._inference._influence import Term, row_shares
from skcalib._inference._intervals import Estimate, UndefinedError
from skcalib._inference._wording import count
from skcalib._inputs._predictions import Column, Predictions
from skcalib._inputs._weights import effective_size, take_rows
from skcalib._measures._line_fit import ONE_OUTCOME, has_both
from skcalib._measures._measure import Measure, mean_measure
from skcalib._numerics._order import sort_with_order


def _column_auc(column: Column) -> Term:
    """Return the AUC, with the influences that DeLong sums. Ties count half."""
    scores, events, weights = column
    rising, order = sort_with_order(scores)
    happened = events[order].view(bool)
    rank = np.cumsum(np.append(False, rising[1:] > rising[:-1]))
    weight = np.ones(len(order)) if weights is None else weights[order]
    cases = np.bincount(rank, weight * happened)
    controls = np.bincount(rank, weight * ~happened)
    all_cases, all_controls = cases.sum(), controls.sum()
    # The share of the other outcome's rows that a row of each score is ranked right of.
    beaten = (controls.cumsum() - controls / 2) / all_controls
    beating = (cases[::-1].cumsum()[::-1] - cases / 2) / all_cases
    auc = min(float((cases * beaten).sum() / all_cases), 1.0)
    influence = np.empty(len(order))
    influence[order] = weight * np.where(
        happened,
        ((beaten - auc) / all_cases)[rank],
        ((beating - auc) / all_controls)[rank],
    )
    return Term(auc, influence, 0.0, 1.0)


def _auc(rows: Predictions) -> Term:
    """Return the AUC, or its mean over the classes that occur."""
    value, influence, n_classes = 0.0, np.zeros(len(rows)), 0
    for column in rows.class_columns():
        if has_both(column.events):
            term = _column_auc(column)
            value, n_classes = value + term.value, n_classes + 1
            influence += term.influence
    if not n_classes:
        raise UndefinedError(ONE_OUTCOME)
    shares = row_shares(rows.weights, len(rows))
    leverage = shares / np.bincount(rows.codes, shares)[rows.codes]
    return Term(value / n_classes, influence / n_classes, 0.0, 1.0, leverage)


def _auc_interval(assessment: Any) -> Estimate:
    rows, design, term = assessment.rows, assessment.design, _auc(assessment.rows)
    if rows.kind != "binary":
        n_absent = len(rows.classes) - len(np.unique(rows.codes))
        note = f"Leaves out {count(n_absent, 'class', 'classes')} that no row has."
        return replace(design.interval(term), note=note if n_absent else None)
    if design.obstacle:
        return design.interval(term)
    sizes = [
        effective_size(take_rows(rows.weights, side), int(side.sum()))
        for side in (rows.codes == 0, rows.codes == 1)
    ]
    if 1e-12 < (auc := term.value) < 1 - 1e-12:
        # A few events that all rank high show too little variance, so it is shrunk
        # toward Hanley and McNeil's, in Newcombe's symmetric form.
        error = design.standard_error(term)
        spread = auc * (1 - auc) * ((1 - auc) / (2 - auc) + auc / (1 + auc)) / 2
        if error.value > 1e-13:
            error = error.pooled(spread / sizes[0] + spread / sizes[1], min(sizes))
        return design.interval(term, error=error)
    # All pairs are ranked alike, which leaves no variance. Disjoint pairs are
    # independent, so that has a chance of at most AUC ** n_pairs.
    reach = design.tail ** (1 / min(design.n_rarer(rows.codes), *sizes))
    return (
        Estimate(1.0, reach, 1.0) if term.value > 0.5 else Estimate(0.0, 0.0, 1 - reach)
    )


DEFINED = [
    mean_measure(
        *("accuracy_score", "Accuracy", lambda rows: rows.top_label().events),
        interval=lambda found: found.design.share(found.rows.top_label().events),
        tasks=("multiclass",),
        better="higher",
        aspect="discrimination",
        meaning="Share of rows whose likeliest class is right",
        in_sklearn="accuracy",
    ),
    Measure(
        *("roc_auc_score", "AUC", lambda rows: _auc(rows).value, _auc, _auc_interval),
        better="higher",
        aspect="discrimination",
        meaning="C-statistic; 0.5 is chance, 1 is perfect",
        in_sklearn="roc_auc",
    ),
]

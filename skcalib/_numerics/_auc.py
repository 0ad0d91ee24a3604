"""The area under the ROC curve, with the rows' influences that DeLong's method sums."""

import numpy as np

from skcalib._inputs._predictions import Column
from skcalib._numerics._influence import Term


def auc_term(column: Column) -> Term:
    """Return the weighted AUC of a column that holds both outcomes. Ties count half."""
    scores, events, weights = column
    order = np.argsort(scores)
    rising, happened = scores[order], events[order].view(bool)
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

"""One test that spends its level where real models err: on a shift, then a slope."""

import math
from typing import NamedTuple

import numpy as np

from skcalib._inference._design import effective_groups
from skcalib._inference._null import NullModel, NullSums
from skcalib._inference._outcome_weights import bounded_logit
from skcalib._inference._tails import normal_score
from skcalib._inputs._predictions import Predictions

# Shares of the level. They sum to more than 1, because the parts often reject together:
# for normal scores the whole is 4.9% at 5%, and 1.04% at 1%.
_SHIFT_SHARE, _SLOPE_SHARE, _JOINT_SHARE, _BINS_SHARE = 0.5, 0.25, 0.6, 0.2
_SHIFT_SHARE_WITHOUT_BINS = 0.62
_GROUPS_PER_BIN, _LEAST_BINS, _CELLS = 8, 3, 512


class Part(NamedTuple):
    """One part's own p-value, before the correction for sharing the level."""

    pvalue: float = 1.0
    # 1 for more events than expected, or a slope above 1; -1 for the opposite. For
    # the bins, the sign in the one that strays furthest.
    direction: int = 0
    share: float = 0.0  # of the level; 0 if the rows do not allow this part
    gap: float = 0.0  # the l2 error that the pattern seen amounts to
    error_ratio: float = 1.0  # the hypothesis's standard error over the observed one

    def adjusted(self) -> float:
        """Return the p-value over its share of the level, which can exceed 1."""
        return self.pvalue / self.share if self.share else math.inf

    def helped_by(self, pvalue: float) -> "Part":
        """Raise the share, up to 1, until the adjusted p-value is this one."""
        return self._replace(share=min(max(self.pvalue / pvalue, self.share), 1.0))

    def least_error(self, level: float) -> float:
        """Return Miettinen's test-based bound: positive just if this part rejects."""
        if self.adjusted() >= level:
            return 0.0
        critical = normal_score(level * self.share / 2) / normal_score(self.pvalue / 2)
        return self.gap * max(1 - float(critical), 1e-9) * max(self.error_ratio, level)


class CombinedTest(NamedTuple):
    """The test of one column; of several, that of the worst."""

    pvalue: float
    ratio: Part  # observed over expected
    slope: Part
    bins: Part
    column: int = 0
    n_columns: int = 1

    def least_error(self, level: float) -> float:
        """Return a bound on the l2 error, positive just if the test rejects.

        By Cauchy and Schwarz, the error is at least its part along any one pattern.
        """
        parts, own = (self.ratio, self.slope, self.bins), level / self.n_columns
        return max(part.least_error(own) for part in parts) / self.n_columns**0.5


def combined_test(
    rows: Predictions, n_bins: int, event_weight: float | None = None
) -> CombinedTest:
    """Test rows that have a plain design, in at most ``n_bins`` bins.

    A part of a sample, which may hold no event, takes the ``event_weight`` of all.
    """
    tests = [
        combine(NullModel(column, rows.groups, event_weight, efficient=True), n_bins)
        for column in rows.columns()
    ]
    worst = int(np.argmin([test.pvalue for test in tests]))
    pvalue = min(tests[worst].pvalue * len(tests), 1.0)
    return tests[worst]._replace(pvalue=pvalue, column=worst, n_columns=len(tests))


def combine(model: NullModel, n_bins: int) -> CombinedTest:
    """Test one column."""
    logits = bounded_logit(model.proba)
    ratio, bins = _part(model.sums(), 1.0), Part()
    if (tilt := model.centered(logits)) is None:
        return CombinedTest(ratio.pvalue, ratio, Part(), bins)
    slope = _part(model.sums(coefficients=tilt), _SLOPE_SHARE)
    if (index := _even_bins(model, logits, n_bins)) is not None:
        bins = _part(model.sums(index), _BINS_SHARE)
    share = _SHIFT_SHARE if bins.share else _SHIFT_SHARE_WITHOUT_BINS
    ratio = ratio._replace(share=share)
    # An error in both ways shows best in the two together. The clearer one takes the
    # credit, though it never counts for more than it would alone.
    squares = sum(float(normal_score(one.pvalue / 2)) ** 2 for one in (ratio, slope))
    joint = max(model.joint_tail(squares, tilt), 1e-300) / _JOINT_SHARE
    if ratio.pvalue <= slope.pvalue:
        ratio = ratio.helped_by(joint)
    else:
        slope = slope.helped_by(joint)
    pvalue = min(1.0, *(part.adjusted() for part in (ratio, slope, bins)))
    return CombinedTest(pvalue, ratio, slope, bins)


def score_test(model: NullModel) -> tuple[float, float, int]:
    """Return Cox's chi-squared for intercept 0 and slope 1, its p-value and degrees."""
    sums = [model.sums()]
    tilt = model.centered(bounded_logit(model.proba), model.variances)
    if tilt is not None:
        sums.append(model.sums(coefficients=tilt))
    statistic = sum(float(normal_score(one.pvalue() / 2)) ** 2 for one in sums)
    if len(sums) == 1:
        return statistic, sums[0].pvalue(), 1
    return statistic, model.joint_tail(statistic, tilt), 2


def _part(sums: NullSums, share: float) -> Part:
    worst = int(np.abs(sums.normal_scores()).argmax())
    total, observed = float(sums.total[worst]), float(sums.observed[worst])
    return Part(
        sums.pvalue(),
        int(np.sign(total)),
        share,
        gap=abs(total) / float(sums.norm[worst]),
        error_ratio=math.sqrt(min(sums.variance[worst] / (observed or 1), 1)),
    )


def _even_bins(model: NullModel, logits: np.ndarray, most: int) -> np.ndarray | None:
    """Return bins of like variance, as many as the events and the groups can fill."""
    n_groups = effective_groups(model.column.weights, model.groups, len(logits))
    by_events = min(model.effective_events() / 8, 2 * model.effective_events() ** 0.2)
    if (n_bins := int(min(most, by_events, n_groups / _GROUPS_PER_BIN))) < _LEAST_BINS:
        return None
    cells = ((logits - logits.min()) * (_CELLS / np.ptp(logits))).astype(np.intp)
    variance = np.bincount(cells, model.variances)
    middle = (variance.cumsum() - variance / 2) / variance.sum()
    of_cell = np.minimum((middle * n_bins).astype(np.intp), n_bins - 1)
    filled = np.bincount(of_cell, variance) > 0
    if filled.sum() < _LEAST_BINS:
        return None
    return np.maximum(filled.cumsum() - 1, 0)[of_cell][cells]

"""What a reader must know of the follow-up, to judge the weights that it gave."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from skcalib._censoring._curve import leaving_order
from skcalib._censoring._predictions import CensoredPredictions
from skcalib._inputs._horizon import CENSORED, COMPETING, had_event, was_lost


def heavy_weight(n_followed: int) -> float:
    """Return the weight from which estimates rest on too few rows at the horizon."""
    return 2.0 if n_followed < 20 else 10.0


@dataclass(frozen=True)
class FollowUp:
    """How one model's rows stood at the horizon. Nothing here is weighted."""

    median: float | None  # by the reverse Kaplan-Meier curve, if that falls to a half
    longest: float
    n_events: int
    n_competing: int
    n_censored: int
    n_event_free: int
    largest_weight: float
    n_strata: int
    strata_given: bool  # by the user; or else they are bands of predicted risk

    @classmethod
    def of(cls, rows: CensoredPredictions) -> Self:
        """Describe some rows."""
        y = rows.outcome
        order = leaving_order(replace(y, horizon=math.inf))
        remaining = np.cumprod(
            1 - (y.status[order] == CENSORED) / np.arange(len(y), 0, -1)
        )
        halved = order[remaining <= 0.5 + 1e-12]
        ends = [
            int(m.sum()) for m in (had_event(y), had_event(y, COMPETING), was_lost(y))
        ]
        return cls(
            median=float(y.time[halved[0]]) if len(halved) else None,
            longest=float(y.time.max()),
            n_events=ends[0],
            n_competing=ends[1],
            n_censored=ends[2],
            n_event_free=len(y) - sum(ends),
            largest_weight=float(rows.censoring_weights.max()),
            n_strata=int(np.count_nonzero(np.bincount(rows.curve.strata))),
            strata_given=isinstance(y.strata, np.ndarray),
        )

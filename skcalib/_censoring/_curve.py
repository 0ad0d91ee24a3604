"""The reverse Kaplan-Meier curve G of each stratum, and the noise of estimating it.

Events leave before the censorings of their time. Tied censorings may then be taken one
by one, which gives the same G and the same influences, so ties need no other care.
"""

import numpy as np

from skcalib._inputs._horizon import CENSORED, HorizonOutcome
from skcalib._kernels._running import running_sums


def leaving_order(outcome: HorizonOutcome) -> np.ndarray:
    """Return the rows that leave before the horizon, in the order in which they do."""
    early = np.flatnonzero(outcome.time < outcome.horizon)
    # Times are not negative, so their bits sort as they do, and one bit is free.
    keys = outcome.time[early].view(np.uint64) << np.uint64(1)
    keys |= outcome.status[early] == CENSORED
    return early[np.argsort(keys)]


class CensoringCurve:
    """The chance of remaining uncensored, under positive weights or none.

    ``strata`` are numbers from 0, and ``early`` is from ``leaving_order``.
    """

    def __init__(
        self,
        outcome: HorizonOutcome,
        early: np.ndarray,
        strata: np.ndarray,
        weights: np.ndarray | None,
    ) -> None:
        self.strata = strata.astype(np.intc, copy=False)
        self.n_strata = int(self.strata.max()) + 1
        self._early, self._weights = early, weights
        self._early_strata = self.strata[early]
        self._is_late = outcome.time >= outcome.horizon
        self._n_late = np.bincount(self.strata, self._is_late, self.n_strata)
        self._is_lost = outcome.status[early] == CENSORED
        mass = np.ones(len(outcome)) if weights is None else weights
        lost, lasting = mass[early] * self._is_lost, self._sums_beyond(mass)
        # Where nobody lasts beyond a censoring, G falls to 0.
        self._per_lasting = self._is_lost / np.maximum(lasting, 1e-200)
        self._hazard = lost / np.maximum(lost + lasting, 1e-200)
        logs = np.zeros(self.n_strata)
        odds = lost * self._per_lasting
        self._logs = running_sums(np.log1p(odds), self._early_strata, logs)
        # One over G just before the horizon, or infinity, for each stratum.
        self.largest = np.exp(np.where(logs < 200, logs, np.inf))

    def is_short(self) -> np.ndarray:
        """Mark the strata that censoring, and not events, emptied before the horizon.

        If the last row of one has an event, its risk would come out as 1.
        """
        return (self._n_late == 0) & (self.largest > 2)

    def is_thin(self) -> np.ndarray:
        """Mark the strata whose risk rests on a few heavy rows.

        Their sample variance misses the still heavier rows that were not drawn.
        """
        return (self._n_late < 10) & (self.largest > 10)

    def inverse(self) -> np.ndarray:
        """Return each row's weight: 1 / G as its outcome became known, or else 0."""
        inverse = self.largest[self.strata]
        inverse[self._early] = np.exp(self._logs) * ~self._is_lost
        return inverse

    def correction(self, terms: np.ndarray) -> np.ndarray:
        """Return what each row adds to a sum of terms by moving G, per unit of weight.

        The terms carry the weights and 1 / G, so those of censored rows are 0.
        """
        ahead = self._sums_beyond(terms) * self._per_lasting
        steps, totals = ahead * self._hazard, np.zeros(self.n_strata)
        ahead -= steps + running_sums(steps, self._early_strata, totals)
        correction = (-totals)[self.strata]
        correction[self._early] = ahead
        return correction

    def influence(self, terms: np.ndarray) -> np.ndarray:
        """Return the rows' whole influences, given those for a known G."""
        correction = self.correction(terms)
        if self._weights is not None:
            correction *= self._weights
        return np.add(correction, terms, out=correction)

    def _sums_beyond(self, values: np.ndarray) -> np.ndarray:
        """Sum, for each row that leaves early, over those of its stratum that stay."""
        late = np.bincount(self.strata, values * self._is_late, self.n_strata)
        backward = values[self._early][::-1], self._early_strata[::-1]
        return running_sums(*backward, late)[::-1]

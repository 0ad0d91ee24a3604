"""What an internal validation returns."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import cast

from skcalib._inference._wording import count, percent
from skcalib._measures._format import numbers
from skcalib.verification import (
    MeasureEstimate,
    MeasureEstimates,
    PooledSites,
    ReliabilityBand,
)


@dataclass(frozen=True)
class CorrectedEstimate(MeasureEstimate):
    """A measure as new rows of the same population would show it. Prints as a sentence.

    Attributes
    ----------
    name, confidence_level, note : str, float, str or None
        As in :class:`~skcalib.verification.MeasureEstimate`.
    value, low, high : float
        The corrected estimate and its interval; NaN where the rows allow none.
    apparent : float
        The measure on the very rows that the model was fitted to. NaN if it has none,
        as the slope of a model that separates those rows.
    optimism : float
        ``apparent - value``.
    monte_carlo_error : float
        The standard deviation of ``value`` between runs with other resamples. NaN if
        each row was held out only once.

    Examples
    --------
    >>> from sklearn.datasets import make_classification
    >>> from sklearn.linear_model import LogisticRegression
    >>> from skcalib.model_selection import internal_validation
    >>> X, y = make_classification(200, flip_y=0.4, random_state=0)
    >>> result = internal_validation(LogisticRegression(), X, y, cv=3, n_resamples=6)
    >>> result["roc_auc_score"].optimism > 0
    True
    """

    apparent: float
    optimism: float
    monte_carlo_error: float

    def __str__(self) -> str:
        return f"{super().__str__()} Apparent: {self._apparent()}."

    def _apparent(self) -> str:
        if math.isnan(self.apparent):
            return "n/a"
        # A fit's own intercept is 0 but for its solver's tolerance.
        is_intercept = self.name == "calibration_intercept"
        value = round(self.apparent, 2) if is_intercept else self.apparent
        text = numbers(self.name, value)[0]
        return text.replace("\N{MINUS SIGN}", "-")


class InternalValidation(MeasureEstimates):
    """A read-only mapping of :class:`CorrectedEstimate` by name. Prints as a table.

    It holds no rows and no model. ``pandas.DataFrame(result.values())`` makes a data
    frame of it. Each parameter but the first is also an attribute.

    Parameters
    ----------
    estimates : iterable of CorrectedEstimate
        The rows of the table.
    method : {"cv", "bootstrap"}
        As asked.
    description : str
        The method in words, such as "10-fold cross-validation, repeated 10 times".
    n_resamples, n_rows, n_events : int
        The refits, the rows, and the events that were seen in them.
    confidence_level : float
        The level of the intervals.
    curves : dict of ReliabilityBand
        The "Apparent" and the "Corrected" smooth calibration curve, which
        ``ReliabilityDisplay(result.curves).plot()`` draws.
    sites : PooledSites or None
        If each fold held out one whole group, the groups' own results, pooled.
    caution : str or None
        Why the correction or the level may be off.

    Examples
    --------
    >>> from sklearn.naive_bayes import GaussianNB
    >>> from skcalib.model_selection import internal_validation
    >>> X, y = [[row % 7] for row in range(40)], [0, 1] * 20
    >>> internal_validation(GaussianNB(), X, y, cv=2, n_resamples=4).description
    '2-fold cross-validation, repeated 2 times'
    """

    def __init__(
        self,
        estimates: Iterable[CorrectedEstimate],
        *,
        method: str,
        description: str,
        n_resamples: int,
        n_rows: int,
        n_events: int,
        confidence_level: float,
        curves: dict[str, ReliabilityBand],
        sites: PooledSites | None,
        caution: str | None,
    ) -> None:
        caption = (
            f"Corrected by {description}, with {percent(confidence_level)} confidence "
            f"intervals ({count(n_rows, 'row')}, {count(n_events, 'event')})."
        )
        super().__init__(estimates, caption, caution)
        self.method, self.description = method, description
        self.n_resamples, self.n_rows, self.n_events = n_resamples, n_rows, n_events
        self.confidence_level, self.curves, self.sites = confidence_level, curves, sites

    def __getitem__(self, name: str) -> CorrectedEstimate:
        return cast(CorrectedEstimate, super().__getitem__(name))

    def __repr__(self) -> str:
        return f"{super().__repr__()}\n\n{self.sites or ''}".rstrip()

    def _cells(self) -> list[list[str]]:
        cells = [["", "apparent", "corrected", "interval", "MC error"]]
        for name in self:
            own = self[name]
            error = own.monte_carlo_error
            text = "" if math.isnan(error) else f"{error:.4f}"
            cells.append([name, own._apparent(), *own._texts(), text])
        return cells

"""Whether an event happened by a horizon, in rows of which some were lost earlier."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

CENSORED, EVENT, COMPETING = 0, 1, 2


@dataclass(frozen=True, eq=False, repr=False)
class HorizonOutcome:
    """What :func:`~skcalib.survival.at_horizon` returns, to stand in for labels.

    It is indexed by rows, as an array is. As an array it holds 1, 0, or None where the
    outcome is unknown, which other libraries refuse.

    Attributes
    ----------
    time : ndarray of shape (n_samples,)
        The time of each row's event or censoring.
    status : ndarray of shape (n_samples,)
        0 for censored, 1 for the event, and 2 for a competing event, at that time.
    horizon : float
        The time by which the event counts.
    strata : "auto", int or ndarray of shape (n_samples,)
        The number of bands of predicted risk, or each row's stratum as a number.

    Examples
    --------
    >>> from skcalib.survival import at_horizon
    >>> died = at_horizon([2, 3, 6, 7], [1, 0, 1, 0], 5)
    >>> died[:3]
    <3 rows by the horizon 5: 1 with the event, 1 without, 1 censored earlier>
    """

    time: np.ndarray
    status: np.ndarray
    horizon: float
    strata: Any = "auto"
    _stratum_names: list[Any] = field(default_factory=list)

    ndim = 1

    @property
    def shape(self) -> tuple[int]:
        """The number of rows, as a tuple."""
        return (len(self.time),)

    def __len__(self) -> int:
        return len(self.time)

    def __getitem__(self, rows: Any) -> Any:
        time = self.time[rows]
        if time.ndim == 0:
            return np.asarray(self[np.ravel(rows)[:1].astype(np.intp)]).tolist()[0]
        if time.ndim > 1:
            raise IndexError("An outcome has rows, but no columns.")
        strata = self.strata[rows] if np.ndim(self.strata) else self.strata
        return replace(self, time=time, status=self.status[rows], strata=strata)

    def __array__(self, dtype: Any = None, copy: Any = None) -> np.ndarray:
        labels = had_event(self).astype(np.intp)
        if (unknown := was_lost(self)).any():
            labels = np.where(unknown, np.array(None), labels)
        return labels if dtype is None else labels.astype(dtype)

    def __repr__(self) -> str:
        n_events, n_lost = had_event(self).sum(), was_lost(self).sum()
        return (
            f"<{len(self):,} rows by the horizon {self.horizon:g}: {n_events:,} with "
            f"the event, {len(self) - n_events - n_lost:,} without, {n_lost:,} "
            "censored earlier>"
        )


def had_event(outcome: HorizonOutcome, status: int = EVENT) -> np.ndarray:
    """Mark the rows that were seen to have an event at or before the horizon."""
    return (outcome.status == status) & (outcome.time <= outcome.horizon)


def was_lost(outcome: HorizonOutcome) -> np.ndarray:
    """Mark the rows censored before the horizon. One censored at it had no event."""
    return (outcome.status == CENSORED) & (outcome.time < outcome.horizon)


def is_censored(y: Any) -> bool:
    """Tell whether a target is an outcome at a horizon that some rows leave unknown."""
    return isinstance(y, HorizonOutcome) and bool(was_lost(y).any())


def is_structured(y: Any) -> bool:
    """Tell whether a target is scikit-survival's: a status and a time in each row."""
    return isinstance(y, np.ndarray) and len(y.dtype.names or ()) == 2


def refuse_censored(y: Any, name: str) -> None:
    """Raise where nothing allows for censoring."""
    if name in ("y", "y_true") and is_structured(y):
        status, time = y.dtype.names
        raise ValueError(
            f"{name} holds follow-up, but no horizon. Pass skcalib.survival.at_horizon("
            f"y[{time!r}], y[{status!r}], horizon)."
        )
    if is_censored(y):
        raise ValueError(
            f"{name} is censored before the horizon in row {was_lost(y).argmax()}, but "
            "this needs each row's own outcome. Weights cannot stand in for it here, "
            "and dropping such rows would bias the result. The manual's page on "
            "censored outcomes lists what takes them."
        )

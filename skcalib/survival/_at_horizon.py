"""Follow-up times and statuses become an outcome, or an error."""

import warnings
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from skcalib._censoring._curve import CensoringCurve, leaving_order
from skcalib._censoring._description import heavy_weight
from skcalib._inputs._arrays import (
    as_array,
    as_column,
    as_floats,
    check_same_length,
    finite_range,
    first_offender,
    plain,
)
from skcalib._inputs._categories import are_numbers, factorize, listing
from skcalib._inputs._horizon import (
    CENSORED,
    COMPETING,
    EVENT,
    HorizonOutcome,
    had_event,
    was_lost,
)
from skcalib._inputs._lazy import compute_together
from skcalib._inputs._options import check_count, check_number
from skcalib._inputs._subgroups import read_subgroups

_SAME_UNIT = "Give time and horizon in the same unit, such as days."


def at_horizon(
    time: ArrayLike,
    event: ArrayLike,
    horizon: float,
    *,
    cause: int = 1,
    strata: str | int | ArrayLike = "auto",
) -> HorizonOutcome:
    """Make the outcome "the event happened by the horizon" of censored follow-up.

    It stands wherever binary labels do, beside predicted *risks* by that horizon. A
    competing event counts as no event, and so does a censoring exactly at the horizon.
    A row that was censored earlier passes its weight on to those of its stratum that
    were followed further. That is right if, within a stratum, censoring says nothing
    of the outcome.

    Parameters
    ----------
    time : array-like of shape (n_samples,)
        The time from the prediction to each row's event or censoring.
    event : array-like of shape (n_samples,)
        0 or False for censored, ``cause`` for the event, and any other whole number
        for a competing event, such as death from another cause.
    horizon : float
        The time by which the event counts, in the unit of ``time``.
    cause : int, default=1
        The status whose risk is predicted.
    strata : "auto", int or array-like of shape (n_samples,), default="auto"
        Each stratum has its own Kaplan-Meier curve of censoring. A number asks for
        that many quantile bands of predicted risk, and 1 gives the values of most
        papers. ``"auto"`` is 5 bands at 400 rows, 10 at 2,000 and 30 at 20,000. Or
        pass a label for each row, such as its site.

    Returns
    -------
    HorizonOutcome
        To pass as ``y_true`` or ``y``.

    Warns
    -----
    UserWarning
        If few rows are followed to the horizon, or it comes before nearly all events.

    Examples
    --------
    The censored patient's weight goes to the two that remain, so 2.5 of 4 die.

    >>> from skcalib.metrics import observed_expected_ratio
    >>> from skcalib.survival import at_horizon
    >>> died = at_horizon([1, 2, 3, 6], [1, 0, 1, 0], 5)
    >>> round(observed_expected_ratio(died, [0.5, 0.5, 0.5, 0.5]), 3)
    1.25
    """
    outcome = read_follow_up(time, event, horizon, cause, strata)
    check_horizon(outcome)
    return outcome


def read_follow_up(
    time: Any, event: Any, horizon: Any, cause: Any, strata: Any
) -> HorizonOutcome:
    """Check each argument of ``at_horizon``, but not the horizon against the times."""
    horizon, cause = check_number(horizon, "horizon", 0), check_count(cause, "cause")
    labelled = None if np.isscalar(strata) or strata is None else strata
    time, event, labelled = compute_together(time, event, labelled)
    given = as_column(as_floats(time, "time"), "time")
    if finite_range(given, "time")[0] < 0:
        raise ValueError(
            f"time must not be negative, but has {first_offender(given, given < 0)}. "
            "Count it from the prediction, and check the dates of such rows."
        )
    times = np.add(given, 0.0, dtype=np.float64)  # a copy, in which -0.0 is 0
    if given.dtype == np.float32 and horizon < 1e38:
        times[given == np.float32(horizon)] = horizon
    status, names = _read_status(event, cause), []
    if labelled is not None:
        levels, codes = read_subgroups(labelled, "strata")
        strata, names = codes.astype(np.intc), levels.tolist()
    elif strata != "auto":
        if isinstance(strata, str) or strata is None:
            raise ValueError(
                'strata must be "auto", a number of bands, or a label for each row; '
                f"got {strata!r}."
            )
        strata = check_count(strata, "strata")
    check_same_length(time=times, event=status, strata=strata if names else None)
    return HorizonOutcome(times, status, horizon, strata, names)


def _read_status(event: Any, cause: int) -> np.ndarray:
    levels, codes = factorize(as_array(event, "event"), "event")
    statuses = levels.tolist()
    for position, status in enumerate(statuses):
        if not are_numbers([status]) or status < 0 or not float(status).is_integer():
            raise ValueError(
                f"event has the unknown status {plain(status)!r} in row "
                f"{(codes == position).argmax()}. Use 0 for censored, {cause} for the "
                "event, and other whole numbers for competing events."
            )
    if cause not in statuses and any(statuses):
        raise ValueError(
            f"No row has the status {cause}: event holds {listing(levels)}. Pass the "
            "status of the predicted event as cause."
        )
    meanings = [{0: CENSORED, cause: EVENT}.get(s, COMPETING) for s in statuses]
    return np.array(meanings, np.uint8)[codes]


def check_horizon(outcome: HorizonOutcome) -> None:
    """Refuse a horizon beyond follow-up, and warn of one near either end of it."""
    horizon, times = outcome.horizon, outcome.time
    n_followed = int(np.count_nonzero(times >= horizon))
    n_lost = int(np.count_nonzero(was_lost(outcome)))
    if n_lost and not n_followed:
        raise ValueError(
            f"The horizon {horizon:g} lies beyond the longest follow-up, "
            f"{times.max():g}, so no risk by then can be estimated. {_SAME_UNIT} Or "
            "else choose an earlier horizon."
        )
    n_events = np.count_nonzero(outcome.status == EVENT)
    if had_event(outcome).sum() < n_events / 20 and 100 * horizon < times.mean():
        warnings.warn(
            f"The horizon {horizon:g} comes before nearly all events: follow-up runs "
            f"to {times.max():g}. {_SAME_UNIT}",
            stacklevel=3,
        )
    # No weight exceeds this bound, so most cohorts need no curve to be cleared.
    limit = heavy_weight(n_followed)
    if n_lost + n_followed <= limit * n_followed or not n_lost:
        return
    one_stratum = np.zeros(len(outcome), np.intc)
    (largest,) = CensoringCurve(
        outcome, leaving_order(outcome), one_stratum, None
    ).largest
    if largest > limit:
        warnings.warn(
            f"Only {n_followed:,} of {len(outcome):,} rows are still followed at the "
            f"horizon {horizon:g}, and each stands for {largest:.3g}. Estimates rest "
            "on few rows, and intervals may be too narrow. Consider an earlier one.",
            stacklevel=3,
        )

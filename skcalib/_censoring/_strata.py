"""The strata within which censoring is taken to say nothing of the outcome."""

import numpy as np

from skcalib._censoring._curve import CensoringCurve, leaving_order
from skcalib._inputs._horizon import HorizonOutcome
from skcalib._kernels._bins import assign_bins
from skcalib._numerics._binning import quantile_edges

_MOST_BANDS = 100


class NotFollowedError(ValueError):
    """Nobody is followed to the horizon, so the risk by then has no estimate."""


def risk_bands(
    risk: np.ndarray, weights: np.ndarray | None, n_bands: int | None = None
) -> np.ndarray:
    """Return quantile bands; by default 5 of 400 rows, 10 of 2,000 and 30 of 20,000."""
    if n_bands is None:
        n_bands = min(max(round(len(risk) ** 0.46 / 3.2), 1), _MOST_BANDS)
    return assign_bins(risk, quantile_edges(risk, weights, n_bands))


def fit_curve(
    outcome: HorizonOutcome, risk: np.ndarray, weights: np.ndarray | None
) -> CensoringCurve:
    """Estimate G in the user's strata, or in bands of the predicted risk."""
    early, given = leaving_order(outcome), outcome.strata
    if isinstance(given, np.ndarray):
        curve = CensoringCurve(outcome, early, given, weights)
        if (short := curve.is_short()).any():
            name = outcome._stratum_names[int(short.argmax())]
            raise NotFollowedError(
                f"Nobody in the stratum {name!r} is followed to the horizon "
                f"{outcome.horizon:g}. Join it to another, or choose an earlier "
                "horizon."
            )
        return curve
    bands = risk_bands(risk, weights, None if given == "auto" else given)
    while True:
        curve = CensoringCurve(outcome, early, bands, weights)
        if not (short := curve.is_short()).any():
            return curve
        if curve.n_strata == 1:
            raise NotFollowedError(
                f"None of these {len(outcome):,} rows is followed to the horizon "
                f"{outcome.horizon:g}: the last ends at {outcome.time.max():g}. "
                "Choose an earlier horizon, or pass more rows."
            )
        bands = _joined(short)[bands]


def _joined(short: np.ndarray) -> np.ndarray:
    """Renumber the bands: each short one joins its neighbour toward the middle."""
    middle = len(short) // 2
    joins_previous = np.append(short[:middle], short[middle + 1 :])
    joins_previous[middle - 1] |= short[middle]
    return np.append(0, np.cumsum(~joins_previous))

"""A binary recalibrator as a table to interpolate."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from skcalib import recalibration as r
from skcalib._inputs._options import check_number
from skcalib._inputs._scores import Scores

# Between their bins' edges, these only rise or only fall.
_CURVES = (
    *(r.AutoRecalibrator, r.BetaCalibration, r.HistogramBinning, r.IsotonicCalibration),
    *(r.MatrixScaling, r.PlattScaling, r.ScalingBinning, r.TemperatureScaling),
    *(r.VectorScaling, r.VennAbers),
)


def to_table(recalibrator: Any, *, tolerance: float = 1e-4) -> np.ndarray:
    """Return a table whose linear interpolation stands in for a binary recalibrator.

    The error is bounded for every score, not only for those that were tried. Beyond the
    table's ends, take its first or last probability. A step is two rows whose scores
    are neighbouring floats, so write the table with 17 digits. :doc:`/guide/export` has
    the formulas for SQL and for spreadsheets.

    Parameters
    ----------
    recalibrator : recalibrator
        Fitted on two classes, and a function of the score alone. Of a
        :class:`~skcalib.recalibration.RecalibratedClassifier`, pass ``recalibrator_``.
    tolerance : float, default=1e-4
        The largest error in the probability, from 1e-6 to 0.1.

    Returns
    -------
    ndarray of shape (n_rows, 2)
        Rising scores of the positive class, as probabilities or log-odds as
        ``input_type`` says, and their calibrated probabilities.

    Examples
    --------
    >>> import numpy as np
    >>> from skcalib.export import to_table
    >>> from skcalib.recalibration import PlattScaling
    >>> platt = PlattScaling().fit([0.1, 0.1, 0.1, 0.1, 0.9, 0.9], [0, 0, 0, 1, 0, 1])
    >>> table = to_table(platt)
    >>> np.interp([0.1, 0.9], table[:, 0], table[:, 1]).round(3)
    array([0.25, 0.5 ])
    """
    tolerance = check_number(tolerance, "tolerance", 1e-6, 0.1, closed=True)
    edges = _edges(recalibrator)
    if len(recalibrator.classes_) > 2:
        raise ValueError(
            f"A table holds one curve, but there are {len(recalibrator.classes_)} "
            "classes. Use to_onnx or save_json."
        )
    is_logit, lift = recalibrator.input_type == "logit", recalibrator._lift

    def curve(x: np.ndarray) -> np.ndarray:
        scores = Scores(x, is_logit)
        return recalibrator._calibrate(scores.lifted(lift) if lift else scores)

    # An edge belongs to the bin below it, so these scores visit every bin.
    powers = np.ldexp(1.0, np.arange(997))
    ends = np.r_[-powers, 0, powers] if is_logit else [0.0, 1.0]
    seeds = np.union1d(ends, np.ldexp(edges, -lift).clip(np.min(ends), np.max(ends)))
    # Between two points, the curve is no farther from their chord than they are apart.
    x, y = _fine_grid(curve, seeds, tolerance / 4)
    if is_logit:
        moved = [np.abs(y - end) > tolerance / 4 for end in y[[0, -1]]]
        first, last = moved[0].argmax() - 1, len(y) - moved[1][::-1].argmax()
        first, last = (first, last) if first < last < len(y) else x.searchsorted([0, 1])
        x, y = x[first : last + 1], y[first : last + 1]
    return np.column_stack((x, y))[_corners(x, y, 0.74 * tolerance)]


def _edges(recalibrator: Any) -> np.ndarray:
    """Return the scores at which a recalibrator may turn, if it is one curve."""
    if type(recalibrator) not in _CURVES:
        is_wrapper = isinstance(recalibrator, r.RecalibratedClassifier)
        raise TypeError(
            "to_table needs one of skcalib's recalibrators whose output depends on the "
            f"score alone; got a {type(recalibrator).__name__}."
            + " Pass its recalibrator_."
            * is_wrapper
        )
    check_is_fitted(recalibrator)
    if hasattr(recalibrator, "scaler_"):
        return _edges(recalibrator.scaler_)
    return getattr(recalibrator, "bin_edges_", [np.empty(0)])[0]


def _fine_grid(
    curve: Callable[[np.ndarray], np.ndarray], x: np.ndarray, gap: float
) -> tuple[np.ndarray, np.ndarray]:
    """Halve intervals until the curve moves by ``gap`` at most, or they are empty."""
    points = np.array([x, curve(x)])
    found, left, right = [points], points[:, :-1], points[:, 1:]
    while True:
        middle = (left[0] + right[0]) / 2
        wide = (
            (abs(right[1] - left[1]) > gap) & (left[0] < middle) & (middle < right[0])
        )
        if not wide.any():
            x, y = np.hstack(found)
            order = x.argsort()
            return x[order], y[order]
        found.append(new := np.array([middle[wide], curve(middle[wide])]))
        left, right = np.hstack([left[:, wide], new]), np.hstack([new, right[:, wide]])


def _corners(x: np.ndarray, y: np.ndarray, error: float) -> list[int]:
    """Return points whose lines pass all others within ``error`` (Douglas-Peucker)."""
    kept, ends = [0], [len(x) - 1]
    while ends:
        span = slice(kept[-1], ends[-1] + 1)
        own_x, own_y = x[span] - x[kept[-1]], y[span] - y[kept[-1]]
        misses = np.abs(own_y - own_x / own_x[-1] * own_y[-1])
        if misses.max() <= error:
            kept.append(ends.pop())
        else:
            ends.append(kept[-1] + int(misses.argmax()))
    return kept

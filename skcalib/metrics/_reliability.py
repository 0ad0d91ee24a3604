"""The binned reliability curve."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from skcalib._censoring._predictions import read_risks
from skcalib._numerics._binning import bin_predictions


@dataclass(frozen=True, eq=False)
class ReliabilityCurve:
    """Observed event rates beside predicted probabilities, one entry per bin.

    ``pandas.DataFrame(vars(curve))`` makes a table of it.

    Attributes
    ----------
    mean_proba : ndarray of shape (n_bins,)
        The mean predicted probability.
    event_rate : ndarray of shape (n_bins,)
        The share of the bin's weight in which the event happened.
    count : ndarray of shape (n_bins,)
        The number of rows.
    mass : ndarray of shape (n_bins,)
        The bin's share of the total weight.
    bin_low, bin_high : ndarray of shape (n_bins,)
        The bin holds ``bin_low < p <= bin_high``, and the first one also 0.
    label : ndarray of shape (n_bins,)
        The class that is judged, or None for a top-label curve. A marginal curve
        holds the bins of one class after the other.

    Examples
    --------
    >>> from skcalib.metrics import reliability_curve
    >>> y_true, y_proba = [0, 1, 1], [0.2, 0.6, 0.9]
    >>> curve = reliability_curve(y_true, y_proba, n_bins=2, strategy="uniform")
    >>> curve.bin_high, curve.count
    (array([0.5, 1. ]), array([1, 2]))
    """

    mean_proba: np.ndarray
    event_rate: np.ndarray
    count: np.ndarray
    mass: np.ndarray
    bin_low: np.ndarray
    bin_high: np.ndarray
    label: np.ndarray


def reliability_curve(
    y_true: ArrayLike,
    y_proba: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    pos_label: Any = None,
    labels: ArrayLike | None = None,
    kind: str = "auto",
    n_bins: int = 15,
    strategy: str = "quantile",
) -> ReliabilityCurve:
    """Compute the event rate and the mean predicted probability of each bin.

    The two agree, up to chance, for a calibrated model. The bins are those of
    :func:`calibration_error`.

    Parameters
    ----------
    y_true, y_proba, sample_weight, pos_label, labels, kind : as in calibration_error
    n_bins, strategy : as in calibration_error

    Returns
    -------
    ReliabilityCurve
        The bins that hold at least one row.

    Examples
    --------
    >>> from skcalib.metrics import reliability_curve
    >>> curve = reliability_curve([0, 1, 1, 1], [0.1, 0.3, 0.85, 0.95], n_bins=2)
    >>> curve.mean_proba
    array([0.2, 0.9])
    >>> curve.event_rate
    array([0.5, 1. ])
    """
    rows = read_risks(y_true, y_proba, sample_weight, pos_label, labels, kind)
    columns = list(bin_predictions(rows, n_bins, strategy))

    def joined(field: str) -> np.ndarray:
        return np.concatenate([getattr(bins, field) for bins in columns])

    return ReliabilityCurve(
        mean_proba=joined("mean_score"),
        event_rate=joined("event_rate").clip(0, 1),
        count=joined("count"),
        mass=joined("mass"),
        bin_low=joined("low").clip(0, 1),
        bin_high=joined("high").clip(0, 1),
        label=rows.column_labels().repeat([len(bins.mass) for bins in columns]),
    )

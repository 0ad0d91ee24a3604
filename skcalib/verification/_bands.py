"""The reliability curve with a confidence band."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from operator import attrgetter
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from skcalib._censoring._predictions import read_risks
from skcalib._inference._cautions import caution, with_caution
from skcalib._inference._design import read_tail, with_plain_design
from skcalib._inference._wording import percent
from skcalib._inputs._options import check_choice, check_flag, check_number
from skcalib._numerics._binning import read_binning
from skcalib.verification._curves import (
    Curve,
    binned_curve,
    isotonic_curve,
    smooth_curve,
)


@dataclass(frozen=True, eq=False)
class ReliabilityBand:
    """Points of a reliability curve in rising order, with bounds on the event rate.

    ``pandas.DataFrame(vars(band))`` makes a table of it.

    Attributes
    ----------
    mean_proba : ndarray of shape (n_points,)
        The predicted probability: a bin's mean, or where the isotonic fit was read.
    event_rate : ndarray of shape (n_points,)
        The estimated event rate.
    low, high : ndarray of shape (n_points,)
        Its bounds.
    count, mass, bin_low, bin_high : ndarray of shape (n_points,)
        The rows, the share of the weight and the edges of the bin behind each point.
        Smooth and isotonic curves rest on many narrow bins of unequal width.
    label : ndarray of shape (n_points,)
        The class that is judged, or None for the top label. A marginal band holds
        the points of one class after the other.
    method : {"binned", "smooth", "isotonic"}
        As asked.
    confidence_level : float
        As asked.
    simultaneous : bool
        As asked.
    caution : str or None
        Why the level is only approximate on this sample, if it is.

    Examples
    --------
    >>> from skcalib.verification import reliability_band
    >>> print(reliability_band([0, 1] * 50, [0.2] * 50 + [0.5] * 50))
    The 90% band around the binned reliability curve excludes perfect calibration at
    1 of 2 points. It holds point by point, so chance alone can explain a few.
    """

    mean_proba: np.ndarray
    event_rate: np.ndarray
    low: np.ndarray
    high: np.ndarray
    count: np.ndarray
    mass: np.ndarray
    bin_low: np.ndarray
    bin_high: np.ndarray
    label: np.ndarray
    method: str
    confidence_level: float
    simultaneous: bool
    caution: str | None = None

    def __str__(self) -> str:
        off = (self.mean_proba < self.low) | (self.mean_proba > self.high)
        scope = "point by point, so chance alone can explain a few"
        text = (
            f"The {percent(self.confidence_level)} band around the {self.method} "
            f"reliability curve excludes perfect calibration at {off.sum()} of "
            f"{len(off)} points. It holds "
            f"{'for all points together' if self.simultaneous else scope}."
        )
        return with_caution(text, self.caution)


def reliability_band(
    y_true: ArrayLike,
    y_proba: ArrayLike,
    *,
    method: str = "binned",
    confidence_level: float = 0.9,
    simultaneous: bool = False,
    kind: str = "auto",
    n_bins: int = 15,
    strategy: str = "quantile",
    smoothing: float = 1.0,
    groups: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    pos_label: Any = None,
    labels: ArrayLike | None = None,
) -> ReliabilityBand:
    """Compute the reliability curve with a confidence band.

    The bounds are Clopper and Pearson's, for the effective number of rows that
    weights and groups leave. They keep their width where no event
    happened, and need no resampling.

    Parameters
    ----------
    y_true, y_proba : as in calibration_interval
    method : {"binned", "smooth", "isotonic"}, default="binned"
        "binned" bounds the event rates of :func:`~skcalib.metrics.reliability_curve`.
        "smooth" bounds a local logistic fit under a Gaussian kernel, which rounds off
        a sharp bend. "isotonic" bounds the true curve itself, provided that it never
        falls, and is the widest.
    confidence_level : float, default=0.9
        The level of the band.
    simultaneous : bool, default=False
        Whether the level holds for all points, and all classes, together, by
        Bonferroni's correction; along a smooth curve, by Rice's formula. Otherwise it
        holds for each point on its own.
    kind : as in subgroup_calibration
    n_bins : int, default=15
        The number of bins, for "binned".
    strategy : as in subgroup_calibration
    smoothing : float, default=1.0
        For "smooth", a factor on the kernel's width, which otherwise shrinks as the
        expected number of events grows. More gives a calmer curve and more bias.
    groups, sample_weight, pos_label, labels : as in calibration_interval

    Returns
    -------
    ReliabilityBand
        With ``mean_proba``, ``event_rate``, ``low`` and ``high``.

    Examples
    --------
    No event among 20 rows leaves room for a rate of 14%:

    >>> from skcalib.verification import reliability_band
    >>> band = reliability_band([0] * 20, [0.05] * 20)
    >>> band.low, band.high.round(2)
    (array([0.]), array([0.14]))
    """
    tail = read_tail(confidence_level)
    simultaneous = check_flag(simultaneous, "simultaneous")
    n_bins, strategy = read_binning(n_bins, strategy)
    methods: dict[str, Callable[..., Curve]] = {
        "binned": partial(binned_curve, n_bins=n_bins, strategy=strategy),
        "smooth": partial(
            smooth_curve, smoothing=check_number(smoothing, "smoothing", 0)
        ),
        "isotonic": isotonic_curve,
    }
    fit = methods[check_choice(method, "method", methods)]
    given = y_true, y_proba, sample_weight, pos_label, labels, kind, groups
    predictions = with_plain_design(read_risks(*given))
    classes = predictions.column_labels()
    tail /= len(classes) if simultaneous else 1
    curves = [
        fit(column, predictions.groups, tail, simultaneous)
        for column in predictions.columns()
    ]

    def joined(field: str) -> np.ndarray:
        return np.concatenate(list(map(attrgetter(field), curves)))

    return ReliabilityBand(
        mean_proba=joined("proba"),
        event_rate=joined("rate"),
        low=joined("low"),
        high=joined("high"),
        count=joined("bins.count"),
        mass=joined("bins.mass"),
        bin_low=joined("bins.low").clip(0, 1),
        bin_high=joined("bins.high").clip(0, 1),
        label=classes.repeat([len(curve.rate) for curve in curves]),
        method=method,
        confidence_level=float(confidence_level),
        simultaneous=simultaneous,
        caution=caution(predictions, is_exact=True),
    )

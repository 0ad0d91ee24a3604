"""A bootstrap interval for any metric."""

import math
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from joblib import effective_n_jobs
from numpy.typing import ArrayLike
from scipy.special import ndtr, ndtri, stdtrit
from sklearn.utils.parallel import Parallel, delayed

from skcalib._inference._design import group_shares, ratio, read_tail
from skcalib._inference._wording import percent, sample
from skcalib._inputs._lazy import compute_together
from skcalib._inputs._options import check_choice, check_count
from skcalib._inputs._random import read_random_state
from skcalib._inputs._weights import read_groups, read_weights, take_rows
from skcalib.verification._resampling import Resampler

_JACKKNIFE_BLOCKS = 200


@dataclass(frozen=True, eq=False)
class BootstrapInterval:
    """A metric with its bootstrap confidence interval. Prints as a sentence.

    Attributes
    ----------
    value : float or ndarray
        The metric of the whole sample; an array if the metric returns one.
    low, high : float or ndarray
        The ends of the interval, for each entry on its own.
    confidence_level : as in CalibrationInterval
    resamples : ndarray of shape (n_resamples, ...)
        The metric of each resample, NaN where it was undefined. Calls that share the
        rows, ``groups`` and seed share the resamples, so differences are paired.
    n_rows, n_groups : int
        The rows of positive weight, and the groups that they come from.

    Examples
    --------
    >>> import numpy as np
    >>> from skcalib.verification import bootstrap_interval
    >>> print(bootstrap_interval(np.mean, np.arange(101)))
    The estimate is 50 (90% bootstrap confidence interval 4... to 5...; 101 rows).
    """

    value: Any
    low: Any
    high: Any
    confidence_level: float
    resamples: np.ndarray
    n_rows: int
    n_groups: int

    def __str__(self) -> str:
        value, low, high = (
            ", ".join(f"{number:.3g}" for number in np.ravel(numbers))
            for numbers in (self.value, self.low, self.high)
        )
        return (
            f"The estimate is {value} ({percent(self.confidence_level)} bootstrap "
            f"confidence interval {low} to {high}; "
            f"{sample(self.n_rows, self.n_groups)})."
        )


def bootstrap_interval(
    metric: Callable[..., Any],
    *arrays: Any,
    confidence_level: float = 0.9,
    method: str = "percentile",
    n_resamples: int = 1000,
    groups: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    n_jobs: int | None = None,
    random_state: Any = 0,
    metric_params: dict[str, Any] | None = None,
) -> BootstrapInterval:
    """Compute a confidence interval for any metric, by resampling whole groups.

    The percentiles are moved outward as Student's t would, since a plain bootstrap
    is too narrow with few groups. A resample on which the metric is undefined (NaN
    or a ValueError) counts against both ends.

    A bootstrap cannot remove a metric's bias, and fails at the edge of its range. The
    expected, adaptive and smooth calibration errors of a calibrated model get
    intervals that exclude 0: use :func:`calibration_interval` for that question.

    Parameters
    ----------
    metric : callable
        Called as ``metric(*arrays)`` on the drawn rows, with ``sample_weight=`` if
        there are weights. It returns a number or an array. A metric of labels and
        scores that has a ``labels`` parameter gets the classes of the whole sample.
    *arrays : array-like of shape (n_samples, ...)
        The metric's arguments, such as ``y_true, y_proba`` or
        ``y_true, y_pred, y_std``. Rows align by position.
    confidence_level : float, default=0.9
        The level of the interval.
    method : {"percentile", "bca"}, default="percentile"
        "bca" corrects the percentiles for bias and skew, which suits a smooth metric
        with a long tail. It costs up to 200 more calls.
    n_resamples : int, default=1000
        The number of resamples.
    groups, sample_weight : as in calibration_interval
    n_jobs : int, default=None
        The number of joblib workers. The result does not depend on it.
    random_state : int, Generator, RandomState or None, default=0
        The seed.
    metric_params : dict, default=None
        Further keywords for the metric, which are not resampled.

    Returns
    -------
    BootstrapInterval
        With ``value``, ``low`` and ``high``.

    Raises
    ------
    ValueError
        If there are too few groups for the level, or the metric is undefined on
        too many resamples.

    Examples
    --------
    A paired comparison of two models is a metric of three arrays:

    >>> from sklearn.metrics import brier_score_loss
    >>> from skcalib.datasets import make_binary_predictions
    >>> from skcalib.verification import bootstrap_interval
    >>> data = make_binary_predictions(900, slope=0.4, rows_per_group=3, random_state=0)
    >>> def gain(y_true, old, new):
    ...     return brier_score_loss(y_true, old) - brier_score_loss(y_true, new)
    >>> arrays = data.y_true, data.y_proba, data.true_proba
    >>> bootstrap_interval(gain, *arrays, groups=data.groups, n_resamples=99).low > 0
    True
    """
    tail = read_tail(confidence_level)
    check_choice(method, "method", ("percentile", "bca"))
    check_count(n_resamples, "n_resamples", minimum=math.ceil(1 / tail - 1 - 1e-9))
    if not callable(metric) or not arrays:
        raise TypeError(
            "bootstrap_interval takes a function and then its arrays, as in "
            "bootstrap_interval(brier_score_loss, y_true, y_proba)."
        )
    *given, groups, sample_weight = compute_together(*arrays, groups, sample_weight)
    weights, codes = read_weights(sample_weight), read_groups(groups)
    resampler = Resampler.prepare(
        metric, tuple(given), weights, codes, dict(metric_params or {})
    )
    reach = _expanded_quantile(resampler, tail)
    value = resampler.evaluate(np.sort(resampler.index.rows))
    if np.isnan(value).any():
        raise ValueError(
            "metric is NaN on the whole sample, so it has no interval. Check that "
            "every class is present and that no value is missing."
        )

    rng = read_random_state(random_state)
    draw = partial(resampler.bootstrap, int(rng.integers(2**63)))
    resamples = _in_parallel(draw, n_resamples, value.shape, n_jobs)
    _check_resamples(resamples, tail)
    quantiles = np.multiply.outer([-reach, reach], np.ones(value.shape))
    if method == "bca":
        n_blocks = min(resampler.index.n_groups, _JACKKNIFE_BLOCKS)
        omit = partial(
            resampler.jackknife, rng.permutation(resampler.index.n_groups) % n_blocks
        )
        jackknife = _in_parallel(omit, n_blocks, value.shape, n_jobs)
        quantiles = _correct_quantiles(quantiles, value, resamples, jackknife)
    low = np.minimum(_lower_end(resamples, ndtr(quantiles[0])), value)
    high = np.maximum(-_lower_end(-resamples, ndtr(-quantiles[1])), value)
    as_result: Callable[[Any], Any] = np.asarray if value.ndim else float
    return BootstrapInterval(
        value=as_result(value),
        low=as_result(low),
        high=as_result(high),
        confidence_level=float(confidence_level),
        resamples=resamples,
        n_rows=len(resampler.index.rows),
        n_groups=resampler.index.n_groups,
    )


def _expanded_quantile(resampler: Resampler, tail: float) -> float:
    """Return the normal quantile that matches Student's for so many groups."""
    # The smallest and largest of n groups miss the median with a chance of 2 / 2**n.
    needed = max(math.ceil(-math.log2(tail)), 2)
    size = float(resampler.index.n_groups)
    if size < needed:
        raise ValueError(
            f"A {percent(1 - 2 * tail)} bootstrap interval needs at least {needed} "
            "independent groups or rows, but there are only "
            f"{resampler.index.n_groups}. Collect more, or lower confidence_level."
        )
    weights = take_rows(resampler.weights, resampler.index.rows)
    groups = np.arange(resampler.index.n_groups).repeat(np.diff(resampler.index.starts))
    shares = group_shares(weights, groups, len(groups))
    # Satterthwaite's degrees of freedom, were each group's term as its share.
    size = max(float((shares @ shares) ** 2 / (shares**4).sum()), 2)
    return -float(stdtrit(size - 1, tail)) * math.sqrt(size / (size - 1))


def _in_parallel(
    task: Callable[[np.ndarray], list], count: int, shape: tuple, n_jobs: int | None
) -> np.ndarray:
    parts = np.array_split(np.arange(count), min(effective_n_jobs(n_jobs), count))
    results = Parallel(n_jobs=n_jobs)(delayed(task)(part) for part in parts)
    undefined = np.full(shape, np.nan)
    flat = [undefined if entry is None else entry for part in results for entry in part]
    if any(entry.shape != shape for entry in flat):
        raise ValueError(
            f"metric has shape {shape} on the whole sample but not on every resample. "
            "Make it return the same entries whichever rows it gets."
        )
    return np.array(flat)


def _check_resamples(resamples: np.ndarray, tail: float) -> None:
    n_undefined = int(np.isnan(resamples).sum(axis=0).max())
    if n_undefined and n_undefined + 1 > tail * (len(resamples) + 1):
        raise ValueError(
            f"metric is undefined on {n_undefined} of {len(resamples)} resamples, too "
            "many for an interval. Usually too few groups belong to some class. "
            "Collect more, or lower confidence_level."
        )
    if (resamples == resamples[0]).all():
        warnings.warn(
            "metric is the same on every resample, as happens with one class or no "
            "errors. The interval has no width, and shows nothing about unseen rows.",
            stacklevel=3,
        )


def _correct_quantiles(
    quantiles: np.ndarray,
    value: np.ndarray,
    resamples: np.ndarray,
    jackknife: np.ndarray,
) -> np.ndarray:
    """Apply Efron's corrections for bias and acceleration."""
    below, above = (resamples < value).sum(axis=0), (resamples > value).sum(axis=0)
    bias = ndtri(0.5 + (below - above) / (2 * len(resamples) + 2))
    usable = np.isfinite(jackknife)
    jackknife = np.where(usable, jackknife, 0)
    influence = usable * (jackknife.sum(0) / np.maximum(usable.sum(0), 1) - jackknife)
    acceleration = ratio((influence**3).sum(0), 6 * (influence**2).sum(0) ** 1.5)
    shifted = bias + quantiles
    return bias + shifted / np.maximum(1 - acceleration * shifted, 1e-6)


def _lower_end(resamples: np.ndarray, level: np.ndarray) -> np.ndarray:
    """Return an order statistic, with the undefined resamples ranked lowest."""
    n_resamples, n_undefined = len(resamples), np.isnan(resamples).sum(axis=0)
    rank = np.floor(level * (n_resamples + 1)).astype(np.intp) - 1 - n_undefined
    rank = np.clip(rank, 0, n_resamples - 1 - n_undefined)
    return np.take_along_axis(np.sort(resamples, axis=0), rank[None], axis=0)[0]

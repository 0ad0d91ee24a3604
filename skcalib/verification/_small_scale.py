"""How well stated uncertainty matches observed error over a handful of predictions."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from skcalib._inference._bin_variance import pooled_rate, pseudo_count
from skcalib._inference._design import plain_design, read_tail
from skcalib._inference._wording import percent, points
from skcalib._inputs._horizon import refuse_censored
from skcalib._inputs._options import check_count
from skcalib._inputs._predictions import Predictions
from skcalib._inputs._random import read_random_state
from skcalib._inputs._regression import GaussianPredictions
from skcalib.verification._forecasts import read_forecasts

_DEFAULT_SIZES = (1, 2, 5, 10, 20, 50, 100)
# The sets hold about this many rows: several permutations of all, or part of one.
_ROWS_IN_SETS, _MOST_SHUFFLES, _LEAST_SETS = 100_000, 20, 100


@dataclass(frozen=True, eq=False)
class SmallScaleReliability:
    """The typical gap over sets of few predictions. Prints a sentence for each size.

    ``pandas.DataFrame(vars(result))`` makes a table of it.

    Attributes
    ----------
    sizes : ndarray of shape (n_sizes,)
        The rows in a set; their mean number, if the sets are groups.
    observed : ndarray of shape (n_sizes,)
        The mean, over the sets, of the gap between what was stated and what happened.
    chance : ndarray of shape (n_sizes,)
        The same for outcomes drawn from the predictions: a perfectly calibrated model.
    chance_low, chance_high : ndarray of shape (n_sizes,)
        The range in which ``observed`` falls for such a model, for each size alone.
    measure : {"probability", "rmse"}
        Whether gaps are differences of probabilities, or in the unit of the target.
    by_group : bool
        Whether each set is one group's rows.
    confidence_level : float
        The level of the range.

    Examples
    --------
    >>> from skcalib.verification import small_scale_reliability
    >>> print(small_scale_reliability([0, 1] * 50, [0.5] * 100, sizes=[1]))
    Over 1 prediction, the stated and the observed rate differ by 50.0 percentage
    points on average; a calibrated model would show 50.0 (90% range 50.0 to 50.0).
    """

    sizes: np.ndarray
    observed: np.ndarray
    chance: np.ndarray
    chance_low: np.ndarray
    chance_high: np.ndarray
    measure: str
    by_group: bool
    confidence_level: float

    def __str__(self) -> str:
        number: Callable[[float], str] = "{:.3g}".format
        what, unit = "error", ""
        if self.measure == "probability":
            number, what, unit = points, "rate", " percentage points"
        lines = []
        columns = self.observed, self.chance, self.chance_low, self.chance_high
        for size, *gaps in zip(self.sizes, *columns, strict=True):
            observed, chance, low, high = map(number, gaps)
            scale = f"{size:,} prediction{'s' * bool(size != 1)}"
            if self.by_group:
                scale = f"one group's predictions ({size:.1f} on average)"
            lines.append(
                f"Over {scale}, the stated and the observed {what} differ by {observed}"
                f"{unit} on average; a calibrated model would show {chance} "
                f"({percent(self.confidence_level)} range {low} to {high})."
            )
        return "\n".join(lines)


def small_scale_reliability(
    y_true: ArrayLike,
    y_proba: ArrayLike | None = None,
    *,
    y_pred: ArrayLike | None = None,
    y_std: ArrayLike | None = None,
    sizes: Sequence[int] | str | None = None,
    confidence_level: float = 0.9,
    n_simulations: int = 199,
    random_state: Any = 0,
    kind: str = "auto",
    groups: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    pos_label: Any = None,
    labels: ArrayLike | None = None,
) -> SmallScaleReliability:
    """Measure how far stated uncertainty is from observed error over few predictions.

    Calibration is a promise about many predictions, but a decision may rest on a
    handful. Rows are split at random into sets of each size. A classifier's gap in a
    set is that between the event rate and the mean probability. A regressor's is that
    between the root mean squared error and the root mean variance. Even a perfect
    model shows large gaps in small sets, so the result has those beside it.

    Parameters
    ----------
    y_true, y_proba : as in subgroup_calibration
    y_pred, y_std : array-like of shape (n_samples,), default=None
        A regressor's means and standard deviations. Chance means normal errors.
    sizes : sequence of int or "groups", default=None
        The sizes of the sets; by default those of 1, 2, 5, 10, 20, 50 and 100 that
        fit twice into the sample. With "groups" each group's rows are one set, and
        chance means a model that is calibrated *for each group*, with independent
        errors.
    confidence_level : float, default=0.9
        The level of the range of chance.
    n_simulations : int, default=199
        How often the outcomes of a calibrated model are drawn.
    random_state : int, Generator, RandomState or None, default=0
        The seed.
    kind : {"auto", "binary", "top-label"}, default="auto"
        What is judged, as in :func:`~skcalib.metrics.calibration_error`.
    groups : array-like of shape (n_samples,), default=None
        Each row's group. For random sets, the range of chance widens as far as a
        group's rows are alike.
    sample_weight : array-like of shape (n_samples,), default=None
        Sampling weights, in proportion to which rows enter the sets.
    pos_label, labels : as in calibration_interval

    Returns
    -------
    SmallScaleReliability
        With ``sizes``, ``observed`` and ``chance``.

    Examples
    --------
    Over five predictions a model that is 10 points off looks much like a perfect one:

    >>> from skcalib.verification import small_scale_reliability
    >>> result = small_scale_reliability([0, 1] * 5000, [0.4] * 10_000, sizes=[5, 100])
    >>> result.observed.round(2), result.chance.round(2)
    (array([0.19, 0.1 ]), array([0.17, 0.04]))
    """
    tail = read_tail(confidence_level)
    least = math.ceil(1 / tail - 1 - 1e-9)
    n_simulations = check_count(n_simulations, "n_simulations", minimum=least)
    refuse_censored(y_true, "y_true")
    arrays = y_true, y_proba, y_pred, y_std, None, groups, sample_weight
    forecasts = read_forecasts(arrays, pos_label, labels, kind)
    assert isinstance(forecasts, Predictions | GaussianPredictions)
    claims, rng = _Claims.of(forecasts), read_random_state(random_state)
    weights, codes = plain_design(forecasts.weights, forecasts.groups)
    n_rows, widening = len(claims.stated), 1.0
    by_group = isinstance(sizes, str)
    if by_group:
        if sizes != "groups" or groups is None:
            raise ValueError(
                'sizes must be a list of numbers, or "groups" together with groups=; '
                f"got {sizes!r}{' without groups' * (groups is None)}."
            )
        sets = _group_sets(np.arange(n_rows) if codes is None else codes, weights)
    else:
        sets = _random_sets(_read_sizes(sizes, n_rows), weights, n_rows, rng)
        widening = claims.widening(weights, codes, tail)

    used, drawn = np.unique(sets.rows, return_inverse=True)
    claims = claims._replace(stated=claims.stated[used], actual=claims.actual[used])
    stated = [claims.on_scale(means) for means in sets.means(claims.stated[drawn])]

    def mean_gaps(actual: np.ndarray) -> list[float]:
        return [
            np.average(np.abs(claims.on_scale(means) - own), weights=sets.weights)
            for means, own in zip(sets.means(actual[drawn]), stated, strict=True)
        ]

    draws = np.sort([mean_gaps(claims.draw(rng)) for _ in range(n_simulations)], axis=0)
    chance, rank = draws.mean(axis=0), int(tail * (n_simulations + 1) + 1e-9)
    low, high = draws[[rank - 1, -rank]]
    return SmallScaleReliability(
        sizes=sets.sizes,
        observed=np.array(mean_gaps(claims.actual)),
        chance=chance,
        chance_low=np.maximum(low - (widening - 1) * np.abs(chance - low), 0),
        chance_high=high + (widening - 1) * np.abs(high - chance),
        measure="rmse" if claims.are_variances else "probability",
        by_group=by_group,
        confidence_level=float(confidence_level),
    )


class _Claims(NamedTuple):
    """Probabilities beside events, or variances beside squared errors."""

    stated: np.ndarray
    actual: np.ndarray
    are_variances: bool

    @classmethod
    def of(cls, forecasts: Predictions | GaussianPredictions) -> "_Claims":
        if isinstance(forecasts, GaussianPredictions):
            return cls(forecasts.std**2, forecasts.residuals() ** 2, True)
        if forecasts.kind == "marginal":
            raise ValueError(
                'kind="marginal" has no single gap per set. Pass kind="binary" with '
                "pos_label for one class at a time."
            )
        scores, events, _ = next(forecasts.columns())
        return cls(scores.astype(np.float64), events.astype(np.float64), False)

    def draw(self, rng: np.random.Generator) -> np.ndarray:
        if self.are_variances:
            return self.stated * rng.standard_normal(len(self.stated)) ** 2
        return (rng.random(len(self.stated)) < self.stated).astype(np.float64)

    def on_scale(self, means: np.ndarray) -> np.ndarray:
        return np.sqrt(means) if self.are_variances else means

    def widening(
        self, weights: np.ndarray | None, groups: np.ndarray | None, tail: float
    ) -> float:
        """Return how much groups widen the range, in large or small sets."""
        if groups is None:
            return 1.0
        gaps = self.on_scale(self.actual) - self.on_scale(self.stated)
        effects = []
        for terms in (self.actual - self.stated, np.abs(gaps)):
            terms = terms / (np.abs(terms).max() or 1)
            squares = pooled_rate(terms, weights, groups).squares
            effects.append(squares.design_effect(pseudo_count(tail))[0])
        return math.sqrt(max(effects))


class _Sets(NamedTuple):
    """Rows in an order in which each set is a run."""

    rows: np.ndarray
    sizes: np.ndarray
    means: Callable[[np.ndarray], list[np.ndarray]]  # over each set, for each size
    weights: np.ndarray | None = None  # of the sets


def _read_sizes(sizes: Any, n_rows: int) -> np.ndarray:
    if sizes is None:
        return np.array([size for size in _DEFAULT_SIZES if size <= max(n_rows / 2, 1)])
    checked = [check_count(size, "each of sizes") for size in np.ravel(sizes).tolist()]
    if not checked or max(checked) > n_rows:
        raise ValueError(
            f"sizes must hold numbers from 1 to that of the rows, {n_rows}; got "
            f"{sizes!r}."
        )
    return np.array(checked)


def _random_sets(
    sizes: np.ndarray, weights: np.ndarray | None, n_rows: int, rng: np.random.Generator
) -> _Sets:
    wanted = min(max(_ROWS_IN_SETS, _LEAST_SETS * sizes.max()), _MOST_SHUFFLES * n_rows)
    if weights is None:
        shuffles = [rng.permutation(n_rows) for _ in range(max(wanted // n_rows, 1))]
        rows = np.concatenate(shuffles)[:wanted]
    else:
        # Evenly spaced draws, so that each row is drawn as often as its weight says.
        reached = np.cumsum(weights)
        marks = (np.arange(wanted) + rng.random()) * (reached[-1] / wanted)
        rows = rng.permutation(np.searchsorted(reached[:-1], marks, side="right"))

    def means(values: np.ndarray) -> list[np.ndarray]:
        return [
            values[: len(values) // size * size].reshape(-1, size)
            @ np.full(size, 1 / size)
            for size in sizes
        ]

    return _Sets(rows, sizes, means)


def _group_sets(groups: np.ndarray, weights: np.ndarray | None) -> _Sets:
    """Make a set of each group, which weighs as much as its mean row."""
    counts, totals = np.bincount(groups), np.bincount(groups, weights)
    shares = (1 if weights is None else weights) / totals[groups]
    return _Sets(
        rows=np.arange(len(groups)),
        sizes=np.array([counts.mean()]),
        means=lambda values: [np.bincount(groups, shares * values)],
        weights=totals / counts,
    )

"""Performance corrected for optimism, by cross-validation or by Harrell's bootstrap."""

import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtri
from sklearn.utils.parallel import delayed

from skcalib._censoring._strata import NotFollowedError
from skcalib._inference._influence import StandardError, Term, term_bounds
from skcalib._inference._intervals import Estimate, UndefinedError
from skcalib._measures._assessment import Assessment
from skcalib._measures._table import MEASURES
from skcalib._meta._rows import GroupIndex
from skcalib.model_selection._development import Development
from skcalib.model_selection._resamples import Repeats
from skcalib.verification import ReliabilityBand, reliability_band

# Measured on the rows that a resample leaves out, to detect a model that memorizes.
_OUT_OF_BAG = ["roc_auc_score", "brier_score_loss"]
# By which the corrected AUC, and the log of the Brier score, may beat those out of bag.
# An overfitted regression reaches about 0.06 and 0.17, and a forest 0.2 and 0.6.
_MOST_AUC, _MOST_LOG_BRIER = 0.07, 0.25
# A curve costs more than a simple model's fit, and the mean of 50 is precise enough.
_MOST_CURVES = 50

Refit = Callable[[Iterable[Any], int], Iterator[Any]]


class Correction(NamedTuple):
    """Each measure's corrected estimate and Monte Carlo error, and the curve."""

    estimates: dict[str, tuple[Estimate, float]]
    curve: ReliabilityBand
    caution: str | None = None


@dataclass(frozen=True)
class Judge:
    """Gives any rows' predictions the same measures and the same curve."""

    data: Development
    names: list[str]
    level: float
    threshold: float | None

    def assess(self, rows: np.ndarray, risks: np.ndarray) -> Assessment:
        """Return what estimates the measures."""
        judged = self.data.judged(rows, risks)
        return Assessment(judged, self.level, threshold=self.threshold)

    def curve(self, rows: np.ndarray, risks: np.ndarray) -> ReliabilityBand:
        """Return the smooth calibration curve."""
        y, design = self.data.sample(rows)
        design |= {"confidence_level": self.level, "labels": [0, 1]}
        return reliability_band(y, risks, method="smooth", **design)


def cross_validated(
    judge: Judge, repeats: Repeats, n_fits: int, refit: Refit
) -> tuple[Correction, np.ndarray, np.ndarray]:
    """Judge each repeat's held-out predictions together, and average the repeats.

    Returns the last repeat's rows and predictions too.
    """
    tasks = (
        delayed(judge.data.risks)(train, test)
        for folds in repeats
        for train, test in folds()
    )
    held_out, found, curves = refit(tasks, n_fits), [], []
    for folds in repeats:
        rows = np.concatenate(tests := [test for _, test in folds()])
        risks = np.concatenate([next(held_out) for _ in tests])
        assessment = judge.assess(rows, risks)
        found.append([assessment.estimate(name) for name in judge.names])
        curves.append(judge.curve(rows, risks))
    next(held_out, None)  # ends the generator, which releases the workers
    estimates = {
        name: _average(own, n_fits / len(repeats), assessment, name)
        for name, own in zip(judge.names, zip(*found, strict=True), strict=True)
    }
    at = curves[0].mean_proba
    gaps = np.mean([_gaps(curve, at) for curve in curves], axis=0)
    return Correction(estimates, _with_gaps(curves[0], gaps)), rows, risks


def _average(
    repeats: tuple[Estimate, ...], n_folds: float, last: Assessment, name: str
) -> tuple[Estimate, float]:
    """Average the repeats, and widen their interval by what the folds' models share.

    A repeat's interval takes its rows as independent, but two rows each help to predict
    the other. Each repeat lacks that covariance for the pairs within a fold, 1 in
    ``n_folds``, so the variance between repeats tells the size of it.
    """
    defined = [one for one in repeats if one.value is not None]
    if 2 * len(defined) <= len(repeats):
        return next(one for one in repeats if one.value is None), math.nan
    numbers = np.array([one.as_floats() for one in defined])
    value, error = float(numbers[:, 0].mean()), _monte_carlo_error(numbers[:, 0])
    notes = defined[0].note, _left_out(len(defined), len(repeats), "repeats")
    note = " ".join(filter(None, notes)) or None
    if not len(bounded := numbers[~np.isnan(numbers[:, 1])]):
        return Estimate(value, reason=defined[0].reason, note=note), error
    shared = np.nan_to_num(error) * math.sqrt(1 + len(defined) * (n_folds - 1) / 2)
    own = (bounded[:, 1:] - bounded[:, :1]).mean(axis=0)
    reach = np.hypot(own, shared * ndtri(last.design.tail)) * [-1, 1]
    low, high = np.clip(value + reach, *_range(last, name))
    return Estimate(value, low, high, note=note), error


def _range(found: Assessment, name: str) -> tuple[float, float]:
    """Return the least and the most that a measure can be."""
    if MEASURES[name].term is None:
        return 0.0, math.inf
    try:
        term = found.term(name)
    except UndefinedError:
        return -math.inf, math.inf
    return term.least, term.most


def bootstrapped(
    judge: Judge,
    apparent: Assessment,
    curve: ReliabilityBand,
    seeds: list[int],
    refit: Refit,
) -> Correction:
    """Subtract the mean gap between a refit's scores on its sample and on all rows."""
    index = GroupIndex.of(judge.data.rows, judge.data.groups)
    tasks = (
        delayed(_draw)(judge, index, seed, curve.mean_proba, number < _MOST_CURVES)
        for number, seed in enumerate(seeds)
    )
    draws = refit(tasks, len(seeds))
    optimism, of_curves, out_of_bag = map(np.array, zip(*draws, strict=True))
    estimates = {
        name: _less_optimism(apparent, name, own)
        for name, own in zip(judge.names, optimism.T, strict=False)
    }
    of_curves = of_curves[~np.isnan(of_curves[:, 0])]
    of_curve = of_curves.sum(axis=0) / max(len(of_curves), 1)
    curve = _with_gaps(curve, _gaps(curve, curve.mean_proba) - of_curve)
    corrected = _values(apparent, _OUT_OF_BAG) - optimism[:, len(judge.names) :]
    return Correction(estimates, curve, _on_memorizing(corrected, out_of_bag))


def _draw(
    judge: Judge, index: GroupIndex, seed: int, at: np.ndarray, has_curve: bool
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return one resample's optimism, that of its curve, and its scores out of bag."""
    data, names = judge.data, judge.names + _OUT_OF_BAG
    optimism, of_curve, out_of_bag = (
        np.full(len(own), np.nan) for own in (names, at, _OUT_OF_BAG)
    )
    # Sorted, so that an unshuffled split keeps a row's copies together.
    drawn = np.sort(index.rows_of(index.draw(np.random.default_rng(seed))))
    if data.has_both(drawn):
        risks = np.empty(len(data.events))
        risks[data.rows] = data.risks(drawn, data.rows, is_drawn=True)
        own, every = ((rows, risks[rows]) for rows in (drawn, data.rows))
        with suppress(NotFollowedError):
            optimism = _values(judge.assess(*own), names)
            optimism -= _values(judge.assess(*every), names)
            if has_curve:
                of_curve = _gaps(judge.curve(*own), at)[0]
                of_curve -= _gaps(judge.curve(*every), at)[0]
        if data.has_both(rest := np.setdiff1d(data.rows, drawn)):
            out_of_bag = _values(judge.assess(rest, risks[rest]), _OUT_OF_BAG)
    return optimism, of_curve, out_of_bag


def _values(found: Assessment, names: list[str]) -> np.ndarray:
    """Return measures without their intervals; NaN where the rows give none."""
    values = np.full(len(names), np.nan)
    for position, name in enumerate(names):
        with suppress(UndefinedError, NotFollowedError), np.errstate(all="ignore"):
            # A term refuses a fit that did not converge, of which a value only warns.
            has_term = MEASURES[name].term is not None
            values[position] = found.term(name).value if has_term else found.value(name)
    return np.where(np.isfinite(values), values, np.nan)


def _less_optimism(
    apparent: Assessment, name: str, optimism: np.ndarray
) -> tuple[Estimate, float]:
    """Correct a measure. Its error varies as the optimism does between resamples."""
    own, defined = apparent.estimate(name), optimism[~np.isnan(optimism)]
    if own.value is None:
        return own, math.nan
    if 2 * len(defined) <= (n_all := len(optimism)):
        reason = f"Undefined in {n_all - len(defined)} of {n_all} resamples."
        return Estimate(reason=reason), math.nan
    least, most = _range(apparent, name)
    value = float(np.clip(own.value - defined.mean(), least, most))
    note = _left_out(len(defined), n_all, "resamples")
    error, design = _monte_carlo_error(defined), apparent.design
    if design.obstacle:
        return Estimate(value, reason=design.obstacle, note=note), error
    df = min(len(defined), design.n_units) - 1
    margin = StandardError(error * math.sqrt(len(defined) + 1), df).margin(design.tail)
    low, high = term_bounds(Term(value, np.empty(0), least, most), margin)
    return Estimate(value, low, high, note=note), error


def _on_memorizing(corrected: np.ndarray, out_of_bag: np.ndarray) -> str | None:
    """Say so if the corrected scores are far better than those on unseen rows."""
    defined = ~np.isnan(corrected + out_of_bag).any(axis=1)
    if defined.sum() < 2:
        return None
    (auc, brier), (oob_auc, oob_brier) = corrected[defined].T, out_of_bag[defined].T
    if not any(
        excess.mean() > 2 * _monte_carlo_error(excess)
        for excess in (
            auc - oob_auc - _MOST_AUC,
            oob_brier - brier * math.exp(_MOST_LOG_BRIER),
        )
    ):
        return None
    return (
        "The model memorizes its rows, so the bootstrap corrects too little: it gives "
        f"an AUC of {min(auc.mean(), 1):.3f} and a Brier score of {brier.mean():.3g}, "
        f"against {oob_auc.mean():.3f} and {oob_brier.mean():.3g} on the rows that "
        'each resample left out. Use method="cv".'
    )


def _monte_carlo_error(values: np.ndarray) -> float:
    if len(values) < 2:
        return math.nan
    return float(values.std(ddof=1)) / math.sqrt(len(values))


def _left_out(n_used: int, n_all: int, what: str) -> str | None:
    if n_used == n_all:
        return None
    return f"Leaves out {n_all - n_used} of {n_all} {what}, in which it is undefined."


def _gaps(curve: ReliabilityBand, at: np.ndarray) -> np.ndarray:
    """Return how far a curve and its bounds lie above the diagonal, at these risks."""
    x, heights = curve.mean_proba, (curve.event_rate, curve.low, curve.high)
    return np.array([np.interp(at, x, height - x) for height in heights])


def _with_gaps(curve: ReliabilityBand, gaps: np.ndarray) -> ReliabilityBand:
    rate, low, high = (curve.mean_proba + gaps).clip(0, 1)
    return replace(curve, event_rate=rate, low=low, high=high)

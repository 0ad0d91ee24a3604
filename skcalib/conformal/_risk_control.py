"""The most uncertain prediction that can be accepted at a stated risk."""

import math
import warnings
from abc import abstractmethod
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betainc

from skcalib._inputs._categories import listing
from skcalib._inputs._options import check_choice, check_number
from skcalib._inputs._random import read_random_state
from skcalib._inputs._weights import take_rows
from skcalib._meta._rows import select_rows
from skcalib.conformal._held_out import POOLED, FitArguments, HeldOutWrapper
from skcalib.conformal._quantile import share_among_rows

# One fixed sequence of tests would stop at an early unlucky error, so several start
# at sizes in geometric steps, with a Bonferroni correction.
_N_STARTS = 4
_N_CANDIDATES = 1000


class SelectiveWrapper(HeldOutWrapper):
    """Keeps a threshold of uncertainty for all rows, and one for each subgroup."""

    risk: float
    confidence_level: float
    unit: str | None = None  # which a pickle of the first release lacks

    def accept(self, X: Any, *, subgroups: ArrayLike | None = None) -> np.ndarray:
        """Return which rows' predictions are sure enough to use.

        Parameters
        ----------
        X : array-like of shape (n_samples, ...)
            Whatever the estimator takes.
        subgroups : array-like of shape (n_samples,), default=None
            Needed if ``fit`` had them.

        Returns
        -------
        ndarray of bool, of shape (n_samples,)
            True where the prediction is accepted.
        """
        features, subgroup_rows = self._read_new_rows(X, subgroups)
        uncertainty = self._uncertainty(features)
        thresholds = np.append(self.subgroup_thresholds_, self.threshold_)
        accepted = np.empty(len(uncertainty), dtype=bool)
        for subgroup, rows in subgroup_rows:
            accepted[rows] = uncertainty[rows] <= thresholds[subgroup]
        return accepted

    def _check_options(self) -> None:
        check_number(self.risk, "risk", 0, 1)
        check_number(self.confidence_level, "confidence_level", 0, 1)
        if self.unit is not None:
            check_choice(self.unit, "unit", ("group", "row"))

    def _fit(self, sample: FitArguments) -> None:
        rng = read_random_state(self.random_state)
        rows, wrong = self._fit_estimator(sample, rng)
        self.n_calibration_rows_ = len(rows)
        uncertainty = self._uncertainty(select_rows(sample.training.X, rows))
        risk, alpha = float(self.risk), 1 - float(self.confidence_level)
        weights = take_rows(sample.training.weights, rows)
        groups = take_rows(sample.training.groups, rows)
        subgroup_rows = self._subgroup_rows(sample, rows)
        thresholds = [
            risk_threshold(
                uncertainty[members],
                wrong[members],
                take_rows(weights, members),
                take_rows(groups, members),
                risk=risk,
                alpha=alpha,
                per_row=self.unit == "row",
            )
            for members in subgroup_rows
        ]
        self.threshold_ = thresholds[POOLED]
        self.subgroup_thresholds_ = np.array(thresholds[:POOLED])
        where, failed = "", self.threshold_ == -np.inf
        if self.subgroups_ is not None:
            lost = self.subgroups_[self.subgroup_thresholds_ == -np.inf]
            where, failed = f" in the subgroups {listing(lost)}", bool(lost.size)
        if failed:
            unit = "rows" if groups is None else "groups"
            warnings.warn(
                f"risk={risk:g} cannot be met at confidence_level="
                f"{self.confidence_level:g}{where}, so nothing will be accepted"
                f"{' there' if where else ''}. Showing it takes at least "
                f"{_fewest_rows(risk, alpha)} calibration {unit} without an error. "
                "Raise risk, calibrate on more rows, or improve the model.",
                stacklevel=3,
            )
        if groups is None or self.unit is not None:
            return
        used = list(zip(subgroup_rows, thresholds, strict=True))
        accepted = np.concatenate(
            [own[uncertainty[own] <= most] for own, most in used[:POOLED] or used]
        )
        if accepted.size:
            rate = np.average(wrong[accepted], weights=take_rows(weights, accepted))
            if rate > risk:
                warnings.warn(
                    f"risk={risk:g} is kept with each group counted once, but larger "
                    f"groups err more: {rate:.1%} of the accepted calibration rows are "
                    'wrong. Pass unit="row" to keep it among rows, or unit="group".',
                    stacklevel=3,
                )

    @abstractmethod
    def _fit_estimator(
        self, sample: FitArguments, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """Fit it; return the rows that calibrate, and which of them it gets wrong."""

    @abstractmethod
    def _uncertainty(self, features: Any) -> np.ndarray:
        """Return the number that ranks the rows, lowest for the surest."""


def risk_threshold(
    uncertainty: np.ndarray,
    wrong: np.ndarray,
    weights: np.ndarray | None,
    groups: np.ndarray | None,
    *,
    risk: float,
    alpha: float,
    per_row: bool = False,
) -> float:
    """Return the highest threshold that passes, by Learn then Test; else -inf."""
    # MAPIE takes long to import, and only this function needs it.
    from mapie.risk_control import FWERFixedSequenceTesting, control_fwer

    order = np.argsort(uncertainty, kind="stable")
    rising, wrong, sums = uncertainty[order], wrong[order], _RunningSums(groups, order)
    share, _ = share_among_rows(
        len(order), None, None if per_row else take_rows(groups, order)
    )
    weight = np.ones(len(order)) if weights is None else weights[order] / weights.max()
    mass = share * weight
    accepted, squares = sums.moments(mass)
    size = accepted**2 / squares

    # Candidates depend on no label. Rows of equal uncertainty are accepted together.
    ends = np.flatnonzero(np.append(rising[1:] > rising[:-1], True))
    ends = ends[size[ends] > _fewest_rows(risk, alpha) - 1e-6]
    if not ends.size:
        return -np.inf
    steps = np.geomspace(ends[0] + 1, ends[-1] + 1, _N_CANDIDATES).round() - 1
    ends = ends[np.searchsorted(ends, steps)]
    # The next group could be all wrong, and as heavy as errors are anywhere.
    unseen = squares / accepted
    if weights is not None and wrong.any():
        total, squares = sums.moments(share)
        heavy = np.average(weight[wrong], weights=mass[wrong])
        unseen = np.maximum(unseen, heavy * squares / total)
    excess = mass * (wrong - risk)
    p_values = _p_values(
        sums.moments(excess)[:, ends],
        sums.moments(-excess)[:, ends],
        (1 - risk) * unseen[ends],
    )
    passed = control_fwer(p_values, alpha, FWERFixedSequenceTesting(_N_STARTS))
    if not passed.size:
        return -np.inf
    last = ends[passed[-1]]
    return np.inf if last == len(order) - 1 else float(rising[last])


def _fewest_rows(risk: float, alpha: float) -> int:
    return math.ceil(math.log(alpha / _N_STARTS) / math.log1p(-risk))


def _p_values(over: np.ndarray, under: np.ndarray, unseen: np.ndarray) -> np.ndarray:
    """Return the chance that the groups over the risk outweigh those under it.

    Each side is a gamma variable with its groups' sum and sum of squares, as in Fay and
    Feuer's interval. For rows of equal weight, that is the exact binomial test.
    """
    total, squares = over[0] + unseen, over[1] + unseen**2
    under_total, under_squares = np.maximum(under, 1e-100)
    scale, under_scale = squares / total, under_squares / under_total
    found = betainc(
        under_total / under_scale, total / scale, scale / (scale + under_scale)
    )
    return np.where(under_total > total, found, 1.0)


class _RunningSums:
    """Sums over groups, as their rows are accepted in a given order."""

    def __init__(self, groups: np.ndarray | None, order: np.ndarray) -> None:
        self._by_group = None
        if groups is not None:
            self._by_group = np.argsort(groups[order], kind="stable")
            self._sizes = np.unique(groups, return_counts=True)[1]

    def moments(self, values: np.ndarray) -> np.ndarray:
        """Return the sum of the positive totals, and of their squares, row by row."""
        before = np.zeros(len(values))
        if self._by_group is not None:
            running = np.append(0, np.cumsum(values[self._by_group])[:-1])
            firsts = np.cumsum(self._sizes) - self._sizes
            before[self._by_group] = running - running[firsts].repeat(self._sizes)
        old, new = np.maximum(before, 0), np.maximum(before + values, 0)
        return np.cumsum([new - old, new**2 - old**2], axis=1)

"""The most uncertain prediction that can be accepted at a stated risk."""

import math
import warnings
from abc import abstractmethod
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betainc

from skcalib._inputs._categories import listing
from skcalib._inputs._options import check_number
from skcalib._inputs._weights import take_rows
from skcalib._meta._rows import select_rows
from skcalib.conformal._held_out import POOLED, FitArguments, HeldOutWrapper
from skcalib.conformal._quantile import share_among_rows

# One walk from the surest rows would end at an early unlucky error, so several start
# at sizes in geometric steps, and share the chance of failing.
_N_STARTS = 4
_N_CANDIDATES = 1000


class SelectiveWrapper(HeldOutWrapper):
    """Keeps a threshold of uncertainty for all rows, and one for each subgroup."""

    risk: float
    confidence_level: float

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

    def _fit(self, sample: FitArguments, rng: np.random.Generator) -> None:
        rows, wrong = self._fit_estimator(sample, rng)
        self.n_calibration_rows_ = len(rows)
        uncertainty = self._uncertainty(select_rows(sample.training.X, rows))
        risk, chance = float(self.risk), 1 - float(self.confidence_level)
        thresholds = [
            risk_threshold(
                uncertainty[members],
                wrong[members],
                take_rows(sample.training.weights, rows[members]),
                take_rows(sample.training.groups, rows[members]),
                risk=risk,
                chance=chance,
            )
            for members in self._subgroup_rows(sample, rows)
        ]
        self.threshold_ = thresholds[POOLED]
        self.subgroup_thresholds_ = np.array(thresholds[:POOLED])
        where, failed = "", self.threshold_ == -np.inf
        if self.subgroups_ is not None:
            lost = self.subgroups_[self.subgroup_thresholds_ == -np.inf]
            where, failed = f" in the subgroups {listing(lost)}", bool(lost.size)
        if failed:
            unit = "rows" if sample.training.groups is None else "groups"
            warnings.warn(
                f"risk={risk:g} cannot be met at confidence_level="
                f"{self.confidence_level:g}{where}, so nothing will be accepted"
                f"{' there' if where else ''}. Showing it takes at least "
                f"{_fewest_rows(risk, chance)} calibration {unit} without an error. "
                "Raise risk, calibrate on more rows, or improve the model.",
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
    chance: float,
) -> float:
    """Return the highest threshold that passes, by Learn then Test; else -inf."""
    # MAPIE takes long to import, and only this function needs it.
    from mapie.risk_control import FWERFixedSequenceTesting, control_fwer

    order = np.argsort(uncertainty, kind="stable")
    rising, groups = uncertainty[order], take_rows(groups, order)
    mass, _ = share_among_rows(len(order), take_rows(weights, order), groups)
    accepted = np.cumsum(mass)
    size = accepted**2 / _running_squares(mass, groups)
    errors = np.cumsum(mass * wrong[order]) / accepted * size

    # Candidates depend on no label. Rows of equal uncertainty are accepted together.
    ends = np.flatnonzero(np.append(rising[1:] > rising[:-1], True))
    ends = ends[size[ends] > _fewest_rows(risk, chance) - 1e-6]
    if not ends.size:
        return -np.inf
    steps = np.geomspace(ends[0] + 1, ends[-1] + 1, _N_CANDIDATES).round() - 1
    ends = ends[np.searchsorted(ends, steps)]
    # The binomial distribution function, for counts that need not be whole.
    right = np.maximum(size[ends] - errors[ends], 1e-12)
    p_values = betainc(right, errors[ends] + 1, 1 - risk)
    passed = control_fwer(p_values, chance, FWERFixedSequenceTesting(_N_STARTS))
    if not passed.size:
        return -np.inf
    last = ends[passed[-1]]
    return np.inf if last == len(order) - 1 else float(rising[last])


def _fewest_rows(risk: float, chance: float) -> int:
    return math.ceil(math.log(chance / _N_STARTS) / math.log1p(-risk))


def _running_squares(mass: np.ndarray, groups: np.ndarray | None) -> np.ndarray:
    """Return, after each row, the sum over groups of their squared weight so far."""
    if groups is None:
        return np.cumsum(mass**2)
    group = np.unique(groups, return_inverse=True)[1]
    order = np.argsort(group, kind="stable")
    totals = np.bincount(group, mass)
    so_far = np.empty(len(mass))
    so_far[order] = np.cumsum(mass[order]) - (np.cumsum(totals) - totals)[group[order]]
    return np.cumsum(mass * (2 * so_far - mass))

"""Fitting the members of an ensemble."""

import numbers
import warnings
from functools import partial
from typing import Any

import numpy as np
from sklearn import get_config
from sklearn.utils import get_tags
from sklearn.utils.metadata_routing import get_routing_for_object
from sklearn.utils.parallel import Parallel, delayed

from skcalib._inputs._column_names import column_names
from skcalib._inputs._options import check_count, check_flag
from skcalib._inputs._random import read_random_state
from skcalib._inputs._weights import read_groups, take_rows
from skcalib._meta._members import bootstrap_rows, have_same_state, seeded_clone
from skcalib._meta._parts import is_sampler, parts
from skcalib._meta._routing import route_fit
from skcalib._meta._rows import select_params, select_rows
from skcalib._meta._wrapper import EstimatorWrapper, Training

_ROWS_COMPARED = 200


class BaseEnsemble(EstimatorWrapper):
    """Clones of one estimator, each with seeds and perhaps rows of its own."""

    _calibrates = False

    def __init__(
        self,
        estimator: Any,
        *,
        n_members: int = 5,
        bootstrap: bool = False,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.estimator = estimator
        self.n_members = n_members
        self.bootstrap = bootstrap
        self.n_jobs = n_jobs
        self.random_state = random_state

    @property
    def n_features_in_(self) -> int:
        """Number of features that the members saw in ``fit``."""
        return self.estimators_[0].n_features_in_

    @property
    def feature_names_in_(self) -> np.ndarray:
        """Names of the features that the members saw in ``fit``."""
        return self.estimators_[0].feature_names_in_

    def _respond(self, member: Any, X: Any) -> np.ndarray:
        """Return one member's probabilities or means."""
        raise NotImplementedError

    def _as_response(self, y: np.ndarray) -> np.ndarray:
        """Return the response of a member that knows the targets by heart."""
        return y

    def _fit_members(
        self, training: Training, codes: np.ndarray | None, fit_params: dict[str, Any]
    ) -> None:
        """Fit ``estimators_``. A bootstrap keeps every class in ``codes``."""
        n_members = check_count(self.n_members, "n_members")
        self._columns = column_names(training.X)
        # All is drawn here, so that nothing depends on the order in which jobs run.
        root = read_random_state(self.random_state).integers(2**63)
        streams = np.random.default_rng(root).spawn(n_members)
        members = [seeded_clone(self.estimator, rng) for rng in streams]
        samples: list[Any] = [None] * n_members
        if check_flag(self.bootstrap, "bootstrap"):
            samples = self._draw_samples(training, codes, streams)
            if training.groups is None and self._can_group_copies():
                # Copies of a row must not lie on both sides of a member's own split.
                own = np.arange(len(training.y))
                routed = route_fit(self, training.weights, own, fit_params)
                training = training._replace(routed=routed)
        self.estimators_ = Parallel(n_jobs=self.n_jobs)(
            # Dask keeps an array argument on one worker only, and loses it with that.
            delayed(partial(_fit_member, member, training, rows))()
            for member, rows in zip(members, samples, strict=True)
        )
        if n_members > 1 and self._members_are_identical(training):
            remedy = (
                "Check that the estimator learns from its rows."
                if self.bootstrap
                else "Set bootstrap=True, or use an estimator whose fit is random."
            )
            warnings.warn(
                f"The {n_members} members came out identical, so their epistemic "
                f"uncertainty is 0. {remedy}",
                stacklevel=3,
            )

    def _draw_samples(
        self,
        training: Training,
        codes: np.ndarray | None,
        streams: list[np.random.Generator],
    ) -> list[np.ndarray]:
        if get_tags(self.estimator).input_tags.pairwise:
            raise ValueError(
                "bootstrap=True cannot resample a precomputed kernel or distance "
                "matrix. Pass the features, and let the estimator compute it."
            )
        kept = np.arange(len(training.y))
        if training.weights is not None:
            kept = np.flatnonzero(training.weights)
        unit = read_groups(take_rows(training.groups, kept))
        if unit is None:
            unit = np.arange(len(kept))
        codes = take_rows(codes, kept)
        return [kept[bootstrap_rows(unit, codes, rng)] for rng in streams]

    def _can_group_copies(self) -> bool:
        """Tell whether members can be given groups that the user did not ask for."""
        has_own_splitter = any(
            name.split("__")[-1] == "cv" and not isinstance(cv, numbers.Integral | None)
            for name, cv in self.estimator.get_params(deep=True).items()
        )
        if has_own_splitter or any(map(is_sampler, parts(self.estimator))):
            return False
        if get_config()["enable_metadata_routing"]:
            routing = get_routing_for_object(self.estimator)
            return bool(routing.consumes("fit", ["groups"]))
        return True

    def _members_are_identical(self, training: Training) -> bool:
        rows = np.arange(0, len(training.y), len(training.y) // _ROWS_COMPARED + 1)
        X = select_rows(training.X, rows)
        first = self._respond(self.estimators_[0], X)
        rounding = 1e-9 * np.ptp(first) + 1e-14 * np.abs(first).max()
        for member in self.estimators_[1:]:
            if np.abs(self._respond(member, X) - first).max() > rounding:
                return False
        # Fully grown trees agree on their training rows, however they differ between.
        exact = np.abs(first - self._as_response(training.y[rows])) <= rounding
        by_heart = exact.reshape(len(rows), -1).all(axis=1).mean() > 0.5
        return not by_heart or have_same_state(self.estimators_)


def _fit_member(member: Any, training: Training, rows: np.ndarray | None) -> Any:
    X, y, params = training.X, training.y, training.routed.fit
    if rows is not None:
        X, y, params = (
            select_rows(X, rows),
            y[rows],
            select_params(params, rows, len(y)),
        )
    member.fit(X, y, **params)
    return member

"""A regressor's residuals on held-out rows, each divided by its row's scale."""

import numbers
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from sklearn.utils.parallel import Parallel, delayed

from skcalib._inputs._arrays import first_offender
from skcalib._inputs._options import check_choice
from skcalib._meta._folds import Fold
from skcalib._meta._rows import select_params, select_rows
from skcalib._meta._spread import FITTED_FLOOR, GIVEN_FLOOR, least_spread
from skcalib._meta._spread_params import without_offsets
from skcalib._meta._wrapper import (
    RegressorWrapper,
    Training,
    fitted_clone,
    take_training,
)
from skcalib.conformal._held_out import FitArguments, PassesPredictParams
from skcalib.conformal._intervals import band_scores
from skcalib.conformal._splits import weighted_rows
from skcalib.conformal._spread import (
    fit_spread,
    learns_spread,
    predict_centre,
    predict_spread,
)

# A prediction of exactly 0 still needs a scale.
_RELATIVE_FLOOR = 1e-9


class ScaledResiduals(RegressorWrapper, PassesPredictParams):
    """Fits the models of the centre and the scale, for fixed and online intervals."""

    conformity_score: str
    spread_estimator: Any
    bounds: Any
    _least_spread: float | None

    # These defaults are what a pickle of the first release lacks.
    _bounds = -np.inf, np.inf
    # What a score is divided by: None, "prediction", "spread", or a "clone"'s spread.
    _scaling: str | None = "spread"

    def _check_score(self, choices: tuple[str, ...]) -> None:
        score = check_choice(self.conformity_score, "conformity_score", choices)
        read_limits(self.bounds)
        if self.spread_estimator is not None and score in ("absolute", "relative"):
            scaled = [
                f'"{name}"' for name in ("normalized", "signed") if name in choices
            ]
            raise ValueError(
                "spread_estimator is used only with conformity_score="
                f"{' or '.join(scaled)}. Set that, or leave it out."
            )

    def _scale_wanted(self) -> str | None:
        if self.spread_estimator is not None:
            return "spread"
        by_score = {"normalized": "clone", "relative": "prediction"}
        return by_score.get(self.conformity_score)

    def _start_fit(self, training: Training) -> None:
        """Keep the bounds and the scaling, which ``set_params`` must not change."""
        self._bounds, self._scaling = read_limits(self.bounds), self._scale_wanted()
        refuse_outside(training.y, self.bounds, weighted_rows(training))

    def _learns_spread(self) -> bool:
        return self._scaling in ("spread", "clone") and learns_spread(
            self.estimator, self.spread_estimator
        )

    def _fit_folds(
        self, sample: FitArguments, folds: Iterable[Fold], seed: int, n_jobs: int | None
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Fit the models; return the held-out rows, their scores and their folds."""
        training = sample.training
        recipe = _Recipe(self.estimator, self.spread_estimator, self._scaling, seed)
        fitted = Parallel(n_jobs=n_jobs)(
            delayed(_fit_fold)(recipe, training, sample.predict_params, fold)
            for fold in folds
            if len(fold[1])
        )
        models, spread_models, held_out, centres, spreads = zip(*fitted, strict=True)
        self.estimators_, self.spread_estimators_ = list(models), list(spread_models)
        self.estimator_ = self._fitted_clone(training) if models[1:] else models[0]

        rows, centre, spread = map(np.concatenate, (held_out, centres, spreads))
        self.n_calibration_rows_, self._least_spread = len(rows), None
        if self._scaling is not None:
            share = FITTED_FLOOR if self._learns_spread() else GIVEN_FLOOR
            share = _RELATIVE_FLOOR if self._scaling == "prediction" else share
            self._least_spread = least_spread(spread, share)
            spread = np.maximum(spread, self._least_spread)
        signed = band_scores(training.y[rows], centre, centre, spread)
        fold = np.repeat(np.arange(len(models)), list(map(len, held_out)))
        return rows, signed, fold

    def _centre_and_scale(
        self, fold: int, X: Any, params: dict[str, Any]
    ) -> tuple[np.ndarray, np.ndarray]:
        models = self.estimators_[fold], self.spread_estimators_[fold]
        if self._least_spread is None:
            return _respond(*models, None, X, params)
        centre, scale = _respond(*models, self._scaling, X, params)
        return centre, np.maximum(scale, self._least_spread)


def read_limits(bounds: Any) -> tuple[float, float]:
    """Return the least and the greatest possible target."""
    if bounds is None:
        return -np.inf, np.inf
    if isinstance(bounds, tuple | list | np.ndarray) and np.shape(bounds) == (2,):
        low = -np.inf if bounds[0] is None else bounds[0]
        high = np.inf if bounds[1] is None else bounds[1]
        if all(isinstance(end, numbers.Real) for end in (low, high)) and low < high:
            return float(low), float(high)
    raise ValueError(
        "bounds must be a pair (low, high) with low < high, and None for an open end, "
        f"such as (0, None); got {bounds!r}."
    )


def refuse_outside(y: np.ndarray, bounds: Any, counted: Any = slice(None)) -> None:
    """Raise if a target of the rows that count lies outside the bounds."""
    outside = np.zeros(len(y), dtype=bool)
    outside[counted] = y[counted].clip(*read_limits(bounds)) != y[counted]
    if outside.any():
        raise ValueError(
            f"y has {first_offender(y, outside)}, outside bounds={bounds!r}, "
            "where no interval could hold it. Widen the bounds, or correct y."
        )


class _Recipe(NamedTuple):
    estimator: Any
    spread_estimator: Any
    scaling: str | None
    seed: int


def _fit_fold(
    recipe: _Recipe, training: Training, params: dict[str, Any], fold: Fold
) -> tuple[Any, Any, np.ndarray, np.ndarray, np.ndarray]:
    """Return a fold's two models, its held-out rows, and their centres and spreads."""
    (train, rows), part = fold, take_training(training, fold[0])
    seen, held = (select_params(params, at, len(training.y)) for at in (train, rows))
    model, spread_model = fitted_clone(recipe.estimator, part), None
    if recipe.scaling in ("spread", "clone"):
        spread_model = fit_spread(
            model, recipe.spread_estimator, part, recipe.seed, seen
        )
    X = select_rows(training.X, rows)
    answers = _respond(model, spread_model, recipe.scaling, X, held)
    return model, spread_model, rows, *answers


def _respond(
    model: Any, spread_model: Any, scaling: str | None, X: Any, params: dict[str, Any]
) -> tuple[np.ndarray, np.ndarray]:
    if scaling in ("spread", "clone"):
        shared = without_offsets(params) if scaling == "clone" else {}
        return predict_spread(model, spread_model, X, params, shared)
    centre = predict_centre(model, X, params)
    return centre, np.ones(len(centre)) if scaling is None else np.abs(centre)

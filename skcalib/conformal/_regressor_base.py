"""How a conformal regressor fits its models and ranks their scores."""

import numbers
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from sklearn.utils.parallel import Parallel, delayed

from skcalib._inputs._arrays import first_offender
from skcalib._inputs._levels import read_levels
from skcalib._inputs._options import check_choice
from skcalib._meta._folds import Fold
from skcalib._meta._rows import select_params, select_rows
from skcalib._meta._spread import FITTED_FLOOR, GIVEN_FLOOR, least_spread
from skcalib._meta._spread_params import without_offsets
from skcalib._meta._wrapper import Training, fitted_clone, take_training
from skcalib.conformal._held_out import FitArguments
from skcalib.conformal._intervals import band_scores
from skcalib.conformal._precomputed import is_precomputed, read_table
from skcalib.conformal._quantile import Ranked
from skcalib.conformal._quantile_models import (
    central_quantiles,
    for_quantile,
    predict_bands,
    predicts_quantiles,
)
from skcalib.conformal._splits import leave_one_out, partition, weighted_rows
from skcalib.conformal._spread import (
    fit_spread,
    learns_spread,
    predict_centre,
    predict_spread,
)
from skcalib.conformal._thresholds import ConformalWrapper

# A prediction of exactly 0 still needs a scale.
_RELATIVE_FLOOR = 1e-9


class CalibratedScores(ConformalWrapper):
    """Keeps the ranked scores of intervals, and the signed ones of the distribution.

    The defaults on the class are what a pickle of the first release lacks.
    """

    method: str
    conformity_score: str
    spread_estimator: Any
    n_jobs: int | None
    bounds: Any = None
    side: str = "both"

    _bounds, _side = (-np.inf, np.inf), "both"
    # What a score is divided by: None, "prediction", "spread", or a "clone"'s spread.
    _scaling: str | None = "spread"
    # The scores below and above, of each band and of the whole distribution.
    _tails: list[list[list[Ranked]]] | None = None
    _residuals: list[list[Ranked]] | None = None

    def _check_options(self) -> None:
        check_choice(self.unit, "unit", ("group", "row"))
        read_levels(self.confidence_level)
        check_choice(self.method, "method", ("split", "cv+", "jackknife+", "quantile"))
        score = check_choice(
            self.conformity_score,
            "conformity_score",
            ("absolute", "normalized", "relative", "signed"),
        )
        check_choice(self.side, "side", ("both", "lower", "upper"))
        read_limits(self.bounds)
        if self.spread_estimator is not None and score in ("absolute", "relative"):
            raise ValueError(
                'spread_estimator is used only with conformity_score="normalized" or '
                '"signed". Set that, or leave it out.'
            )
        if self.method == "quantile" and self._scale_wanted():
            option = f'conformity_score="{score}"'
            raise ValueError(
                f"{'spread_estimator' if score == 'signed' else option} does not go "
                'with method="quantile", whose quantiles follow the spread already. '
                "Choose one."
            )

    def _scale_wanted(self) -> str | None:
        if self.spread_estimator is not None:
            return "spread"
        by_score = {"normalized": "clone", "relative": "prediction"}
        return by_score.get(self.conformity_score)

    def _fit(self, sample: FitArguments, rng: np.random.Generator) -> None:
        self._bounds, self._side = read_limits(self.bounds), self.side
        self._scaling, y = self._scale_wanted(), sample.training.y
        refuse_outside(y, self.bounds, weighted_rows(sample.training))
        if self.method == "quantile":
            self._fit_quantiles(sample, rng)
        else:
            self._fit_residuals(sample, rng)

    def _fit_quantiles(self, sample: FitArguments, rng: np.random.Generator) -> None:
        training, levels = (
            sample.training,
            np.unique(read_levels(self.confidence_level)),
        )
        if is_precomputed(self.estimator) and read_table(training.X).shape[1] == 2:
            levels = levels[-1:]
        self._band_levels: np.ndarray | None = levels
        models = [self.estimator]
        if not predicts_quantiles(self.estimator):
            quantiles = 0.5, *self._band_quantiles()
            models = [for_quantile(self.estimator, float(q)) for q in quantiles]
        train, rows = self._split(sample, rng, trains=not self._is_frozen)
        part = take_training(training, train)
        self.estimator_, *self.quantile_estimators_ = Parallel(n_jobs=self.n_jobs)(
            delayed(fitted_clone)(model, part) for model in models
        )
        self.estimators_, self.spread_estimators_ = [self.estimator_], [None]
        self.n_calibration_rows_ = len(rows)
        X, params = sample.held_out(rows)
        bands, y = self._bands(X, params), training.y[rows]
        centre, width = self._centre_and_width(bands, X, params)
        self._least_spread: float | None = least_spread(width, FITTED_FLOOR)
        signed = band_scores(y, centre, centre, np.maximum(width, self._least_spread))
        scores = [
            band_scores(y, *band, np.ones(1)) for band in zip(*bands, strict=True)
        ]
        self._keep(sample, rows, signed, scores)

    def _fit_residuals(self, sample: FitArguments, rng: np.random.Generator) -> None:
        training, self._band_levels = sample.training, None
        learns = self._scaling in ("spread", "clone") and learns_spread(
            self.estimator, self.spread_estimator
        )
        seed = self.random_state
        if not isinstance(seed, numbers.Integral):
            seed = rng.integers(2**31)
        folds: Iterable[Fold]
        if self.method == "split" or (self._is_frozen and not learns):
            folds = [self._split(sample, rng, trains=learns or not self._is_frozen)]
        elif self.method == "cv+":
            folds = partition(training, self.cv, seed)
        else:
            folds = leave_one_out(training)
        recipe = _Recipe(self.estimator, self.spread_estimator, self._scaling, seed)
        fitted = Parallel(n_jobs=self.n_jobs)(
            delayed(_fit_fold)(recipe, training, sample.predict_params, fold)
            for fold in folds
            if len(fold[1])
        )
        models, spread_models, held_out, centres, spreads = zip(*fitted, strict=True)
        self.estimators_, self.spread_estimators_ = list(models), list(spread_models)
        self.quantile_estimators_ = []
        self.estimator_ = self._fitted_clone(training) if models[1:] else models[0]

        rows, centre, spread = map(np.concatenate, (held_out, centres, spreads))
        self.n_calibration_rows_, self._least_spread = len(rows), None
        if self._scaling is not None:
            share = FITTED_FLOOR if learns else GIVEN_FLOOR
            share = _RELATIVE_FLOOR if self._scaling == "prediction" else share
            self._least_spread = least_spread(spread, share)
            spread = np.maximum(spread, self._least_spread)
        signed = band_scores(training.y[rows], centre, centre, spread)
        fold = np.repeat(np.arange(len(models)), list(map(len, held_out)))
        self._keep(sample, rows, signed, [signed], fold=fold, n_folds=len(models))

    def _keep(
        self,
        sample: FitArguments,
        rows: np.ndarray,
        signed: np.ndarray,
        by_band: list[np.ndarray],
        **folds: Any,
    ) -> None:
        """Rank the distribution's scores, and those of each band."""
        lines, self._tails, self._ranked = list(signed), None, []
        is_signed = self.conformity_score in ("relative", "signed")
        if is_symmetric := self.side == "both" and not is_signed:
            lines += [scores.max(axis=0) for scores in by_band]
        elif self._band_levels is not None:
            lines += [line for scores in by_band for line in scores]
        ranked = self._rank(sample, rows, np.array(lines), **folds)
        self._residuals, own = ranked[:2], ranked[2:] or ranked
        if is_symmetric:
            self._ranked = own
        else:
            self._tails = [own[k : k + 2] for k in range(0, len(own), 2)]

    def _band_quantiles(self) -> np.ndarray:
        levels = self._band_levels
        assert levels is not None
        # A band from 1 - level to level has the end that a one-sided bound needs.
        both = self._side == "both"
        return central_quantiles(levels if both else np.maximum(2 * levels - 1, 0))

    def _bands(self, X: Any, params: dict[str, Any]) -> tuple[np.ndarray, np.ndarray]:
        models = self.estimator_, self.quantile_estimators_
        return predict_bands(*models, self._band_quantiles(), X, params)

    def _centre_and_width(
        self, bands: tuple[np.ndarray, np.ndarray], X: Any, params: dict[str, Any]
    ) -> tuple[np.ndarray, np.ndarray]:
        lower, upper = bands
        if self.quantile_estimators_:
            return predict_centre(self.estimator_, X, params), upper[-1] - lower[-1]
        return (lower[0] + upper[0]) / 2, upper[-1] - lower[-1]

    def _centre_and_scale(
        self, fold: int, X: Any, params: dict[str, Any]
    ) -> tuple[np.ndarray, np.ndarray]:
        floor = self._least_spread
        if self._band_levels is not None:
            centre, scale = self._centre_and_width(self._bands(X, params), X, params)
        else:
            models = self.estimators_[fold], self.spread_estimators_[fold]
            scaling = None if floor is None else self._scaling
            centre, scale = _respond(*models, scaling, X, params)
        return centre, scale if floor is None else np.maximum(scale, floor)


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

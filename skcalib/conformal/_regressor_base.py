"""How ConformalRegressor splits its rows, fits its bands and ranks their scores."""

import numbers
from collections.abc import Iterable
from typing import Any

import numpy as np
from sklearn.utils.parallel import Parallel, delayed

from skcalib._inputs._levels import read_levels
from skcalib._inputs._options import check_choice
from skcalib._inputs._random import read_random_state
from skcalib._meta._folds import Fold
from skcalib._meta._spread import FITTED_FLOOR, least_spread
from skcalib._meta._wrapper import fitted_clone, take_training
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
from skcalib.conformal._residuals import ScaledResiduals
from skcalib.conformal._splits import leave_one_out, partition
from skcalib.conformal._spread import predict_centre
from skcalib.conformal._thresholds import ConformalWrapper


class CalibratedScores(ScaledResiduals, ConformalWrapper):
    """Keeps the ranked scores of intervals, and the signed ones of the distribution.

    The defaults on the class are what a pickle of the first release lacks.
    """

    method: str
    n_jobs: int | None
    bounds: Any = None
    side: str = "both"

    _side = "both"
    # The scores below and above, of each band and of the whole distribution.
    _tails: list[list[list[Ranked]]] | None = None
    _residuals: list[list[Ranked]] | None = None

    def _check_options(self) -> None:
        check_choice(self.unit, "unit", ("group", "row"))
        read_levels(self.confidence_level)
        check_choice(self.method, "method", ("split", "cv+", "jackknife+", "quantile"))
        check_choice(self.side, "side", ("both", "lower", "upper"))
        self._check_score(("absolute", "normalized", "relative", "signed"))
        if self.method == "quantile" and self._scale_wanted():
            score = self.conformity_score
            option = f'conformity_score="{score}"'
            raise ValueError(
                f"{'spread_estimator' if score == 'signed' else option} does not go "
                'with method="quantile", whose quantiles follow the spread already. '
                "Choose one."
            )

    def _fit(self, sample: FitArguments) -> None:
        rng = read_random_state(self.random_state)
        self._side = self.side
        self._start_fit(sample.training)
        if self.method == "quantile":
            self._fit_quantiles(sample, rng)
        else:
            self._fit_residuals(sample, rng)

    def _fit_quantiles(self, sample: FitArguments, rng: np.random.Generator) -> None:
        training = sample.training
        levels = np.unique(read_levels(self.confidence_level))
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
        self._least_spread = least_spread(width, FITTED_FLOOR)
        signed = band_scores(y, centre, centre, np.maximum(width, self._least_spread))
        scores = [
            band_scores(y, *band, np.ones(1)) for band in zip(*bands, strict=True)
        ]
        self._keep(sample, rows, signed, scores)

    def _fit_residuals(self, sample: FitArguments, rng: np.random.Generator) -> None:
        training, self._band_levels = sample.training, None
        learns, seed = self._learns_spread(), self.random_state
        if not isinstance(seed, numbers.Integral):
            seed = rng.integers(2**31)
        folds: Iterable[Fold]
        if self.method == "split" or (self._is_frozen and not learns):
            folds = [self._split(sample, rng, trains=learns or not self._is_frozen)]
        elif self.method == "cv+":
            folds = partition(training, self.cv, seed)
        else:
            folds = leave_one_out(training)
        rows, signed, fold = self._fit_folds(sample, folds, seed, self.n_jobs)
        self.quantile_estimators_, n_folds = [], len(self.estimators_)
        self._keep(sample, rows, signed, [signed], fold=fold, n_folds=n_folds)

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
        if self._band_levels is None:
            return super()._centre_and_scale(fold, X, params)
        centre, width = self._centre_and_width(self._bands(X, params), X, params)
        floor = self._least_spread
        return centre, width if floor is None else np.maximum(width, floor)

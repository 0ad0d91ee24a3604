"""One clone of an estimator per fold, fitted in parallel."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

from sklearn.base import clone
from sklearn.utils.parallel import Parallel, delayed

from skcalib._meta._cache import NO_CACHE, Cache
from skcalib._meta._folds import Fold
from skcalib._meta._rows import select_features, select_params
from skcalib._meta._wrapper import Training

Response = TypeVar("Response")


def cross_fit(
    estimator: Any,
    training: Training,
    folds: list[Fold],
    respond: Callable[[Any, Any], Response],
    n_jobs: int | None,
    cache: Cache = NO_CACHE,
) -> list[Response]:
    """Return ``respond(fitted clone, held-out X)`` for each fold."""
    return list(
        Parallel(n_jobs=n_jobs)(
            delayed(cache.call)(
                partial(_fit_fold, clone(estimator), training, fold, respond),
                fold,
                respond,
            )
            for fold in folds
        )
    )


def _fit_fold(
    estimator: Any,
    training: Training,
    fold: Fold,
    respond: Callable[[Any, Any], Response],
) -> Response:
    X, y = training.X, training.target
    train, test = fold
    estimator.fit(
        select_features(estimator, X, train, train),
        y[train],
        **select_params(training.routed.fit, train, len(y)),
    )
    return respond(estimator, select_features(estimator, X, test, train))

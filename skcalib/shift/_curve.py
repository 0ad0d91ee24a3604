"""Scores of fitted models across shifts and intensities."""

from itertools import product
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils.parallel import Parallel, delayed

from skcalib import metrics as our_metrics
from skcalib._inputs._arrays import as_array, as_column
from skcalib._inputs._models import function_name, with_names
from skcalib._inputs._random import read_random_state
from skcalib._inputs._weights import read_weights
from skcalib._measures._scoring import (
    CLASSIFIER_METRICS,
    Metric,
    read_metrics,
    score_responses,
)
from skcalib._meta._ask import has_classes
from skcalib._meta._model_input import is_tensor
from skcalib._meta._responses import Responses
from skcalib._meta._rows import as_indexable, count_rows
from skcalib.shift._base import check_intensity
from skcalib.shift._containers import copy_of

_REGRESSOR_METRICS = ("root_mean_squared_error",)


def shift_curve(
    models: Any,
    X: Any,
    y: ArrayLike,
    shifts: Any,
    *,
    intensities: ArrayLike = (0, 0.2, 0.4, 0.6, 0.8, 1),
    metrics: Any = None,
    sample_weight: ArrayLike | None = None,
    n_jobs: int | None = None,
    random_state: Any = None,
) -> dict[str, np.ndarray]:
    """Score fitted models on test rows that are shifted more and more.

    All models see the same shifted rows. Each predicts once for every shift and
    intensity, whatever the number of metrics, and once in all for intensity 0.

    Parameters
    ----------
    models : estimator, list of estimators or dict of name to estimator
        Fitted classifiers or regressors. They are not refitted.
    X : array-like of shape (n_samples, ...)
        Test rows, as the models take them.
    y : array-like of shape (n_samples,)
        Their outcomes, which a shift does not change.
    shifts : shift, list of shifts or dict of name to shift
        A shift is a transformer with an ``intensity`` parameter, a Pipeline of such,
        or a function ``shift(X, intensity)``. Clones are fitted on ``X``.
    intensities : array-like of float, default=(0, 0.2, 0.4, 0.6, 0.8, 1)
        From 0 to 1. They take the place of each shift's own ``intensity``.
    metrics : str, function, list of these or dict of name to these, default=None
        By default ``"accuracy"``, ``"brier_score"``, ``"log_loss"`` and
        ``"expected_calibration_error"``, or for regressors
        ``"root_mean_squared_error"``. Other names are ``"roc_auc"``,
        ``"mean_absolute_error"``, the mean ``"confidence"`` and ``"entropy"``, and
        those of the functions in :mod:`skcalib.metrics` that return a number.

        A function gets what its arguments name: ``y_proba`` (all columns), ``y_score``
        (one column for two classes), ``y_pred`` (of a classifier, the likeliest class,
        unless it has a decision threshold), ``y_std``, ``y_interval`` or ``y_set``.
        With other names, it gets the outcomes and a classifier's probabilities or a
        regressor's predictions. Set options with :func:`functools.partial`.
    sample_weight : array-like of shape (n_samples,), default=None
        Weights of the rows, for every metric.
    n_jobs : int, default=None
        How many shifted sets joblib scores at a time; -1 for all cores.
    random_state : int, Generator or RandomState, default=None
        Seeds the shifts whose own ``random_state`` is None. A shift keeps its seed
        across the intensities, so that the curve is smooth.

    Returns
    -------
    dict of str to ndarray
        The columns ``"model"``, ``"shift"``, ``"intensity"``, ``"metric"`` and
        ``"value"`` of a table with one row for each combination, in that order.
        ``pandas.DataFrame`` and ``polars.DataFrame`` take it as it is. Losses are not
        negated.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> from sklearn.linear_model import LogisticRegression
    >>> from skcalib.shift import ImageShift, shift_curve
    >>> X, y = load_digits(return_X_y=True)
    >>> model = LogisticRegression(max_iter=1000).fit(X[::2] / 16, y[::2])
    >>> curve = shift_curve(
    ...     model, X[1::2] / 16, y[1::2], ImageShift("rotation", image_shape=(8, 8)),
    ...     intensities=[0, 0.5], metrics=["accuracy", "confidence"],
    ... )
    >>> for row in zip(curve["intensity"], curve["metric"], curve["value"].round(1)):
    ...     print(*row)
    0.0 accuracy 0.9
    0.0 confidence 0.9
    0.5 accuracy 0.1
    0.5 confidence 1.0
    """
    models = with_names(models, "models", _model_name)
    shifts = with_names(shifts, "shifts", _shift_name)
    metrics = _read_metrics(metrics, models)
    levels = [
        check_intensity(level, "Each of intensities")
        for level in as_array(np.ravel(intensities), "intensities").tolist()
    ]
    y, weights = as_column(as_array(y, "y"), "y"), read_weights(sample_weight)
    X = as_indexable(X, y=y, sample_weight=weights)
    if weights is not None and not weights.all():
        # A row of weight 0 has no label, but scikit-learn's metrics would read it.
        y = np.where(weights > 0, y, y[[weights.argmax()]])
    rng = read_random_state(random_state)
    shifts = {name: _seeded(shift, name, rng) for name, shift in shifts.items()}

    # At intensity 0 all shifts are one and the same.
    cells = [(name if level else None, level) for name in shifts for level in levels]
    jobs = dict.fromkeys(cells)
    scores = Parallel(n_jobs=n_jobs)(
        delayed(_score_shift)(models, X, y, shifts.get(name), level, metrics, weights)
        for name, level in jobs
    )
    found = dict(zip(jobs, scores, strict=True))
    values = np.array([found[cell] for cell in cells]).swapaxes(0, 1)
    keys = zip(*product(models, shifts, levels, metrics), strict=True)
    names = ("model", "shift", "intensity", "metric")
    table = dict(zip(names, map(np.array, keys), strict=True))
    return table | {"value": values.ravel()}


def _score_shift(
    models: dict[str, Any],
    X: Any,
    y: np.ndarray,
    shift: Any,
    intensity: float,
    metrics: dict[str, Metric],
    weights: np.ndarray | None,
) -> list[list[float]]:
    if hasattr(shift, "get_params"):
        settings = dict.fromkeys(_parameters_named(shift, "intensity"), intensity)
        X = clone(shift).set_params(**settings).fit_transform(X)
    elif shift is not None:
        # The function may write to its input.
        X = shift(X.detach().clone() if is_tensor(X) else copy_of(X), intensity)
    if count_rows(X) != len(y):
        raise ValueError(
            f"The shift {shift!r} gave {count_rows(X)} rows for {len(y)}. A shift must "
            "return every row, in order."
        )
    scores = []
    for name, model in models.items():
        try:
            scores.append(score_responses(Responses(model, X), y, metrics, weights))
        except Exception as error:
            rows = f"{_shift_name(shift)!r} at {intensity:g}" if intensity else "X"
            error.add_note(f"shift_curve was scoring the model {name!r} on {rows}.")
            raise
    return scores


def _model_name(model: Any) -> str:
    return type(model[-1] if isinstance(model, Pipeline) else model).__name__


def _shift_name(shift: Any) -> str:
    if isinstance(shift, Pipeline):
        return " + ".join(_shift_name(step) for _, step in shift.steps)
    return str(getattr(shift, "kind", None) or function_name(shift))


def _read_metrics(metrics: Any, models: dict[str, Any]) -> dict[str, Metric]:
    for name, model in models.items():
        if not (hasattr(model, "predict") or hasattr(model, "predict_proba")):
            raise TypeError(
                f"models must hold fitted estimators, but {name!r} cannot predict."
            )
    if metrics is None:
        classify = any(map(has_classes, models.values()))
        metrics = CLASSIFIER_METRICS if classify else _REGRESSOR_METRICS
    return read_metrics(metrics, our_metrics)


def _seeded(shift: Any, name: str, rng: np.random.Generator) -> Any:
    """Check a shift, and return it with a fixed seed."""
    is_estimator = hasattr(shift, "get_params")
    if isinstance(shift, type) or not (
        _parameters_named(shift, "intensity") if is_estimator else callable(shift)
    ):
        raise TypeError(
            f"The shift {name!r} must be a transformer with an intensity, such as "
            f'TableShift("noise"), or a function of (X, intensity); got {shift!r:.80}.'
        )
    if not is_estimator:
        return shift
    seeds = {
        key: int(rng.integers(2**31))
        for key in _parameters_named(shift, "random_state")
        if shift.get_params()[key] is None
    }
    return clone(shift).set_params(**seeds)


def _parameters_named(estimator: Any, name: str) -> list[str]:
    return [key for key in estimator.get_params() if key.rpartition("__")[2] == name]

"""Metrics by name, applied to whatever responses their arguments name."""

import difflib
import inspect
import numbers
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np

from skcalib._censoring._predictions import read_known, read_risks
from skcalib._inputs._arrays import as_array
from skcalib._inputs._horizon import is_censored
from skcalib._inputs._levels import read_quantiles
from skcalib._inputs._models import function_name, with_names
from skcalib._inputs._regression import read_gaussian
from skcalib._kernels._entropy import row_entropy
from skcalib._measures._assessment import Assessment
from skcalib._measures._measure import Measure
from skcalib._measures._table import MEASURES
from skcalib._meta._parts import is_sklearn, library
from skcalib._meta._responses import Probabilities
from skcalib._numerics._regression import SCORED_QUANTILES

Metric = Callable[..., Any]
_RESPONSES = (
    *("y_proba", "y_score", "y_pred", "y_std", "y_interval", "y_set", "y_quantiles"),
)
CLASSIFIER_METRICS = (
    "accuracy",
    "brier_score",
    "log_loss",
    "expected_calibration_error",
)


def metric_of(measure: Measure, ours: Any) -> Metric:
    """Return a measure's public function; ``ours`` is the package of metrics."""
    if measure.in_sklearn:
        from sklearn import metrics  # slow to import

        fixed = {"multi_class": "ovr"} if measure.name == "roc_auc_score" else {}
        return partial(getattr(metrics, measure.name), **fixed)
    if function := getattr(ours, measure.variant_of or measure.name, None):
        return partial(function, **measure.fixed)

    def of_proba(
        y_true: Any, y_proba: Any, sample_weight: Any = None, labels: Any = None
    ) -> float:
        rows = read_risks(y_true, y_proba, sample_weight, labels=labels)
        return Assessment(rows).value(measure.name)

    def of_normals(
        y_true: Any, y_pred: Any, y_std: Any, sample_weight: Any = None
    ) -> float:
        rows = read_gaussian(y_true, y_pred, y_std, sample_weight, allow_zero_std=True)
        return Assessment(rows).value(measure.name)

    return of_normals if "regression" in measure.tasks else of_proba


def _confidence(y_proba: np.ndarray, sample_weight: Any = None) -> float:
    return np.average(y_proba.max(axis=1), weights=sample_weight)


def _entropy(y_proba: np.ndarray, sample_weight: Any = None) -> float:
    return np.average(row_entropy(np.ascontiguousarray(y_proba)), weights=sample_weight)


def read_metrics(metrics: Any, ours: Any) -> dict[str, Metric]:
    """Return the functions for one metric, a list or a dict; each may be a name."""
    known = {"confidence": _confidence, "entropy": _entropy} | {
        measure.in_sklearn or name: metric_of(measure, ours)
        for name, measure in MEASURES.items()
        if "threshold" not in measure.options
    }

    def find(metric: Any) -> Metric:
        if isinstance(metric, str):
            if metric in known:
                return known[metric]
            nearest = difflib.get_close_matches(metric, known, n=1, cutoff=0.5)
            hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
            raise ValueError(
                f"There is no metric named {metric!r}.{hint} Pass a function, or one "
                f"of {sorted(known)}."
            )
        if not callable(metric) or "estimator" in inspect.signature(metric).parameters:
            raise TypeError(
                "metrics must hold names or functions such as metric(y_true, y_proba); "
                f"got {metric!r}. A scorer would predict anew, so pass its metric."
            )
        return metric

    named = with_names(metrics, "metrics", function_name)
    return {name: find(metric) for name, metric in named.items()}


def score_responses(
    responses: Any, y_true: Any, metrics: Mapping[str, Metric], weights: Any
) -> list[float]:
    """Return each metric; of several levels or several outputs, its mean."""
    if outputs := responses.each_output():
        columns = as_array(y_true, "y_true").T
        if columns.shape[:-1] != (len(outputs),):
            raise ValueError(
                f"y_true must have a column for each of the {len(outputs)} outputs, "
                f"got shape {columns.T.shape}."
            )
        each = zip(outputs, columns, strict=True)
        by_output = [score_responses(*pair, metrics, weights) for pair in each]
        return np.mean(by_output, axis=0).tolist()
    metrics = {name: _for_model(metric, responses) for name, metric in metrics.items()}
    wanted = {name: _arguments(metric, responses) for name, metric in metrics.items()}
    if any("y_std" in arguments for arguments in wanted.values()):
        _ = responses.y_std
    scores = []
    for name, metric in metrics.items():
        if is_censored(y_true) and is_sklearn(metric):
            rows = read_known(y_true, responses.y_proba, weights, None, None, "auto")
            known = Probabilities(rows.matrix(), rows.classes)
            scores += score_responses(known, rows.codes, {name: metric}, rows.weights)
            continue
        parameters = inspect.signature(metric).parameters
        if weights is not None and "sample_weight" not in parameters:
            raise TypeError(
                f"The metric {name!r} takes no sample_weight. Give it that argument."
            )
        given = [_response(a, responses, y_true, metric) for a in wanted[name]]
        free = parameters.keys() - getattr(metric, "keywords", {}).keys()
        offers = {"sample_weight": weights, "labels": responses.labels}
        options = {key: v for key, v in offers.items() if v is not None and key in free}
        values = [
            metric(*arguments, **options, **level)
            for arguments, level in _by_level(given, wanted[name], responses, free)
        ]
        if not isinstance(values[0], numbers.Real):
            raise TypeError(
                f"The metric {name!r} must return one number, but gave a "
                f"{type(values[0]).__name__}. Wrap it in a function that does."
            )
        scores.append(float(sum(values) / len(values)))
    return scores


def _for_model(metric: Metric, responses: Any) -> Metric:
    """Return a metric with what the model decides: its distribution, or its side."""
    parameters = inspect.signature(metric).parameters
    free = parameters.keys() - getattr(metric, "keywords", {}).keys()
    if {"y_quantiles", "quantiles"} <= free:
        return partial(metric, quantiles=SCORED_QUANTILES)
    if {"y_interval", "side"} <= free:
        return partial(metric, side=responses.side)
    function = getattr(metric, "func", metric)
    named = library(function), function_name(function)
    if named != ("skcalib", "coverage_calibration_error") or responses.is_normal:
        return metric

    def by_own_quantiles(y_true: Any, sample_weight: Any = None) -> float:
        z = responses.normal_scores(y_true)
        return metric(z, np.zeros_like(z), np.ones_like(z), sample_weight=sample_weight)

    by_own_quantiles.arguments = ["y_true"]  # type: ignore[attr-defined]
    return by_own_quantiles


def _response(name: str, responses: Any, y_true: Any, metric: Metric) -> Any:
    if name != "y_quantiles":
        return y_true if name == "y_true" else getattr(responses, name)
    levels = getattr(metric, "keywords", {}).get("quantiles", SCORED_QUANTILES)
    return responses.y_quantiles(read_quantiles(levels))


def _by_level(given: list, names: list[str], responses: Any, free: Any) -> Iterator:
    """Yield a metric's arguments, and the level if it asks for that, for each level."""
    n_levels = given[-1].shape[2] if np.ndim(given[-1]) == 3 else 1
    levels: list[dict] = [{}] * n_levels
    if "y_interval" in names and "confidence_level" in free:
        claimed = responses.confidence_level
        claimed = [] if claimed is None else np.ravel(claimed).tolist()
        if len(claimed) != n_levels:
            raise AttributeError(
                f"This takes the level from {type(responses.inner).__name__}."
                f"confidence_level, which holds {len(claimed)} where predict_interval "
                f"gives {n_levels}. Give the estimator that parameter."
            )
        levels = [{"confidence_level": level} for level in claimed]
    for index, level in enumerate(levels):
        yield [a[:, :, index] if np.ndim(a) == 3 else a for a in given], level


def _arguments(metric: Metric, responses: Any) -> list[str]:
    """Return what a metric takes by position: the outcomes and kinds of response."""
    function = getattr(metric, "func", metric)
    if hasattr(function, "arguments"):
        return function.arguments
    # In scikit-learn 1.7 its probabilities are named y_pred.
    if (library(function), function_name(function)) == ("sklearn", "log_loss"):
        return ["y_true", "y_proba"]
    names = [
        name
        for name, parameter in inspect.signature(metric).parameters.items()
        if parameter.kind <= parameter.POSITIONAL_OR_KEYWORD
        and (name in _RESPONSES or parameter.default is parameter.empty)
        and name not in ("sample_weight", "labels")
    ]
    if names and all(name in _RESPONSES for name in names[1:] or names):
        return names if names[0] in _RESPONSES else ["y_true", *names[1:]]
    return ["y_true", "y_pred" if responses.labels is None else "y_proba"]

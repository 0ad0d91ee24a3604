"""Scorers that scikit-learn's searches can call, pickle and route weights to."""

import difflib
import inspect
import warnings
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn import get_config
from sklearn.utils.metadata_routing import MetadataRequest

from skcalib import metrics as our_metrics
from skcalib._inputs._categories import listing
from skcalib._inputs._horizon import is_censored
from skcalib._inputs._labels import read_labels
from skcalib._inputs._weights import read_weights
from skcalib._measures._measure import Measure
from skcalib._measures._scoring import metric_of, score_responses
from skcalib._measures._table import MEASURES
from skcalib._meta._follow_up import outcome_for
from skcalib._meta._responses import Probabilities, Responses

# These come from the estimator or from the search.
_SUPPLIED = {"confidence_level", "labels", "sample_weight", "side"}
# scikit-learn's own scorers of these names cannot take a censored outcome.
_OF_SKLEARN = {
    "neg_brier_score": "brier_score_loss",
    "neg_log_loss": "log_loss",
    "roc_auc": "roc_auc_score",
}
# A search would push other measures past their best value. These are to use instead.
_LOSS_OF_TASK = {
    "binary": "neg_squared_calibration_error",
    "regression": "neg_gaussian_nll",
    "interval": "neg_interval_score",
    "set": "neg_set_size",
}


class Scorer:
    """The negative of a loss, so that greater is better."""

    def __init__(self, name: str, params: dict[str, Any]) -> None:
        self._name = name
        self._params = params
        self._weight_request: bool | str | None = None

    def __call__(
        self,
        estimator: Any,
        X: Any,
        y_true: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        subgroups: ArrayLike | None = None,
    ) -> float:
        """Score a fitted estimator on the given rows."""
        measure, y_true = _measure_of(self._name), outcome_for(estimator, y_true)
        assert measure is not None
        named = {self._name: partial(metric_of(measure, our_metrics), **self._params)}
        responses: Any = Responses(estimator, X, subgroups)
        if "binary" in measure.tasks and not is_censored(y_true):
            responses = _with_all_classes(
                responses, y_true, read_weights(sample_weight)
            )
        (score,) = score_responses(responses, y_true, named, sample_weight)
        return score if measure.better == "higher" else -score

    def __repr__(self) -> str:
        params = "".join(f", {key}={value!r}" for key, value in self._params.items())
        return f"get_scorer({self._name!r}{params})"

    def set_score_request(self, *, sample_weight: bool | str | None) -> Self:
        """Say whether, or under which name, routed weights are passed to the scorer."""
        if not get_config()["enable_metadata_routing"]:
            raise RuntimeError(
                "set_score_request needs metadata routing. Turn it on with "
                "sklearn.set_config(enable_metadata_routing=True)."
            )
        self._weight_request = sample_weight
        return self

    def get_metadata_routing(self) -> MetadataRequest:
        """Return the metadata that the scorer asks for."""
        request = MetadataRequest(owner=repr(self))
        request.score.add_request(param="sample_weight", alias=self._weight_request)
        request.score.add_request(param="subgroups", alias=True)
        return request

    def _accept_sample_weight(self) -> bool:
        # A weighted multi-metric search calls this when routing is off.
        return True


def _measure_of(name: str) -> Measure | None:
    return MEASURES.get(_OF_SKLEARN.get(name, name.removeprefix("neg_")))


def _with_all_classes(responses: Responses, y_true: Any, weights: Any) -> Probabilities:
    y_proba, classes = responses.y_proba, np.asarray(responses.labels)
    present = read_labels(y_true, "y_true", weights).levels
    known = set(classes.tolist())
    unknown = [label for label in present.tolist() if label not in known]
    if not 0 < len(unknown) < len(present):
        return responses
    warnings.warn(
        f"The estimator was fitted without the classes {listing(unknown)}, so they "
        "are scored at probability 0. A stratified splitter avoids this.",
        stacklevel=3,
    )
    y_proba = np.pad(y_proba, ((0, 0), (0, len(unknown))))
    return Probabilities(y_proba, np.append(classes, unknown))


def get_scorer_names() -> list[str]:
    """List the scorers that :func:`get_scorer` adds to scikit-learn's.

    Returns
    -------
    list of str
        The names, sorted.

    Examples
    --------
    >>> from skcalib.metrics import get_scorer_names
    >>> "neg_expected_calibration_error" in get_scorer_names()
    True
    """
    losses = (m for m in MEASURES.values() if m.better == "lower" and not m.in_sklearn)
    return sorted(f"neg_{loss.name}" for loss in losses)


def get_scorer(name: str, **metric_params: Any) -> Scorer:
    """Make a scorer for ``scoring=`` in a search or a cross-validation.

    The scorer takes the classes from the estimator, so text labels and folds that
    lack a class need no care. With metadata routing on, ask for weights with
    ``get_scorer(name).set_score_request(sample_weight=True)``; routed ``subgroups``
    go to an estimator that takes them.

    Scorers of deviations, quantiles, intervals and sets reach through a Pipeline, a
    fitted search, a ``FrozenEstimator``, a ``TransformedTargetRegressor`` and a
    multi-output container. The interval score takes the estimator's
    ``confidence_level`` and ``side``. Several levels or outputs give the mean of their
    scores. Scorers of quantiles, and that of ``coverage_calibration_error``, use the
    model's ``predict_quantiles`` if it has that, and else assume normal errors. By
    default ``quantiles`` are 0.025, 0.075, ..., 0.975.

    .. warning::

        Calibration alone is a trap: a model that always predicts the base rate is
        perfectly calibrated. Look at a proper score too, as
        :func:`~skcalib.model_selection.refit_best_calibrated` does.
        So is sharpness alone: compare widths and sizes only at equal coverage.

    Parameters
    ----------
    name : str
        ``"neg_"`` and the name of a loss; see :func:`get_scorer_names`. Select by
        ``"neg_squared_calibration_error"``: the root is clipped, so small folds often
        tie at 0. Or scikit-learn's ``"neg_brier_score"``, ``"neg_log_loss"`` or
        ``"roc_auc"``, which then also take a censored outcome.
    **metric_params : dict
        Options of the metric, such as ``n_bins`` or ``pos_label``.

    Returns
    -------
    callable
        ``scorer(estimator, X, y_true, sample_weight=None)``; greater is better.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.model_selection import cross_val_score
    >>> from sklearn.naive_bayes import GaussianNB
    >>> from skcalib.metrics import get_scorer
    >>> X, y = load_iris(return_X_y=True)
    >>> scorer = get_scorer("neg_expected_calibration_error", n_bins=5)
    >>> print(cross_val_score(GaussianNB(), X, y, scoring=scorer).mean().round(2))
    -0.04
    """
    measure = _measure_of(str(name))
    if measure is None or name not in (*get_scorer_names(), *_OF_SKLEARN):
        nearest = difflib.get_close_matches(str(name), get_scorer_names(), n=1)
        hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
        if measure and not measure.better:
            instead = _LOSS_OF_TASK.get(measure.tasks[0], _LOSS_OF_TASK["binary"])
            hint = f" That metric is not a loss, so select by {instead!r}."
        raise ValueError(
            f"There is no scorer named {name!r}.{hint} get_scorer_names() lists ours; "
            "scikit-learn's own names go straight into scoring=."
        )
    metric = metric_of(measure, our_metrics)
    options = {
        parameter.name
        for parameter in inspect.signature(metric).parameters.values()
        if parameter.kind is parameter.KEYWORD_ONLY
    }
    options -= _SUPPLIED | measure.fixed.keys()
    if unknown := sorted(metric_params.keys() - options):
        raise TypeError(
            f"The scorer {name!r} has no option {unknown[0]!r}. "
            f"Its options are {sorted(options)}."
        )
    return Scorer(name, metric_params)

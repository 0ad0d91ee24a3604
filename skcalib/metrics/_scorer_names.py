"""The scorers, by name."""

import difflib
import inspect
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from skcalib.metrics._binned import (
    adaptive_calibration_error,
    calibration_error,
    expected_calibration_error,
)
from skcalib.metrics._coverage import interval_score, interval_width, set_size
from skcalib.metrics._entropy_errors import (
    uncertainty_calibration_error,
    variation_calibration_error,
)
from skcalib.metrics._gaussian import (
    coverage_calibration_error,
    expected_normalized_calibration_error,
    gaussian_crps,
    gaussian_nll,
    sharpness,
)
from skcalib.metrics._proba_loss import proba_loss
from skcalib.metrics._regression_loss import interval_loss, set_loss, std_loss
from skcalib.metrics._scorer import Scorer
from skcalib.metrics._smooth import (
    integrated_calibration_index,
    smooth_calibration_error,
)


class _Recipe(NamedTuple):
    """A metric, what applies it to an estimator, and the options its name fixes."""

    metric: Callable[..., float]
    apply: Callable[..., float]
    fixed: dict[str, Any]


def _recipes(
    apply: Callable[..., float], *metrics: Callable[..., float]
) -> dict[str, _Recipe]:
    return {f"neg_{metric.__name__}": _Recipe(metric, apply, {}) for metric in metrics}


_RECIPES = {
    **_recipes(
        proba_loss,
        adaptive_calibration_error,
        calibration_error,
        expected_calibration_error,
        integrated_calibration_index,
        smooth_calibration_error,
        uncertainty_calibration_error,
        variation_calibration_error,
    ),
    **_recipes(
        std_loss,
        coverage_calibration_error,
        expected_normalized_calibration_error,
        gaussian_crps,
        gaussian_nll,
        sharpness,
    ),
    **_recipes(interval_loss, interval_score, interval_width),
    **_recipes(set_loss, set_size),
    "neg_squared_calibration_error": _Recipe(
        calibration_error, proba_loss, {"squared": True, "norm": "l2"}
    ),
}
# These come from the estimator or from the search.
_SUPPLIED = {"confidence_level", "labels", "sample_weight"}
# A search would push these past their best value. Each has a loss to use instead.
_NOT_LOSSES = {
    "calibration_intercept": "neg_squared_calibration_error",
    "calibration_slope": "neg_squared_calibration_error",
    "interval_coverage": "neg_interval_score",
    "mean_squared_z_score": "neg_gaussian_nll",
    "observed_expected_ratio": "neg_squared_calibration_error",
    "set_coverage": "neg_set_size",
}


def get_scorer_names() -> list[str]:
    """List the names that :func:`get_scorer` takes.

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
    return sorted(_RECIPES)


def get_scorer(name: str, **metric_params: Any) -> Scorer:
    """Make a scorer for ``scoring=`` in a search or a cross-validation.

    The scorer takes the classes from the estimator, so text labels and folds that
    lack a class need no care. With metadata routing on, ask for weights with
    ``get_scorer(name).set_score_request(sample_weight=True)``; routed ``subgroups``
    go to an estimator that takes them.

    Scorers of deviations, intervals and sets reach through a Pipeline, a fitted search
    or a ``FrozenEstimator`` for ``predict(X, return_std=True)``, ``predict_interval``
    or ``predict_set``. The interval score takes the estimator's ``confidence_level``.
    Several levels give the mean of their scores.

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
        tie at 0.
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
    if name not in _RECIPES:
        nearest = difflib.get_close_matches(str(name), _RECIPES, n=1)
        hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
        if instead := _NOT_LOSSES.get(str(name).removeprefix("neg_")):
            hint = f" That metric is not a loss, so select by {instead!r}."
        raise ValueError(
            f"There is no scorer named {name!r}.{hint} get_scorer_names() lists ours; "
            "scikit-learn's own names go straight into scoring=."
        )
    metric, apply, fixed = _RECIPES[name]
    options = {
        parameter.name
        for parameter in inspect.signature(metric).parameters.values()
        if parameter.kind is parameter.KEYWORD_ONLY
    }
    options -= _SUPPLIED | fixed.keys()
    if unknown := sorted(metric_params.keys() - options):
        raise TypeError(
            f"The scorer {name!r} has no option {unknown[0]!r}. "
            f"Its options are {sorted(options)}."
        )
    return Scorer(name, partial(apply, metric, **fixed), metric_params)

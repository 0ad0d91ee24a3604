"""The way from fitted estimators to the arguments of ``from_predictions``."""

from collections.abc import Callable, Mapping
from operator import itemgetter
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from skcalib._inputs._categories import listing
from skcalib._inputs._models import by_name
from skcalib._meta._follow_up import outcome_for
from skcalib._meta._responses import Responses
from skcalib.plot._base import Display, for_each
from skcalib.plot._canvas import draw_legend


def probabilities(responses: Responses) -> dict[str, Any]:
    """Return a classifier's probabilities and classes."""
    return {"y_proba": responses.y_proba, "labels": responses.labels}


def normals(responses: Responses) -> dict[str, Any]:
    """Return a regressor's means and standard deviations."""
    return {"y_std": responses.y_std, "y_pred": responses.y_pred}


def intervals(responses: Responses) -> dict[str, Any]:
    """Return a regressor's intervals, and the coverage that they claim."""
    if np.ndim(level := responses.confidence_level) > 0:
        raise ValueError(
            f"This Display draws one level, but confidence_level is {level!r}. Choose "
            'one with predict_params={"confidence_level": ...}.'
        )
    return {"y_interval": responses.y_interval, "interval_level": level}


def probabilities_or_normals(responses: Responses) -> dict[str, Any]:
    """Return what a classifier or a regressor states of its uncertainty."""
    return normals(responses) if responses.labels is None else probabilities(responses)


def any_forecast(responses: Responses) -> dict[str, Any]:
    """Return a regressor's intervals if it has any, or else as above."""
    if responses.labels is None and (
        hasattr(responses.inner, "predict_interval") or responses.has_only_quantiles
    ):
        return intervals(responses)
    return probabilities_or_normals(responses)


def _arguments(answers: Any, several: bool) -> dict[str, Any]:
    """Turn each model's arguments into one call's, with dicts for the predictions."""
    if not several:
        return answers
    first, *others = answers.values()
    shared = {key: first[key] for key in ("labels", "interval_level") if key in first}
    for other in others:
        if other.keys() != first.keys():
            raise ValueError(
                f"One estimator gives {list(first)} and another {list(other)}. Draw "
                "them apart, or pass like predictions to from_predictions."
            )
        for key, value in shared.items():
            if not np.array_equal(other[key], value):
                raise ValueError(
                    f"The estimators differ in their {key}: {listing(np.ravel(value))} "
                    f"and {listing(np.ravel(other[key]))}. Draw each with a call of "
                    "its own."
                )
    own = [key for key in first if key not in shared]
    return shared | {k: for_each(answers, "estimator", itemgetter(k)) for k in own}


class EstimatorDisplay(Display):
    """A Display of ``y_true`` beside the predictions that ``_respond`` returns."""

    from_predictions: ClassVar[Callable[..., Any]]
    _respond: ClassVar[Any] = staticmethod(probabilities)

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: Any,
        y: ArrayLike,
        *,
        predict_params: dict[str, Any] | None = None,
        name: str | None = None,
        ax: Any = None,
        **kwargs: Any,
    ) -> Self:
        """Draw what a fitted estimator predicts for ``X``.

        Parameters
        ----------
        estimator : estimator, or dict of them
            Fitted, and perhaps inside a Pipeline or a search. It gives what
            :meth:`from_predictions` takes, through ``predict_proba``,
            ``predict(X, return_std=True)``, ``predict_interval`` or
            ``predict_quantiles``. The keys of a dict name its models.
        X : array-like of shape (n_samples, n_features)
            Rows that the estimator was not fitted on.
        y : array-like of shape (n_samples,)
            Their labels or targets.
        predict_params : dict, default=None
            Keywords for the method that predicts, such as ``subgroups``.
        name : str, default=None
            The name of a single model. By default that of its class.
        ax : as in RiskCoverageDisplay.from_predictions
        **kwargs : dict
            Options of :meth:`from_predictions`. The classes, or the level of
            intervals, come from the estimator.

        Returns
        -------
        Display
            The Display, drawn.
        """
        several = isinstance(estimator, Mapping)
        by_name(estimator, name, "estimator")
        if name is None and not several:
            name = type(estimator).__name__
        answers = for_each(
            estimator,
            "estimator",
            lambda one: cls._ask(Responses(one, X, params=predict_params), y, kwargs),
        )
        given = _arguments(answers, several)
        given = {key: value for key, value in given.items() if value is not None}
        y = outcome_for([*by_name(estimator, None, "estimator").values()], y)
        return cls.from_predictions(y, **given, name=name, ax=ax, **kwargs)

    @classmethod
    def _ask(cls, responses: Responses, y: Any, options: dict) -> dict[str, Any]:
        """Return one model's arguments of ``from_predictions``."""
        if "interval_level" in options and responses.has_only_quantiles:
            responses.quantile_level = options["interval_level"]
            return cls._respond(responses) | {"interval_level": None}
        return cls._respond(responses)


class CurveDisplay(EstimatorDisplay):
    """A Display whose ``_draw`` needs no options but those of its lines."""

    _draw: Callable[..., None]

    def plot(
        self, ax: Any = None, *, legend: bool | str = True, **line_kwargs: Any
    ) -> Self:
        """Draw the curves.

        Parameters
        ----------
        ax : as in RiskCoverageDisplay.from_predictions
        legend : bool or str, default=True
            Whether to draw a legend, or its place, such as "lower right".
        **line_kwargs : dict
            Properties of the models' lines, such as ``color``.

        Returns
        -------
        Display
            This Display.
        """
        self._draw(ax, line_kwargs)
        self.legend_ = draw_legend(self.ax_, legend)
        return self

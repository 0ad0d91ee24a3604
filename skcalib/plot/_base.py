"""The way from fitted estimators to predictions, and from one model to several."""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

from skcalib._inputs._extras import require_extra
from skcalib._inputs._models import by_name, each_model
from skcalib.plot._canvas import prepare_axes, root_figure


def results_by_name(results: Any, name: Any, argument: str, *kinds: type) -> dict:
    """Return the results that a Display was made from, if they are of its kind."""
    named = by_name(results, name, argument)
    for result in named.values():
        if not isinstance(result, kinds):
            raise TypeError(
                f"{argument} must be a {' or a '.join(k.__name__ for k in kinds)}, or "
                f"a dict of them; got {type(result).__name__}. To start from arrays, "
                "use from_predictions."
            )
    return named


def for_each(models: Any, argument: str, compute: Callable[[Any], Any]) -> Any:
    """Do what ``each_model`` does, once it is sure that the result can be drawn."""
    require_extra("report", "matplotlib")
    return each_model(models, argument, compute)


def take_options(function: Callable[..., Any], kwargs: dict[str, Any]) -> dict:
    """Remove from ``kwargs`` the options that ``function`` takes, and return them."""
    wanted = inspect.signature(function).parameters
    return {key: kwargs.pop(key) for key in list(kwargs) if key in wanted}


def check_switch(value: Any, name: str, automatic: bool) -> bool:
    """Return an option that is True, False or "auto" as True or False."""
    if isinstance(value, str) and value == "auto":
        return automatic
    if not isinstance(value, bool | np.bool_):
        raise ValueError(f'{name} must be True, False or "auto"; got {value!r}.')
    return bool(value)


def feature_name(by: Any, feature: str | None) -> str | None:
    """Return what to call the numbers that were binned, or None if there are none."""
    if by is None:
        if feature is not None:
            raise ValueError(
                f"feature={feature!r} only names by. Pass its values as by."
            )
        return None
    names = feature, getattr(by, "name", None), "Feature"
    return next(str(name) for name in names if name not in (None, ""))


class Display:
    """Something that draws on one Axes, and keeps its artists."""

    def _start(self, ax: Any, size: tuple[float, float] = (5.6, 4.0)) -> Any:
        self.ax_ = prepare_axes(ax, size)
        self.figure_ = root_figure(self.ax_)
        return self.ax_

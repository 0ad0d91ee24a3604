"""The way from fitted estimators to predictions, and from one model to several."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from skcalib._inputs._extras import require_extra
from skcalib.plot._canvas import prepare_axes, root_figure


def by_name(models: Any, name: Any, argument: str) -> dict[Any, Any]:
    """Return one thing under ``name``, or a dict of several as it is."""
    if not isinstance(models, Mapping):
        return {name: models}
    if name is not None:
        raise ValueError(
            f"name={name!r} names one curve, but {argument} is a dict, whose keys are "
            "the names. Leave name out."
        )
    if not models:
        raise ValueError(f"{argument} is an empty dict. Give it at least one entry.")
    return dict(models)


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
    """Apply ``compute`` to one model, or to each in a dict, naming one that fails."""
    require_extra("report", "matplotlib")  # before the work, which may be long
    if not isinstance(models, Mapping):
        return compute(models)
    results = {}
    for name, model in by_name(models, None, argument).items():
        try:
            results[name] = compute(model)
        except Exception as error:
            error.add_note(f"This concerns {argument}[{name!r}].")
            raise
    return results


def side_by_side(**arguments: Any) -> Any:
    """Pair up each model's arguments. One that is no dict serves every model."""
    dicts = {key: got for key, got in arguments.items() if isinstance(got, Mapping)}
    if not dicts:
        return tuple(arguments.values())
    (first, names), *rest = dicts.items()
    for key, other in rest:
        if set(other) != set(names):
            raise ValueError(
                f"{first} has the models {list(names)}, but {key} has {list(other)}. "
                "Give both the same keys."
            )
    return {
        name: tuple(
            got[name] if key in dicts else got for key, got in arguments.items()
        )
        for name in names
    }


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

"""One model, its predictions or a metric; or several of them, by name."""

from collections.abc import Callable, Mapping
from typing import Any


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


def each_model(models: Any, argument: str, compute: Callable[[Any], Any]) -> Any:
    """Apply ``compute`` to one model, or to each in a dict, naming one that fails."""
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


def with_names(given: Any, what: str, name_of: Callable[[Any], str]) -> dict[str, Any]:
    """Return one thing, a list or a mapping as a dict with distinct names."""
    if isinstance(given, Mapping):
        pairs = [(str(name), entry) for name, entry in given.items()]
    else:
        entries = given if isinstance(given, list | tuple) else [given]
        pairs = [(name_of(entry), entry) for entry in entries]
    names = [name for name, _ in pairs]
    if not names:
        raise ValueError(f"{what} is empty. Pass at least one.")
    if repeated := [name for name in names if names.count(name) > 1]:
        raise ValueError(
            f"Several {what} are named {repeated[0]!r}. Pass a dict, with a name for "
            "each."
        )
    return dict(pairs)


def function_name(function: Any) -> str:
    """Return the name of a function, also inside a partial."""
    if isinstance(function, str):
        return function
    function = getattr(function, "func", function)
    return getattr(function, "__name__", type(function).__name__)

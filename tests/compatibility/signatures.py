"""The public API as data: each name, with its parameters and their defaults."""

import dataclasses
import importlib
import inspect
import pkgutil
from importlib.util import find_spec
from pathlib import Path

import skcalib

RECORD = Path(__file__).with_name("signatures.json")
UNAVAILABLE = () if find_spec("torch") else ("neural_network",)


def public_objects():
    for package in pkgutil.iter_modules(skcalib.__path__):
        if package.name.startswith(("_", *UNAVAILABLE)):
            continue
        module = importlib.import_module(f"skcalib.{package.name}")
        for name in getattr(module, "__all__", []):
            yield f"{package.name}.{name}", getattr(module, name)


def own_members(cls):
    """Yield the public members that skcalib, and not scikit-learn, defines."""
    for name in dir(cls):
        owner = next((base for base in cls.__mro__ if name in vars(base)), object)
        generated = name.endswith("_request") or name == "get_metadata_routing"
        if name[0] != "_" and not generated and owner.__module__.startswith("skcalib"):
            yield name, getattr(cls, name)


def describe(function):
    """Return parameters as text: "y", "n_bins=15", "*", "**params"."""
    signature = inspect.signature(function)
    parts = []
    for parameter in signature.parameters.values():
        starred = any(part.startswith("*") for part in parts)
        if parameter.kind is parameter.KEYWORD_ONLY and not starred:
            parts.append("*")
        if parameter.name != "self":
            parts.append(str(parameter.replace(annotation=parameter.empty)))
    return parts


def current_api():
    api = {}
    for name, public in public_objects():
        is_result = dataclasses.is_dataclass(public)
        # Users read a result's fields, and do not build one.
        api[name] = [] if is_result else describe(public)
        if is_result:
            fields = [field.name for field in dataclasses.fields(public)]
            api |= {f"{name}.{field}": [] for field in fields if field[0] != "_"}
        if inspect.isclass(public):
            for member, value in own_members(public):
                api[f"{name}.{member}"] = describe(value) if callable(value) else []
    return api


def still_callable(old, new):
    """Tell whether every call that fitted ``old`` means the same under ``new``."""

    def positional(parts):
        stars = [i for i, part in enumerate(parts) if part.startswith("*")]
        return parts[: stars[0]] if stars else parts

    kept = all(part in new for part in old if part != "*")
    optional = all("=" in part or part[0] == "*" for part in new if part not in old)
    in_order = positional(new)[: len(positional(old))] == positional(old)
    return kept and optional and in_order

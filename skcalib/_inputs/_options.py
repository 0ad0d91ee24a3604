"""Checks of scalar options, with one wording for all."""

import numbers
from collections.abc import Collection
from typing import Any

import numpy as np

# The accumulator and the plots keep a table of all bins, however few the rows.
MAX_BINS = 1_000_000


def check_choice(value: Any, name: str, choices: Collection[str]) -> str:
    """Return ``value`` if it is one of the named choices."""
    if not isinstance(value, str) or value not in choices:
        listed = ", ".join(map(repr, choices))
        raise ValueError(f"{name} must be one of {listed}; got {value!r}.")
    return value


def check_flag(value: Any, name: str) -> bool:
    """Return ``value`` if it is True or False."""
    if not isinstance(value, bool | np.bool_):
        raise ValueError(f"{name} must be True or False; got {value!r}.")
    return bool(value)


def check_count(value: Any, name: str, minimum: int = 1) -> int:
    """Return ``value`` if it is an integer of at least ``minimum``.

    Whatever is called ``n_bins`` is also held to ``MAX_BINS``.
    """
    is_integer = isinstance(value, numbers.Integral) and not isinstance(value, bool)
    if not is_integer or int(value) < minimum:
        raise ValueError(
            f"{name} must be an integer of at least {minimum}; got {value!r}."
        )
    if name == "n_bins" and int(value) > MAX_BINS:
        raise ValueError(
            f"n_bins must be at most {MAX_BINS:,}; got {value!r}. Use fewer bins, or "
            'strategy="distinct" where it is offered, for one bin per value.'
        )
    return int(value)


def check_number(
    value: Any,
    name: str,
    low: float = -np.inf,
    high: float = np.inf,
    *,
    closed: bool = False,
) -> float:
    """Return ``value`` if it is finite and between the bounds, or on closed ones."""
    is_real = isinstance(value, numbers.Real) and not isinstance(value, bool)
    number = float(value) if is_real else np.nan
    inside = low <= number <= high if closed else low < number < high
    if not (inside and np.isfinite(number)):
        interval = f"[{low:g}, {high:g}]" if closed else f"({low:g}, {high:g})"
        raise ValueError(f"{name} must be a number in {interval}; got {value!r}.")
    return number


def check_clip(value: Any) -> float:
    """Return a floor for probabilities whose logarithm the kernels can take."""
    return check_number(value, "clip", 1e-300, 0.5)

"""A measure's numbers, as a reader should see them."""

import math
from typing import Any

from skcalib._inference._intervals import Estimate
from skcalib._inference._wording import interval_texts
from skcalib._measures._table import MEASURES


def numbers(key: str, *values: float) -> list[str]:
    """Return a measure's numbers with the same decimals, enough to tell them apart.

    Three numbers are an estimate and its bounds.
    """
    size, width = max(map(abs, values)), max(values) - min(values)
    least = MEASURES[key].decimals
    if size >= 1e7 or 0 < size < 1e-7:
        texts = [f"{value:.2e}" for value in values]
    else:
        decimals = 2 - _exponent(size) if least is None else least
        decimals = max(decimals, 1 - _exponent(size), 0)
        if width > 0:
            decimals = max(decimals, min(-_exponent(width / 2), decimals + 3))
        texts = [f"{value:z.{decimals}f}" for value in values]
        if len(values) == 3:
            (value, low, high), ideal = values, MEASURES[key].ideal
            ideal = ideal if isinstance(ideal, int | float) else 0
            texts = interval_texts(value, low, high, decimals, ideal)
    return [text.replace("-", "\N{MINUS SIGN}") for text in texts]


def _exponent(size: float) -> int:
    return math.floor(math.log10(size)) if size > 0 else 0


def value_and_range(key: str, estimate: Estimate) -> tuple[str, str]:
    """Return an estimate and its interval as texts, empty where there is none."""
    if estimate.value is None:
        return "", ""
    if estimate.low is None or estimate.high is None:
        return numbers(key, estimate.value)[0], ""
    value, low, high = numbers(key, estimate.value, estimate.low, estimate.high)
    return value, f"{low} to {high}"


def float_texts(key: str, value: float, low: float, high: float) -> tuple[str, str]:
    """Do the same for a public result, whose absent numbers are NaN."""
    ends: Any = (None if math.isnan(x) else x for x in (value, low, high))
    return value_and_range(key, Estimate(*ends))

"""The option --bands."""

from collections.abc import Sequence
from itertools import pairwise
from math import isfinite
from typing import Any

from skcalib.cli._tables._numbers import numbers_in_list
from skcalib.cli._tables._words import fold, quoted

_QUARTILES = 4


def read_bands(options: Sequence[str], subgroups: Sequence[str]) -> dict[str, Any]:
    """Return a report's ``n_bands``, with columns spelled as in ``subgroups``."""
    spellings = {fold(name): name for name in subgroups}
    bands: dict[str, Any] = {}
    for option in options:
        name, equals, text = option.rpartition("=")
        if not equals or fold(option) in spellings:
            name, equals = option, ""
        if name not in subgroups:
            name = spellings.setdefault(fold(name), name)
        if name in bands:
            raise ValueError(f"--bands names {quoted(name)} twice. Name it once.")
        bands[name] = _cut_points(text, option) if equals else _QUARTILES
    return bands


def _cut_points(text: str, option: str) -> list[float]:
    words = text.removesuffix(";").split(";") if ";" in text else text.split(",")
    numbers = numbers_in_list([word.strip() for word in words])
    cuts = [number for number in numbers if number is not None and isfinite(number)]
    if len(cuts) < len(words) or any(low >= high for low, high in pairwise(cuts)):
        raise ValueError(
            f"--bands {quoted(option)} needs rising numbers. Write it like age=45,65 "
            "or bmi=18.5,25, or with decimal commas like 'bmi=18,5;25'."
        )
    return cuts

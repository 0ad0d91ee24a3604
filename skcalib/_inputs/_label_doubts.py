"""Signs that the columns do not follow the sorted labels, as they are taken to."""

import os
import warnings
from typing import Any

import numpy as np

from skcalib._inputs._categories import listing
from skcalib._inputs._column_names import given_names, name_as_text


def ignore_labels(levels: np.ndarray) -> np.ndarray:
    """Return the labels that stand apart from column numbers, as -100 or 255 do."""
    if levels.dtype.kind not in "fiu" or 0 <= levels[0] <= levels[-1] < 99:
        return levels[:0]
    values, count = levels.astype(np.float64), len(levels)
    # Signs, and a mask of 0 and 255, are classes.
    if np.abs(values).max() <= 1 or (count == 2 and values[0] == 0):
        return levels[:0]
    apart = (values <= -9) | (values == -1) | (values >= max(99, 2 * count))
    rest = values[~apart]
    are_columns = 2 * len(rest) >= count and rest[0] >= 0 and rest[-1] <= count
    return levels[apart & are_columns]


def doubt_of_order(y: Any, scores: Any, levels: np.ndarray) -> str | None:
    """Say what suggests another order of a matrix's columns, if anything does."""
    labels = levels.tolist()
    present = set(labels)
    declared = [level for level in _declared_order(y) if level in present]
    if declared and declared != labels:
        return f"The labels are declared in the order {listing(declared)}"
    names = given_names(scores) or []
    texts = list(map(name_as_text, names))
    prefix = os.path.commonprefix(texts)  # noqa: RUF071
    cut = max(map(prefix.rfind, "_ .:=")) + 1
    place = {name_as_text(label): index for index, label in enumerate(labels)}
    places = [place.get(text[cut:], -1) for text in texts]
    # A few numbers in common are chance, as in the columns 1 to 3 of a wider frame.
    telling = isinstance(labels[0], str) or -1 not in places
    if telling and any(own not in (-1, at) for at, own in enumerate(places)):
        return f"The columns are named {listing(names)}"
    return None


def _declared_order(y: Any) -> list[Any]:
    dtype = next(iter(y.dtypes)) if hasattr(y, "columns") else getattr(y, "dtype", None)
    is_ordered = getattr(dtype, "ordered", False) or type(dtype).__name__ == "Enum"
    return list(getattr(dtype, "categories", ())) if is_ordered else []


def warn_of_doubt(doubt: str, classes: np.ndarray, argument: str) -> None:
    """Warn that the columns are read as ``classes``, though ``doubt`` says not."""
    warnings.warn(
        f"{doubt}, but the columns are taken to be the classes {listing(classes)}. "
        f"Pass {argument}= with the class labels in column order.",
        stacklevel=5,
    )

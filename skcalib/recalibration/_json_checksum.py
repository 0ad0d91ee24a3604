"""A checksum of a file's values, which survives jq and JavaScript.

They write 1.0 as 1, and JavaScript writes -0.0 as 0.
"""

import hashlib
import json
from collections.abc import Callable, Iterator
from functools import partial
from itertools import combinations
from typing import Any

_EXACT_INTEGERS = 2**53
_INTEGER_ATTRIBUTES = "n_features_in_", "positive_column", "logit_exponent"
# Version 1 hashed numbers as Python spells them, which the file may no longer show:
# the first may have been floats, and a zero among the second may have been negative.
_EITHER_TYPE = "pooled_size", "pos_label", "classes_", "subgroups_"
_EITHER_SIGN = "knots_", "bin_edges_"


def checksum(body: Any) -> str:
    """Return the SHA-256 of the values, with whole numbers spelled as integers."""
    return _sha256(_map_numbers(body, _shortest))


def matches(body: Any, expected: Any, version: int) -> bool:
    """Tell whether this is the checksum of what ``with_floats`` returned."""
    if version > 1:
        return checksum(body) == expected
    return any(_sha256(spelling) == expected for spelling in _spellings(body))


def with_floats(node: Any) -> Any:
    """Return a file's values with floats wherever only floats can have been saved."""
    if isinstance(node, list):
        return [with_floats(entry) for entry in node]
    if not isinstance(node, dict):
        return node
    if str(node.get("dtype")).startswith("float"):
        return _map_numbers(node, float)
    node = {key: with_floats(value) for key, value in node.items()}
    if isinstance(fitted := node.get("fitted"), dict):
        for name, value in fitted.items():
            if type(value) is int and name not in _INTEGER_ATTRIBUTES:
                fitted[name] = float(value)
    return node


def _spellings(body: Any) -> Iterator[Any]:
    """Yield the body, and then each other way in which Python may have spelled it."""
    yield body
    plain = _sha256(body)
    doubtful = [
        name
        for name in _EITHER_TYPE + _EITHER_SIGN
        if _sha256(_respelled(body, (name,))) != plain
    ]
    for count in range(1, len(doubtful) + 1):
        yield from map(partial(_respelled, body), combinations(doubtful, count))


def _respelled(node: Any, names: tuple[str, ...]) -> Any:
    if isinstance(node, list):
        return [_respelled(entry, names) for entry in node]
    if not isinstance(node, dict) or "dtype" in node:
        return node
    return {
        key: _map_numbers(value, float if key in _EITHER_TYPE else lambda x: x or -0.0)
        if key in names
        else _respelled(value, names)
        for key, value in node.items()
    }


def _map_numbers(node: Any, change: Callable[[Any], Any]) -> Any:
    if isinstance(node, list):
        return [_map_numbers(entry, change) for entry in node]
    if isinstance(node, dict):
        return {key: _map_numbers(value, change) for key, value in node.items()}
    return change(node) if type(node) in (int, float) else node


def _shortest(number: float) -> float:
    return int(number) if abs(number) < _EXACT_INTEGERS and number % 1 == 0 else number


def _sha256(body: Any) -> str:
    # Of the values, not of the text: indentation and line ends are free to change.
    text = json.dumps(body, sort_keys=True, separators=(",", ":"))
    return hashlib.sha256(text.encode()).hexdigest()

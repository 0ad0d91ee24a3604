"""Features become small integer codes, and a set of codes becomes words again.

Code 0 is a missing value. Numbers and dates have a code for each band between their
cuts. Texts have one for each level, and a last one for all rare or unseen levels.
"""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from skcalib._inputs._column_names import name_as_text
from skcalib._inputs._feature_table import EPOCH, Feature

MISSING = 0
_MOST_LEVELS = 254  # so that a code fits in a byte
_SLACK = 0.5  # of a band's rows, by which a cut may move to a rounder number


class Coding(NamedTuple):
    """How one feature is coded. ``list(coding)`` is plain JSON data."""

    name: str
    kind: str  # "number", "date" or "text"
    marks: list[Any]  # rising cuts, each of which ends a band; or the levels

    @property
    def n_codes(self) -> int:
        """The number of codes, at most 256."""
        return len(self.marks) + 2

    @property
    def is_ordered(self) -> bool:
        """Whether the codes from 1 on rise with the feature."""
        return self.kind != "text"

    def encode(self, feature: Feature) -> np.ndarray:
        """Return each row's code, as uint8."""
        if not self.is_ordered:
            _, positions, texts = feature.as_text()
            exact = {level: code for code, level in enumerate(self.marks, 1)}
            alike = {name_as_text(level): code for level, code in exact.items()}
            other = self.n_codes - 1
            codes = [exact.get(t) or alike.get(name_as_text(t), other) for t in texts]
            return np.array([*codes, MISSING], np.uint8)[positions]
        values = feature.values
        missing = values < 0 if feature.kind == "text" else np.isnan(values)
        if feature.kind != self.kind and not missing.all():
            raise ValueError(
                f"The feature {self.name!r} held {self.kind}s, but now holds "
                f"{feature.kind}s. Convert it to the type that it had."
            )
        with np.errstate(over="ignore"):  # in single precision, 0.1 lies above 0.1
            cuts = np.array(self.marks, np.result_type(values, np.float32))
        return ((np.searchsorted(cuts, values) + 1) * ~missing).astype(np.uint8)

    def describe(self, codes: Iterable[int]) -> str:
        """Name the rows with these codes, as in "age > 70" or "ward is A or C"."""
        held = np.zeros(self.n_codes, bool)
        held[list(codes)] = True
        if not self.is_ordered:
            return self._describe_levels(held)
        if held[1:].all() or not held[1:].any():
            if held[MISSING] and held[1]:
                return f"{self.name} is anything"
            return f"{self.name} is {'' if held[MISSING] else 'not '}missing"
        ends = np.flatnonzero(np.diff(held[1:], prepend=False, append=False))
        parts = [self._describe_band(*pair) for pair in ends.reshape(-1, 2)]
        return " or ".join(parts + ["missing"] * bool(held[MISSING]))

    def _describe_band(self, start: int, stop: int) -> str:
        if stop > len(self.marks):
            return f"{self.name} > {self._spell(start - 1)}"
        low = f"{self._spell(start - 1)} < " if start else ""
        return f"{low}{self.name} <= {self._spell(stop - 1)}"

    def _spell(self, index: int) -> str:
        cut = self.marks[index]
        if self.kind == "date":
            moment = EPOCH + np.timedelta64(round(cut * 86_400), "s")
            return str(moment).removesuffix("T00:00:00")
        return str(float(cut)).removesuffix(".0")

    def _describe_levels(self, held: np.ndarray) -> str:
        # Only a negation can name the rare and the unseen levels.
        negated = held[-1]
        names = [
            level if level.strip() and level != "missing" else repr(level)
            for level, is_held in zip(self.marks, held[1:-1], strict=True)
            if is_held != negated
        ] + ["missing"] * bool(held[MISSING] != negated)
        if not names:
            return f"{self.name} is {'anything' if negated else 'nothing'}"
        if negated and len(names) > 1:
            return f"{self.name} is neither {_listed(names, 'nor')}"
        return f"{self.name} is {'not ' if negated else ''}{_listed(names, 'or')}"


def _listed(names: list[str], word: str) -> str:
    return f" {word} ".join(filter(None, (", ".join(names[:-1]), names[-1])))


def all_of(conditions: Sequence[str]) -> str:
    """Join the words for several features, as in "(ward is A or C) and age > 70"."""
    if len(conditions) == 1:
        return conditions[0]
    return " and ".join(f"({c})" if re.search(" n?or ", c) else c for c in conditions)


def learn_codings(
    table: Mapping[str, Feature],
    n_bands: int = 32,
    min_count: int = 10,
    groups: np.ndarray | None = None,
) -> list[Coding]:
    """Cut numbers at round values near their quantiles, into up to 254 bands.

    A text's level gets a code if ``min_count`` rows, or groups, have it; so an
    identifier gets none. A flag, 0/1 or 1/2, has levels. No outcome is looked at.
    """
    codings = []
    for name, feature in table.items():
        if feature.kind != "text":
            rising = np.sort(feature.values[np.isfinite(feature.values)])
            if feature.kind == "date" or not _is_flag(rising):
                codings.append(Coding(name, feature.kind, _cuts(rising, n_bands)))
                continue
        levels = _common_levels(feature.as_text(), min_count, groups)
        codings.append(Coding(name, "text", levels))
    return codings


def encode_table(codings: Sequence[Coding], table: Mapping[str, Feature]) -> np.ndarray:
    """Return the codes as uint8 of shape (n_features, n_rows)."""
    return np.stack([coding.encode(table[coding.name]) for coding in codings])


def _is_flag(rising: np.ndarray) -> bool:
    if not len(rising) or rising[0] not in (0, 1):
        return False
    return bool(rising[-1] == rising[0] + 1 and np.isin(rising, rising[[0, -1]]).all())


def _common_levels(
    feature: Feature, min_count: int, groups: np.ndarray | None
) -> list[str]:
    positions, span = feature.values + 1, len(feature.texts) + 1
    if groups is not None:
        positions = np.unique(groups.astype(np.int64) * span + positions) % span
    counts = np.bincount(positions, minlength=span)[1:]
    common = np.argsort(-counts, kind="stable")[:_MOST_LEVELS]
    return [feature.texts[i] for i in np.sort(common[counts[common] >= min_count])]


def _cuts(rising: np.ndarray, n_bands: int) -> list[float]:
    distinct = rising[np.append(True, rising[1:] > rising[:-1])[: len(rising)]]
    if len(distinct) <= n_bands:
        spans = list(pairwise(distinct))
    else:
        steps = np.arange(1, n_bands)[:, None] + [-_SLACK, _SLACK]
        low, last = rising[(steps * len(rising) / n_bands).astype(np.intp)].T
        # Ties may fill the top quantiles; the cut then goes below them.
        after = np.searchsorted(distinct, last, "right").clip(max=len(distinct) - 1)
        spans = list(zip(np.minimum(low, distinct[-2]), distinct[after], strict=True))
    # By way of text, a single-precision 0.1 becomes the 0.1 that was meant.
    return sorted({_roundest(float(str(a)), float(str(b))) for a, b in spans})


def _roundest(low: float, high: float) -> float:
    """Return the number with the fewest digits from ``low`` to just under ``high``."""
    top = math.floor(math.log10(max(abs(low), abs(high))))
    for power in range(top, max(top - 15, -300), -1):
        for step in 5, 1:
            units = math.ceil(round(low / 10.0**power / step, 9)) * step
            if low <= (cut := float(f"{units}e{power}")) < high:
                return cut
    return low

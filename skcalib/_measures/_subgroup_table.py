"""The result of ``subgroup_calibration``."""

import math
from collections import Counter
from dataclasses import dataclass
from typing import Any

from skcalib._inference._intervals import LEAST_UNITS
from skcalib._inference._wording import (
    CLIPPED,
    HIDDEN,
    columns,
    count,
    interval_texts,
    is_just_above_zero,
    percent,
    points,
)

_MOST_PRINTED = 40
MANY_VALUES = 20
NOT_FOLLOWED = "A subgroup in which nobody is followed to the horizon is not judged."
_FAULTS = {
    "too narrow": "the intervals are too narrow",
    "too wide": "the intervals are too wide",
    "uneven": "the predictions are off in some ranges",
}


@dataclass(frozen=True)
class SubgroupError:
    """The calibration error of one subgroup.

    Attributes
    ----------
    feature : str or None
        The name of the feature, if it has one.
    level : object
        Its level, a band such as ``"18 to 34"``, or None where it is missing.
    value, low, high : float
        The error and its interval: the binned l2 error of a classifier, or the
        distance of a regressor's coverage from the stated level.
    pvalue : float
        For the hypothesis of no error, corrected as the interval is. A classifier's is
        that of the combined test. A regressor's is one-sided.
    observed, expected : float
        The share of events and its mean prediction, or the coverage and its level.
        A marginal error reports the top label's.
    observed_low, observed_high : float
        The interval of ``observed``.
    n_rows, n_groups : int
        The rows of positive weight, and the groups that they come from.
    direction : str or None
        How it errs, if that is shown. Probabilities are "too low", "too high", "too
        extreme", "too moderate", or else "uneven". A regressor's intervals are "too
        narrow" or "too wide".
    repeats_outcome : bool
        Whether its feature selects rows by their outcome. The error then says nothing
        of the model, and has no direction.

    Examples
    --------
    >>> from skcalib.verification import subgroup_calibration
    >>> y_true, site = [0, 0, 0, 1] * 25 + [0, 1] * 50, ["A"] * 100 + ["B"] * 100
    >>> worst = subgroup_calibration(y_true, [0.5] * 200, site).worst
    >>> worst.level, worst.observed, worst.expected, worst.direction
    ('A', 0.25, 0.5, 'too high')
    """

    feature: Any
    level: Any
    value: float
    low: float
    high: float
    pvalue: float
    observed: float
    expected: float
    observed_low: float
    observed_high: float
    n_rows: int
    n_groups: int
    direction: str | None = None
    repeats_outcome: bool = False

    @property
    def name(self) -> str:
        """The feature and its level, as in ``"sex: female"``."""
        level = "missing" if self.level is None else str(self.level)
        return level if self.feature is None else f"{self.feature}: {level}"

    @property
    def miscalibrated(self) -> bool:
        """Whether the interval excludes 0."""
        return self.low > 0


@dataclass(frozen=True)
class SubgroupCalibration:
    """The calibration error of each subgroup. Prints as a sentence and a table.

    ``pandas.DataFrame(result.subgroups)`` makes a data frame of it.

    Attributes
    ----------
    subgroups : tuple of SubgroupError
        Feature after feature, with the levels in order.
    overall : SubgroupError
        All rows together, with the level "overall" and no correction. Beside three or
        more classes, it is the marginal error.
    measure : {"l2", "coverage"}
        What the errors are of: a classifier or a regressor.
    confidence_level : float
        As asked.
    simultaneous : bool
        As asked.

    Examples
    --------
    >>> from skcalib.verification import subgroup_calibration
    >>> y_true = [0, 0, 0, 1] * 25 + [1, 1, 1, 0] * 25
    >>> result = subgroup_calibration(y_true, [0.5] * 200, ["A"] * 100 + ["B"] * 100)
    >>> result.overall.value, [group.miscalibrated for group in result.subgroups]
    (0.0, [True, True])
    """

    subgroups: tuple[SubgroupError, ...]
    overall: SubgroupError
    measure: str
    confidence_level: float
    simultaneous: bool

    @property
    def worst(self) -> SubgroupError:
        """The subgroup with the largest lower bound, or else the largest error.

        The largest estimate alone would mostly name the smallest subgroup.
        """
        return max(self.subgroups, key=severity)

    def __str__(self) -> str:
        judged, worst = fair_subgroups(self), self.worst
        sentences = [self._finding(judged)] if judged else []
        if judged and worst.direction:
            sentences.append(f"There {fault(worst.direction)}.")
        if any(group.repeats_outcome for group in self.subgroups):
            sentences.append("Subgroups that repeat the outcome are not judged.")
        if not all(map(is_followed, self.subgroups)):
            sentences.append(NOT_FOLLOWED)
        if self.measure == "l2" and any(group.value == 0 for group in judged):
            sentences.append(f"An error of 0 is an estimate {CLIPPED}.")
        if any(is_just_above_zero(group.value) for group in self.subgroups):
            sentences.append(f"An error of >0: {HIDDEN}.")
        return f"{' '.join(sentences + uncut_features(self))}\n\n{self._table()}"

    def _finding(self, judged: list[SubgroupError]) -> str:
        worst, total = self.worst, len(judged)
        n_off = sum(group.miscalibrated for group in judged)
        scope = "for all subgroups together" if self.simultaneous else "for each alone"
        what = "calibration error" if self.measure == "l2" else "error in coverage"
        opening = (
            f"Miscalibration is shown in {n_off} of {total} subgroups. The worst is"
        )
        if not n_off:
            opening = (
                f"No subgroup of {total} is shown to be miscalibrated, but errors up "
                f"to {points(max(group.high for group in judged))} percentage "
                "points remain possible. The largest estimate belongs to"
            )
        return (
            f'{opening} "{worst.name}", whose {what} is {points(worst.value)} '
            f"percentage points ({points(worst.low)} to {points(worst.high)}, with "
            f"{percent(self.confidence_level)} confidence {scope})."
        )

    def _table(self) -> str:
        shown = list(self.subgroups)
        if len(shown) > _MOST_PRINTED:
            shown = sorted(shown, key=prominence, reverse=True)[:_MOST_PRINTED]
        cells = [["", "rows", "observed", "expected", "error", "low", "high", ""]]
        for group in (*shown, self.overall):
            rates = f"{group.observed:.3f}", f"{group.expected:.3f}"
            error = interval_texts(group.value, group.low, group.high, 3)
            cells.append(
                [group.name, f"{group.n_rows:,}", *rates, *error, remark(group)]
            )
        lines = [columns(cells)]
        if hidden := len(self.subgroups) - len(shown):
            lines.append(f"({hidden:,} more subgroups are not shown)")
        return "\n".join(lines)


def severity(group: SubgroupError) -> tuple[bool, float, float, float]:
    """Return the key by which the worst subgroup comes last."""
    return _is_fair(group), group.low, group.value, -group.pvalue


def prominence(group: SubgroupError) -> tuple:
    """Return the key by which a list is cut short. Tiny subgroups' errors are noise."""
    is_fair, low, *estimate = severity(group)
    return is_fair, low, group.n_groups >= LEAST_UNITS, *estimate


def fair_subgroups(result: SubgroupCalibration) -> list[SubgroupError]:
    """Return the subgroups that have outcomes, and were not selected by them."""
    return list(filter(_is_fair, result.subgroups))


def _is_fair(group: SubgroupError) -> bool:
    return is_followed(group) and not group.repeats_outcome


def is_followed(group: SubgroupError) -> bool:
    """Tell whether a subgroup has an observed rate, which censoring may deny it."""
    return not math.isnan(group.observed)


def remark(group: SubgroupError) -> str:
    """Return the word beside a subgroup in a table."""
    if not _is_fair(group):
        return "not judged" if group.repeats_outcome else "not followed"
    return group.direction or ""


def fault(direction: str) -> str:
    """Return a direction as a clause."""
    return _FAULTS.get(direction, f"the predictions are {direction}")


def uncut_features(result: SubgroupCalibration, command: str = "") -> list[str]:
    """Say how to cut each feature that has many numbers as its levels."""
    numeric = (g for g in result.subgroups if isinstance(g.level, int | float))
    sentences = []
    for feature, n_levels in Counter(group.feature for group in numeric).items():
        if n_levels > MANY_VALUES and feature not in ("class", "predicted"):
            name = "The subgroup column" if feature is None else f'"{feature}"'
            bands = "4" if feature is None else f"{{{feature!r}: 4}}"
            sentences.append(
                f"{name} has {count(n_levels, 'number')}, each judged on its own few "
                "rows. If they are amounts and not codes, cut them into bands with "
                f"n_bands={bands}{command}, or give a list of cut points there."
            )
    return sentences

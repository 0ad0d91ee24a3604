"""The result of ``subgroup_calibration``."""

from dataclasses import dataclass
from typing import Any

from skcalib._inference._wording import columns, percent, points

_MOST_PRINTED = 40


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
        For the hypothesis of no error, one-sided, and corrected as the interval is.
    observed, expected : float
        The share of events and its mean prediction, or the coverage and its level.
        A marginal error reports the top label's.
    observed_low, observed_high : float
        The interval of ``observed``.
    n_rows, n_groups : int
        The rows of positive weight, and the groups that they come from.

    Examples
    --------
    >>> from skcalib.verification import subgroup_calibration
    >>> y_true, site = [0, 0, 0, 1] * 25 + [0, 1] * 50, ["A"] * 100 + ["B"] * 100
    >>> worst = subgroup_calibration(y_true, [0.5] * 200, site).worst
    >>> worst.level, worst.observed, worst.expected
    ('A', 0.25, 0.5)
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
        return max(self.subgroups, key=_severity)

    def __str__(self) -> str:
        worst, total = self.worst, len(self.subgroups)
        n_off = sum(group.miscalibrated for group in self.subgroups)
        scope = "for all subgroups together" if self.simultaneous else "for each alone"
        what = "calibration error" if self.measure == "l2" else "error in coverage"
        opening = (
            f"Miscalibration is shown in {n_off} of {total} subgroups. The worst is"
        )
        if not n_off:
            opening = (
                f"No subgroup of {total} is shown to be miscalibrated, but errors up "
                f"to {points(max(group.high for group in self.subgroups))} percentage "
                "points remain possible. The largest estimate belongs to"
            )
        sentence = (
            f'{opening} "{worst.name}", whose {what} is {points(worst.value)} '
            f"percentage points ({points(worst.low)} to {points(worst.high)}, with "
            f"{percent(self.confidence_level)} confidence {scope})."
        )
        return f"{sentence}\n\n{self._table()}"

    def _table(self) -> str:
        shown = list(self.subgroups)
        if len(shown) > _MOST_PRINTED:
            shown = sorted(shown, key=_severity, reverse=True)[:_MOST_PRINTED]
        cells = [["", "rows", "observed", "expected", "error", "low", "high"]]
        for group in (*shown, self.overall):
            shares = group.observed, group.expected, group.value, group.low, group.high
            cells.append(
                [group.name, f"{group.n_rows:,}", *(f"{x:.3f}" for x in shares)]
            )
        lines = [columns(cells)]
        if hidden := len(self.subgroups) - len(shown):
            lines.append(f"({hidden:,} more subgroups are not shown)")
        return "\n".join(lines)


def _severity(group: SubgroupError) -> tuple[float, float]:
    return group.low, group.value

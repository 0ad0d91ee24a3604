"""A search for the rows that a model fails, without naming the groups."""

import warnings
from typing import Any

import joblib
import numpy as np
from numpy.typing import ArrayLike

from skcalib._censoring._predictions import Risks, read_risks
from skcalib._inference._bin_variance import bound_rates
from skcalib._inference._cautions import caution
from skcalib._inference._combined import combined_test
from skcalib._inference._design import (
    count_groups,
    read_tail,
    subset,
    with_plain_design,
)
from skcalib._inference._tails import normal_score
from skcalib._inputs._arrays import check_same_length
from skcalib._inputs._categories import Categories
from skcalib._inputs._feature_codes import Coding, all_of, encode_table, learn_codings
from skcalib._inputs._feature_table import Feature, read_table
from skcalib._inputs._lazy import compute_together
from skcalib._inputs._options import check_choice, check_count
from skcalib._inputs._predictions import Predictions
from skcalib._inputs._random import read_random_state
from skcalib._measures._subgroups import alarm_level, repeating_the_labels
from skcalib._numerics._averages import weighted_mean
from skcalib.verification._segment_scan import Rule, list_choices, rows_of
from skcalib.verification._segment_split import OVERALL_SHARE, Candidate, SampleSplit
from skcalib.verification._segment_table import (
    ALL_ROWS,
    Segment,
    SegmentSearch,
    Selector,
    judged_scores,
)

_N_BANDS, _N_BINS = 32, 15
# A level of a text is named only if so many rows, or groups, have it.
_ROWS_PER_LEVEL, _GROUPS_PER_LEVEL = 10, 4
_Figures = tuple[float, float, float, float, float]


def find_miscalibrated_segments(
    y_true: ArrayLike,
    y_proba: ArrayLike,
    features: Any,
    *,
    confidence_level: float = 0.9,
    min_rows: int = 25,
    max_conditions: int = 3,
    max_segments: int = 5,
    kind: str = "auto",
    groups: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    pos_label: Any = None,
    labels: ArrayLike | None = None,
    random_state: Any = 0,
) -> SegmentSearch:
    """Search for short rules, such as "age > 70 and ward is C", that the model fails.

    The rows, or groups, are split in two at random. Each half searches the features
    and the prediction for rules with large residuals, and the other half tests them.
    The level is shared among those few rules and a test of all rows, so it holds
    however much was searched. Every pair of features is tried, which finds errors that
    no single feature shows. Of more than 48 features, the most promising are paired.

    Parameters
    ----------
    y_true, y_proba : as in calibration_interval
    features : data frame, dict of columns, or array-like of shape (n_samples, ...)
        Numbers, dates, text, categories or booleans, with any missing values; the
        model need not have used them. Numbers are cut at round values, so pass codes
        as text or categories. Pass only what is known when the prediction is made:
        rows selected by their outcome make a perfect model look miscalibrated.
    confidence_level : float, default=0.9
        The level of the intervals, for all segments together. A calibrated model has
        a segment listed in at most 5% of samples, or 1 minus a level above 0.95.
    min_rows : int, default=25
        The least rows that a segment has in each half, and so behind its figures.
    max_conditions : int, default=3
        The most conditions in a rule.
    max_segments : int, default=5
        The most segments that are listed.
    kind : {"auto", "binary", "top-label"}, default="auto"
        What is judged: an event's probability, or that of the predicted class, which
        "auto" takes for three or more classes.
    groups, sample_weight, pos_label, labels : as in calibration_interval
    random_state : int, RandomState, Generator or None, default=0
        Seeds the split. Trying several until a segment appears voids the level.

    Returns
    -------
    SegmentSearch
        With ``segments``, ``pvalue`` and ``overall``.

    See Also
    --------
    subgroup_calibration : Judges subgroups that you name, with all of their rows.

    Examples
    --------
    >>> import numpy as np
    >>> from skcalib.verification import find_miscalibrated_segments
    >>> rng = np.random.default_rng(0)
    >>> age, ward = rng.integers(20, 90, 6000), rng.choice(list("ABC"), 6000)
    >>> y_proba = rng.uniform(0.1, 0.5, 6000)
    >>> y_true = rng.random(6000) < y_proba + 0.3 * ((age > 70) & (ward == "C"))
    >>> features = {"age": age, "ward": ward}
    >>> (segment,) = find_miscalibrated_segments(y_true, y_proba, features).segments
    >>> segment.rule, segment.direction
    ('age > 70 and ward is C', 'too low')
    """
    tail, level = read_tail(confidence_level), alarm_level(confidence_level)
    min_rows = check_count(min_rows, "min_rows")
    max_conditions = check_count(max_conditions, "max_conditions")
    max_segments = check_count(max_segments, "max_segments")
    check_choice(kind, "kind", ("auto", "binary", "top-label"))
    features, y_true, y_proba, groups, sample_weight = compute_together(
        features, y_true, y_proba, groups, sample_weight
    )
    given = read_risks(y_true, y_proba, sample_weight, pos_label, labels, kind, groups)
    table, rows = read_table(features), with_plain_design(_one_column(given))
    column = given.positive if given.kind == "binary" else None
    scores = judged_scores(y_proba, column)
    check_same_length(y_proba=scores.values, features=next(iter(table.values())).values)
    codings, codes, unused = _code(table, given, rows)

    split = SampleSplit(rows, codes, min_rows)
    halves = _halves(rows, codes, read_random_state(random_state))
    choices = list_choices(codings, codes)
    tested = split.candidates(halves, choices, max_conditions, max_segments)
    test = combined_test(rows, _N_BINS)
    whole = Candidate(
        *((), test.ratio.direction, OVERALL_SHARE, np.arange(len(rows))),
        min(float(test.ratio.adjusted()) / OVERALL_SHARE, 1.0),
    )

    def segment(one: Candidate) -> Segment:
        rule = tuple(sorted(one.rule, key=lambda condition: condition.feature))
        words = [codings[f].describe(np.flatnonzero(held)) for f, held, _ in rule]
        part = subset(rows, one.held_out)
        return Segment(
            all_of(words) or ALL_ROWS,
            *_figures(part, one, tail, level),
            *(one.pvalue, int(rows_of(rule, codes).sum()), len(part)),
            count_groups(part.groups, len(part)),
            int(np.count_nonzero(part.judged().happened)),
            ("too low" if one.sign > 0 else "too high") if one.pvalue < level else None,
            _selector(rule, codings, table, scores, column),
        )

    pvalues = [one.pvalue for one in tested]
    confirmed = [one for one in (whole, *tested) if one.pvalue < level]
    segments = map(segment, split.distinct(confirmed, level, max_segments))
    return SegmentSearch(
        segments=tuple(sorted(segments, key=lambda s: -min(abs(s.low), abs(s.high)))),
        pvalue=min(1.0, float(test.pvalue) / OVERALL_SHARE, *pvalues),
        overall=segment(whole),
        confidence_level=float(confidence_level),
        false_alarm_rate=round(level, 12),
        unused=unused,
        caution=caution(rows),
    )


def _one_column(rows: Risks) -> Risks:
    if not isinstance(rows, Predictions):
        return rows
    scores, events, weights = rows.judged()
    return Predictions(scores, events, np.arange(2), 1, "binary", weights, rows.groups)


def _code(
    table: dict[str, Feature], given: Risks, rows: Risks
) -> tuple[list[Coding], np.ndarray, dict[str, str]]:
    """Code the features that can be searched and then the prediction; name the rest."""
    if given.rows is not None:
        table = {k: f._replace(values=f.values[given.rows]) for k, f in table.items()}
    own = "prediction" if given.kind == "binary" else "confidence"
    own = f"the model's {own}" if own in table else own
    table = table | {own: Feature("number", rows.proba)}
    least = _ROWS_PER_LEVEL if rows.groups is None else _GROUPS_PER_LEVEL
    codings = learn_codings(table, _N_BANDS, least, rows.groups)
    codes = encode_table(codings, table)
    unused = {}
    for coding, one in zip(codings[:-1], codes, strict=False):
        if one.min() == one.max():
            is_rare = not coding.marks and len(table[coding.name].texts) > 1
            rare = "rare" if rows.groups is None else "in few groups"
            unused[coding.name] = (
                f"each of its values is {rare}" if is_rare else "it has one value"
            )
        elif repeating_the_labels(given, {own: Categories(one, one.astype(np.intp))}):
            unused[coding.name] = "it repeats the outcome"
            warnings.warn(
                f"features[{coding.name!r}] repeats y_true, so it is left out. Rows "
                "selected by their outcome make even a perfect model look "
                "miscalibrated.",
                stacklevel=3,
            )
    used = [i for i, coding in enumerate(codings) if coding.name not in unused]
    return [codings[i] for i in used], codes[used], unused


def _halves(
    rows: Risks, codes: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Split without regard to the outcomes or to the rows' order. Groups stay whole."""
    mixed = rows.proba.astype(np.float64)
    for factor, one in zip(rng.random(len(codes)), codes, strict=True):
        mixed += factor * one
    order = np.argsort(mixed, kind="stable")[rng.permutation(len(rows))]
    first = np.arange(len(rows)) % 2 == 0
    if rows.groups is not None:
        first = rng.permutation(rows.groups.max() + 1)[rows.groups[order]] % 2 == 0
    return order[first], order[~first]


def _figures(part: Risks, one: Candidate, tail: float, level: float) -> _Figures:
    """Return observed, expected, and their gap with its bounds."""
    column, index = part.judged(), np.zeros(len(part), np.intp)
    observed = min(max(weighted_mean(column.events, part.weights), 0.0), 1.0)
    expected = weighted_mean(column.scores, part.weights)
    low, high = bound_rates(column, index, part.groups)(tail * one.share)[:, 0]
    gap, ends = observed - expected, [min(low, observed), max(high, observed)]
    ends = [float(end - expected) for end in ends]
    if one.pvalue < level and ends[0] <= 0 <= ends[1]:
        # The test sees more than this interval. Half of Miettinen's bound is safe.
        critical, seen = normal_score(np.array([level, one.pvalue]) * one.share)
        ends[gap < 0] = gap * float(1 - critical / seen) / 2
    return observed, expected, gap, ends[0], ends[1]


def _selector(
    rule: Rule,
    codings: list[Coding],
    table: dict[str, Feature],
    scores: Feature,
    column: int | None,
) -> Selector:
    conditions = [(codings[feature], held) for feature, held, _ in rule]
    if not rule or rule[-1].feature < len(codings) - 1:
        return Selector(tuple(table), tuple(conditions), None, column)
    coding, held = conditions.pop()
    searched = joblib.hash(table), held[coding.encode(scores)]
    return Selector(tuple(table), tuple(conditions), (coding, held), column, searched)

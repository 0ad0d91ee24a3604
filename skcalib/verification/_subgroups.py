"""Calibration within each subgroup."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betainc, ndtri

from skcalib._inputs._categories import Categories
from skcalib._inputs._options import check_flag, check_number
from skcalib._inputs._predictions import Column, Predictions
from skcalib._inputs._regression import GaussianPredictions
from skcalib.verification._design import (
    count_patients,
    n_phantoms,
    rate_bounds,
    read_tail,
    with_plain_design,
)
from skcalib.verification._forecasts import Forecasts, read_forecasts
from skcalib.verification._gaps import BinnedResiduals, read_binning
from skcalib.verification._interval import describe_error
from skcalib.verification._strata import read_features, strata_of
from skcalib.verification._subgroup_table import SubgroupCalibration, SubgroupError

# With fewer rows, subgroups can match the labels by chance.
_ROWS_TO_SUSPECT_LABELS = 20


def subgroup_calibration(
    y_true: ArrayLike,
    y_proba: ArrayLike | None = None,
    subgroups: Any = "class",
    *,
    y_pred: ArrayLike | None = None,
    y_std: ArrayLike | None = None,
    y_interval: ArrayLike | None = None,
    interval_level: float | None = None,
    n_bands: Any = "auto",
    confidence_level: float = 0.9,
    simultaneous: bool = True,
    kind: str = "auto",
    n_bins: int = 15,
    strategy: str = "quantile",
    groups: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    pos_label: Any = None,
    labels: ArrayLike | None = None,
) -> SubgroupCalibration:
    """Estimate the calibration error of each subgroup, and name the worst.

    Errors in opposite directions cancel, so a model can be calibrated overall and
    wrong for everyone. A classifier's subgroups each get :func:`calibration_interval`,
    on bins of their own. A regressor's are judged by how far the coverage of its
    intervals is from their level, which assumes nothing about the residuals.

    Parameters
    ----------
    y_true : array-like of shape (n_samples,)
        The observed labels or targets.
    y_proba : array-like of shape (n_samples,) or (n_samples, n_classes), default=None
        A classifier's probabilities. With ``y_std``, this place can hold ``y_pred``.
    subgroups : array-like, dict, data frame or {"class", "predicted"}, default="class"
        Each row's subgroup, or several such features by name. Missing values form a
        level. "class" judges each class's column against the rest, and "predicted"
        the rows predicted as each class. Never pass the true label: rows selected by
        their outcome make a perfect model look miscalibrated.
    y_pred, y_std : array-like of shape (n_samples,), default=None
        A regressor's means and standard deviations, whose central normal intervals
        are judged.
    y_interval : array-like of shape (n_samples, 2), default=None
        A regressor's intervals, instead.
    interval_level : float, default=None
        The coverage that those intervals claim. ``y_interval`` needs it; for
        ``y_std`` the default is 0.9.
    n_bands : int, "auto", None or dict of those, default="auto"
        Cut a numeric feature with more values than this into so many quantile bands.
        "auto" takes quartiles of a feature with over 20 values, unless all are whole
        numbers, which may be codes. None never cuts. A dict sets it by feature.
    confidence_level : float, default=0.9
        The level of the intervals.
    simultaneous : bool, default=True
        Whether the level holds for all subgroups together, by Bonferroni's correction.
        Without it, the worst of many calibrated subgroups often looks miscalibrated.
    kind : {"auto", "binary", "top-label", "marginal"}, default="auto"
        What is judged, as in :func:`~skcalib.metrics.calibration_error`.
    n_bins : int, default=15
        The number of bins in each subgroup. Fewer suit small subgroups.
    strategy : {"quantile", "uniform", "distinct"}, default="quantile"
        Bins of equal weight, bins of equal width, or one bin for each distinct value.
    groups : array-like of shape (n_samples,), default=None
        Each row's patient. Rows of one patient may depend on each other in any way.
    sample_weight : array-like of shape (n_samples,), default=None
        Sampling weights, whose scale does not matter. A weight of 0 drops a row.
    pos_label : int, bool or str, default=None
        The class that a single column describes, or that ``kind="binary"`` judges.
    labels : array-like of shape (n_classes,), default=None
        The class of each column. By default the sorted labels.

    Returns
    -------
    SubgroupCalibration
        With ``subgroups``, ``worst`` and ``overall``.

    Examples
    --------
    A regressor that states the same uncertainty for everyone:

    >>> import numpy as np
    >>> from skcalib.verification import subgroup_calibration
    >>> age = np.arange(20, 80).repeat(50)
    >>> y_true = np.random.default_rng(0).normal(120, age / 4)
    >>> result = subgroup_calibration(
    ...     y_true,
    ...     y_pred=np.full(3000, 120),
    ...     y_std=np.full(3000, 13),
    ...     subgroups={"age": age},
    ...     n_bands=3,
    ... )
    >>> result.worst.name, result.worst.observed < 0.85
    ('age: 60 to 79', True)
    """
    tail = read_tail(confidence_level)
    simultaneous = check_flag(simultaneous, "simultaneous")
    binning = read_binning(n_bins, strategy)
    forecasts = read_forecasts(
        y_true,
        y_proba,
        y_pred=y_pred,
        y_std=y_std,
        y_interval=y_interval,
        kind=kind,
        pos_label=pos_label,
        labels=labels,
        groups=groups,
        sample_weight=sample_weight,
    )
    is_classifier = isinstance(forecasts, Predictions)
    whole = _as_events(forecasts, interval_level)
    if isinstance(subgroups, str):
        parts, n_parts = _by_class(whole, subgroups, is_classifier)
        if subgroups == "class" and len(whole.classes) > 2:
            # What is set beside the classes must be their own average.
            whole = replace(whole, kind="marginal")
    else:
        n_rows = np.shape(y_true)[0]
        features = read_features(subgroups, n_bands, n_rows, whole.rows, whole.weights)
        if is_classifier:
            _warn_of_labels(features, whole)
        parts, n_parts = _by_feature(whole, features)

    def judge(feature: Any, level: Any, part: Predictions, looks: int) -> SubgroupError:
        part, own_tail = with_plain_design(part), tail / looks
        error = _coverage_error(feature, level, part, own_tail)
        if is_classifier:
            interval, test = describe_error(part, *binning, confidence_level, own_tail)
            value, low, high = interval.value, interval.low, interval.high
            error = replace(
                error, value=value, low=low, high=high, pvalue=test.pvalue()
            )
        return replace(error, pvalue=min(error.pvalue * looks, 1.0))

    looks = n_parts if simultaneous else 1
    return SubgroupCalibration(
        subgroups=tuple(judge(name, level, part, looks) for name, level, part in parts),
        overall=judge(None, "overall", whole, 1),
        measure="l2" if is_classifier else "coverage",
        confidence_level=float(confidence_level),
        simultaneous=simultaneous,
    )


def _as_events(forecasts: Forecasts, level: float | None) -> Predictions:
    """Read an interval as the forecast that it covers, with its level as the chance."""
    if isinstance(forecasts, Predictions):
        if level is not None:
            raise ValueError("interval_level needs y_std or y_interval.")
        return forecasts
    if isinstance(forecasts, GaussianPredictions):
        level = check_number(0.9 if level is None else level, "interval_level", 0, 1)
        covered = np.abs(forecasts.z_scores()) <= ndtri((1 + level) / 2)
    elif level is None:
        raise ValueError(
            "y_interval needs interval_level, the coverage that the intervals claim, "
            "such as 0.9."
        )
    else:
        level, covered = (
            check_number(level, "interval_level", 0, 1),
            forecasts.covered(),
        )
    return Predictions(
        *(np.full(len(covered), level), covered.view(np.uint8), np.arange(2), 1),
        *("binary", forecasts.weights, forecasts.groups),
        rows=forecasts.rows,
    )


def _by_class(whole: Predictions, choice: str, is_classifier: bool) -> tuple[Any, int]:
    if choice not in ("class", "predicted") or not is_classifier:
        raise ValueError(
            "subgroups must hold each row's subgroup, or for a classifier be 'class' "
            f"or 'predicted'; got {choice!r}. Pass the column itself, not its name."
        )
    if choice == "predicted":
        codes = whole.matrix().argmax(axis=1)
        return _by_feature(whole, {"predicted": Categories(whole.classes, codes)})
    binary = replace(whole, proba=whole.matrix(), kind="binary")
    parts = (
        ("class", label, replace(binary, positive=column))
        for column, label in enumerate(whole.classes.tolist())
    )
    return parts, len(whole.classes)


def _by_feature(whole: Predictions, features: dict[Any, Categories]) -> tuple[Any, int]:
    strata = list(strata_of(features))
    return ((name, level, whole.take(rows)) for name, level, rows in strata), len(
        strata
    )


def _warn_of_labels(features: dict[Any, Categories], whole: Predictions) -> None:
    n_seen = np.count_nonzero(np.bincount(whole.codes))
    if n_seen < 2 or len(whole.codes) < _ROWS_TO_SUSPECT_LABELS:
        return
    for name, (levels, codes) in features.items():
        label_of = np.zeros(len(levels), np.intp)
        label_of[codes] = whole.codes
        if len(levels) == n_seen and (label_of[codes] == whole.codes).all():
            warnings.warn(
                f"subgroups{'' if name is None else f'[{name!r}]'} repeats y_true. "
                "Rows selected by their outcome make even a perfect model look "
                'miscalibrated. Pass subgroups="class" or "predicted" instead.',
                stacklevel=3,
            )


def _coverage_error(
    feature: Any, level: Any, part: Predictions, tail: float
) -> SubgroupError:
    """Compare the share of events with its mean prediction."""
    column: Column = (
        part.class_column(part.positive) if part.kind == "binary" else part.top_label()
    )
    n_rows = len(column.events)
    events = BinnedResiduals(
        column.events.astype(float),
        np.zeros(n_rows, np.intp),
        part.weights,
        part.groups,
    )
    size = events.effective_size(n_phantoms(tail))
    (low,), (high,) = rate_bounds(events.mean.clip(0, 1), size, tail)
    observed = min(float(events.mean[0]), 1.0)
    expected = float(np.average(column.scores.astype(np.float64), weights=part.weights))
    hits, misses = observed * size[0], (1 - observed) * size[0]
    pvalue = 0.5
    if observed > expected:
        pvalue = betainc(hits, misses + 1, expected)
    elif observed < expected:
        pvalue = betainc(misses, hits + 1, 1 - expected)
    return SubgroupError(
        feature=feature,
        level=level,
        value=abs(observed - expected),
        low=float(max(low - expected, expected - high, 0)),
        high=float(max(high - expected, expected - low)),
        pvalue=float(pvalue),
        observed=observed,
        expected=expected,
        observed_low=float(low),
        observed_high=float(high),
        n_rows=n_rows,
        n_groups=count_patients(part.groups, n_rows),
    )

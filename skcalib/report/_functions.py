"""The two ways to a report: from probabilities, and from means with deviations."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from skcalib._inputs._horizon import HorizonOutcome, refuse_censored
from skcalib._inputs._lazy import compute_together
from skcalib._inputs._options import check_count, check_number
from skcalib._measures._decisions import read_thresholds
from skcalib.report._analysis._cohort import Cohort, CohortReader, Models
from skcalib.report._analysis._summarize import summarize
from skcalib.report._outcomes import outcome_of
from skcalib.report._outcomes._censored import read_censored, seen_events
from skcalib.report._outcomes._classifier import read_classifiers
from skcalib.report._outcomes._regression import read_regressors
from skcalib.report._report import CalibrationReport
from skcalib.report._summary import Settings
from skcalib.report._topic import Request
from skcalib.report._topics._internal_validation import ask_internal_validation
from skcalib.report._topics._periods import ask_periods
from skcalib.report._topics._segments import ask_segments
from skcalib.report._topics._sites import ask_sites


def calibration_report(
    y_true: ArrayLike,
    y_proba: Any,
    *,
    subgroups: Any = None,
    groups: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    pos_label: Any = None,
    labels: ArrayLike | None = None,
    confidence_level: float = 0.95,
    tolerance: float | None = None,
    thresholds: ArrayLike | None = None,
    sites: ArrayLike | None = None,
    dates: ArrayLike | None = None,
    period: str = "auto",
    segments: Any = None,
    internal_validation: Any = None,
    missing: str = "raise",
    n_bins: int = 15,
    n_bands: Any = "auto",
    min_cell: int | None = None,
    title: str | None = None,
    outcome_name: str | None = None,
    cautions: Sequence[str] = (),
    progress: Callable[[str], Any] | None = None,
) -> CalibrationReport:
    """Validate the predicted probabilities of one classifier, or compare several.

    The report opens with a verdict in plain words. Then come the counts, the measures
    with their intervals, the plots, the subgroups, what recalibration would gain, and
    the methods. A measure that the rows do not allow says why in its place. The same
    input always gives the same report.

    Parameters
    ----------
    y_true : array-like of shape (n_samples,)
        The observed labels, of rows that the models were not fitted on; or the
        outcome of :func:`~skcalib.survival.at_horizon`.
    y_proba : array-like of shape (n_samples,) or (n_samples, n_classes), or dict
        The predicted probabilities: of the positive class, or of every class. The keys
        of a dict name its models. Up to four are compared in all pairs, and more each
        with the first.
    subgroups : array-like, dict or data frame, default=None
        Each row's subgroup, or several such features by name. Missing values form a
        level.
    groups : array-like of shape (n_samples,), default=None
        Each row's patient. Rows of one patient may depend on each other in any way.
        Every measure is still that of all rows, so a patient counts once for each.
    sample_weight : array-like of shape (n_samples,), default=None
        Sampling weights, whose scale does not matter. A weight of 0 drops a row.
    pos_label : int, bool or str, default=None
        The event, which a single column describes. By default the greater of two
        labels. With more classes, this one is judged against the rest.
    labels : array-like of shape (n_classes,), default=None
        The class of each column. By default the sorted labels.
    confidence_level : float, default=0.95
        The level of all intervals.
    tolerance : float, default=None
        The largest acceptable calibration error, for
        :func:`~skcalib.verification.certify` to decide on.
    thresholds : float or array-like, default=None
        Decision thresholds in [0, 1). Each gets its counts, sensitivity, specificity,
        predictive values and net benefit. They need a single event, as do ``sites``,
        ``dates``, ``segments`` and ``internal_validation``, which each add a section.
    sites : array-like of shape (n_samples,), default=None
        Each row's hospital or region, for :func:`~skcalib.verification.pool_sites`.
    dates : array-like of shape (n_samples,), default=None
        Each row's date, also as text such as "2024-03-31", for observed over expected
        in each period and a :class:`~skcalib.monitoring.CalibrationMonitor`.
    period : {"auto", "month", "quarter", "year"}, default="auto"
        "auto" takes the shortest that gives at most 24 periods, of 100 rows on average.
    segments : data frame or dict of columns, default=None
        Features for :func:`~skcalib.verification.find_miscalibrated_segments`.
    internal_validation : InternalValidation or dict of them, default=None
        From :func:`~skcalib.model_selection.internal_validation`; of several models, by
        name. With it, the rows may be those that the model was fitted on.
    missing : {"raise", "omit"}, default="raise"
        Whether a missing outcome or prediction is an error, or its row is left out
        and counted, model by model. Comparisons use the rows that both models have.
    n_bins : int, default=15
        The number of quantile bins of the calibration error and the binned curve.
    n_bands : int, list of float, "auto", None or dict of those, default="auto"
        How numeric subgroups are cut into bands, as in
        :func:`~skcalib.verification.subgroup_calibration`.
    min_cell : int, default=None
        The fewest rows, or with ``groups`` the fewest groups, of any part of the rows
        that is shown. Smaller parts are pooled, with any others that would give them
        away by subtraction. All models are then judged on the rows that all have.
    title : str, default=None
        The heading. By default "Calibration report".
    outcome_name : str, default=None
        What the outcome is called. By default the name of a ``y_true`` that has one.
    cautions : sequence of str, default=()
        Your own sentences on the data, to stand above the verdict.
    progress : callable, default=None
        Called with a few words as each stage of the work begins.

    Returns
    -------
    CalibrationReport
        With ``to_html``, ``to_json`` and ``to_text``, and its tables and figures.

    See Also
    --------
    regression_report : The same for predicted means and standard deviations.

    Examples
    --------
    >>> from skcalib.datasets import make_binary_predictions
    >>> from skcalib.report import calibration_report
    >>> data = make_binary_predictions(2000, slope=0.6, random_state=0)
    >>> print(calibration_report(data.y_true, {"risk": data.y_proba}))
    Calibration report
    ...
    risk: Moderately miscalibrated, by about 6.6 percentage points. Where ...
    ...
      - The predictions are too extreme: they vary more than the observed rates do ...
    """
    given = y_true, y_proba, subgroups, groups, sample_weight, sites, dates, segments
    y_true, y_proba, subgroups, groups, sample_weight, *asked = compute_together(*given)
    read: Callable[..., Models] = read_classifiers
    if isinstance(y_true, HorizonOutcome):
        read, y_true = partial(read_censored, y_true), seen_events(y_true)
    reader = CohortReader(y_true, sample_weight, groups, missing)
    read_models = partial(read, reader, y_proba, pos_label, labels)
    models = reader.read(read_models, alike=min_cell is not None)
    cohort = reader.cohort(models, subgroups, n_bands, outcome_name)
    settings = _read_settings(
        cohort,
        confidence_level,
        tolerance,
        n_bins,
        min_cell,
        thresholds=_read_thresholds(thresholds),
    )
    requests = _read_requests(cohort, internal_validation, period, *asked)
    needing = ["thresholds"] * bool(settings.thresholds) + [r.name for r in requests]
    if needing and cohort.study.classes:
        raise ValueError(
            f"{needing[0]} need one event, but y_proba has {len(cohort.study.classes)} "
            "classes. Pass pos_label to judge that class against the rest."
        )
    outcome = outcome_of(cohort.study)
    return CalibrationReport(
        summarize(cohort, outcome, settings, title, cautions, progress, requests)
    )


def regression_report(
    y_true: ArrayLike,
    y_pred: Any,
    y_std: Any,
    *,
    subgroups: Any = None,
    groups: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    confidence_level: float = 0.95,
    interval_level: float = 0.95,
    tolerance: float | None = None,
    missing: str = "raise",
    n_bins: int = 15,
    n_bands: Any = "auto",
    min_cell: int | None = None,
    title: str | None = None,
    outcome_name: str | None = None,
    cautions: Sequence[str] = (),
    progress: Callable[[str], Any] | None = None,
) -> CalibrationReport:
    """Validate the means and standard deviations of one regressor, or of several.

    The report has the parts of :func:`calibration_report`. Each prediction is read as
    a normal distribution.

    Parameters
    ----------
    y_true : array-like of shape (n_samples,)
        The observed targets, of rows that the models were not fitted on.
    y_pred, y_std : array-like of shape (n_samples,), or dict of them
        The predicted means and standard deviations. The keys of a dict name its
        models, and an array beside a dict serves them all.
    subgroups, groups, sample_weight : default=None
        As in :func:`calibration_report`.
    confidence_level : float, default=0.95
        The level of all confidence intervals.
    interval_level : float, default=0.95
        The level of the prediction intervals whose coverage is judged.
    tolerance : float, default=None
        The largest acceptable distance of that coverage from its level.
    missing : {"raise", "omit"}, default="raise"
        Whether a missing target, mean or deviation is an error, or its row is left
        out and counted, model by model.
    n_bins : int, default=15
        The number of quantile bins of the standard deviation.
    n_bands : int, list of float, "auto", None or dict of those, default="auto"
        As in :func:`calibration_report`.
    min_cell, title, outcome_name, cautions, progress : optional
        Likewise.

    Returns
    -------
    CalibrationReport
        With ``to_html``, ``to_json`` and ``to_text``, and its tables and figures.

    Examples
    --------
    >>> from skcalib.datasets import make_regression_predictions
    >>> from skcalib.report import regression_report
    >>> data = make_regression_predictions(2000, scale=1.5, random_state=0)
    >>> print(regression_report(data.y_true, data.y_pred, data.y_std))
    Calibration report
    ...
      - The standard deviations are too small: errors are 1... times as large ...
    """
    level = check_number(interval_level, "interval_level", 0, 1)
    y_true, y_pred, y_std, subgroups, groups, sample_weight = compute_together(
        y_true, y_pred, y_std, subgroups, groups, sample_weight
    )
    refuse_censored(y_true, "y_true")
    reader = CohortReader(y_true, sample_weight, groups, missing)
    read_models = partial(read_regressors, reader, y_pred, y_std)
    models = reader.read(read_models, alike=min_cell is not None)
    cohort = reader.cohort(models, subgroups, n_bands, outcome_name)
    settings = _read_settings(
        cohort, confidence_level, tolerance, n_bins, min_cell, interval_level=level
    )
    return CalibrationReport(
        summarize(cohort, outcome_of(cohort.study), settings, title, cautions, progress)
    )


def _read_settings(
    cohort: Cohort,
    level: Any,
    tolerance: Any,
    n_bins: Any,
    min_cell: Any,
    **checked: Any,
) -> Settings:
    if tolerance is not None:
        tolerance = check_number(tolerance, "tolerance", 0, 1)
    return Settings(
        confidence_level=check_number(level, "confidence_level", 0, 1),
        task=cohort.study.task,
        tolerance=tolerance,
        n_bins=check_count(n_bins, "n_bins"),
        min_cell=None if min_cell is None else check_count(min_cell, "min_cell"),
        **checked,
    )


def _read_requests(
    cohort: Cohort, validation: Any, period: Any, sites: Any, dates: Any, segments: Any
) -> list[Request]:
    """Check what each further section needs, in the order of the report."""
    requests, n_rows = [], cohort.study.n_rows
    if validation is not None:
        requests.append(ask_internal_validation(validation, list(cohort.entries)))
    if sites is not None:
        requests.append(ask_sites(sites, n_rows))
    if dates is not None:
        requests.append(ask_periods(dates, period, n_rows))
    elif period != "auto":
        raise ValueError(f"period={period!r} needs dates. Pass each row's date.")
    if segments is not None:
        requests.append(ask_segments(segments, n_rows))
    return requests


def _read_thresholds(thresholds: Any) -> tuple[float, ...]:
    if thresholds is None or np.size(thresholds) == 0:
        return ()
    return tuple(np.unique(read_thresholds(thresholds)).tolist())

"""Any measure with its confidence interval, for one model or between two."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from skcalib._censoring._predictions import sharing_strata
from skcalib._inference._cautions import caution, with_caution
from skcalib._inference._intervals import Estimate
from skcalib._inference._wording import columns, percent, sample
from skcalib._inputs._lazy import compute_together
from skcalib._inputs._models import each_model, side_by_side
from skcalib._inputs._options import check_count, check_number
from skcalib._measures._assessment import Assessment
from skcalib._measures._decisions import read_thresholds
from skcalib._measures._format import float_texts
from skcalib._measures._table import (
    MEASURES,
    choose_measures,
    measures_of,
    paired_measures,
)
from skcalib.verification._forecasts import read_forecasts, read_interval_level

# The aspects that are estimated unless measures are named.
_USUAL = ("discrimination", "means", "calibration", "smooth", "overall")


@dataclass(frozen=True)
class MeasureEstimate:
    """A measure, or its difference between two models. Prints as a sentence.

    Attributes
    ----------
    name : str
        The measure, as the report's JSON calls it.
    value, low, high : float
        The estimate and its interval; NaN where the rows allow none.
    confidence_level : float
        The level of the interval.
    note : str or None
        Why a number is NaN, or what was left out.

    Examples
    --------
    >>> from skcalib.verification import estimate_measures
    >>> print(estimate_measures([0, 1] * 50, [0.4] * 100)["observed_expected_ratio"])
    Observed/expected: 1.25 (90% confidence interval 1.06 to 1.48).
    """

    name: str
    value: float
    low: float
    high: float
    confidence_level: float
    note: str | None

    def __str__(self) -> str:
        value, bounds = self._texts()
        level = percent(self.confidence_level)
        bounds = bounds and f" ({level} confidence interval {bounds})"
        return (
            f"{MEASURES[self.name].label}: {value}{bounds}. {self.note or ''}".strip()
        )

    def _texts(self) -> tuple[str, str]:
        value, bounds = float_texts(self.name, self.value, self.low, self.high)
        minus = {ord("\N{MINUS SIGN}"): "-"}  # for terminals that have only ASCII
        return value.translate(minus) or "n/a", bounds.translate(minus)


class MeasureEstimates(Mapping[str, MeasureEstimate]):
    """A read-only mapping of :class:`MeasureEstimate` by name. Prints as a table.

    ``pandas.DataFrame(result.values())`` makes a data frame of it.

    Parameters
    ----------
    estimates : iterable of MeasureEstimate
        The rows of the table.
    caption : str
        The sentence above it.
    caution : str, default=None
        Why the level is only approximate on this sample. Also an attribute.

    Examples
    --------
    >>> from skcalib.verification import estimate_measures
    >>> list(estimate_measures([0, 1], [0.4, 0.7], measures="log_loss"))
    ['log_loss']
    """

    caution: str | None = None

    def __init__(
        self,
        estimates: Iterable[MeasureEstimate],
        caption: str,
        caution: str | None = None,
    ) -> None:
        self._estimates = {found.name: found for found in estimates}
        self._caption, self.caution = caption, caution

    def __getitem__(self, name: str) -> MeasureEstimate:
        return self._estimates[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._estimates)

    def __len__(self) -> int:
        return len(self._estimates)

    def __repr__(self) -> str:
        notes = [f"{name}: {found.note}" for name, found in self.items() if found.note]
        caption = with_caution(self._caption, self.caution)
        return "\n\n".join([caption, columns(self._cells()), "\n".join(notes)]).rstrip()

    def _cells(self) -> list[list[str]]:
        return [[name, *found._texts()] for name, found in self.items()]


def estimate_measures(
    y_true: ArrayLike,
    y_proba: ArrayLike | None = None,
    *,
    measures: str | Sequence[str] | None = None,
    y_pred: ArrayLike | None = None,
    y_std: ArrayLike | None = None,
    y_interval: ArrayLike | None = None,
    interval_level: float | None = None,
    threshold: float | None = None,
    confidence_level: float = 0.9,
    n_bins: int = 15,
    groups: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    pos_label: Any = None,
    labels: ArrayLike | None = None,
) -> MeasureEstimates:
    """Estimate a model's discrimination, calibration and scores, with intervals.

    These are the numbers of :func:`~skcalib.report.calibration_report` and
    :func:`~skcalib.report.regression_report`, whose default level is 95%. No row is
    resampled. Of many classes, the calibration is that of the likeliest.

    Parameters
    ----------
    y_true, y_proba : as in subgroup_calibration
    measures : str or sequence of str, default=None
        Names such as ``"calibration_slope"``, ``"roc_auc_score"`` or
        ``"brier_score_loss"``. By default the report's, and for a classifier also the
        smooth error.
    y_pred, y_std, y_interval, interval_level : default=None
        A regressor's predictions, as in :func:`subgroup_calibration`.
    threshold : float, default=None
        The least risk at which one would act. It adds the net benefit and its gain
        over treating all, sensitivity, specificity and both predictive values.
    confidence_level : float, default=0.9
        The level of each interval.
    n_bins : int, default=15
        The number of bins of the binned errors.
    groups, sample_weight : as in calibration_interval
    pos_label : int, bool or str, default=None
        The event, which a single column describes. By default the greater of two
        labels. With more classes, this one is judged against the rest.
    labels : as in calibration_interval

    Returns
    -------
    MeasureEstimates
        For each name a ``value``, ``low`` and ``high``.

    Examples
    --------
    >>> from skcalib.datasets import make_binary_predictions
    >>> from skcalib.verification import estimate_measures
    >>> data = make_binary_predictions(2000, slope=0.6, random_state=0)
    >>> slope = estimate_measures(data.y_true, data.y_proba)["calibration_slope"]
    >>> slope.low < 0.6 < slope.high
    True
    """
    arrays = y_true, y_proba, y_pred, y_std, y_interval, groups, sample_weight
    options = confidence_level, n_bins, interval_level, threshold
    found = _assess(arrays, pos_label, labels, options)
    usual = [m.name for m in measures_of(found.rows.task) if m.aspect in _USUAL]
    names = choose_measures(measures, usual, found.rows.task, found.threshold)
    return _table({name: found.estimate(name) for name in names}, "Estimates", found)


def compare_models(
    y_true: ArrayLike,
    y_proba: Mapping[Any, ArrayLike] | None = None,
    *,
    measures: str | Sequence[str] | None = None,
    y_pred: Any = None,
    y_std: Any = None,
    y_interval: Any = None,
    interval_level: float | None = None,
    threshold: float | None = None,
    confidence_level: float = 0.9,
    n_bins: int = 15,
    groups: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    pos_label: Any = None,
    labels: ArrayLike | None = None,
) -> MeasureEstimates:
    """Subtract the first model's measures from the second's, with paired intervals.

    Both are judged on the same rows, so much of their noise cancels. A measure of
    absolute gaps, such as the ICI, has no paired interval that holds near 0. If it is
    named, it gets a wider one from the two models' own.

    Parameters
    ----------
    y_true : as in subgroup_calibration
    y_proba : dict of two array-like, default=None
        Each classifier's probabilities, the reference first.
    measures : str or sequence of str, default=None
        By default those that have a paired interval.
    y_pred, y_std, y_interval : dict of two array-like, default=None
        Each regressor's predictions. An array beside a dict serves both.
    interval_level, threshold, confidence_level, n_bins : optional
        As in :func:`estimate_measures`.
    groups, sample_weight, pos_label, labels : default=None
        Likewise.

    Returns
    -------
    MeasureEstimates
        For each name the difference's ``value``, ``low`` and ``high``.

    Examples
    --------
    >>> from skcalib.datasets import make_binary_predictions
    >>> from skcalib.verification import compare_models
    >>> data = make_binary_predictions(2000, slope=0.5, random_state=0)
    >>> models = {"old": data.y_proba, "new": data.true_proba}
    >>> compare_models(data.y_true, models)["brier_score_loss"].high < 0
    True
    """
    y_true, y_proba, y_pred, y_std, y_interval, *design = compute_together(
        y_true, y_proba, y_pred, y_std, y_interval, groups, sample_weight
    )
    models = side_by_side(
        y_proba=y_proba, y_pred=y_pred, y_std=y_std, y_interval=y_interval
    )
    if not isinstance(models, dict) or len(models) != 2:
        raise ValueError(
            'compare_models takes a dict of two models, such as {"old": p, "new": q}. '
            "Compare more of them in pairs, or with calibration_report."
        )
    options = confidence_level, n_bins, interval_level, threshold

    def assess(model: tuple) -> Assessment:
        return _assess((y_true, *model, *design), pos_label, labels, options)

    (old, base), (new, own) = each_model(models, "predictions", assess).items()
    base, own = map(own.of, sharing_strata([base.rows, own.rows]))
    classes = [getattr(side.rows, "codes", None) for side in (base, own)]
    if base.rows.task != own.rows.task or np.any(classes[0] != classes[1]):
        raise ValueError(
            f"The models {old!r} and {new!r} describe different classes. Give both a "
            "column for each class, and pass labels."
        )
    paired = [measure.name for measure in paired_measures(own.rows.task)]
    names = choose_measures(measures, paired, own.rows.task, own.threshold)
    found = {name: own.minus(base, name, (new, old)) for name in names}
    return _table(found, f"Differences, {new!r} minus {old!r},", own)


def _assess(arrays: tuple, pos_label: Any, labels: Any, options: tuple) -> Assessment:
    level, n_bins, interval_level, threshold = options
    kind = "auto" if pos_label is None else "binary"
    rows = read_forecasts(arrays, pos_label, labels, kind)
    if threshold is not None:
        read_thresholds(threshold := check_number(threshold, "threshold"), "threshold")
        if rows.task != "binary":
            raise ValueError(
                "threshold needs the probabilities of one event. With more classes, "
                "pass pos_label to judge that class against the rest."
            )
    claimed = read_interval_level(interval_level, rows)
    return Assessment(rows, level, check_count(n_bins, "n_bins"), claimed, threshold)


def _table(found: dict[str, Estimate], what: str, of: Assessment) -> MeasureEstimates:
    level = float(of.confidence_level)
    estimates = [
        MeasureEstimate(name, *one.as_floats(), level, one.remarks())
        for name, one in found.items()
    ]
    basis = sample(len(of.rows), of.design.n_units)
    caption = f"{what} with {percent(level)} confidence intervals ({basis})."
    return MeasureEstimates(estimates, caption, caution(of.rows))

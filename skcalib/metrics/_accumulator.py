"""Calibration errors of data that does not fit in memory."""

import copy
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from skcalib._censoring._predictions import read_risks
from skcalib._inputs._arrays import as_floats, check_same_length, plain
from skcalib._inputs._categories import listing
from skcalib._inputs._column_names import column_names
from skcalib._inputs._horizon import HorizonOutcome
from skcalib._inputs._lazy import is_dask
from skcalib._inputs._options import check_choice, check_count
from skcalib._inputs._predictions import KINDS, Predictions, read_predictions
from skcalib._inputs._weights import PLAIN_WEIGHTS
from skcalib._kernels._threads import process_lock
from skcalib._measures._binned import ErrorNorm
from skcalib._measures._kernel_smoothing import GridSums, grid_sums, smooth_error
from skcalib._measures._smooth import mean_smooth_error
from skcalib._numerics._binning import STRATEGIES, bin_predictions
from skcalib.metrics._dask import accumulate_chunks, count_columns
from skcalib.metrics._stream_bins import Cells

_SMOOTH, _ADAPTIVE = "smooth_calibration_error", "adaptive_calibration_error"
_L1_STRATEGIES = {"expected_calibration_error": "uniform", _ADAPTIVE: "quantile"}
_METRICS = ("calibration_error", *_L1_STRATEGIES, _SMOOTH)


class CalibrationAccumulator:
    """Measure calibration batch by batch, in constant memory.

    It keeps sums in about 7,400 + ``n_bins`` fixed cells, which are 1/4096 wide and
    narrower near 0 and 1. That takes 100 kB, and 80 bytes for each cell that holds a
    row, or that much per class if ``kind="marginal"``.

    Errors in uniform bins, and the smooth error, equal those of all rows at once up to
    rounding. So do errors in quantile bins if the probabilities are discrete. Otherwise
    a quantile is moved to the end of its cell, and :meth:`bounds` says how much that
    can matter.

    Threads may share one accumulator. The columns of a later data frame are matched
    to those of the first by name.

    Parameters
    ----------
    pos_label : int, bool or str, default=None
        The class that a single column describes, or that ``kind="binary"`` judges.
    labels : array-like of shape (n_classes,), default=None
        The class of each column. By default they are taken from the first batch, so
        give them if that may lack a class.
    kind : {"auto", "binary", "top-label", "marginal"}, default="auto"
        What is judged, as in :func:`calibration_error`.
    n_bins : int, default=15
        The number of bins.

    Attributes
    ----------
    n_rows : int
        The rows seen so far, not counting those of weight 0.

    Examples
    --------
    >>> from skcalib.metrics import CalibrationAccumulator
    >>> first = CalibrationAccumulator(n_bins=2).update([0, 1], [0.1, 0.3])
    >>> second = CalibrationAccumulator(n_bins=2).update([1, 1], [0.85, 0.95])
    >>> round(first.merge(second).result("expected_calibration_error"), 3)
    0.2
    """

    _names: tuple[Any, ...] = ()  # of the columns in the first data frame

    def __init__(
        self,
        *,
        pos_label: Any = None,
        labels: ArrayLike | None = None,
        kind: str = "auto",
        n_bins: int = 15,
    ) -> None:
        self.pos_label = pos_label
        self.labels = labels
        self.kind = check_choice(kind, "kind", KINDS)
        self.n_bins = check_count(n_bins, "n_bins")
        self.n_rows = 0
        self._meaning: dict[str, Any] = {}  # what batches must agree on
        self._seen: set[Any] = set()
        # One entry per judged column, once there are rows.
        self._cells: list[Cells] = []
        self._grid: np.ndarray = np.empty(0)

    def __repr__(self) -> str:
        return (
            f"<CalibrationAccumulator(kind={self.kind!r}, n_bins={self.n_bins}) "
            f"of {self.n_rows:,} rows>"
        )

    def __getstate__(self) -> dict[str, Any]:
        # So a copy or a pickle never holds half of another thread's batch.
        with process_lock("accumulator"):
            return dict(vars(self))

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if "_edges" in state:  # an older pickle, which holds the empty cells too
            edges, *dense = map(vars(self).pop, ("_edges", "_sums", "_low", "_high"))
            self._cells = [Cells.of_all(edges, *of) for of in zip(*dense, strict=True)]

    def update(
        self,
        y_true: ArrayLike,
        y_proba: ArrayLike,
        *,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Add a batch of rows. One that is refused changes nothing.

        Dask arrays, series and data frames are summed chunk by chunk where they lie.

        Parameters
        ----------
        y_true : array-like of shape (n_samples,)
            The observed labels.
        y_proba : array-like of shape (n_samples,) or (n_samples, n_classes)
            The predicted probabilities: of the positive class, or of every class.
        sample_weight : array-like of shape (n_samples,), default=None
            Weights of the rows, on the same scale in every batch.

        Returns
        -------
        self : object
            This accumulator.
        """
        so_far = copy.copy(self)
        options, y_proba = so_far._options(), so_far._in_known_order(y_proba)
        if is_dask(y_true, y_proba, sample_weight):
            summary = accumulate_chunks(
                type(self), options, y_true, y_proba, sample_weight
            )
        elif _holds_nothing(y_true, y_proba, sample_weight):
            return self
        else:
            del options["n_bins"]
            summary = self._summarize(
                read_predictions(
                    y_true, y_proba, sample_weight=sample_weight, **options
                )
            )
        summary._names = tuple(column_names(y_proba))
        return self.merge(summary)

    def merge(self, other: "CalibrationAccumulator") -> Self:
        """Add the rows of another accumulator, which stays as it is.

        Parameters
        ----------
        other : CalibrationAccumulator
            One with the same options.

        Returns
        -------
        self : object
            This accumulator.
        """
        if not isinstance(other, CalibrationAccumulator):
            raise TypeError(f"other must be a CalibrationAccumulator; got {other!r}.")
        with process_lock("accumulator"):
            self._check_agreement(other)
            if other.n_rows:
                self._add(other)
        return self

    def _add(self, other: "CalibrationAccumulator") -> None:
        # No array is changed in place, so two accumulators may share one.
        if self.n_rows:
            self._cells = list(map(Cells.merged, self._cells, other._cells))
            self._grid = self._grid + other._grid
        else:
            self._cells, self._grid = other._cells, other._grid
        self._meaning, self._seen = other._meaning, self._seen | other._seen
        self._names = self._names or other._names
        self.n_rows += other.n_rows

    def result(self, metric: str = "calibration_error", **metric_params: Any) -> float:
        """Return an error of the rows seen so far.

        Parameters
        ----------
        metric : str, default="calibration_error"
            That, "expected_calibration_error", "adaptive_calibration_error" or
            "smooth_calibration_error".
        **metric_params : dict
            For "calibration_error": ``norm``, ``strategy``, ``debias``, ``squared``.

        Returns
        -------
        float
            The error.
        """
        now = copy.copy(self)
        error, strategy = now._read_metric(metric, metric_params)
        if metric == _SMOOTH:
            return error.combine([smooth_error(GridSums(*sums)) for sums in now._grid])
        return error(cells.bins(self.n_bins, strategy) for cells in now._cells)

    def bounds(
        self, metric: str = "calibration_error", **metric_params: Any
    ) -> tuple[float, float]:
        """Return limits between which the error of all rows at once is sure to lie.

        They bound the effect of the cells alone. They are no confidence interval.

        Parameters
        ----------
        metric : str, default="calibration_error"
            As in :meth:`result`.
        **metric_params : dict
            As in :meth:`result`.

        Returns
        -------
        low, high : float
            Equal where :meth:`result` is exact.
        """
        now = copy.copy(self)
        error, strategy = now._read_metric(metric, metric_params)
        if metric == _SMOOTH or strategy != "quantile":
            exact = now.result(metric, **metric_params)
            return exact, exact
        limits = [cells.quantile_bounds(self.n_bins, error) for cells in now._cells]
        low, high = (float(error.combine(side)) for side in zip(*limits, strict=True))
        return low, high

    def _options(self) -> dict[str, Any]:
        labels = self._meaning.get("columns") if self.labels is None else self.labels
        return {
            "pos_label": self.pos_label,
            "labels": labels,
            "kind": self.kind,
            "n_bins": self.n_bins,
        }

    def _in_known_order(self, y_proba: Any) -> Any:
        """Return a data frame with its columns in the order of the earlier batches."""
        names, known = column_names(y_proba), list(self._names)
        if set(names) != set(known) and self.labels is None:
            known = self._meaning.get("columns") or []
        if names != known and len(names) == len(known) and set(names) == set(known):
            return y_proba[known]
        return y_proba

    def _summarize(self, batch: Predictions) -> Self:
        parts = [
            (Cells.of_column(column, self.n_bins), grid_sums(column))
            for column in batch.columns()
        ]
        summary = copy.copy(self)
        summary._cells = [cells for cells, _ in parts]
        summary._grid = np.array([grid for _, grid in parts])
        summary.n_rows, summary._seen = len(batch.codes), set()
        summary._meaning = {
            "kind": batch.kind,
            "columns": batch.classes.tolist() if batch.proba.ndim == 2 else None,
            "positive class": plain(batch.classes[batch.positive]),
        }
        if batch.proba.ndim == 1:
            summary._seen = set(
                batch.classes[[batch.codes.min(), batch.codes.max()]].tolist()
            )
        return summary

    def _check_agreement(self, other: "CalibrationAccumulator") -> None:
        if self.n_bins != other.n_bins:
            raise ValueError(
                f"Accumulators with n_bins={self.n_bins} and {other.n_bins} cannot be "
                "merged. Give them the same options."
            )
        for aspect in [aspect for aspect in self._meaning if aspect in other._meaning]:
            if self._meaning[aspect] != other._meaning[aspect]:
                raise ValueError(
                    f"The batches disagree on the {aspect}: {self._meaning[aspect]!r} "
                    f"and {other._meaning[aspect]!r}. Give all batches the same "
                    "columns, and set labels, pos_label and kind."
                )
        moved = {a for a, b in zip(self._names, other._names, strict=False) if a != b}
        if moved & set(other._names):
            raise ValueError(
                f"The batches have the columns {list(self._names)} and "
                f"{list(other._names)}. Give all batches the same columns, in the same "
                "order."
            )
        if len(seen := self._seen | other._seen) > 2:
            raise ValueError(
                f"y_true has the classes {listing(sorted(seen, key=str))} across the "
                "batches, but y_proba has 1 column. Pass one column per class."
            )

    def _read_metric(
        self, metric: str, params: dict[str, Any]
    ) -> tuple[ErrorNorm, str]:
        found = _read_metric(metric, params)
        if not self.n_rows:
            raise ValueError("The accumulator has no rows. Call update first.")
        is_top_label = self.kind == "auto" and self._meaning["kind"] != "binary"
        if metric == _ADAPTIVE and is_top_label:
            raise ValueError(
                f"{metric} is marginal for more than two classes. Make the accumulator "
                'with kind="marginal".'
            )
        return found


def compute_error(
    metric: str,
    arrays: tuple,
    pos_label: Any,
    labels: Any,
    kind: str,
    n_bins: int = 15,
    **params: Any,
) -> float:
    """Return an error of labels, probabilities and weights, in memory or in Dask."""
    error, strategy = _read_metric(metric, params)
    y_true, y_proba, weights = arrays
    many_classes = "marginal" if metric == _ADAPTIVE else "top-label"
    if is_dask(*arrays) and not isinstance(y_true, HorizonOutcome):
        kind = many_classes if kind == "auto" and count_columns(y_proba) > 2 else kind
        stream = CalibrationAccumulator(
            pos_label=pos_label, labels=labels, kind=kind, n_bins=n_bins
        )
        stream.update(y_true, y_proba, sample_weight=weights)
        return stream.result(metric, **params)
    rows = read_risks(
        y_true, y_proba, weights, pos_label, labels, kind, None, many_classes
    )
    if metric == _SMOOTH:
        return mean_smooth_error(rows)
    return error(bin_predictions(rows, n_bins, strategy))


def _read_metric(metric: str, params: dict[str, Any]) -> tuple[ErrorNorm, str]:
    options: dict[str, Any] = {}
    if check_choice(metric, "metric", _METRICS) == "calibration_error":
        options = {"norm": "l2", "debias": "auto", "squared": False}
        options["strategy"] = "quantile"
    if unknown := sorted(params.keys() - options.keys()):
        raise TypeError(
            f"{metric} takes no {unknown[0]} here. n_bins, kind, labels and "
            "pos_label are set when the accumulator is made."
        )
    if not options:
        return ErrorNorm("l1"), _L1_STRATEGIES.get(metric, "")
    options |= params
    strategy = check_choice(options.pop("strategy"), "strategy", STRATEGIES)
    return ErrorNorm.read(**options), strategy


def _holds_nothing(y_true: Any, y_proba: Any, sample_weight: Any) -> bool:
    """Tell whether a batch has no row of any weight, which is ordinary in a stream."""
    if np.shape(y_true)[:1] == np.shape(y_proba)[:1] == (0,):
        return True
    if sample_weight is None:
        return False
    weights = as_floats(sample_weight, "sample_weight")
    largest = np.abs(weights).max()
    if 0 < largest <= PLAIN_WEIGHTS[0] or PLAIN_WEIGHTS[1] <= largest < np.inf:
        raise ValueError(
            f"sample_weight reaches {largest:.3g}, which is too extreme to add up "
            "across batches. Scale all weights toward 1."
        )
    check_same_length(y_true=y_true, y_proba=y_proba, sample_weight=weights)
    return bool(largest == 0)

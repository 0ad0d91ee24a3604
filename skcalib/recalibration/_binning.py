"""Recalibrators whose output takes a few values, so that it can be verified."""

from abc import abstractmethod
from collections.abc import Iterator
from typing import Any

import numpy as np

from skcalib._inputs._options import check_count, check_flag
from skcalib._inputs._scores import Sample, Scores
from skcalib._kernels._bins import step_function
from skcalib._meta._describe import indented, spans, table
from skcalib._meta._recalibrator import BaseRecalibrator
from skcalib._numerics._binning import Bins, bin_column
from skcalib.recalibration._one_vs_rest import (
    ROUNDING,
    join_columns,
    table_columns,
    with_events,
    with_ties_restored,
)
from skcalib.recalibration._platt import PlattScaling


class _BaseBinning(BaseRecalibrator):
    """Cuts each class's column into quantile bins, and gives each bin one value."""

    n_bins: int
    normalize: bool

    @abstractmethod
    def _columns(self, scores: Scores) -> Iterator[np.ndarray]:
        """Yield the columns that are binned."""

    def _fit_columns(self, scores: Scores) -> Iterator[np.ndarray]:
        return table_columns(scores)

    @abstractmethod
    def _bin_values(self, bins: Bins) -> np.ndarray:
        """Return what each bin predicts."""

    def _fit(self, sample: Sample) -> None:
        n_bins = check_count(self.n_bins, "n_bins")
        check_flag(self.normalize, "normalize")
        binned = [
            bin_column(column, n_bins, "quantile")
            for column in with_events(self._fit_columns(sample.scores), sample)
        ]
        self.bin_edges_ = [bins.high[:-1] for bins in binned]
        self.bin_values_ = [self._bin_values(bins) for bins in binned]

    def _calibrate(self, scores: Scores) -> np.ndarray:
        columns = map(
            step_function, self._columns(scores), self.bin_edges_, self.bin_values_
        )
        return join_columns(columns, scores, self.normalize)

    def _describe_bins(self, binned: str) -> list[str]:
        if len(self.classes_) > 2:
            rows = self._describe_rows() if self.normalize else []
            return spans(self.classes_, self.bin_values_, "bins") + rows
        edges = np.append(self.bin_edges_[0], np.inf)
        return table({f"{binned} up to": edges, "q": self.bin_values_[0]})


class HistogramBinning(_BaseBinning):
    """Replace each score by the event rate of its bin.

    It assumes nothing about the model, and pays for that in noise: each bin's value
    rests on that bin's rows alone. More than two classes are binned one against the
    rest.

    Parameters
    ----------
    n_bins : int, default=10
        The number of bins of equal weight. Equal scores never split, so there may be
        fewer.
    normalize : bool, default=True
        For more than two classes, whether rows are made to sum to 1. False keeps each
        column discrete, so that its calibration can be verified.
    input_type, pos_label : as in PlattScaling

    Attributes
    ----------
    bin_edges_ : list of ndarray
        The inner edges, for the positive class or for each class, as probabilities or
        log-odds. Bins are closed on the right.
    bin_values_ : list of ndarray
        The event rate of each bin.
    classes_, n_features_in_, feature_names_in_ : as in PlattScaling

    See Also
    --------
    ScalingBinning : As discrete, and needs far fewer rows for many bins.

    References
    ----------
    Zadrozny and Elkan (2001). Obtaining calibrated probability estimates from decision
    trees and naive Bayesian classifiers. ICML.

    Examples
    --------
    >>> from skcalib.recalibration import HistogramBinning
    >>> HistogramBinning(n_bins=2).fit_transform([0.1, 0.2, 0.7, 0.9], [0, 1, 1, 1])
    array([0.5, 0.5, 1. , 1. ])
    """

    def __init__(
        self,
        n_bins: int = 10,
        *,
        normalize: bool = True,
        input_type: str = "proba",
        pos_label: Any = None,
    ) -> None:
        self.n_bins = n_bins
        self.normalize = normalize
        self.input_type = input_type
        self.pos_label = pos_label

    def _columns(self, scores: Scores) -> Iterator[np.ndarray]:
        return scores.columns()

    def _bin_values(self, bins: Bins) -> np.ndarray:
        return bins.event_rate

    def _describe(self) -> list[str]:
        return [
            "The event rate of each bin:",
            *self._describe_bins(self._column_symbol),
        ]


class ScalingBinning(_BaseBinning):
    """Fit a scaler, bin its output, and return each bin's mean fitted value.

    Averaging fitted values instead of labels gives discrete output, whose calibration
    can be verified, from about as few rows as the scaler needs. It inherits whatever
    error the scaler's shape leaves.

    Parameters
    ----------
    n_bins, normalize : as in HistogramBinning
    scaler : recalibrator, default=None
        Whose output is binned; by default :class:`PlattScaling`, one class against
        the rest. A clone is fitted, with this estimator's ``input_type`` and
        ``pos_label``.
    input_type, pos_label : as in HistogramBinning

    Attributes
    ----------
    scaler_ : recalibrator
        The fitted scaler.
    bin_edges_ : list of ndarray
        The inner edges on the scaler's output, for the positive class or for each
        class. Bins are closed on the right.
    bin_values_ : list of ndarray
        The mean of the scaler's output in each bin.
    classes_, n_features_in_, feature_names_in_ : as in HistogramBinning

    References
    ----------
    Kumar, Liang and Ma (2019). Verified uncertainty calibration. NeurIPS.

    Examples
    --------
    >>> from skcalib.recalibration import ScalingBinning
    >>> scores, y = [0.1, 0.4, 0.6, 0.9], [0, 1, 0, 1]
    >>> binning = ScalingBinning(n_bins=2).fit(scores, y)
    >>> binning.scaler_.transform(scores).round(2)
    array([0.11, 0.4 , 0.6 , 0.89])
    >>> binning.transform(scores).round(2)
    array([0.26, 0.26, 0.74, 0.74])
    """

    def __init__(
        self,
        n_bins: int = 10,
        *,
        normalize: bool = True,
        scaler: BaseRecalibrator | None = None,
        input_type: str = "proba",
        pos_label: Any = None,
    ) -> None:
        self.n_bins = n_bins
        self.normalize = normalize
        self.scaler = scaler
        self.input_type = input_type
        self.pos_label = pos_label

    def _fit(self, sample: Sample) -> None:
        scaler = PlattScaling() if self.scaler is None else self.scaler
        self.scaler_ = self._fit_part(scaler, "scaler", sample)
        super()._fit(sample)
        if not sample.scores.is_binary:  # so that later ties with an edge stay below it
            self.bin_edges_ = [edges * (1 + ROUNDING / 2) for edges in self.bin_edges_]

    def _columns(self, scores: Scores) -> Iterator[np.ndarray]:
        return self.scaler_._calibrate_columns(scores)

    def _fit_columns(self, scores: Scores) -> Iterator[np.ndarray]:
        for column in self._columns(scores):
            yield column if scores.is_binary else with_ties_restored(column, least=0)

    def _bin_values(self, bins: Bins) -> np.ndarray:
        return bins.mean_score

    @property
    def _fits_a_scale(self) -> bool:
        return getattr(self.scaler, "_fits_a_scale", True)

    def _describe(self) -> list[str]:
        return [
            f"First {type(self.scaler_).__name__}:",
            *indented(self.scaler_._describe()),
            "Then the mean of its output in each bin:",
            *self._describe_bins("output"),
        ]

    def _legend(self) -> list[str]:
        return self.scaler_._legend()

"""Isotonic calibration."""

from typing import Any

import numpy as np

from skcalib._inputs._scores import Sample, Scores
from skcalib._kernels._bins import interpolate
from skcalib._meta._describe import spans, table
from skcalib._meta._recalibrator import BaseRecalibrator
from skcalib._numerics._isotonic import block_corners, fit_isotonic
from skcalib.recalibration._one_vs_rest import join_columns, table_columns, with_events


class IsotonicCalibration(BaseRecalibrator):
    """Fit the closest curve that never decreases.

    The curve is flat across each block of pooled scores, linear between blocks, and
    constant beyond the scores seen in ``fit``. It assumes no shape, so it needs a
    thousand rows or more, and it can return exactly 0 or 1. More than two classes are
    fitted one against the rest, and the rows are then normalized.

    Parameters
    ----------
    input_type, pos_label : as in PlattScaling

    Attributes
    ----------
    knots_, values_ : list of ndarray
        The corners of the curve, for the positive class or for each class. Knots are
        probabilities or log-odds, as ``input_type`` says.
    classes_, n_features_in_, feature_names_in_ : as in PlattScaling

    References
    ----------
    Zadrozny and Elkan (2002). Transforming classifier scores into accurate multiclass
    probability estimates. KDD.

    Examples
    --------
    The two middle rows are out of order, so they are pooled:

    >>> from skcalib.recalibration import IsotonicCalibration
    >>> IsotonicCalibration().fit_transform([0.1, 0.4, 0.6, 0.9], [0, 1, 0, 1])
    array([0. , 0.5, 0.5, 1. ])
    """

    def __init__(self, *, input_type: str = "proba", pos_label: Any = None) -> None:
        self.input_type = input_type
        self.pos_label = pos_label

    def _fit(self, sample: Sample) -> None:
        columns = with_events(table_columns(sample.scores), sample)
        curves = [block_corners(fit_isotonic(column)) for column in columns]
        self.knots_, self.values_ = map(list, zip(*curves, strict=True))

    def _calibrate(self, scores: Scores) -> np.ndarray:
        columns = map(interpolate, scores.columns(), self.knots_, self.values_)
        return join_columns(columns, scores)

    def _describe(self) -> list[str]:
        if len(self.classes_) > 2:
            return [
                "For each class, straight lines between corners that never fall:",
                *spans(self.classes_, self.values_, "corners"),
                *self._describe_rows(),
            ]
        return [
            "Straight lines between these corners, and level beyond them:",
            *table({self._column_symbol: self.knots_[0], "q": self.values_[0]}),
        ]

"""Inductive Venn-ABERS prediction."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from skcalib._inputs._scores import Sample, Scores
from skcalib._kernels._bins import assign_bins
from skcalib._meta._describe import spans, table
from skcalib._meta._recalibrator import BaseRecalibrator
from skcalib.recalibration._fitting._venn_abers import fit_venn_abers
from skcalib.recalibration._one_vs_rest import join_columns, with_events


class VennAbers(BaseRecalibrator):
    """Isotonic calibration that says how firmly the rows fix each probability.

    A new row is added to the calibration rows twice, as a non-event and as an event.
    The two isotonic fits at its score are the lower and the upper probability,
    :math:`p_0` and :math:`p_1`. If the rows are exchangeable, the one that goes with
    the true label is calibrated. ``transform`` merges them as
    :math:`p_1 / (1 - p_0 + p_1)`, which is never 0 or 1.

    All the refits are worked out in ``fit``, in O(n log n). More than two classes are
    fitted one against the rest, and the merged rows are then normalized. Weights are
    scaled to sum to the effective sample size, and the new row weighs 1.

    Parameters
    ----------
    input_type, pos_label : as in PlattScaling

    Attributes
    ----------
    bin_edges_ : list of ndarray
        The scores after which either probability rises, for the positive class or for
        each class.
    lower_, upper_ : list of ndarray
        The two probabilities in each bin.
    classes_, n_features_in_, feature_names_in_ : as in PlattScaling

    References
    ----------
    Vovk, Petej and Fedorova (2015). Large-scale probabilistic predictors with and
    without guarantees of validity. NeurIPS.

    Examples
    --------
    >>> from skcalib.recalibration import VennAbers
    >>> venn = VennAbers().fit([0.2, 0.4, 0.6, 0.8], [0, 0, 1, 1])
    >>> venn.predict_interval([0.7])
    array([[0.5, 1. ]])
    >>> venn.transform([0.7]).round(4)
    array([0.6667])
    """

    def __init__(self, *, input_type: str = "proba", pos_label: Any = None) -> None:
        self.input_type = input_type
        self.pos_label = pos_label

    def predict_interval(self, X: ArrayLike) -> np.ndarray:
        """Return the lower and the upper probability.

        The pair is not a confidence interval for the true probability: it is usually
        much narrower.

        Parameters
        ----------
        X : as in SubgroupRecalibrator.transform

        Returns
        -------
        ndarray of shape (n_samples, 2) or (n_samples, n_classes, 2)
            The pair for the positive one of two classes, or else for each class
            against the rest.
        """
        scores, _ = self._read_scores(X)
        pairs = [np.column_stack(pair) for pair in self._pairs(scores)]
        return pairs[0] if scores.is_binary else np.stack(pairs, axis=1)

    def _fit(self, sample: Sample) -> None:
        fits = map(fit_venn_abers, with_events(sample.scores.columns(), sample))
        self.bin_edges_, self.lower_, self.upper_ = map(list, zip(*fits, strict=True))

    def _calibrate(self, scores: Scores) -> np.ndarray:
        return join_columns(self._calibrate_columns(scores), scores)

    def _calibrate_columns(self, scores: Scores) -> Iterator[np.ndarray]:
        return (_merged(lower, upper) for lower, upper in self._pairs(scores))

    def _describe(self) -> list[str]:
        lines = ["q = upper / (1 - lower + upper), with a pair for each bin:"]
        merged = map(_merged, self.lower_, self.upper_)
        if len(self.classes_) > 2:
            return lines + spans(self.classes_, merged, "bins") + self._describe_rows()
        return lines + table(
            {
                f"{self._column_symbol} up to": np.append(self.bin_edges_[0], np.inf),
                "lower": self.lower_[0],
                "upper": self.upper_[0],
                "q": next(merged),
            }
        )

    def _pairs(self, scores: Scores) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        columns = map(assign_bins, scores.columns(), self.bin_edges_)
        for bins, lower, upper in zip(columns, self.lower_, self.upper_, strict=True):
            yield lower[bins], upper[bins]


def _merged(lower: np.ndarray, upper: np.ndarray) -> np.ndarray:
    # Written so that rounding cannot make it decrease.
    return 1 / (1 + (1 - lower) / upper)

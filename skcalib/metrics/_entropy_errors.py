"""Calibration errors that judge a whole row of probabilities by its entropy."""

from typing import Any

from numpy.typing import ArrayLike

from skcalib._censoring._predictions import read_known
from skcalib._inputs._options import check_choice, check_count, check_number
from skcalib._numerics._entropy import VARIATIONS, uncertainty_error, variation_error


def uncertainty_calibration_error(
    y_true: ArrayLike,
    y_proba: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    pos_label: Any = None,
    labels: ArrayLike | None = None,
    n_bins: int = 15,
    scale: float = 1.0,
) -> float:
    r"""Measure how far the normalized entropy is from the error rate (UCE).

    With :math:`u` a row's entropy over :math:`\log K`, this is
    :math:`\sum m \, |\text{error rate} - \text{scale} \cdot \bar u|` in uniform bins
    of :math:`u`. Entropy is not a probability of error, so calibrated probabilities
    do not bring this to 0.

    Parameters
    ----------
    y_true, y_proba, sample_weight : as in calibration_error
    pos_label : int, bool or str, default=None
        The class that a single column describes. By default the greater of two
        labels; one column with text labels needs it.
    labels : as in calibration_error
    n_bins : int, default=15
        The number of bins.
    scale : float, default=1.0
        The error rate that is expected at the greatest entropy. With two classes the
        error rate tops out at one half, so pass 0.5.

    Returns
    -------
    float
        The error.

    References
    ----------
    Laves, Ihler, Kortmann and Ortmaier (2019). Well-calibrated model uncertainty with
    temperature scaling for dropout variational inference. NeurIPS Workshops.

    Examples
    --------
    Two certain rows are right, and one of two rows of entropy 1 is wrong:

    >>> from skcalib.metrics import uncertainty_calibration_error
    >>> y_true, y_proba = [0, 1, 0, 1], [0.0, 1.0, 0.5, 0.5]
    >>> round(uncertainty_calibration_error(y_true, y_proba), 3)
    0.25
    >>> round(uncertainty_calibration_error(y_true, y_proba, scale=0.5), 3)
    0.0
    """
    n_bins, scale = check_count(n_bins, "n_bins"), check_number(scale, "scale", 0)
    predictions = read_known(
        y_true, y_proba, sample_weight, pos_label, labels, "top-label"
    )
    return uncertainty_error(predictions, n_bins, scale)


def variation_calibration_error(
    y_true: ArrayLike,
    y_proba: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    pos_label: Any = None,
    labels: ArrayLike | None = None,
    n_bins: int = 15,
    variation: str = "entropy",
) -> float:
    r"""Measure how far the predicted spread over the classes is from the observed.

    Each row's probabilities are sorted downward (ties in column order) into
    :math:`q`, and :math:`r` marks the rank of the true class with a 1. In uniform bins
    of :math:`V(q)`, this is :math:`\sum m \, |V(\bar r) - V(\bar q)|`. Unlike
    :func:`uncertainty_calibration_error`, it tends to 0 for a calibrated model.

    This is our reading of Thompson and Desai (2026), whose text we have not seen.

    Parameters
    ----------
    y_true, y_proba, sample_weight, pos_label : as in uncertainty_calibration_error
    labels, n_bins : as in uncertainty_calibration_error
    variation : {"entropy", "confidence"}, default="entropy"
        :math:`V`: the entropy over :math:`\log K`, or the first entry, which gives
        the top-label :func:`expected_calibration_error`.

    Returns
    -------
    float
        The error, between 0 and 1.

    Examples
    --------
    The predicted entropy is 0. The true class ranks first and second equally often,
    which is an entropy of 1:

    >>> from skcalib.metrics import variation_calibration_error
    >>> round(variation_calibration_error([0, 1, 0, 1], [0.0, 1.0, 1.0, 0.0]), 3)
    1.0
    """
    n_bins = check_count(n_bins, "n_bins")
    check_choice(variation, "variation", VARIATIONS)
    predictions = read_known(
        y_true, y_proba, sample_weight, pos_label, labels, "top-label"
    )
    return variation_error(predictions, n_bins, variation)

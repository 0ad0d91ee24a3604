"""Calibration errors that compare probabilities with event rates, bin by bin."""

from typing import Any

from numpy.typing import ArrayLike

from skcalib.metrics._accumulator import compute_error


def calibration_error(
    y_true: ArrayLike,
    y_proba: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    pos_label: Any = None,
    labels: ArrayLike | None = None,
    kind: str = "auto",
    norm: str = "l2",
    n_bins: int = 15,
    strategy: str = "quantile",
    debias: bool | str = "auto",
    squared: bool = False,
) -> float:
    r"""Measure how far predicted probabilities are from observed event rates.

    A bin has mass :math:`m`, mean probability :math:`\bar p`, event rate
    :math:`\bar e` and effective size :math:`n`. The default is the root of

    .. math::

        \sum m \left[(\bar e - \bar p)^2 - \frac{\bar e (1 - \bar e)}{n - 1}\right],

    where the second term takes out the gap that chance alone would leave, and a bin
    of one row adds 0. Binning can only hide error, so for a model with continuous
    output this estimates a lower bound on the true error.

    Dask collections go through :class:`CalibrationAccumulator`, whose quantile bins
    are approximate.

    Parameters
    ----------
    y_true : array-like of shape (n_samples,)
        The observed labels, or those of :func:`~skcalib.survival.at_horizon`.
    y_proba : array-like of shape (n_samples,) or (n_samples, n_classes)
        The predicted probabilities: of the positive class, or of every class.
    sample_weight : array-like of shape (n_samples,), default=None
        Weights of the rows. A weight of 0 drops a row.
    pos_label : int, bool or str, default=None
        The class that a single column describes, or that ``kind="binary"`` judges.
        By default the greater of two labels; one column with text labels needs it.
    labels : array-like of shape (n_classes,), default=None
        The class of each column. By default the sorted labels.
    kind : {"auto", "binary", "top-label", "marginal"}, default="auto"
        What is judged: the positive class's probability, each row's largest
        probability, or every class's column in turn. "auto" is binary for one or two
        columns, and top-label for more.
    norm : {"l2", "l1", "max"}, default="l2"
        The root mean square, the mean or the maximum of the absolute gaps. Marginal
        errors combine over the classes in the same way.
    n_bins : int, default=15
        The number of bins. Equal values never split, and empty bins drop out.
    strategy : {"quantile", "uniform", "distinct"}, default="quantile"
        Bins of equal weight, bins of equal width, or one bin for each distinct value
        (which ignores ``n_bins``). Bins are closed on the right.
    debias : bool or "auto", default="auto"
        Whether to take out the noise of the event rates. Only the l2 error can be
        debiased, and "auto" does so.
    squared : bool, default=False
        Return the squared l2 error, which can be negative when debiased. Otherwise
        it is clipped at 0 before the root.

    Returns
    -------
    float
        The error, 0 for a calibrated model.

    See Also
    --------
    reliability_curve : The bins behind this number.

    References
    ----------
    Kumar, Liang and Ma (2019). Verified uncertainty calibration. NeurIPS.

    Examples
    --------
    Two bins, with gaps of 0.5 - 0.2 and 1.0 - 0.9:

    >>> from skcalib.metrics import calibration_error
    >>> y_true, y_proba = [0, 1, 1, 1], [0.1, 0.3, 0.85, 0.95]
    >>> round(calibration_error(y_true, y_proba, n_bins=2, norm="l1"), 3)
    0.2

    Four rows cannot tell that from chance:

    >>> calibration_error(y_true, y_proba, n_bins=2)
    0.0
    """
    given = (y_true, y_proba, sample_weight), pos_label, labels, kind, n_bins
    options: Any = {"norm": norm, "debias": debias, "squared": squared}
    return compute_error("calibration_error", *given, strategy=strategy, **options)


def expected_calibration_error(
    y_true: ArrayLike,
    y_proba: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    pos_label: Any = None,
    labels: ArrayLike | None = None,
    kind: str = "auto",
    n_bins: int = 15,
) -> float:
    r"""Measure the mean gap in bins of equal width (ECE).

    This is :math:`\sum m \, |\bar e - \bar p|`, the number that most papers report.
    Noise biases it upward, the more so the fewer the rows, so prefer
    :func:`calibration_error` for a decision.

    Parameters
    ----------
    y_true, y_proba, sample_weight, pos_label, labels, kind : as in calibration_error
    n_bins : as in calibration_error

    Returns
    -------
    float
        The error, between 0 and 1.

    References
    ----------
    Naeini, Cooper and Hauskrecht (2015). Obtaining well calibrated probabilities
    using Bayesian binning. AAAI.

    Examples
    --------
    One row is off by 0.2 and the other by 0.3:

    >>> from skcalib.metrics import expected_calibration_error
    >>> error = expected_calibration_error(["ill", "well"], [0.8, 0.3], pos_label="ill")
    >>> round(error, 3)
    0.25
    """
    given = (y_true, y_proba, sample_weight), pos_label, labels, kind, n_bins
    return compute_error("expected_calibration_error", *given)


def adaptive_calibration_error(
    y_true: ArrayLike,
    y_proba: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    pos_label: Any = None,
    labels: ArrayLike | None = None,
    kind: str = "auto",
    n_bins: int = 15,
) -> float:
    r"""Measure the mean gap in bins of equal weight, over all classes (ACE).

    This is :math:`\sum m \, |\bar e - \bar p|` in quantile bins, averaged over each
    class's column against the rest.

    Parameters
    ----------
    y_true, y_proba, sample_weight, pos_label, labels : as in calibration_error
    kind : {"auto", "binary", "top-label", "marginal"}, default="auto"
        What is judged: the positive class's probability, each row's largest
        probability, or every class's column in turn. "auto" is binary for one or two
        columns, and marginal for more.
    n_bins : as in calibration_error

    Returns
    -------
    float
        The error, between 0 and 1.

    References
    ----------
    Nixon, Dusenberry, Zhang, Jerfel and Tran (2019). Measuring calibration in deep
    learning. CVPR Workshops.

    Examples
    --------
    Equal probabilities share a bin, where 0.4 meets an event rate of 0.75:

    >>> from skcalib.metrics import adaptive_calibration_error
    >>> round(adaptive_calibration_error([1, 1, 1, 0], [0.4, 0.4, 0.4, 0.4]), 3)
    0.35
    """
    given = (y_true, y_proba, sample_weight), pos_label, labels, kind, n_bins
    return compute_error("adaptive_calibration_error", *given)

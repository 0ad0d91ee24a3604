"""How uncertain each prediction is, and where that comes from."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from skcalib._inputs._arrays import as_floats
from skcalib._inputs._options import check_flag, check_number
from skcalib._inputs._predictions import both_columns
from skcalib._inputs._probabilities import as_scores, check_probabilities
from skcalib._inputs._regression import read_numbers, read_std
from skcalib._kernels._entropy import row_entropy
from skcalib._numerics._entropy import (
    UncertaintyDecomposition,
    normalized_entropy,
    split_entropy,
    split_variance,
)


def predictive_entropy(y_proba: ArrayLike, *, normalize: bool = False) -> np.ndarray:
    r"""Compute each row's entropy, :math:`-\sum_k p_k \log p_k`, in nats.

    Parameters
    ----------
    y_proba : array-like of shape (n_samples,) or (n_samples, n_classes)
        The predicted probabilities: of one of two classes, or of every class.
    normalize : bool, default=False
        Divide by :math:`\log K`, so that equal probabilities give 1.

    Returns
    -------
    ndarray of shape (n_samples,)
        The entropies, 0 for a certain prediction.

    Examples
    --------
    >>> from skcalib.metrics import predictive_entropy
    >>> predictive_entropy([[1.0, 0.0], [0.5, 0.5]]).round(3)
    array([0.   , 0.693])
    """
    entropy = normalized_entropy if check_flag(normalize, "normalize") else row_entropy
    return entropy(_read_matrix(y_proba, "y_proba"))


def decompose_uncertainty(
    member_proba: ArrayLike, *, member_std: ArrayLike | None = None
) -> UncertaintyDecomposition:
    """Split an ensemble's uncertainty into noise and the members' disagreement.

    For a classifier, the total is the entropy of the members' mean, the aleatoric part
    the mean of their entropies, and the epistemic part the difference. For a regressor
    they are the total variance, the mean of the variances and the variance of the
    means.

    Parameters
    ----------
    member_proba : array-like of shape (n_members, n_samples[, n_classes])
        Each member's probabilities, as ``predict_members`` returns them; without the
        last axis, those of one of two classes. With ``member_std``, each member's
        predicted means.
    member_std : float or array-like of shape (n_members, n_samples), default=None
        For regression, each member's predicted standard deviations, or one for all.
        Pass 0 for members that predict only a mean.

    Returns
    -------
    UncertaintyDecomposition
        The three parts of each row.

    Examples
    --------
    Both members are unsure of the first row. Of the second both are sure, and they
    disagree:

    >>> from skcalib.metrics import decompose_uncertainty
    >>> parts = decompose_uncertainty([[[0.5, 0.5], [1, 0]], [[0.5, 0.5], [0, 1]]])
    >>> parts.aleatoric.round(3), parts.epistemic.round(3)
    (array([0.693, 0.   ]), array([0.   , 0.693]))
    """
    members = as_floats(member_proba, "member_proba")
    if members.ndim not in ((2, 3) if member_std is None else (2,)):
        raise ValueError(
            "member_proba must have shape (n_members, n_samples, n_classes), or "
            "(n_members, n_samples) for one of two classes or for the means that go "
            f"with member_std; got {members.shape}. Stack the members' predictions."
        )
    if member_std is not None:
        for index, means in enumerate(members):
            read_numbers(means, f"member_proba[{index}]")
        stds = _read_member_std(member_std, members.shape)
        return UncertaintyDecomposition(*split_variance(members, stds))
    remedy = "apply scipy.special.softmax first. For regression, pass member_std"
    matrices = (
        _read_matrix(member, f"member_proba[{index}]", logit_remedy=remedy)
        for index, member in enumerate(members)
    )
    return UncertaintyDecomposition(*split_entropy(matrices))


def _read_matrix(values: Any, name: str, **wording: Any) -> np.ndarray:
    proba, _ = check_probabilities(as_scores(values, name), name, **wording)
    return proba if proba.ndim == 2 else both_columns(proba, 1)


def _read_member_std(member_std: Any, shape: tuple[int, ...]) -> np.ndarray:
    if np.isscalar(member_std):
        std = check_number(member_std, "member_std", 0, closed=True)
        return np.full((1, shape[1]), std)
    stds = as_floats(member_std, "member_std")
    if stds.shape != shape:
        raise ValueError(
            f"member_std has shape {stds.shape}, but the means have {shape}. Pass one "
            "standard deviation for each mean, or a single number."
        )
    for index, row in enumerate(stds):
        read_std(row, f"member_std[{index}]")
    return stds

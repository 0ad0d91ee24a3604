"""Correction for a change in how common the classes are."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from skcalib._inputs._arrays import as_array, as_floats
from skcalib._inputs._categories import factorize, listing
from skcalib._inputs._column_names import classes_by_name
from skcalib._inputs._options import check_number
from skcalib._inputs._probabilities import as_scores
from skcalib._inputs._scores import Sample, Scores
from skcalib._meta._describe import by_class, linear
from skcalib._meta._recalibrator import BaseRecalibrator
from skcalib._numerics._newton import warn_unless_converged
from skcalib.shift._prevalence import estimate_prevalence

_SUM_TOLERANCE = 0.02


class PriorShiftCorrection(BaseRecalibrator):
    r"""Adapt calibrated probabilities to a new prevalence, given or estimated.

    If the classes become more or less common while each looks as before, Bayes' rule
    gives :math:`p'_k \propto p_k \, \pi'_k / \pi_k`, for the old shares :math:`\pi`
    and the new ones :math:`\pi'`. The new shares are either ``prevalence``, or those
    under which the unlabelled ``X_target`` is likeliest.

    The scores must be calibrated on the old population, so recalibrate first. An
    estimate magnifies any miscalibration, the more so the weaker the model is.

    Parameters
    ----------
    prevalence : float, array-like of shape (n_classes,) or dict, default=None
        The new share of the positive class; or of each class, in the order of
        ``classes_`` or by label. Without it, ``fit`` needs ``X_target``.
    source_prevalence : float, array-like of shape (n_classes,) or dict, default=None
        The shares that the scores are calibrated for, such as 0.5 after training on
        balanced classes. By default those of ``y``. With it, ``fit`` needs no ``y``.
    input_type : {"proba", "logit"}, default="proba"
        Whether the scores are probabilities or logits. It is never guessed.
    pos_label : int, bool or str, default=None
        The class that a single column or share describes. By default ``classes_[1]``.

    Attributes
    ----------
    prevalence_, source_prevalence_ : ndarray of shape (n_classes,)
        The new and the old shares, in the order of ``classes_``.
    classes_ : ndarray of shape (n_classes,)
        The classes, in column order.
    n_features_in_ : int
        The number of score columns seen in ``fit``.
    feature_names_in_ : ndarray of shape (`n_features_in_`,)
        Their names, if ``X`` had any.

    References
    ----------
    Saerens, Latinne and Decaestecker (2002). Adjusting the outputs of a classifier to
    new a priori probabilities: a simple procedure. Neural Computation.

    Examples
    --------
    From one case in two to one in ten, all odds fall ninefold:

    >>> from skcalib.shift import PriorShiftCorrection
    >>> correction = PriorShiftCorrection(0.1).fit([0.2, 0.4, 0.6, 0.8], [0, 0, 1, 1])
    >>> correction.transform([0.5, 0.9]).round(3)
    array([0.1, 0.5])
    """

    _fits_each_class = _fits_a_scale = False

    def __init__(
        self,
        prevalence: Any = None,
        *,
        source_prevalence: Any = None,
        input_type: str = "proba",
        pos_label: Any = None,
    ) -> None:
        self.prevalence = prevalence
        self.source_prevalence = source_prevalence
        self.input_type = input_type
        self.pos_label = pos_label

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
        classes: ArrayLike | None = None,
        *,
        X_target: ArrayLike | None = None,
    ) -> Self:
        """Learn the old class shares, and estimate the new ones if they are not given.

        Parameters
        ----------
        X : array-like of shape (n_samples,), (n_samples, 1) or (n_samples, n_classes)
            The model's probabilities or logits on the old population.
        y : array-like of shape (n_samples,), default=None
            The observed labels there. Optional with ``source_prevalence``.
        sample_weight : array-like of shape (n_samples,), default=None
            Weights of these rows. A weight of 0 drops a row.
        classes : array-like of shape (n_classes,), default=None
            The class of each column, such as the model's ``classes_``. By default
            the sorted labels of ``y``, and without ``y`` the numbers from 0.
        X_target : array-like, default=None
            In place of ``prevalence``: the model's scores on unlabelled rows of the
            new population, with the columns of ``X``.

        Returns
        -------
        self : object
            The fitted correction.
        """
        if y is None and self.source_prevalence is not None:
            if classes is None and self.pos_label not in (None, 0, 1):
                raise ValueError(
                    f"pos_label={self.pos_label!r} needs the names of both classes. "
                    "Pass y or classes."
                )
            values = as_scores(X, "X")
            if classes is None and hasattr(self.source_prevalence, "items"):
                named = factorize(
                    list(dict(self.source_prevalence)), "source_prevalence"
                )
                classes = classes_by_name(X, named)
            classes = np.arange(max(2, values[0].size)) if classes is None else classes
            # The labels are not counted, so any class can stand in for them.
            y = np.repeat(as_array(classes, "classes")[:1], len(values))
        sample = self._read_sample(X, y, sample_weight, classes)
        if X_target is None:
            self._fit(sample)
            return self
        if self.prevalence is not None:
            raise ValueError("Set prevalence or pass X_target, not both.")
        try:
            target, _ = self._read_scores(X_target)
        except ValueError as error:
            raise ValueError(f"X_target must be scores like X. {error}") from error
        self.source_prevalence_ = self._source_shares(sample)
        self.prevalence_, converged = estimate_prevalence(
            self._all_classes(target.proba()), self.source_prevalence_
        )
        warn_unless_converged(converged, "the prevalence")
        return self

    def _fit(self, sample: Sample) -> None:
        if self.prevalence is None:
            raise ValueError(
                "The new prevalence is unknown. Set prevalence, or pass the scores of "
                "unlabelled new rows as fit(X, y, X_target=...)."
            )
        self.source_prevalence_ = self._source_shares(sample)
        self.prevalence_ = self._read_shares(self.prevalence, "prevalence")

    def _calibrate(self, scores: Scores) -> np.ndarray:
        ratios = self.prevalence_ / self.source_prevalence_
        values = scores.values
        if scores.is_binary:
            values = values.astype(np.float64, copy=False)
            ratios = ratios[self._positive] / ratios[1 - self._positive]
        if scores.is_logit:
            return Scores(values + np.log(ratios).astype(values.dtype), True).proba()
        weighted = values * ratios.astype(values.dtype)
        if scores.is_binary:
            return weighted / (weighted + (1 - values))
        weighted /= weighted.sum(axis=1, keepdims=True)
        return weighted

    def _describe(self) -> list[str]:
        ratios = self.prevalence_ / self.source_prevalence_
        shares = [
            f"from a share of {old:.4g} to {new:.4g}"
            for old, new in zip(self.source_prevalence_, self.prevalence_, strict=True)
        ]
        if len(self.classes_) == 2:
            shift = np.log(ratios[self._positive] / ratios[1 - self._positive])
            equation = linear((1, self._log_odds_symbol), (shift, ""))
            return [
                f"logit(q) = {equation}",
                f"The class goes {shares[self._positive]}.",
            ]
        p = "softmax(z)" if self.input_type == "logit" else "p"
        lines = (
            f"q = {linear((ratio, p))}, {move}"
            for ratio, move in zip(ratios, shares, strict=True)
        )
        return by_class(self.classes_, lines) + self._describe_rows()

    def _source_shares(self, sample: Sample) -> np.ndarray:
        if self.source_prevalence is not None:
            return self._read_shares(self.source_prevalence, "source_prevalence")
        totals = np.bincount(sample.codes, sample.weights, len(self.classes_))
        if sample.scores.is_binary and self._positive == 0:
            totals = totals[::-1]
        if not totals.all():
            n_seen = int(np.count_nonzero(totals))
            raise ValueError(
                f"y holds only {n_seen} class{'es' * (n_seen > 1)}, so the old share "
                f"of {listing(self.classes_[totals == 0])} is unknown. Add rows of "
                "each class, or set source_prevalence."
            )
        return totals / totals.sum()

    def _read_shares(self, given: Any, name: str) -> np.ndarray:
        """Return one positive share per class, in the order of ``classes_``."""
        classes = self.classes_.tolist()
        if hasattr(given, "items"):  # also a pandas Series, as from value_counts
            by_label = dict(given.items())
            if by_label.keys() != set(classes):
                raise ValueError(
                    f"{name} names the classes {listing(list(by_label))}, but they are "
                    f"{listing(classes)}. Give each of those its share."
                )
            given = [by_label[label] for label in classes]
        elif np.ndim(given) == 0 and len(classes) == 2:
            share = check_number(given, name, 0, 1)
            given = [1 - share, share] if self._positive else [share, 1 - share]
        if np.shape(given) != (len(classes),):
            raise ValueError(
                f"{name} must give a share to each of the {len(classes)} classes "
                f"{listing(classes)}; got {given!r:.80}."
            )
        shares = as_floats(given, name).astype(np.float64)
        if not (shares.min() > 0 and abs(shares.sum() - 1) <= _SUM_TOLERANCE):
            raise ValueError(
                f"{name} must be shares above 0 that sum to 1; got {listing(shares)}. "
                "Divide counts by their sum, and give an absent class a small share."
            )
        return shares / shares.sum()

"""Vector and matrix scaling, regularized toward temperature scaling."""

from typing import Any, ClassVar

import numpy as np

from skcalib._inputs._options import check_choice, check_clip
from skcalib._inputs._probabilities import ORDINARY_LOGITS
from skcalib._inputs._scores import Sample, Scores
from skcalib._kernels._logistic import sigmoid
from skcalib._kernels._scaling import affine_softmax, centered_logits
from skcalib._meta._describe import MOST_LISTED, by_class, linear
from skcalib._meta._recalibrator import BaseRecalibrator
from skcalib._numerics._logistic import FAINTEST_RANGE
from skcalib.recalibration._fitting._affine import BLOCKS, fit_affine
from skcalib.recalibration._fitting._affine_loss import AffineMap
from skcalib.recalibration._fitting._floor import floor_for_zeros
from skcalib.recalibration._fitting._temperature import fit_inverse_temperature

_MAX_MATRIX_CLASSES = 2_000
# The exponential of minus this is the least that a float holds.
_LOG_UNDERFLOW = 745


class _BaseAffineScaling(BaseRecalibrator):
    """The softmax of an affine map of the centered logits."""

    _fits_each_class = False
    _last_block: ClassVar[str]

    def __init__(
        self,
        *,
        input_type: str = "proba",
        pos_label: Any = None,
        clip: float | str = "auto",
    ) -> None:
        self.input_type = input_type
        self.pos_label = pos_label
        self.clip = clip

    def _fit(self, sample: Sample) -> None:
        if self._last_block == "pairs" and len(self.classes_) > _MAX_MATRIX_CLASSES:
            raise ValueError(
                f"MatrixScaling has a weight for each pair of classes, and takes at "
                f"most {_MAX_MATRIX_CLASSES:,} classes; X has {len(self.classes_):,}. "
                "Use VectorScaling."
            )
        if isinstance(self.clip, str):
            check_choice(self.clip, "clip, unless it is a number,", ["auto"])
            self.clip_ = floor_for_zeros(sample)
        else:
            self.clip_ = check_clip(self.clip) * (not sample.scores.is_logit)
        scale = fit_inverse_temperature(sample, self.clip_)
        self.temperature_ = 1 / scale
        is_binary = sample.scores.is_binary
        (slopes, pairs, bias), prior_std = self._fit_map(sample, scale)
        if is_binary:
            slopes, bias = slopes[1:], np.diff(bias)
        self.coef_, self.intercept_ = slopes, bias
        if self._last_block == "pairs":
            self.coef_ = np.diag(slopes) + (0 if pairs is None else pairs.T)
        self.prior_std_ = np.zeros(BLOCKS.index(self._last_block) + 1)
        self.prior_std_[: len(prior_std)] = prior_std

    def _fit_map(self, sample: Sample, scale: float) -> tuple[AffineMap, np.ndarray]:
        scores, masked = sample.scores, self._masked(sample.scores)
        if masked is not None:
            # A row whose outcome is masked, or is the only one left, tells nothing.
            own = (
                masked if scores.is_binary else masked[range(len(sample)), sample.codes]
            )
            rows = np.flatnonzero(~own)
            if len(rows):
                sample = sample.take(rows)
            masked = masked[rows] if len(rows) and not scores.is_binary else None
        x, unit = self._logits(sample.scores, masked), 1.0
        if not ORDINARY_LOGITS[0] < scores.reach < ORDINARY_LOGITS[1]:
            unit = max(float(np.abs(x).max()), FAINTEST_RANGE) if x.any() else 1.0
            x = np.divide(x, unit, dtype=np.float64)
        (slopes, pairs, bias), prior_std = fit_affine(
            x,
            sample.codes.astype(np.intc, copy=False),
            sample.weights,
            scale * unit,
            last_block="bias" if scores.is_binary else self._last_block,
            masked=masked,
        )
        prior_std[1:] /= unit
        pairs = None if pairs is None else pairs / unit
        return AffineMap(slopes / unit, pairs, bias), prior_std

    def _calibrate(self, scores: Scores) -> np.ndarray:
        if scores.is_binary:
            log_odds = next(scores.log_odds(self.clip_))
            return sigmoid(log_odds, self.coef_.item(), self.intercept_.item())
        masked = self._masked(scores)
        proba = self._logits(scores, masked)
        coef = np.atleast_2d(self.coef_.T)
        affine_softmax(proba, np.ascontiguousarray(coef), self.intercept_)
        if masked is not None:
            rows = masked.any(axis=1)
            left = np.maximum(proba[rows], np.finfo(proba.dtype).tiny) * ~masked[rows]
            proba[rows] = left / left.sum(axis=1, keepdims=True)
        return proba

    def _describe(self) -> list[str]:
        clipping = self._describe_clip(self.clip_)
        if len(self.classes_) == 2:
            slope = self.coef_.item(), self._log_odds_symbol
            return [
                f"logit(q) = {linear(slope, (self.intercept_.item(), ''))}",
                *clipping,
            ]

        def equation(row: int) -> str:
            terms = [(self.coef_[row], f"x[{row}]")]
            if self.coef_.ndim == 2:
                terms = [(w, f"x[{k}]") for k, w in enumerate(self.coef_[row]) if w]
            if len(terms) > MOST_LISTED:
                return f"u[{row}] = coef_[{row}] @ x + intercept_[{row}]"
            return f"u[{row}] = {linear(*terms, (self.intercept_[row], ''))}"

        logits = "z" if self.input_type == "logit" else "log(p)"
        return [
            f"x = {logits} - mean({logits})",
            *by_class(self.classes_, map(equation, range(len(self.classes_)))),
            "q = softmax(u)",
            *clipping,
        ]

    def _masked(self, scores: Scores) -> np.ndarray | None:
        """Return the logits that the temperature leaves no probability, if any."""
        depth = max(ORDINARY_LOGITS[1], _LOG_UNDERFLOW * self.temperature_)
        if 2 * scores.reach < depth:
            return None
        values = scores.values.astype(np.float64, copy=False)
        top = 0 if scores.is_binary else values.max(axis=1, keepdims=True)
        masked = np.abs(values - top) >= depth
        return masked if masked.any() else None

    def _logits(self, scores: Scores, masked: np.ndarray | None) -> np.ndarray:
        if scores.is_binary:
            return np.outer(next(scores.log_odds(self.clip_)), [-0.5, 0.5])
        logits = centered_logits(scores.values, self.clip_)
        if masked is not None:
            # A masked class stands at the mean of the others, and so moves nothing.
            rows = masked.any(axis=1)
            values, kept = scores.values[rows].astype(np.float64), ~masked[rows]
            values -= values.mean(axis=1, keepdims=True, where=kept)
            logits[rows] = np.where(kept, values, 0)
        return logits


class VectorScaling(_BaseAffineScaling):
    r"""Give each class a slope and a bias, as far as the rows call for them.

    The output is :math:`\mathrm{softmax}(w \odot z + b)`, where :math:`z` is the row's
    logits less their mean. The biases are shrunk toward 0 and the slopes toward one
    common value, each by a normal prior whose width is estimated from the rows. With
    few rows, or a model that one temperature mends, this is temperature scaling; with
    many, it is the unpenalized fit. There is no penalty to tune.

    Two classes have one slope and one bias: Platt scaling with a shrunk intercept.

    Parameters
    ----------
    input_type, pos_label : as in PlattScaling
    clip : float or "auto", default="auto"
        Probabilities are kept this far from 0 and 1 before the logarithm. "auto" is
        1e-12, or the floor of the highest likelihood if some are exactly 0.

    Attributes
    ----------
    coef_, intercept_ : ndarray of shape (1,) or (n_classes,)
        :math:`w` and :math:`b`, for the positive class's log-odds or for each class.
    temperature_ : float
        The temperature that the fit started from.
    clip_ : float
        The floor that is used; 0 for logits.
    prior_std_ : ndarray of shape (2,)
        The priors' widths for the biases and the slopes. 0 means that the rows did
        not call for them.
    classes_, n_features_in_, feature_names_in_ : as in PlattScaling

    See Also
    --------
    MatrixScaling : Also lets each class's logit inform the others.

    References
    ----------
    Guo, Pleiss, Sun and Weinberger (2017). On calibration of modern neural networks.
    ICML.

    Examples
    --------
    A model that favours the first class, which no temperature can mend:

    >>> import numpy as np
    >>> from skcalib.datasets import make_multiclass_predictions
    >>> from skcalib.recalibration import VectorScaling
    >>> data = make_multiclass_predictions(20_000, n_classes=3, random_state=0)
    >>> logits = np.log(data.y_proba) + [3, 0, 0]
    >>> scaling = VectorScaling(input_type="logit").fit(logits, data.y_true)
    >>> scaling.intercept_.round()
    array([-2.,  1.,  1.])
    """

    _last_block = "slopes"


class MatrixScaling(_BaseAffineScaling):
    r"""Fit a linear map of the logits, as far as the rows call for one.

    The output is :math:`\mathrm{softmax}(W z + b)`, where :math:`z` is the row's
    logits less their mean. The biases and the entries off the diagonal are shrunk
    toward 0, and the diagonal toward one common value, each by a normal prior whose
    width is estimated from the rows. So it is safe with 100 classes and few rows,
    where it is temperature scaling. There is no penalty to tune.

    Two classes have one slope and one bias: Platt scaling with a shrunk intercept.

    Parameters
    ----------
    input_type, pos_label, clip : as in VectorScaling

    Attributes
    ----------
    coef_ : ndarray of shape (1, 1) or (n_classes, n_classes)
        :math:`W`, for the positive class's log-odds or with a row for each class.
    intercept_ : ndarray of shape (1,) or (n_classes,)
        :math:`b`.
    temperature_, clip_ : as in VectorScaling
    prior_std_ : ndarray of shape (3,)
        The priors' widths for the biases, the diagonal and the other entries. 0 means
        that the rows did not call for them.
    classes_, n_features_in_, feature_names_in_ : as in VectorScaling

    See Also
    --------
    VectorScaling : The diagonal alone, whose cost does not grow with the square of
        the number of classes.

    References
    ----------
    Berta, Holzmüller, Jordan and Bach (2026). Structured matrix scaling for
    multi-class calibration. AISTATS.

    Examples
    --------
    Ten thousand parameters and 300 rows, and yet the fit is one temperature:

    >>> from skcalib.datasets import make_multiclass_predictions
    >>> from skcalib.recalibration import MatrixScaling
    >>> data = make_multiclass_predictions(
    ...     300, n_classes=100, temperature=2, random_state=0
    ... )
    >>> scaling = MatrixScaling().fit(data.y_proba, data.y_true, classes=range(100))
    >>> scaling.coef_[:2, :2].round(1)
    array([[0.5, 0. ],
           [0. , 0.5]])
    """

    _last_block = "pairs"

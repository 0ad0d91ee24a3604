"""What a proper score owes to calibration, and what to telling the classes apart."""

from dataclasses import dataclass
from typing import Any

from numpy.typing import ArrayLike

from skcalib._censoring._predictions import read_known
from skcalib._inputs._options import check_choice, check_clip
from skcalib._measures._brier_parts import SCORES, decompose_score


@dataclass(frozen=True)
class ScoreDecomposition:
    """The parts of ``score = miscalibration - discrimination + uncertainty``.

    Attributes
    ----------
    score : float
        The mean loss of the probabilities.
    miscalibration : float
        What isotonic recalibration takes off the score. Lower is better.
    discrimination : float
        What the recalibrated probabilities gain over the base rate. Higher is better.
    uncertainty : float
        The score of predicting the base rate for every row.

    Examples
    --------
    >>> from skcalib.metrics import score_decomposition
    >>> score_decomposition([0, 1], [0.5, 0.5])
    ScoreDecomposition(score=0.25, miscalibration=0.0, discrimination=0.0,
                       uncertainty=0.25)
    """

    score: float
    miscalibration: float
    discrimination: float
    uncertainty: float


def score_decomposition(
    y_true: ArrayLike,
    y_proba: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    pos_label: Any = None,
    labels: ArrayLike | None = None,
    kind: str = "auto",
    score: str = "brier",
    clip: float | None = None,
) -> ScoreDecomposition:
    r"""Split the Brier score or the log loss into three parts, without bins.

    With :math:`S` the mean loss, :math:`r` the isotonic fit of the events on the
    probabilities and :math:`\bar e` the base rate, miscalibration is
    :math:`S(p) - S(r)`, discrimination is :math:`S(\bar e) - S(r)` and uncertainty is
    :math:`S(\bar e)`. The fit is judged on its own rows, so noise biases the first two
    upward.

    Parameters
    ----------
    y_true, y_proba, sample_weight, pos_label, labels : as in calibration_error
    kind : {"auto", "binary", "top-label", "marginal"}, default="auto"
        What is scored: the positive class's probability, each row's largest
        probability, or every class's column in turn, with the mean of each part.
        "auto" is binary for one or two columns, and top-label for more.
    score : {"brier", "log_loss"}, default="brier"
        The loss.
    clip : float, default=None
        Keep probabilities this far from 0 and 1 in :math:`S(p)`. Without it, one
        certain prediction that fails makes the log loss and its miscalibration
        infinite.

    Returns
    -------
    ScoreDecomposition
        The score and its parts.

    References
    ----------
    Dimitriadis, Gneiting and Jordan (2021). Stable reliability diagrams for
    probabilistic classifiers. PNAS.

    Examples
    --------
    These probabilities order the rows perfectly, so all of their loss can be repaired:

    >>> from skcalib.metrics import score_decomposition
    >>> parts = score_decomposition([0, 0, 1, 1], [0.25, 0.25, 0.75, 0.75])
    >>> parts.score, parts.miscalibration, parts.discrimination, parts.uncertainty
    (0.0625, 0.0625, 0.25, 0.25)
    """
    check_choice(score, "score", SCORES)
    floor = 0.0 if clip is None else check_clip(clip)
    rows = read_known(y_true, y_proba, sample_weight, pos_label, labels, kind)
    columns = [decompose_score(column, score, floor) for column in rows.columns()]
    return ScoreDecomposition(
        *(sum(part) / len(columns) for part in zip(*columns, strict=True))
    )

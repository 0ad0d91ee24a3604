"""The best proper score, unless a candidate near it is clearly better calibrated."""

import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import count, takewhile
from typing import Any

import numpy as np
from scipy.special import stdtrit

Results = Mapping[str, Any]

_STANDARD_ERRORS = 3.5
# What 3.5 standard errors mean at five splits; fewer splits need more for the same.
_LEVEL = 0.9875
# Repeated splits use the same rows again, and bring no new evidence.
_MOST_SPLITS = 10
# A debiased squared error reaches this in bins of two rows, and never goes below.
_LOWEST_ERROR = -0.25


def refit_best_calibrated(
    proper_score: str, calibration_score: str
) -> Callable[[Results], int]:
    """Make a ``refit`` rule that seeks calibration without giving up accuracy.

    Calibration error alone selects the model that always predicts the base rate, and
    among good candidates it ranks mostly noise. This rule takes the best mean proper
    score. It leaves that only for a candidate that is within one standard error of it,
    and clearly better calibrated.

    "Clearly" is 3.5 standard errors of the paired differences over the splits, or more
    with fewer than five splits. A negative estimate of an error counts as 0. A
    candidate with a score that is not finite, as after a failed fit, is never chosen.

    Parameters
    ----------
    proper_score : str
        The key in the search's ``scoring`` of a proper score, such as
        ``"neg_brier_score"`` or ``"neg_log_loss"``. Greater must be better.
    calibration_score : str
        The key of a calibration score, at best
        ``get_scorer("neg_squared_calibration_error")``. Greater must be better.

    Returns
    -------
    callable
        Takes ``cv_results_``, and returns the index of the chosen candidate.

    Notes
    -----
    With a callable ``refit``, scikit-learn does not know which scorer ``search.score``
    should use, and raises. To score the search, or to nest it in a cross-validation,
    pass a scorer yourself. Its ``"neg_brier_score"`` needs numbers for two classes;
    with text labels use ``"neg_log_loss"``.

    Examples
    --------
    >>> from sklearn.datasets import load_breast_cancer
    >>> from sklearn.dummy import DummyClassifier
    >>> from sklearn.model_selection import GridSearchCV
    >>> from sklearn.naive_bayes import GaussianNB
    >>> from sklearn.pipeline import Pipeline
    >>> from skcalib.metrics import get_scorer
    >>> from skcalib.model_selection import refit_best_calibrated
    >>> search = GridSearchCV(
    ...     Pipeline([("model", GaussianNB())]),
    ...     {"model": [DummyClassifier(), GaussianNB()]},
    ...     scoring={
    ...         "brier": "neg_brier_score",
    ...         "error": get_scorer("neg_squared_calibration_error"),
    ...     },
    ...     refit=refit_best_calibrated("brier", "error"),
    ... ).fit(*load_breast_cancer(return_X_y=True))
    >>> search.cv_results_["rank_test_error"].tolist()  # the base rate comes first
    [1, 2]
    >>> search.best_params_
    {'model': GaussianNB()}
    """
    keys = {"proper_score": proper_score, "calibration_score": calibration_score}
    for name, key in keys.items():
        if not isinstance(key, str):
            raise TypeError(
                f"{name} must be the key of a scorer in the search's scoring, such as "
                f"'brier'; got {key!r}."
            )
    if proper_score == calibration_score:
        raise ValueError(
            f"proper_score and calibration_score are both {proper_score!r}. Name two "
            f"scorers, or pass refit={proper_score!r} to select by that one."
        )
    return _BestCalibrated(proper_score, calibration_score)


@dataclass(frozen=True, repr=False)
class _BestCalibrated:
    proper_score: str
    calibration_score: str

    def __call__(self, cv_results: Results) -> int:
        proper = _means(cv_results, self.proper_score)
        calibration = _means(cv_results, self.calibration_score)
        scored = np.flatnonzero(np.isfinite(proper) & np.isfinite(calibration))
        if not len(scored):
            raise ValueError(
                f"No candidate has finite scores for both {self.proper_score!r} and "
                f"{self.calibration_score!r}. Set error_score='raise' to see why."
            )
        ranked = scored[np.argsort(-proper[scored], kind="stable")]
        chosen, splits = ranked[0], _splits(cv_results, self.proper_score)
        if len(splits) < 2:
            warnings.warn(
                "A standard error needs at least two splits, so the candidate with the "
                f"best {self.proper_score!r} is chosen. Give the search a cv with more "
                "splits.",
                stacklevel=2,
            )
            return int(chosen)
        margin = splits[:, chosen].std(ddof=1) / np.sqrt(len(splits))
        # A column that a user has added to the results may have only its means.
        errors = _errors(
            _splits(cv_results, self.calibration_score, [calibration] * len(splits))
        )
        for rival in ranked[proper[ranked] >= proper[chosen] - margin]:
            if _is_clearly_positive(errors[:, chosen] - errors[:, rival]):
                chosen = rival
        return int(chosen)

    def __repr__(self) -> str:
        return (
            f"refit_best_calibrated({self.proper_score!r}, {self.calibration_score!r})"
        )

    def __reduce__(self) -> tuple[Any, ...]:
        # A pickled search then names only the public function.
        return refit_best_calibrated, (self.proper_score, self.calibration_score)


def _means(cv_results: Results, key: str) -> np.ndarray:
    prefix = "mean_test_"
    if prefix + key not in cv_results:
        known = [
            name.removeprefix(prefix) for name in cv_results if name.startswith(prefix)
        ]
        raise ValueError(
            f"The search has no score named {key!r}, only {known}. Give it a dict as "
            "scoring, and refit_best_calibrated two of that dict's keys."
        )
    return np.asarray(cv_results[prefix + key], dtype=float)


def _splits(cv_results: Results, key: str, default: Any = ()) -> np.ndarray:
    """Return a score as (n_splits, n_candidates)."""
    names = (f"split{split}_test_{key}" for split in count())
    scores = [cv_results[name] for name in takewhile(cv_results.__contains__, names)]
    return np.array(scores or default, dtype=float)


def _errors(scores: np.ndarray) -> np.ndarray:
    """Return the errors, with negative estimates at 0."""
    is_negated_error = not (-scores < _LOWEST_ERROR).any()  # unlike 1 - ECE
    return np.maximum(-scores, 0) if is_negated_error else -scores


def _is_clearly_positive(gains: np.ndarray) -> bool:
    standard_error = gains.std(ddof=1) / np.sqrt(min(len(gains), _MOST_SPLITS))
    needed = max(_STANDARD_ERRORS, stdtrit(len(gains) - 1, _LEVEL))
    return bool(gains.mean() > needed * standard_error)

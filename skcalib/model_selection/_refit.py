"""The best calibrated of the candidates that predict as well as the best."""

import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import count, takewhile
from typing import Any

import numpy as np

Results = Mapping[str, Any]


def refit_best_calibrated(
    proper_score: str, calibration_score: str
) -> Callable[[Results], int]:
    """Make a ``refit`` rule that seeks calibration without giving up accuracy.

    Calibration error alone selects the model that always predicts the base rate. This
    rule keeps the candidates whose mean proper score is within one standard error of
    the best, and takes the best calibrated of those.

    The standard error is that of the best candidate's mean over the splits. Ties go to
    the better proper score. A candidate with a score that is not finite, as after a
    failed fit, is never chosen.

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
        margin = _standard_error(cv_results, self.proper_score, ranked[0])
        kept = ranked[proper[ranked] >= proper[ranked[0]] - margin]
        return int(kept[calibration[kept].argmax()])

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


def _standard_error(cv_results: Results, key: str, candidate: int) -> float:
    names = (f"split{split}_test_{key}" for split in count())
    scores = [
        np.asarray(cv_results[name])[candidate]
        for name in takewhile(cv_results.__contains__, names)
    ]
    if len(scores) < 2:
        warnings.warn(
            "A standard error needs at least two splits, so the candidate with the "
            f"best {key!r} is chosen. Give the search a cv with more splits.",
            stacklevel=3,
        )
        return 0.0
    return float(np.std(scores, ddof=1) / np.sqrt(len(scores)))

"""How a model will do on new rows, from its development data alone."""

import warnings
from collections.abc import Sequence
from functools import partial
from numbers import Number
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from skcalib._inference._cautions import caution
from skcalib._inference._design import read_tail
from skcalib._inference._intervals import Estimate
from skcalib._inference._wording import count
from skcalib._inputs._lazy import compute_together
from skcalib._inputs._options import check_choice, check_count, check_number
from skcalib._inputs._random import read_random_state
from skcalib._measures._table import choose_measures
from skcalib._meta._folds import Fold
from skcalib.model_selection._corrections import Judge, bootstrapped, cross_validated
from skcalib.model_selection._development import Development, refit
from skcalib.model_selection._resamples import Repeats, in_repeats, repeated_folds
from skcalib.model_selection._validation_result import (
    CorrectedEstimate,
    InternalValidation,
)
from skcalib.verification import pool_sites

_USUAL = [
    "roc_auc_score",
    "observed_expected_ratio",
    "calibration_intercept",
    "calibration_slope",
    "brier_score_loss",
    "scaled_brier_score",
]
_N_RESAMPLES = {"cv": 100, "bootstrap": 200}


def internal_validation(
    estimator: Any,
    X: Any,
    y: Any,
    *,
    method: str = "cv",
    n_resamples: int | None = None,
    cv: Any = None,
    measures: str | Sequence[str] | None = None,
    threshold: float | None = None,
    confidence_level: float = 0.9,
    groups: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    pos_label: Any = None,
    params: dict[str, Any] | None = None,
    n_jobs: int | None = None,
    verbose: bool = False,
    random_state: Any = None,
) -> InternalValidation:
    """Correct a risk model's performance for optimism, by refitting it on resamples.

    Only what is inside ``estimator`` is repeated, so put every step that looked at the
    outcomes there: selection, tuning and recalibration.

    Parameters
    ----------
    estimator : estimator
        A classifier, Pipeline or search with ``predict_proba``, or a
        :class:`~skcalib.survival.HorizonClassifier`. It is cloned.
    X : array-like of shape (n_samples, n_features)
        The development rows, as the estimator takes them.
    y : array-like of shape (n_samples,)
        Their labels, or the outcome of :func:`~skcalib.survival.at_horizon`.
    method : {"cv", "bootstrap"}, default="cv"
        Repeated cross-validation suits any model. Harrell's bootstrap suits regression
        models, and warns of one that memorizes its rows, as a forest does.
    n_resamples : int, default=None
        The number of refits: by default 100 for "cv", and 200 for "bootstrap".
        Cross-validation rounds it up to two or more whole repeats.
    cv : int, splitter or iterable, default=None
        The number of folds, by default 10, over which the events are spread evenly. Or
        a splitter, which also sets the number of refits. ``LeaveOneGroupOut()`` with
        the sites as ``groups`` is leave-one-site-out, and fills the result's ``sites``.
    measures : str or sequence of str, default=None
        Names that :func:`~skcalib.verification.estimate_measures` takes. By default the
        AUC, observed over expected, the intercept, the slope and both Brier scores.
    threshold : float, default=None
        The least risk at which one would act. It adds the measures of that decision.
    confidence_level : float, default=0.9
        The level of each interval.
    groups : array-like of shape (n_samples,), default=None
        Rows that depend on each other. A group is drawn or held out whole. A search
        gets them too, if its ``cv`` takes groups.
    sample_weight : array-like of shape (n_samples,), default=None
        Weights for both the fits and the measures.
    pos_label : int, bool or str, default=None
        The event; by default the greater of two labels. With more classes, this one
        is judged against the rest.
    params : dict, default=None
        Passed to the estimator's ``fit``.
    n_jobs : int, default=None
        The number of refits to run in parallel. It does not change the result.
    verbose : bool, default=False
        Whether to count the refits on standard error.
    random_state : int, Generator or RandomState, default=None
        Seeds the resamples. The estimator keeps its own.

    Returns
    -------
    InternalValidation
        For each name the ``apparent`` value, the corrected ``value``, ``low`` and
        ``high``, and the ``monte_carlo_error``. ``curves`` has the calibration curves.

    Notes
    -----
    Cross-validation judges all of a repeat's held-out predictions together, and
    averages the repeats. The interval is theirs, widened by the variance between them,
    which shows how much the rows depend on each other through the fits.

    The bootstrap subtracts the optimism: a refit's score on its resample less that on
    all rows. The interval comes from the spread of that between resamples. An inner
    ``cv`` keeps the copies of a row on one side. The curve takes the first 50
    resamples.

    Examples
    --------
    >>> from sklearn.datasets import make_classification
    >>> from sklearn.linear_model import LogisticRegression
    >>> from skcalib.model_selection import internal_validation
    >>> X, y = make_classification(300, flip_y=0.4, random_state=0)
    >>> model = LogisticRegression(C=100)
    >>> result = internal_validation(model, X, y, n_resamples=20, random_state=0)
    >>> slope = result["calibration_slope"]
    >>> round(slope.apparent, 1), round(slope.value, 1)
    (1.0, 0.8)
    """
    check_choice(method, "method", _N_RESAMPLES)
    read_tail(confidence_level)
    has_splitter = not (cv is None or isinstance(cv, Number))
    if method == "bootstrap" and cv is not None:
        raise ValueError('cv has no meaning for method="bootstrap". Leave it out.')
    if has_splitter and n_resamples is not None:
        raise ValueError("A splitter sets the number of refits. Leave n_resamples out.")
    n_fits = _N_RESAMPLES[method] if n_resamples is None else n_resamples
    n_fits, rng = check_count(n_fits, "n_resamples", 2), read_random_state(random_state)
    if threshold is not None:
        threshold = check_number(threshold, "threshold", 0, 1)
    names = choose_measures(measures, _USUAL, "binary", threshold)
    level = float(confidence_level)
    given = compute_together(X, y, sample_weight, groups)
    data = Development(estimator, cv, pos_label).fit(*given, **(params or {}))
    repeats: Repeats = []
    description = f"Harrell's bootstrap of {n_fits:,} resamples"
    if method == "cv":
        plan = _split(data, cv) if has_splitter else _repeat(data, cv, n_fits, rng)
        repeats, description = plan
        n_fits = _count_folds(data, repeats)

    judge, sites = Judge(data, names, level, threshold), None
    own = data.rows, data.risks(data.rows, data.rows)
    apparent, curve = judge.assess(*own), judge.curve(*own)
    run = partial(refit, n_jobs=n_jobs, verbose=verbose)
    if method == "bootstrap":
        seeds = rng.integers(2**63, size=n_fits).tolist()
        found = bootstrapped(judge, apparent, curve, seeds, run)
        if found.caution:
            warnings.warn(found.caution, stacklevel=2)
    else:
        found, rows, risks = cross_validated(judge, repeats, n_fits, run)
        if _leaves_one_group_out(data, repeats):
            description = f"leaving out each of {count(n_fits, 'group')} in turn"
            outcome, design = data.sample(rows)
            design["groups"], site = None, np.asarray(data.training.groups)[rows]
            sites = pool_sites(outcome, risks, site, confidence_level=level, **design)
    return InternalValidation(
        [
            _public(name, apparent.estimate(name), *found.estimates[name], level)
            for name in names
        ],
        method=method,
        description=description,
        n_resamples=n_fits,
        n_rows=len(data.rows),
        n_events=int(np.count_nonzero(data.events[data.rows])),
        confidence_level=level,
        curves={"Apparent": curve, "Corrected": found.curve},
        sites=sites,
        caution=found.caution or caution(apparent.rows),
    )


def _repeat(
    data: Development, cv: Any, n_resamples: int, rng: np.random.Generator
) -> tuple[Repeats, str]:
    rows, groups = data.rows, data.sample(data.rows)[1]["groups"]
    repeats = repeated_folds(data.events[rows], groups, cv, n_resamples, rng)
    n_folds = int(repeats[0].max()) + 1

    def folds(fold: np.ndarray) -> list[Fold]:
        return [(rows[fold != k], rows[fold == k]) for k in range(n_folds)]

    times = f", repeated {len(repeats):,} times" * (len(repeats) > 1)
    description = f"{n_folds}-fold cross-validation{times}"
    return [partial(folds, fold) for fold in repeats], description


def _split(data: Development, cv: Any) -> tuple[Repeats, str]:
    counts = np.isin(np.arange(len(data.events)), data.rows)
    folds = [
        (train[counts[train]], test[counts[test]])
        for train, test in data.training.folds(cv, classifier=True)
        if counts[test].any()
    ]
    if any(np.isin(test, train).any() for train, test in folds):
        raise ValueError("cv holds out rows that it also trains on. Keep them apart.")
    of = f" of {type(cv).__name__}" * hasattr(cv, "split")
    description = f"cross-validation on {count(len(folds), 'fold')}{of}"
    return [own.copy for own in in_repeats(folds, len(counts))], description


def _count_folds(data: Development, repeats: Repeats) -> int:
    usable = [data.has_both(train) for folds in repeats for train, _ in folds()]
    if not all(usable):
        raise ValueError(
            "A training fold has only one outcome, since too few rows or groups have "
            "the other. Gather more, or pass a cv that spreads them."
        )
    return len(usable)


def _leaves_one_group_out(data: Development, repeats: Repeats) -> bool:
    if data.groups is None or len(repeats) > 1:
        return False
    held_out = [np.unique(data.groups[test]) for _, test in repeats[0]()]
    return max(map(len, held_out)) == 1


def _public(
    name: str, apparent: Estimate, own: Estimate, error: float, level: float
) -> CorrectedEstimate:
    seen, (value, low, high) = apparent.as_floats()[0], own.as_floats()
    return CorrectedEstimate(
        name, value, low, high, level, own.remarks(), seen, seen - value, error
    )

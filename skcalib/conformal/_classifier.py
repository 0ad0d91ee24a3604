"""Prediction sets around any classifier."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from skcalib._inputs._arrays import from_tensor
from skcalib._inputs._levels import read_levels
from skcalib._inputs._options import check_choice, check_count, check_flag, check_number
from skcalib._inputs._random import read_random_state
from skcalib._numerics._row_noise import row_noise, steady_row_noise
from skcalib.conformal._classifier_base import HeldOutClassifier
from skcalib.conformal._held_out import FitArguments
from skcalib.conformal._set_scores import adaptive_scores, lac_scores
from skcalib.conformal._thresholds import ConformalWrapper, Query


class ConformalClassifier(HeldOutClassifier, ConformalWrapper):
    """Give a classifier sets of classes that hold the label at a stated rate.

    For new rows that are exchangeable with those passed to ``fit``, a set holds the
    label with probability at least ``confidence_level``, whatever the model. That is
    an average over rows, under which a rare class may be covered far less: use
    ``class_conditional`` and subgroups for those that matter. With ``groups``, the
    guarantee is for one random visit of a new patient, unless ``unit="row"``.

    Parameters
    ----------
    estimator : classifier or "precomputed"
        The model, with ``predict_proba`` or else ``decision_function``. If it is a
        ``FrozenEstimator``, all rows calibrate, so they must be rows that it was not
        trained on. With ``"precomputed"``, X holds the probabilities for such rows:
        a column for each class, or one for the second of two.
    confidence_level : float or list of float, default=0.9
        The coverage. A list adds a last axis to the sets.
    conformity_score : {"lac", "aps", "raps"}, default="lac"
        ``"lac"`` keeps the classes above a probability, which gives the smallest
        sets. ``"aps"`` keeps the likeliest classes up to a total probability, which
        covers easy and hard rows more evenly. ``"raps"`` also penalizes long sets.
    class_conditional : bool, default=False
        Whether each class is calibrated on its own rows, and so covered at the level.
    cv : int, splitter or iterable of (train, test), default=None
        The split. None draws ``calibration_size`` at random, an integer k draws one
        k-th, and a splitter's last split is used. ``groups`` stay whole, but a search
        passes them on only with metadata routing on.
    calibration_size : float or int, default=0.25
        The share or number of rows, or of groups, that a random split holds out.
    randomized : bool, default=True
        Whether APS and RAPS decide on a set's last class by a draw, which makes the
        coverage exact. The draw is a function of the row and the seed, so a row gets
        the same set in any batch, and rounding rarely changes it. If False, the last
        class is always kept.
    size_penalty : float, default=0.01
        What RAPS adds to the score for each class past ``n_unpenalized``.
    n_unpenalized : int, default=1
        How many classes a RAPS set holds without penalty.
    allow_empty : bool, default=True
        If False, an empty set gets the likeliest class, which raises the coverage.
    classes : array-like of shape (n_classes,), default=None
        The class of each column of a ``"precomputed"`` X. By default the columns'
        names if those are the labels, and else the sorted labels.
    subgroup_by : str, int, list of them or callable, default=None
        A column's name or index, or a function of X, that gives each row's subgroup.
        Several columns are crossed.
        Each subgroup is calibrated on its own rows.
    drop_subgroup : bool, default=False
        Whether to hide the columns of ``subgroup_by`` from the estimator.
    density_ratio : callable or fitted estimator, default=None
        Corrects for covariate shift: the density of the new population over that of
        the rows in ``fit``, up to a factor, as a function of X or a fitted
        :class:`~skcalib.shift.DensityRatio`. It is never refitted.
    unit : {"group", "row"}, default="group"
        What is covered at the level, if ``fit`` gets ``groups``. "group": one random
        visit of a new patient. "row": all new patients' visits, of which the sicker
        may have more. That needs calibration to hold the largest kind of patient.
    random_state : int, RandomState or Generator, default=None
        Seeds the split and the draws.

    Attributes
    ----------
    estimator_ : classifier
        The model, fitted on the rows that did not calibrate.
    classes_ : ndarray of shape (n_classes,)
        The class of each column of a set.
    thresholds_ : ndarray of shape ([n_subgroups,] n_classes[, n_levels])
        The highest score at which a set holds each class; for ``"lac"``, one minus
        the least probability. Absent with a ``density_ratio``.
    subgroups_ : ndarray or None
        The subgroups that calibration saw.
    n_calibration_rows_ : int
        How many rows calibrated.

    See Also
    --------
    predict_set : Sets from inside a Pipeline or a search.

    Examples
    --------
    Midway between two classes that overlap, the set holds both:

    >>> import numpy as np
    >>> from sklearn.linear_model import LogisticRegression
    >>> from skcalib.conformal import ConformalClassifier
    >>> y = np.arange(600) % 3
    >>> X = np.random.default_rng(0).normal(2 * y)[:, None]
    >>> model = ConformalClassifier(LogisticRegression(), random_state=0).fit(X, y)
    >>> model.predict_set([[-1], [3]])
    array([[ True, False, False],
           [False,  True,  True]])
    """

    classes: Any = None  # which a pickle of the first release lacks
    _steady_draws = False  # such a model keeps its own draws

    def __init__(
        self,
        estimator: Any,
        *,
        confidence_level: float | ArrayLike = 0.9,
        conformity_score: str = "lac",
        class_conditional: bool = False,
        cv: Any = None,
        calibration_size: float = 0.25,
        randomized: bool = True,
        size_penalty: float = 0.01,
        n_unpenalized: int = 1,
        allow_empty: bool = True,
        classes: ArrayLike | None = None,
        subgroup_by: Any = None,
        drop_subgroup: bool = False,
        density_ratio: Any = None,
        unit: str = "group",
        random_state: Any = None,
    ) -> None:
        self.estimator = estimator
        self.confidence_level = confidence_level
        self.conformity_score = conformity_score
        self.class_conditional = class_conditional
        self.cv = cv
        self.calibration_size = calibration_size
        self.randomized = randomized
        self.size_penalty = size_penalty
        self.n_unpenalized = n_unpenalized
        self.allow_empty = allow_empty
        self.classes = classes
        self.subgroup_by = subgroup_by
        self.drop_subgroup = drop_subgroup
        self.density_ratio = density_ratio
        self.unit = unit
        self.random_state = random_state

    @property
    def thresholds_(self) -> np.ndarray:
        """The highest score at which a set holds each class."""
        query, shift = self._query_of_subgroups(), float(self._scoring is None)
        shape = len(query.ratios), len(self.classes_)
        by_level = [
            np.broadcast_to(self._thresholds(query, level), shape) + shift
            for level in query.levels
        ]
        return self._by_subgroup(query, by_level)

    def predict_set(
        self,
        X: Any,
        *,
        confidence_level: float | ArrayLike | None = None,
        subgroups: ArrayLike | None = None,
        **predict_params: Any,
    ) -> np.ndarray:
        """Return which classes each row's set holds.

        Parameters
        ----------
        X : array-like of shape (n_samples, ...)
            Whatever the estimator takes.
        confidence_level : float or list of float, default=None
            Any level; by default the estimator's.
        subgroups : array-like of shape (n_samples,), default=None
            Needed if ``fit`` had them. One that calibration never saw gets the pooled
            answer, with a warning.
        **predict_params : dict
            Passed on to the estimator's ``predict_proba``, as those of ``fit`` were.

        Returns
        -------
        ndarray of bool, of shape (n_samples, n_classes) or (..., n_levels)
            Columns follow ``classes_``. Where too few rows calibrated, a class is
            always held, with a warning.
        """
        query = self._read_query(X, confidence_level, subgroups, predict_params)
        proba = self._probabilities(query.X, **query.params)
        scores, sets = self._scores(query.X, proba), []
        for level in query.levels:
            members = scores <= self._thresholds(query, level)
            if not self.allow_empty:
                empty = np.flatnonzero(~members.any(axis=1))
                members[empty, proba[empty].argmax(axis=1)] = True
            sets.append(members)
        held = "some classes whatever the model" if self._ranked[1:] else "every class"
        return query.finish(sets, f"Sets hold {held}")

    def _thresholds(self, query: Query, level: float) -> np.ndarray:
        """Return a column for each class, or one for all."""
        names = [f" of class {label!r}" for label in self.classes_.tolist()]
        pairs = zip(self._ranked, names if self._ranked[1:] else [""], strict=True)
        return np.column_stack(
            [query.thresholds(ranked, level, name) for ranked, name in pairs]
        )

    def _check_options(self) -> None:
        check_choice(self.unit, "unit", ("group", "row"))
        read_levels(self.confidence_level)
        check_choice(self.conformity_score, "conformity_score", ("lac", "aps", "raps"))
        check_number(self.size_penalty, "size_penalty", 0, closed=True)
        check_count(self.n_unpenalized, "n_unpenalized", minimum=0)
        for name in "class_conditional", "randomized", "allow_empty":
            check_flag(getattr(self, name), name)

    def _fit(self, sample: FitArguments) -> None:
        rng = read_random_state(self.random_state)
        seed, by_class = int(rng.integers(2**63)), self.class_conditional
        # New rows must be scored as these were, even after set_params.
        self._scoring, self._steady_draws = None, True
        if self.conformity_score != "lac":
            self._scoring = (
                seed if self.randomized else None,
                self.size_penalty if self.conformity_score == "raps" else 0.0,
                self.n_unpenalized,
            )
        rows, columns = self._fit_classifier(sample, rng, by_class, self.classes)
        features, params = sample.held_out(rows)
        scores = self._scores(features, self._probabilities(features, **params))
        own = scores[np.arange(len(rows)), columns]
        if by_class:
            masks = [columns == column for column in range(len(self.classes_))]
            lines = np.broadcast_to(own, (len(masks), len(own)))
            self._ranked = self._rank(sample, rows, lines, masks)
        else:
            self._ranked = self._rank(sample, rows, own[None])

    def _scores(self, features: Any, proba: np.ndarray) -> np.ndarray:
        if self._scoring is None:
            return lac_scores(proba)
        seed, penalty, n_unpenalized = self._scoring
        draw = steady_row_noise if self._steady_draws else row_noise
        draws = (
            np.zeros(len(proba)) if seed is None else draw(from_tensor(features), seed)
        )
        return adaptive_scores(proba, draws, penalty, n_unpenalized)

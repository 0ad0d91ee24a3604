"""A recalibrator for each subgroup, shrunk toward the pooled one."""

from copy import copy
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from skcalib._inputs._arrays import plain
from skcalib._inputs._categories import Categories
from skcalib._inputs._options import check_count, check_flag, check_number
from skcalib._inputs._random import read_random_state
from skcalib._inputs._scores import Sample, Scores
from skcalib._inputs._subgroups import match_subgroups, read_subgroups
from skcalib._inputs._weights import effective_size
from skcalib._meta._describe import MOST_LISTED, and_more, indented
from skcalib._meta._recalibrator import BaseRecalibrator
from skcalib._meta._rows import rows_by_code
from skcalib._meta._subgroup_source import (
    crossed,
    find_subgroup_columns,
    subgroup_keys,
)
from skcalib._numerics._random_folds import random_folds
from skcalib.recalibration._auto import AutoRecalibrator
from skcalib.recalibration._fitting._runs import MANY_ROWS
from skcalib.recalibration._fitting._shrinkage import held_out, mix, share_to_keep
from skcalib.recalibration._takes_subgroups import TakesSubgroups

# Fewer rows get no fit of their own, and their subgroups may match the label by luck.
_FEWEST_ROWS = 10


class SubgroupRecalibrator(TakesSubgroups, BaseRecalibrator):
    """Calibrate within each subgroup, and shrink small ones toward the pooled fit.

    One recalibrator is fitted on all rows, and one on each subgroup. A subgroup's
    output moves from the pooled fit toward its own by the share that cross-validation
    bears out, times :math:`n^2 / (n^2 + n_0^2)` for its effective size :math:`n`. A
    subgroup of fewer than 10 rows gets the pooled answer, and so, with a warning, does
    one that ``fit`` has not seen. A missing value is a subgroup of its own.

    Subgroups must be known when predicting, so the label is never one. Without any,
    this is the pooled recalibrator.

    Parameters
    ----------
    recalibrator : recalibrator, default=None
        By default :class:`AutoRecalibrator`. Clones are fitted, with this estimator's
        ``input_type`` and ``pos_label``.
    subgroup_by : str, int, list of them or callable, default=None
        The name or index of the column of ``X`` that holds the subgroups, or a
        function that returns them from ``X``. With several columns, each combination
        is a subgroup, named like ``"north, F"``. Otherwise pass ``subgroups`` to
        ``fit`` and to every method that predicts. Inside a
        :class:`RecalibratedClassifier`, ``X`` is that estimator's features.
    drop_subgroup : bool, default=False
        Inside a :class:`RecalibratedClassifier`, whether to hide those columns from the
        model. On its own, this estimator never reads them as scores.
    pooled_size : float, default=50
        :math:`n_0`: the number of rows at which a subgroup can move half of the way.
    cv : int, default=5
        The number of folds that measure the noise. They keep ``groups`` whole.
    random_state : int, Generator, RandomState or None, default=0
        Seeds the folds. The default makes every fit repeatable.
    input_type, pos_label : as in PlattScaling

    Attributes
    ----------
    subgroups_ : ndarray of shape (n_subgroups,)
        The sorted subgroups, with None last for missing values. Empty if ``fit`` was
        given none.
    pooled_ : recalibrator
        The fit on all rows.
    recalibrators_ : list of recalibrator or None
        Each subgroup's own fit; None where it has too few rows.
    shares_ : ndarray of shape (n_subgroups,)
        How far each subgroup moves from the pooled fit (0) to its own (1).
    classes_, n_features_in_, feature_names_in_ : as in PlattScaling

    Examples
    --------
    The model says 50% to everyone, which is right on average and wrong at both sites:

    >>> from skcalib.recalibration import SubgroupRecalibrator
    >>> site = ["north"] * 1000 + ["south"] * 1000
    >>> y = [1] * 700 + [0] * 300 + [1] * 300 + [0] * 700
    >>> fitted = SubgroupRecalibrator().fit([0.5] * 2000, y, subgroups=site)
    >>> fitted.transform([0.5, 0.5], subgroups=["north", "south"]).round(1)
    array([0.7, 0.3])
    """

    __metadata_request__transform: ClassVar = {"subgroups": True}

    def __init__(
        self,
        recalibrator: BaseRecalibrator | None = None,
        *,
        subgroup_by: Any = None,
        drop_subgroup: bool = False,
        pooled_size: float = 50,
        cv: int = 5,
        random_state: Any = 0,
        input_type: str = "proba",
        pos_label: Any = None,
    ) -> None:
        self.recalibrator = recalibrator
        self.subgroup_by = subgroup_by
        self.drop_subgroup = drop_subgroup
        self.pooled_size = pooled_size
        self.cv = cv
        self.random_state = random_state
        self.input_type = input_type
        self.pos_label = pos_label

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        classes: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        subgroups: ArrayLike | None = None,
    ) -> Self:
        """Learn the maps from scores that the model was not trained on.

        Parameters
        ----------
        X : array-like of shape (n_samples,), (n_samples, 1) or (n_samples, n_classes)
            The model's probabilities or logits, and any ``subgroup_by`` column.
        y, sample_weight, classes : as in AutoRecalibrator.fit
        groups : array-like of shape (n_samples,), default=None
            Rows that depend on each other, such as a patient's visits.
        subgroups : array-like of shape (n_samples,) or (n_samples, n), default=None
            Each row's population, such as its site, unless ``subgroup_by`` is set.
            Several columns are crossed.

        Returns
        -------
        self : as in AutoRecalibrator.fit
        """
        X, columns = self._split(X, subgroups)
        cells = crossed(columns) if columns else None
        sample = self._read_sample(X, y, sample_weight, classes, groups, cells)
        kept = slice(None) if sample.rows is None else sample.rows
        if not callable(self.subgroup_by):  # a function of the scores cannot see y
            for column in columns:
                _refuse_the_label(read_subgroups(column[kept]), sample.codes)
        self._fit(sample, None if cells is None else read_subgroups(cells[kept]))
        return self

    def transform(
        self, X: ArrayLike, *, subgroups: ArrayLike | None = None
    ) -> np.ndarray:
        """Return calibrated probabilities in the shape of the scores.

        Parameters
        ----------
        X : array-like of shape (n_samples,), (n_samples, 1) or (n_samples, n_classes)
            Scores like those in ``fit``.
        subgroups : array-like of shape (n_samples,) or (n_samples, n), default=None
            Each row's subgroup, if ``fit`` was given them.

        Returns
        -------
        ndarray
            The probabilities.
        """
        return self._in_shape(*self._answer(X, subgroups))

    def fit_transform(self, X: ArrayLike, y: Any = None, **params: Any) -> np.ndarray:
        """Fit, and return the calibrated probabilities of the same rows.

        Parameters
        ----------
        X : array-like of shape (n_samples,), (n_samples, 1) or (n_samples, n_classes)
            The scores.
        y : as in AutoRecalibrator.fit
        **params : dict
            The other arguments of ``fit``.

        Returns
        -------
        ndarray
            The probabilities.
        """
        return self.fit(X, y, **params).transform(X, subgroups=params.get("subgroups"))

    def predict_proba(
        self, X: ArrayLike, *, subgroups: ArrayLike | None = None
    ) -> np.ndarray:
        """Return the calibrated probability of every class.

        Parameters
        ----------
        X, subgroups : as in SubgroupRecalibrator.transform

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            The probabilities, in the order of ``classes_``.
        """
        return self._all_classes(self._answer(X, subgroups)[0])

    def predict(
        self, X: ArrayLike, *, subgroups: ArrayLike | None = None
    ) -> np.ndarray:
        """Return the class with the highest calibrated probability.

        Parameters
        ----------
        X, subgroups : as in SubgroupRecalibrator.transform

        Returns
        -------
        ndarray of shape (n_samples,)
            The labels.
        """
        return self._likeliest(self._answer(X, subgroups)[0])

    def get_feature_names_out(
        self, input_features: ArrayLike | None = None
    ) -> np.ndarray:
        """Name the columns of ``transform``, as ``calibrated_<class>``.

        Parameters
        ----------
        input_features : array-like of str, default=None
            Only checked against the features seen in ``fit``.

        Returns
        -------
        ndarray of str objects
            One name per column.
        """
        if input_features is not None and self._by_column:
            names = list(np.asarray(input_features, dtype=object))
            keys = subgroup_keys(self.subgroup_by, names)
            places = [names.index(k) if isinstance(k, str) else k for k in keys]
            input_features = np.delete(np.array(names, dtype=object), places)
        return super().get_feature_names_out(input_features)

    @property
    def _by_column(self) -> bool:
        return self.subgroup_by is not None and not callable(self.subgroup_by)

    @property
    def _fits_a_scale(self) -> bool:
        return getattr(self.recalibrator, "_fits_a_scale", True)

    def _describe(self) -> list[str]:
        lines = [f"Pooled {type(self.pooled_).__name__}:"]
        lines += indented(self.pooled_._describe())
        # The subgroups that move furthest come first.
        for level in np.argsort(-self.shares_, kind="stable")[:MOST_LISTED]:
            name, share = plain(self.subgroups_[level]), self.shares_[level]
            title = "Missing subgroup" if name is None else f"Subgroup {name!r}"
            if (own := self.recalibrators_[level]) is None:
                lines.append(f"{title}: the pooled answer")
            else:
                lines.append(
                    f"{title}: {1 - share:.4f} * pooled + {share:.4f} * its own"
                )
                lines += indented(own._describe())
        return lines + and_more(len(self.subgroups_), "subgroups")

    def _legend(self) -> list[str]:
        return self.pooled_._legend()

    def _split(self, X: Any, subgroups: Any) -> tuple[Any, list[np.ndarray]]:
        drop = check_flag(self.drop_subgroup, "drop_subgroup") or self._by_column
        return find_subgroup_columns(X, subgroups, self.subgroup_by, drop)

    def _fit(self, sample: Sample, subgroups: Categories | None = None) -> None:
        pooled_size = check_number(self.pooled_size, "pooled_size", 0, closed=True)
        n_folds = check_count(self.cv, "cv", minimum=2)
        rng = read_random_state(self.random_state)
        base = self._inner(self.recalibrator) or AutoRecalibrator()
        fit = partial(self._fit_part, base, "recalibrator")

        def fit_and_predict(train: Sample, test: Sample) -> np.ndarray:
            return fit(train)._calibrate(test.scores)

        self.pooled_ = fit(sample)
        self.subgroups_ = np.empty(0) if subgroups is None else subgroups.levels
        self.shares_ = np.zeros(len(self.subgroups_))
        self.recalibrators_: list[BaseRecalibrator | None] = [None] * len(self.shares_)
        if subgroups is None or len(subgroups.levels) == 1:
            return
        # A subgroup's own fit and the pooled one are judged on the same folds.
        folds = random_folds(sample, n_folds, rng)
        pooled = self._fit_default(sample, folds)[1]
        if pooled is None:
            pooled = held_out(sample, folds, fit_and_predict)
        for level, rows in rows_by_code(subgroups.codes).items():
            if pooled is None or len(rows) < _FEWEST_ROWS:
                continue
            own = sample.take(rows)
            default, after = self._fit_default(own, folds[rows])
            self.recalibrators_[level] = fit(own) if default is None else default
            if after is None:
                after = held_out(own, folds[rows], fit_and_predict)
            size = effective_size(own.weights, len(own))
            share = share_to_keep(own, pooled[rows], after)
            self.shares_[level] = share / (1 + (pooled_size / size) ** 2)

    def _fit_default(
        self, sample: Sample, folds: np.ndarray
    ) -> tuple[AutoRecalibrator | None, np.ndarray | None]:
        """Return the default's fit on these folds, and its held-out answers, if any.

        It cross-validates as it fits, so folds within folds would be waste.
        """
        if type(self.pooled_) is not AutoRecalibrator or len(sample) > MANY_ROWS:
            return None, None
        default = copy(self.pooled_)
        return default, default._fit_on_folds(sample, folds)

    def _calibrate(self, scores: Scores) -> np.ndarray:
        return self.pooled_._calibrate(scores)

    def _answer(self, X: Any, subgroups: Any) -> tuple[np.ndarray, tuple[int, ...]]:
        X, columns = self._split(X, subgroups)
        scores, shape = self._read_scores(X)
        proba = self._calibrate(scores)
        if not columns:
            if len(self.subgroups_):
                raise ValueError(
                    "fit was given subgroups, so predicting needs them too. Pass "
                    "subgroups, or set subgroup_by, which also works under a scorer."
                )
            return proba, shape
        levels = match_subgroups(crossed(columns), self.subgroups_)
        for level, rows in rows_by_code(levels).items():
            if level >= 0 and (own := self.recalibrators_[level]) is not None:
                moved = own._calibrate(scores.take(rows))
                proba[rows] = mix(proba[rows], moved, float(self.shares_[level]))
        return proba, shape


def splits_like(codes: np.ndarray, labels: np.ndarray) -> bool:
    """Tell whether the codes are the labels under other names, and not by luck."""
    label_of = np.empty(int(codes.max()) + 1, dtype=labels.dtype)
    label_of[codes] = labels
    if (label_of[codes] != labels).any():
        return False
    n_levels = len(np.unique(codes))
    return 1 < n_levels == len(np.unique(labels)) <= len(labels) - _FEWEST_ROWS


def _refuse_the_label(subgroups: Categories, labels: np.ndarray) -> None:
    if splits_like(subgroups.codes, labels):
        raise ValueError(
            "subgroups split the rows exactly as y does. The label is not known when "
            "predicting, and a perfect model looks miscalibrated within it. Use "
            "something that is known, such as the site or the predicted class."
        )

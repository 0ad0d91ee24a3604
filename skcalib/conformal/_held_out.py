"""The base of a wrapper that judges its estimator on rows that did not train it."""

from abc import ABCMeta, abstractmethod
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import is_classifier
from sklearn.utils import InputTags, Tags, TargetTags
from sklearn.utils.metadata_routing import MetadataRouter
from sklearn.utils.validation import check_is_fitted

from skcalib._inputs._categories import Categories
from skcalib._inputs._column_names import column_names
from skcalib._inputs._labels import read_class_target
from skcalib._inputs._regression import read_regression_target
from skcalib._inputs._subgroups import match_subgroups, read_subgroups
from skcalib._meta._ask import predict_column
from skcalib._meta._folds import Fold
from skcalib._meta._model_input import without_graph
from skcalib._meta._outputs import one_output
from skcalib._meta._rows import (
    as_indexable,
    count_rows,
    rows_by_code,
    select_params,
    select_rows,
)
from skcalib._meta._subgroup_source import find_subgroups
from skcalib._meta._wrapper import EstimatorWrapper, Training
from skcalib.conformal._precomputed import is_precomputed, read_columns, read_table
from skcalib.conformal._predict_params import add_requests, read_params, routed
from skcalib.conformal._splits import single_split, weighted_rows

# What is calibrated by subgroup is a list, whose last entry pools all rows.
POOLED = -1


class FitArguments(NamedTuple):
    """The checked arguments of ``fit``."""

    given_X: Any  # training.X may lack the subgroup's column
    training: Training
    subgroups: Categories | None
    predict_params: dict[str, Any]

    def held_out(self, rows: np.ndarray) -> tuple[Any, dict[str, Any]]:
        """Return some rows of X, and their arguments of the model's ``predict``."""
        params = select_params(self.predict_params, rows, len(self.training.y))
        return select_rows(self.training.X, rows), params


class HeldOutWrapper(EstimatorWrapper, metaclass=ABCMeta):
    """Reads subgroups and splits rows for the conformal and selective estimators."""

    __metadata_request__fit: ClassVar = {"subgroups": True}
    __metadata_request__predict: ClassVar = {"subgroups": True}

    cv: Any
    calibration_size: Any
    subgroup_by: Any
    drop_subgroup: bool
    random_state: Any
    subgroups_: np.ndarray | None
    _asked_method = "predict"  # of the model
    _predict_keys: tuple[str, ...] = ()  # its arguments in calibration

    @property
    def n_features_in_(self) -> int:
        """Number of features seen in ``fit``."""
        if is_precomputed(self.estimator_):
            return self._n_columns + int(self._drops_subgroup)
        return super().n_features_in_ + int(self._drops_subgroup)

    @property
    def feature_names_in_(self) -> np.ndarray:
        """Names of the features seen in ``fit``."""
        if not (self._drops_subgroup or is_precomputed(self.estimator_)):
            return super().feature_names_in_
        if {type(name) for name in self._columns} != {str}:
            raise AttributeError("The X of fit had no feature names.")
        return np.array(self._columns, dtype=object)

    def fit(
        self,
        X: Any,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        subgroups: ArrayLike | None = None,
        **fit_params: Any,
    ) -> Self:
        """Fit the estimator, and calibrate on rows that it has not seen.

        Parameters
        ----------
        X : array-like of shape (n_samples, ...)
            Whatever the estimator takes; it is passed on untouched.
        y : array-like of shape (n_samples,)
            The targets.
        sample_weight : array-like of shape (n_samples,), default=None
            Passed to the estimator, and read as sampling weights in calibration.
        groups : array-like of shape (n_samples,), default=None
            Rows that depend on each other, such as a patient's visits. Each group
            stays on one side of every split, and counts as one row in calibration.
        subgroups : array-like of shape (n_samples,), default=None
            Populations that are each calibrated on their own rows, in place of
            ``subgroup_by``.
        **fit_params : dict
            Passed on to the estimator's ``fit``.

        Returns
        -------
        self : object
            The fitted estimator.
        """
        return self._fit_all(X, y, sample_weight, groups, subgroups, fit_params, {})

    def _fit_all(
        self,
        X: Any,
        y: Any,
        sample_weight: Any,
        groups: Any,
        subgroups: Any,
        fit_params: dict[str, Any],
        predict_params: dict[str, Any],
    ) -> Self:
        # A refit that fails must not pair a new model with old thresholds.
        if hasattr(self, "subgroups_"):
            del self.subgroups_
        if is_precomputed(self.estimator) and self.estimator != "precomputed":
            raise ValueError(
                f'estimator must be a model or "precomputed"; got {self.estimator!r}. '
                "Wrap a fitted model in a FrozenEstimator."
            )
        self._check_options()
        if is_classifier(self):
            target = read_class_target(y, sample_weight)
        else:
            target = read_regression_target(y)
        X = as_indexable(X)
        features, found = self._find_subgroups(X, subgroups)
        training = self._read_training(
            features, target, sample_weight, groups, fit_params
        )
        if self._estimator_tags().input_tags.pairwise and not self._is_frozen:
            raise ValueError(
                f"{type(self).__name__} does not split a precomputed kernel. Fit the "
                "estimator yourself and wrap it in a FrozenEstimator."
            )
        self._columns = column_names(X)
        if is_precomputed(self.estimator):
            self._n_columns = read_table(features).shape[1]
        categories = None if found is None else read_subgroups(found)
        self._fit(FitArguments(X, training, categories, predict_params))
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "subgroups_")

    def _estimator_tags(self) -> Tags:
        if not is_precomputed(self.estimator):
            return super()._estimator_tags()
        return Tags(None, TargetTags(True), input_tags=InputTags(one_d_array=True))

    @property
    def _is_frozen(self) -> bool:
        return is_precomputed(self.estimator) or super()._is_frozen

    @property
    def _drops_subgroup(self) -> bool:
        return self.drop_subgroup

    def _find_subgroups(self, X: Any, given: Any) -> tuple[Any, np.ndarray | None]:
        return find_subgroups(X, given, self.subgroup_by, self.drop_subgroup)

    def _read_params(self, given: dict[str, Any]) -> dict[str, Any]:
        return read_params(
            self.estimator, self._asked_method, given, self._predict_keys
        )

    def _predict(self, features: Any, **params: Any) -> np.ndarray:
        """Return the model's own predictions."""
        if is_precomputed(self.estimator_):
            meaning = f"{self._n_columns} columns, as in fit"
            return read_columns(features, (self._n_columns,), meaning)[0]
        if params:
            return one_output(self.estimator_, features).predict(**params)
        return predict_column(self.estimator_, features)

    @abstractmethod
    def _check_options(self) -> None:
        """Raise for a bad parameter, before any work is done."""

    @abstractmethod
    def _fit(self, sample: FitArguments) -> None:
        """Fit and calibrate, and call ``_subgroup_rows`` on the way."""

    def _split(
        self,
        sample: FitArguments,
        rng: np.random.Generator,
        *,
        trains: bool,
        classes: np.ndarray | None = None,
        by_class: bool = False,
    ) -> Fold:
        """Return the rows that train and those that calibrate: all, if none train."""
        if not trains:
            return np.arange(0), weighted_rows(sample.training)
        # Evening out anything else would leave the scores not quite exchangeable.
        strata = None if sample.subgroups is None else sample.subgroups.codes
        if by_class and classes is not None:
            width = int(classes.max()) + 1
            strata = classes if strata is None else strata.astype(int) * width + classes
        return single_split(
            sample.training,
            self.cv,
            self.calibration_size,
            rng,
            strata=strata,
            classes=classes,
        )

    def _subgroup_rows(
        self, sample: FitArguments, rows: np.ndarray
    ) -> list[np.ndarray]:
        """Set ``subgroups_``; return each one's positions in ``rows``, then all."""
        pooled = np.arange(len(rows))
        if sample.subgroups is None:
            self.subgroups_ = None
            return [pooled]
        members = rows_by_code(sample.subgroups.codes[rows])
        self.subgroups_ = sample.subgroups.levels[list(members)]
        return [*members.values(), pooled]

    def _features(self, X: Any) -> Any:
        """Return the X that the estimator sees."""
        check_is_fitted(self)
        X = self._in_fit_order(X)
        return self._find_subgroups(X, None)[0] if self._drops_subgroup else X

    def _read_new_rows(
        self, X: Any, subgroups: Any
    ) -> tuple[Any, list[tuple[int, np.ndarray]]]:
        """Return the estimator's X, and the rows of each subgroup that appears."""
        check_is_fitted(self)
        X = as_indexable(self._in_fit_order(X))
        if not (n_rows := count_rows(X)):
            raise ValueError("X has no rows. Pass at least one.")
        features, found = self._find_subgroups(X, subgroups)
        features = without_graph(self.estimator, features)
        if self.subgroups_ is None:
            if found is not None:
                raise ValueError(
                    "subgroups were given, but fit had none. Pass them to fit too."
                )
            return features, [(POOLED, np.arange(n_rows))]
        if found is None:
            raise ValueError(
                f"This {type(self).__name__} was fitted with subgroups, so pass "
                "subgroups= here too. Where you cannot, as in a scorer, set "
                "subgroup_by instead."
            )
        members = rows_by_code(match_subgroups(found, self.subgroups_))
        return features, list(members.items())


class PassesPredictParams(HeldOutWrapper):
    """Predicts the calibration rows with keywords, which new rows then need too."""

    def fit(
        self,
        X: Any,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        subgroups: ArrayLike | None = None,
        *,
        predict_params: dict[str, Any] | None = None,
        **fit_params: Any,
    ) -> Self:
        """Fit the estimator, and calibrate on rows that it has not seen.

        Parameters
        ----------
        X, y, sample_weight, groups, subgroups : as in SelectiveRegressor.fit
        predict_params : dict, default=None
            Keywords for the model's ``predict`` or ``predict_proba``, such as an
            offset for each row. New rows then need them too. With metadata routing
            on, those that the model requests may be passed directly.
        **fit_params : dict
            Passed on to the estimator's ``fit``.

        Returns
        -------
        self : object
            The fitted estimator.
        """
        params = dict(predict_params or {})
        if params and is_precomputed(self.estimator):
            raise TypeError('"precomputed" has no model to pass predict_params to.')
        given = fit_params | {"sample_weight": sample_weight, "groups": groups}
        for alias, name in routed(self.estimator, self._asked_method).items():
            params.setdefault(name, given.get(alias))
            if self._is_frozen:
                fit_params.pop(alias, None)
        params = {name: value for name, value in params.items() if value is not None}
        self._predict_keys = tuple(params)
        return self._fit_all(X, y, sample_weight, groups, subgroups, fit_params, params)

    def get_metadata_routing(self) -> MetadataRouter:
        """Return how metadata is routed to the estimator and the splitter.

        Returns
        -------
        MetadataRouter
            The routing.
        """
        router = super().get_metadata_routing()
        return add_requests(router, self.estimator, self._asked_method)

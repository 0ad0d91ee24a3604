"""The base of a meta-estimator that hands X to one wrapped estimator."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, ClassVar, NamedTuple

import numpy as np
from sklearn.base import (
    BaseEstimator,
    ClassifierMixin,
    MetaEstimatorMixin,
    RegressorMixin,
    clone,
    is_classifier,
)
from sklearn.frozen import FrozenEstimator
from sklearn.utils import Tags, get_tags
from sklearn.utils.metadata_routing import MetadataRouter
from sklearn.utils.validation import validate_data

from skcalib._inputs._arrays import as_array, as_column
from skcalib._inputs._horizon import HorizonOutcome, had_event, is_censored
from skcalib._inputs._labels import read_class_target
from skcalib._inputs._weights import read_groups, read_weights, take_rows
from skcalib._meta._folds import Fold, make_folds
from skcalib._meta._follow_up import horizon_model, outcome_for
from skcalib._meta._model_input import in_order, without_graph
from skcalib._meta._parts import library, parts
from skcalib._meta._routing import Routed, fit_router, route_fit
from skcalib._meta._rows import as_indexable, select_params, select_rows
from skcalib._meta._sample_warnings import warn_if_balancing


class Training(NamedTuple):
    """The checked arguments of ``fit``. X is the user's own."""

    X: Any
    y: np.ndarray
    weights: np.ndarray | None
    groups: np.ndarray | None
    routed: Routed
    follow_up: HorizonOutcome | None = None  # then y holds the events that were seen

    @property
    def target(self) -> Any:
        """What the models are fitted to."""
        return self.y if self.follow_up is None else self.follow_up

    def folds(self, cv: Any, *, classifier: bool) -> list[Fold]:
        """Split the rows, keeping each group on one side."""
        return make_folds(
            cv,
            self.X,
            self.y,
            self.groups,
            classifier=classifier,
            split_params=self.routed.split,
        )


def take_training(training: Training, rows: np.ndarray) -> Training:
    """Return the given rows of everything that ``fit`` was passed."""
    return Training(
        select_rows(training.X, rows),
        training.y[rows],
        take_rows(training.weights, rows),
        take_rows(training.groups, rows),
        Routed(select_params(training.routed.fit, rows, len(training.y)), {}),
    )


def fitted_clone(estimator: Any, training: Training) -> Any:
    """Return the estimator fitted on all rows. A frozen one stays as it is."""
    if isinstance(estimator, str):  # "precomputed"
        return estimator
    model = clone(estimator)
    model.fit(training.X, training.target, **training.routed.fit)
    return model


class EstimatorWrapper(MetaEstimatorMixin, BaseEstimator):
    """Takes its tags and features from ``estimator``, fitted as ``estimator_``."""

    __metadata_request__fit: ClassVar = {"groups": True}

    estimator: Any
    estimator_: Any
    # The names of the columns of the user's X in fit.
    _columns: Sequence[Any] = ()
    # Whether it states something about the population that fit's rows come from.
    _calibrates = True

    @property
    def n_features_in_(self) -> int:
        """Number of features that the estimator saw in ``fit``."""
        return self.estimator_.n_features_in_

    @property
    def feature_names_in_(self) -> np.ndarray:
        """Names of the features that the estimator saw in ``fit``."""
        return self.estimator_.feature_names_in_

    def get_metadata_routing(self) -> MetadataRouter:
        """Return how metadata is routed to the estimator and the splitter.

        Returns
        -------
        MetadataRouter
            The routing.
        """
        return fit_router(self)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags = replace(self._estimator_tags().input_tags)
        tags.target_tags.required = True
        return tags

    def _estimator_tags(self) -> Tags:
        return get_tags(self.estimator)

    @property
    def _is_frozen(self) -> bool:
        return isinstance(self.estimator, FrozenEstimator)

    def _in_fit_order(self, X: Any) -> Any:
        """Return new rows with the columns of ``fit``, matched by name."""
        ordered = in_order(X, self._columns)
        if ordered is X:
            return X
        if list(map(library, parts(self.estimator))) == ["sklearn"]:
            # A plain estimator of scikit-learn's refuses, and its checks ask the same.
            validate_data(self, X, reset=False, skip_check_array=True)
        return ordered

    def _read_training(
        self,
        X: Any,
        y: np.ndarray,
        sample_weight: Any,
        groups: Any,
        fit_params: dict[str, Any],
    ) -> Training:
        """Check and route the arguments of ``fit``, for a ``y`` that is checked."""
        weights = read_weights(sample_weight)
        if read_groups(groups) is not None:
            groups = as_column(as_array(groups, "groups"), "groups")
        X = as_indexable(X, y=y, sample_weight=weights, groups=groups)
        X = without_graph(self.estimator, X)
        # A recalibrator warns for itself.
        if (
            self._calibrates
            and is_classifier(self)
            and not hasattr(self, "recalibrator")
        ):
            warn_if_balancing(y, weights)
        return Training(
            X, y, weights, groups, route_fit(self, weights, groups, fit_params)
        )

    def _read_class_training(self, X: Any, y: Any, *others: Any) -> Training:
        """Do the same for a classifier's labels, or for a censored outcome."""
        y, takes_follow_up = outcome_for(self, y), horizon_model(self) is not None
        if not (is_censored(y) or (takes_follow_up and isinstance(y, HorizonOutcome))):
            return self._read_training(X, read_class_target(y, others[0]), *others)
        if not (takes_follow_up or self._is_frozen):
            raise ValueError(
                f"y is censored, and {type(self.estimator).__name__} cannot learn from "
                "that. Wrap a survival model in HorizonClassifier, or pass a fitted "
                "classifier in a FrozenEstimator."
            )
        seen = had_event(y).astype(np.intp)
        return self._read_training(X, seen, *others)._replace(follow_up=y)

    def _fitted_clone(self, training: Training) -> Any:
        """Return the estimator fitted on all rows. A frozen one stays as it is."""
        return fitted_clone(self.estimator, training)


class ClassifierWrapper(ClassifierMixin, EstimatorWrapper):
    """A classifier with the limits of the one that it wraps."""

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        if inner := self._estimator_tags().classifier_tags:
            tags.classifier_tags.multi_class = inner.multi_class
            tags.classifier_tags.poor_score = inner.poor_score
        return tags


class RegressorWrapper(RegressorMixin, EstimatorWrapper):
    """A regressor with the limits of the one that it wraps."""

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        if inner := self._estimator_tags().regressor_tags:
            tags.regressor_tags.poor_score = inner.poor_score
        return tags

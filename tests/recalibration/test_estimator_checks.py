"""scikit-learn's checks. They pass features, where a recalibrator needs scores."""

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC
from sklearn.utils import estimator_checks
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from skcalib.recalibration import (
    AutoRecalibrator,
    ClassifierScores,
    RecalibratedClassifier,
    TemperatureScaling,
    VennAbers,
)
from tests.estimator_checks import parametrize_with_checks, run_check
from tests.recalibration.instances import RECALIBRATORS


class ScoresFromFeatures:
    """Scores each class by the distance to its mean, then acts as the recalibrator."""

    def _read_sample(self, X, y, sample_weight, classes, *args, **kwargs):
        features, labels = validate_data(self, X, y, dtype=float)
        check_classification_targets(labels)
        weights = np.ones(len(labels))
        given = np.asarray(sample_weight)
        if given.shape == labels.shape and given.any():
            weights = given.astype(float)
        self.centers_ = np.array(
            [
                weights[rows] @ features[rows] / max(weights[rows].sum(), 1e-9)
                for rows in (labels == label for label in np.unique(labels))
            ]
        )
        scores = self._scores(features)
        sample = super()._read_sample(
            scores, y, sample_weight, classes, *args, **kwargs
        )
        validate_data(self, X, dtype=float)
        return sample

    def _read_scores(self, X):
        check_is_fitted(self)
        scores = self._scores(validate_data(self, X, dtype=float, reset=False))
        # The recalibrator proper must see as many features as there are scores.
        proper = clone(self)
        proper.classes_, proper._positive = self.classes_, self._positive
        proper.n_features_in_ = scores.shape[1]
        return super(ScoresFromFeatures, proper)._read_scores(scores)

    def _in_shape(self, proba, shape):
        return self._all_classes(proba)

    def _scores(self, X):
        closeness = 1 / (0.1 + ((X[:, None] - self.centers_) ** 2).sum(axis=2))
        # Rounded, so that the order of a sum cannot move a score across a bin's edge.
        return (closeness / closeness.sum(axis=1, keepdims=True)).round(8)

    def __sklearn_tags__(self):
        tags = super().__sklearn_tags__()
        tags.input_tags.one_d_array = False
        return tags


def on_features(recalibrator):
    name = f"{type(recalibrator).__name__}OnFeatures"
    bases = ScoresFromFeatures, type(recalibrator)
    # A module-level name lets the checks pickle it.
    globals()[name] = type(name, bases, {"__module__": __name__})
    return globals()[name](**recalibrator.get_params(deep=False))


READ_SAMPLING_WEIGHTS = AutoRecalibrator, VennAbers


def expected_failures(estimator):
    recalibrator = getattr(estimator, "recalibrator", estimator) or AutoRecalibrator()
    if isinstance(recalibrator, READ_SAMPLING_WEIGHTS):
        reason = "weights are sampling weights, and do not add to the sample's size"
        return {
            "check_sample_weight_equivalence_on_dense_data": reason,
            "check_sample_weight_equivalence_on_sparse_data": reason,
        }
    if not isinstance(estimator, ClassifierScores):
        return {}
    reason = "fit_transform gives out-of-fold scores, unlike fit and then transform"
    return {
        "check_transformer_general": reason,
        "check_transformer_data_not_an_array": reason,
    }


@parametrize_with_checks(map(on_features, RECALIBRATORS), expected_failures)
def test_recalibrator(estimator, check):
    run_check(estimator, check)


# The weight checks compare two fits to seven digits.
LOGISTIC = LogisticRegression(solver="newton-cholesky", tol=1e-12)
META_ESTIMATORS = [
    RecalibratedClassifier(LOGISTIC),
    RecalibratedClassifier(LOGISTIC, TemperatureScaling(input_type="logit")),
    RecalibratedClassifier(LinearSVC(dual=False, tol=1e-12)),
    RecalibratedClassifier(LOGISTIC, TemperatureScaling(), cv=2, ensemble=True),
    ClassifierScores(LOGISTIC),
    ClassifierScores(LOGISTIC, response_method="decision_function"),
]


@parametrize_with_checks(META_ESTIMATORS, expected_failures)
def test_meta_estimator(estimator, check):
    run_check(estimator, check)


@pytest.mark.parametrize(
    "check",
    [
        estimator_checks.check_dataframe_column_names_consistency,
        estimator_checks.check_get_feature_names_out_error,
        estimator_checks.check_global_output_transform_pandas,
        estimator_checks.check_set_output_transform,
        estimator_checks.check_set_output_transform_pandas,
        estimator_checks.check_set_output_transform_polars,
        estimator_checks.check_transformer_get_feature_names_out,
        estimator_checks.check_transformer_get_feature_names_out_pandas,
    ],
)
def test_classifier_scores_keeps_names_and_containers(check):
    run_check(ClassifierScores(LOGISTIC), lambda step: check("ClassifierScores", step))

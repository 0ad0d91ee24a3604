"""Where MAPIE is right, the results are the same."""

import numpy as np
import pytest
from mapie.classification import SplitConformalClassifier
from mapie.regression import (
    ConformalizedQuantileRegressor,
    CrossConformalRegressor,
    SplitConformalRegressor,
)
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, LogisticRegression, QuantileRegressor
from sklearn.model_selection import GroupKFold, LeaveOneOut
from sklearn.tree import DecisionTreeRegressor

from skcalib.conformal import ConformalClassifier, ConformalRegressor
from tests.conformal.models import noisy_line, true_probabilities

LEVELS = [0.8, 0.9, 0.95]
TREE = DecisionTreeRegressor(max_depth=4, random_state=0)


def test_split(rng):
    (X, y), (new, _) = noisy_line(rng, 303), noisy_line(rng, 50)
    fitted = LinearRegression().fit(X[:100], y[:100])
    theirs = SplitConformalRegressor(fitted, LEVELS).conformalize(X[100:], y[100:])
    ours = ConformalRegressor(FrozenEstimator(fitted), confidence_level=LEVELS)
    assert_allclose(
        ours.fit(X[100:], y[100:]).predict_interval(new),
        theirs.predict_interval(new)[1],
        atol=1e-12,
    )


@pytest.mark.parametrize("estimator", [LinearRegression(), TREE], ids=["line", "tree"])
@pytest.mark.parametrize(
    ("method", "cv", "n"), [("cv+", 5, 503), ("jackknife+", LeaveOneOut(), 43)]
)
def test_cross_methods(estimator, method, cv, n, rng):
    (X, y), (new, _) = noisy_line(rng, n), noisy_line(rng, 200)
    theirs = CrossConformalRegressor(estimator, LEVELS, cv=cv, random_state=3)
    ours = ConformalRegressor(
        estimator, confidence_level=LEVELS, method=method, random_state=3
    )
    assert_allclose(
        ours.fit(X, y).predict_interval(new),
        theirs.fit_conformalize(X, y).predict_interval(new)[1],
        atol=1e-12,
    )


def test_cv_plus_with_groups_of_one_size_differs_only_by_what_is_counted(rng):
    (X, y), (new, _) = noisy_line(rng, 200), noisy_line(rng, 50)
    groups = np.arange(200) // 2
    # 101 groups at 0.9 need 90.9 of them, which is 182 rows: rank 182 of 201.
    theirs = CrossConformalRegressor(TREE, 181.5 / 201, cv=GroupKFold(4))
    ours = ConformalRegressor(TREE, method="cv+", cv=GroupKFold(4))
    assert_allclose(
        ours.fit(X, y, groups=groups).predict_interval(new),
        theirs.fit_conformalize(X, y, groups=groups).predict_interval(new)[1][..., 0],
        atol=1e-12,
    )


def test_quantile(rng):
    (X, y), (new, _) = noisy_line(rng, 403), noisy_line(rng, 50)
    estimator, train, test = QuantileRegressor(alpha=0), range(200), range(200, 403)
    theirs = ConformalizedQuantileRegressor(estimator, confidence_level=0.9)
    theirs.fit(X[train], y[train]).conformalize(X[test], y[test])
    ours = ConformalRegressor(estimator, method="quantile", cv=[(train, test)])
    median, interval = ours.fit(X, y).predict(new, return_interval=True)
    expected = theirs.predict_interval(new, symmetric_correction=True)
    assert_allclose(median, expected[0])
    assert_allclose(interval, expected[1][..., 0], atol=1e-12)


@pytest.mark.parametrize("n_classes", [2, 5])
def test_lac(n_classes, rng):
    X, y = true_probabilities(rng, 903, [0.5] * n_classes)
    fitted = LogisticRegression().fit(X[:300], y[:300])
    theirs = SplitConformalClassifier(fitted, LEVELS).conformalize(X[600:], y[600:])
    ours = ConformalClassifier(FrozenEstimator(fitted), confidence_level=LEVELS)
    assert_array_equal(
        ours.fit(X[600:], y[600:]).predict_set(X[300:600]),
        theirs.predict_set(X[300:600])[1],
    )

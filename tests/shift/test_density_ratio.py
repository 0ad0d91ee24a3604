import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import Ridge
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

from skcalib.conformal import ConformalRegressor
from skcalib.shift import DensityRatio
from tests.estimator_checks import parametrize_with_checks, run_check


@parametrize_with_checks([DensityRatio()])
def test_estimator_checks(estimator, check):
    run_check(estimator, check)


def test_a_shift_of_the_mean_has_a_known_ratio(rng):
    source, target = rng.normal(0, 1, (30_000, 1)), rng.normal(0.5, 1, (10_000, 1))
    ratio, x = DensityRatio().fit(source, X_target=target), np.linspace(-2, 2, 5)
    assert_allclose(ratio.predict(x[:, None]), np.exp(x / 2 - 1 / 8), rtol=0.08)
    assert ratio.effective_size_ == pytest.approx(30_000 / np.exp(1 / 4), rel=0.04)
    assert ratio.set_params(max_ratio=2).predict([[9]]) == 2


@pytest.mark.parametrize(
    "container", [np.ndarray.tolist, pd.DataFrame, pl.DataFrame, sparse.csr_matrix]
)
def test_any_container_equals_rows_marked_by_y(container, rng):
    source, target = rng.normal(0, 1, (200, 2)), rng.normal(0.5, 1, (100, 2))
    marked = DensityRatio().fit(np.vstack((source, target)), np.arange(300) >= 200)
    ratio = DensityRatio().fit(container(source), X_target=container(target))
    assert_allclose(ratio.predict(container(source)), marked.predict(source), rtol=0.01)


def test_categories_that_differ_between_the_frames():
    source = pd.DataFrame({"site": pd.Categorical(["a", "b", "c"] * 100)})
    target = pd.DataFrame({"site": pd.Categorical(["a", "b", "b"] * 200)})
    ratio = DensityRatio(HistGradientBoostingClassifier(max_iter=60))
    ratio.fit(source, X_target=target)
    assert_allclose(ratio.predict(source[:3]), [1, 2, 0], atol=0.02)


def test_a_certain_classifier_gives_finite_ratios():
    ratio = DensityRatio(DecisionTreeClassifier()).fit([[0]], X_target=[[1]])
    assert_allclose(ratio.predict([[0], [1]]), [1e-12, 1e12])


def test_it_corrects_conformal_intervals_and_survives_their_cloning(rng):
    X, new = rng.normal(0, 1, (20_000, 1)), rng.normal(0.8, 1, (10_000, 1))
    y, y_new = (rng.normal(0, np.exp(rows[:, 0] / 2)) for rows in (X, new))
    model = ConformalRegressor(Ridge(), random_state=0)
    assert (np.abs(y_new) < model.fit(X, y).predict_interval(new)[:, 1]).mean() < 0.83
    model.set_params(density_ratio=DensityRatio().fit(X, X_target=new))
    upper = model.fit(X, y).predict_interval(new)[:, 1]
    assert (np.abs(y_new) < upper).mean() == pytest.approx(0.9, abs=0.025)
    assert_array_equal(clone(model).fit(X, y).predict_interval(new)[:, 1], upper)


TABLE = pd.DataFrame({"a": [1, 2, 3], "b": [3, 1, 2]})


@pytest.mark.parametrize(
    ("options", "arguments", "message"),
    [
        ({}, {}, "One of the two is needed"),
        ({}, {"y": TABLE}, "by keyword"),
        ({}, {"y": [0, 1, 2]}, "3 classes"),
        ({}, {"X_target": TABLE[["b", "a"]]}, "in the same order"),
        ({}, {"X_target": TABLE.to_numpy()}, "Pass both as"),
        ({}, {"X_target": TABLE[:0]}, "empty"),
        ({"max_ratio": 0}, {"X_target": TABLE}, "max_ratio must be"),
        ({"estimator": LinearSVC()}, {"X_target": TABLE}, "no predict_proba"),
    ],
)
def test_refusals(options, arguments, message):
    with pytest.raises((ValueError, TypeError), match=message):
        DensityRatio(**options).fit(TABLE, **arguments)

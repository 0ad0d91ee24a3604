import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, stats
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

from skcalib._numerics._row_noise import row_noise, steady_row_noise
from skcalib.conformal import ConformalClassifier
from tests.conformal.models import echo, held, true_probabilities

SCORES = ["lac", "aps", "raps"]


@pytest.mark.parametrize("score", SCORES)
@pytest.mark.parametrize("n_classes", [2, 6])
def test_coverage_is_the_level(score, n_classes, rng):
    X, y = true_probabilities(rng, 40_000, [0.4] * n_classes)
    model = ConformalClassifier(
        echo(range(n_classes)), conformity_score=score, random_state=0
    )
    sets = model.fit(X[::2], y[::2]).predict_set(X[1::2], confidence_level=[0.9, 0.7])
    assert sets.shape == (20_000, n_classes, 2)
    assert sets.dtype == bool
    assert_allclose(held(y[1::2], sets).mean(axis=0), [0.9, 0.7], atol=0.015)


def test_aps_on_true_probabilities_covers_easy_and_hard_rows_alike(rng):
    X, y = true_probabilities(rng, 30_000, [0.4] * 5)
    model = ConformalClassifier(echo(range(5)), conformity_score="aps", random_state=0)
    hit, top = held(y, model.fit(X, y).predict_set(X)), X.max(axis=1)
    assert_allclose([hit[top > 0.8].mean(), hit[top < 0.4].mean()], 0.9, atol=0.02)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        # The scores of the labels: 0.5 for the second class, and 0.8 for the third.
        ({"conformity_score": "aps"}, [[1, 0, 0], [0, 1, 1], [1, 1, 1]]),
        (
            {"conformity_score": "raps", "size_penalty": 1, "n_unpenalized": 2},
            [[1, 1, 0], [0, 1, 1], [1, 1, 1]],
        ),
    ],
)
def test_adaptive_sets_on_paper(options, expected):
    model = ConformalClassifier(echo([0, 1, 2]), randomized=False, **options)
    model.fit([[0.5, 0.3, 0.2]] * 9, [1] * 8 + [2])
    sets = model.predict_set([[0.9, 0.06, 0.04], [0.1, 0.3, 0.6], [0.4, 0.3, 0.3]])
    assert sets.astype(int).tolist() == expected


@pytest.mark.parametrize("score", ["aps", "raps"])
@pytest.mark.parametrize(
    ("estimator", "n_classes", "largest"),
    [
        (RandomForestClassifier(10, random_state=0), 2, 1.2),
        (RandomForestClassifier(10, random_state=0), 5, 1.4),
        (DecisionTreeClassifier(random_state=0), 5, 3),
    ],
)
def test_adaptive_sets_on_one_hot_rows(score, estimator, n_classes, largest):
    X, y = make_classification(
        12_000, 8, n_informative=6, n_classes=n_classes, class_sep=2, random_state=0
    )
    fitted = FrozenEstimator(estimator.fit(X[:1000], y[:1000]))
    assert (fitted.predict_proba(X[1000:]).max(axis=1) == 1).mean() > 0.2
    model = ConformalClassifier(fitted, conformity_score=score, random_state=0)
    sets = model.fit(X[1000:6000], y[1000:6000]).predict_set(X[6000:])
    assert held(y[6000:], sets).mean() == pytest.approx(0.9, abs=0.02)
    assert sets.sum(axis=1).mean() < largest


def test_empty_sets_can_be_given_the_likeliest_class(rng):
    X, y = true_probabilities(rng, 500, [0.2] * 3)
    model = ConformalClassifier(echo(range(3)), confidence_level=0.6)
    sets = model.fit(X, y).predict_set(X)
    empty = ~sets.any(axis=1)
    assert empty.any()
    sets[empty, X[empty].argmax(axis=1)] = True
    model.set_params(allow_empty=False).fit(X, y)
    assert_array_equal(model.predict_set(X), sets)


def test_a_randomized_set_depends_on_the_row_and_the_seed_alone(rng):
    X, y = true_probabilities(rng, 300, [1] * 4)
    model = ConformalClassifier(echo(range(4)), conformity_score="aps").fit(X, y)
    sets, order = model.predict_set(X), rng.permutation(300)[:100]
    assert_array_equal(model.predict_set(X[order]), sets[order])
    assert_array_equal([model.predict_set([row])[0] for row in X.tolist()], sets)
    first, again, other = (
        model.set_params(random_state=seed).fit(X, y).predict_set(X)
        for seed in (0, 0, 1)
    )
    assert_array_equal(first, again)
    assert (first != other).any()


@pytest.mark.parametrize("draw", [row_noise, steady_row_noise])
def test_draws_are_uniform_and_the_same_in_any_container(draw, rng):
    X = rng.integers(0, 2, (3000, 40)) * rng.choice([1, 0.1, -7], 40)
    X[0, 0] = np.nan
    draws = draw(X, 5)
    assert stats.kstest(draws, "uniform").pvalue > 0.001
    assert abs(np.corrcoef(draws, draw(X, 6))[0, 1]) < 0.06
    for same in (
        X.astype(np.float32),
        np.asfortranarray(X),
        X.reshape(3000, 5, 8),
        sparse.csc_matrix(X),
        pd.DataFrame(X, index=np.arange(3000)[::-1]),
        pl.DataFrame(X),
    ):
        assert_array_equal(draw(same, 5), draws)
    assert_array_equal(draw(X[:20].tolist(), 5), draws[:20])


@pytest.mark.parametrize(
    "X",
    [
        ["a text", "another", "007"],
        [[1, 2, 3], [4], [5, 6]],
        [{"a": 1}, {"a": 2}, {}],
        [[1, "a"], [None, "a"], [1, None]],
        pd.DataFrame(
            {
                "age": pd.array([50, None, 50], dtype="Int64"),
                "site": pd.Categorical(["a", "a", None]),
                "day": pd.to_datetime(["2020-01-01", None, "2020-01-02"]),
            }
        ),
        pl.DataFrame({"age": [50, None, 50], "ill": [True, True, None]}),
    ],
)
@pytest.mark.parametrize("draw", [row_noise, steady_row_noise])
def test_draws_of_odd_rows_ignore_their_batch(draw, X):
    draws = draw(X, 0)
    assert len(set(draws)) == 3
    assert_array_equal([draw(X[i : i + 1], 0)[0] for i in range(3)], draws)


@pytest.mark.parametrize("score", SCORES)
def test_each_class_in_each_subgroup_is_covered(score, rng):
    X, y = true_probabilities(rng, 60_000, [6, 1])
    site = rng.integers(2, size=len(y))
    X[site == 1] = X[site == 1] ** 3 / (X[site == 1] ** 3).sum(axis=1, keepdims=True)
    model = ConformalClassifier(echo([0, 1]), conformity_score=score, random_state=0)
    assert held(y, model.fit(X, y).predict_set(X))[y == 1].mean() < 0.8
    model.set_params(class_conditional=True).fit(X[::2], y[::2], subgroups=site[::2])
    hit = held(y, model.predict_set(X, subgroups=site))[1::2]
    cell = (2 * site + y)[1::2]
    assert_allclose(np.bincount(cell, hit) / np.bincount(cell), 0.9, atol=0.03)


def test_density_ratio_restores_coverage_under_a_shift(rng):
    X, y = true_probabilities(rng, 20_000, [0.5] * 3)

    def shift(X):
        return np.exp(-(((X.max(axis=1) - 0.8) / 0.1) ** 2))

    for ratio, low, high in (None, 0, 0.88), (shift, 0.885, 0.915):
        model = ConformalClassifier(echo(range(3)), density_ratio=ratio)
        hit = held(y[1::2], model.fit(X[::2], y[::2]).predict_set(X[1::2]))
        assert low < np.average(hit, weights=shift(X[1::2])) < high


@pytest.mark.parametrize("estimator", [LogisticRegression(), LinearSVC()])
@pytest.mark.parametrize("labels", [[-1, 1], [False, True], ["a", "b", "c"], [2, 5, 9]])
def test_any_labels_give_the_same_sets(estimator, labels, rng):
    X, y = true_probabilities(rng, 400, [0.5] * len(labels))
    model = ConformalClassifier(estimator, class_conditional=True, random_state=0)
    sets = model.fit(X, y).predict_set(X)
    assert 0.8 < held(y, sets).mean() < 1
    model.fit(X, pd.Series(np.array(labels)[y], index=np.arange(400)[::-1]))
    assert model.classes_.tolist() == labels
    assert_array_equal(model.predict_set(X), sets)


def test_a_class_that_calibration_lacks_keeps_its_column():
    X, y = [[0.8, 0.1, 0.1], [0.1, 0.1, 0.8]] * 9, [2, 9] * 9
    model = ConformalClassifier(echo([2, 5, 9])).fit(X, y)
    assert model.classes_.tolist() == [2, 5, 9]
    assert model.predict_set([[0.1, 0.9, 0]]).tolist() == [[False, True, False]]
    model.set_params(class_conditional=True).fit(X, y)
    with pytest.warns(UserWarning, match="9 rows are needed of class 5, but .* has 0"):
        assert model.predict_set(X[:1]).tolist() == [[True, True, False]]
    with pytest.raises(ValueError, match="7 in row 18, which is not among"):
        model.fit([*X, X[0]], [*y, 7])


def test_too_few_rows_give_the_full_set():
    model = ConformalClassifier(echo([0, 1])).fit([[1, 0]] * 5, [0] * 5)
    with pytest.warns(UserWarning, match="every class.* 9 rows are needed"):
        assert model.predict_set([[1, 0]]).all()


def test_tiny_probabilities_do_not_tie():
    tiny = 10.0 ** -np.arange(20, 29)
    model = ConformalClassifier(echo([0, 1]))
    model.fit(np.column_stack((1 - tiny, tiny)), [1] * 9)
    assert model.predict_set([[1, 1e-25], [1, 1e-40]])[:, 1].tolist() == [True, False]


def test_a_random_split_trains_on_every_class_and_another_warns(rng):
    X, y = rng.normal(size=(60, 2)), np.array([0, 1] * 29 + [2, 3])
    for seed in range(10):
        model = ConformalClassifier(DecisionTreeClassifier(), random_state=seed)
        assert model.fit(X, y).estimator_.classes_.tolist() == [0, 1, 2, 3]
    with pytest.warns(UserWarning, match=r"lack the classes \[2, 3\]"):
        model.set_params(cv=[(range(30), range(30, 60))]).fit(X, y)
    assert model.predict_set(X).shape == model.predict_proba(X).shape == (60, 4)


def test_a_regressor_is_refused():
    with pytest.raises(TypeError, match="needs a classifier"):
        ConformalClassifier(Ridge()).fit([[0], [1]], [0, 1])


@pytest.mark.parametrize(
    "option",
    [
        {"conformity_score": "top_k"},
        {"class_conditional": "yes"},
        {"size_penalty": -1},
        {"n_unpenalized": 0.5},
        {"randomized": None},
        {"allow_empty": 1},
        {"confidence_level": 1},
    ],
)
def test_bad_options_are_named(option):
    with pytest.raises(ValueError, match=f"{next(iter(option))} must be"):
        ConformalClassifier(echo([0, 1]), **option).fit([[1, 0]], [0])

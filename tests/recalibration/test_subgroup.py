import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit
from sklearn import config_context
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from skcalib.datasets import make_multiclass_predictions
from skcalib.recalibration import (
    ClassifierScores,
    Multicalibrator,
    PlattScaling,
    RecalibratedClassifier,
    SubgroupRecalibrator,
)
from tests.recalibration.instances import RECALIBRATORS

SHIFTS = {"north": 1.0, "south": -1.0, "island": 0.0}


def draw(sizes, seed=0):
    """Return a table with a score x and a site, labels, and the true probabilities."""
    rng = np.random.default_rng(seed)
    site = rng.permutation(np.repeat(list(SHIFTS), sizes))
    table = pd.DataFrame({"x": rng.normal(0, 1.5, len(site)), "site": site})
    table.index = table.index[::-1]
    truth = expit(table["x"] + table["site"].map(SHIFTS)).to_numpy()
    return table, rng.binomial(1, truth), truth


X, Y, TRUTH = draw([400, 400, 0])
P, SITE = expit(X["x"].to_numpy()), X["site"].to_numpy()


def quick(**params):
    return SubgroupRecalibrator(PlattScaling(), **params)


def assert_serves_both_sites(proba):
    assert (
        np.abs(np.asarray(proba)[:, -1] - TRUTH).mean() < np.abs(P - TRUTH).mean() / 3
    )


def test_mends_opposite_errors_and_does_not_harm_a_small_subgroup():
    new, _, truth = draw([2000] * 3, seed=99)
    p = expit(new["x"])
    errors = []
    for seed in range(5):
        table, y, _ = draw([2000, 2000, 20], seed)
        fitted = SubgroupRecalibrator().fit(
            expit(table["x"]), y, subgroups=table["site"]
        )
        answers = (
            p,
            fitted.pooled_.transform(p),
            fitted.transform(p, subgroups=new["site"]),
        )
        squares = pd.DataFrame(np.square(np.array(answers) - truth).T)
        errors.append(np.sqrt(squares.groupby(new["site"].to_numpy()).mean()))
    island, north, south = np.transpose(errors, (1, 2, 0))
    before, _, after = np.maximum(north, south).mean(axis=1)
    assert after < before / 5
    _, pooled, own = island.mean(axis=1)
    assert own < pooled + 0.002


def test_subgroups_that_do_not_differ_stay_near_the_pooled_fit(rng):
    fitted = quick().fit(P, Y, subgroups=(noise := rng.integers(8, size=len(Y))))
    pooled = fitted.pooled_.transform(P)
    alone = [
        fitted.recalibrators_[k].transform([p])[0]
        for p, k in zip(P, noise, strict=True)
    ]
    moved = fitted.transform(P, subgroups=noise)
    assert np.abs(moved - pooled).mean() < np.abs(alone - pooled).mean() / 2


@pytest.mark.parametrize(
    "inner", [r for r in RECALIBRATORS if type(r) is not Multicalibrator], ids=repr
)
def test_wraps_any_recalibrator_of_more_classes(inner):
    hot, cold = (
        make_multiclass_predictions(600, n_classes=3, temperature=t, random_state=0)
        for t in (3, 0.3)
    )
    proba = np.vstack((hot.y_proba, cold.y_proba))
    y, truth = np.tile(hot.y_true, 2), np.vstack([hot.true_proba] * 2)
    side = np.repeat([0, 1], 600)
    if isinstance(inner, SubgroupRecalibrator):
        inner = None
    fitted = SubgroupRecalibrator(inner, cv=2).fit(proba, y, subgroups=side)
    result = fitted.predict_proba(proba, subgroups=side)
    assert_allclose(result.sum(axis=1), 1)
    pooled = fitted.pooled_.transform(proba)
    assert np.square(result - truth).mean() < np.square(pooled - truth).mean() / 2


def test_a_row_depends_on_its_own_subgroup_only():
    fitted = quick().fit(P, Y, subgroups=SITE)
    whole = fitted.transform(P, subgroups=SITE)
    assert_array_equal(quick().fit_transform(P, Y, subgroups=SITE), whole)
    assert_array_equal(
        [fitted.transform(P[[i]], subgroups=SITE[[i]])[0] for i in range(9)], whole[:9]
    )
    assert_array_equal(fitted.predict(P, subgroups=SITE), whole > 0.5)
    assert fitted.score(P, Y, subgroups=SITE) == np.mean((whole > 0.5) == Y)


def test_unseen_missing_and_weightless_subgroups():
    site = pd.Series(SITE).replace("south", None)
    site[:30] = "closed"
    fitted = quick().fit(P, Y, sample_weight=site != "closed", subgroups=site)
    assert fitted.subgroups_.tolist() == ["north", None]
    with pytest.warns(UserWarning, match=r"\['closed'\] were not seen"):
        north, missing, closed = fitted.transform(
            [0.5] * 3, subgroups=["north", np.nan, "closed"]
        )
    assert missing < 0.35 < 0.65 < north
    assert closed == fitted.pooled_.transform([0.5])[0]


@pytest.mark.parametrize("container", [pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize("key", ["site", 0])
def test_a_column_of_x_serves_as_the_argument_does(container, key):
    table = container({"site": SITE.tolist(), "p": P})
    fitted = quick(subgroup_by=key).fit(table, Y)
    expected = quick().fit_transform(P, Y, subgroups=SITE)
    assert_array_equal(fitted.transform(table)[:, 0], expected)
    assert fitted.get_feature_names_out(["site", "p"]).tolist() == ["calibrated_1"]


def test_the_predicted_class_of_a_perfect_model_is_not_the_label():
    fitted = quick(subgroup_by=np.round).fit(P, P > 0.5)
    assert fitted.subgroups_.tolist() == [0, 1]


def test_mistakes():
    for label in Y, np.where(Y, "no", "yes"):
        with pytest.raises(ValueError, match="exactly as y does"):
            quick().fit(P, Y, subgroups=label)
    with pytest.raises(ValueError, match="predicting needs them too"):
        quick().fit(P, Y, subgroups=SITE).transform(P)
    with pytest.raises(ValueError, match="800 rows but subgroups has 799"):
        quick().fit(P, Y, subgroups=SITE[1:])
    with pytest.raises(ValueError, match="Set it on the SubgroupRecalibrator"):
        SubgroupRecalibrator(PlattScaling(input_type="logit")).fit(P, Y)
    with pytest.raises(TypeError, match="must be a recalibrator"):
        SubgroupRecalibrator("platt").fit(P, Y)
    model = RecalibratedClassifier(LogisticRegression(), PlattScaling()).fit(
        X[["x"]], Y
    )
    with pytest.raises(ValueError, match="to predict but not to fit"):
        model.predict(X[["x"]], subgroups=SITE)
    model.set_params(subgroup_by="site", recalibrator=quick(subgroup_by="site"))
    with pytest.raises(ValueError, match="set on both"):
        model.fit(X, Y)


BY_COLUMN = {"subgroup_by": "site", "drop_subgroup": True}


@pytest.mark.parametrize(
    "model",
    [
        RecalibratedClassifier(LogisticRegression(), **BY_COLUMN),
        RecalibratedClassifier(
            LinearSVC(), PlattScaling(input_type="logit"), **BY_COLUMN
        ),
        RecalibratedClassifier(LogisticRegression(), quick(), **BY_COLUMN),
        RecalibratedClassifier(LogisticRegression(), quick(**BY_COLUMN)),
        RecalibratedClassifier(
            FrozenEstimator(LogisticRegression().fit(X[["x"]], Y)), quick(), **BY_COLUMN
        ),
    ],
)
def test_through_recalibrated_classifier_by_column(model):
    fitted = clone(model).fit(X, Y)
    assert_serves_both_sites(fitted.predict_proba(X))
    assert fitted.estimator_.n_features_in_ == 1
    assert (fitted.n_features_in_, list(fitted.feature_names_in_)) == (2, ["x", "site"])


def test_through_recalibrated_classifier_by_argument_or_function():
    model = RecalibratedClassifier(LogisticRegression(), quick())
    proba = model.fit(X[["x"]], Y, subgroups=SITE).predict_proba(
        X[["x"]], subgroups=SITE
    )
    assert_serves_both_sites(proba)
    assert model.score(X[["x"]], Y, subgroups=SITE) == np.mean(
        proba.argmax(axis=1) == Y
    )
    model.set_params(subgroup_by=lambda rows: X["site"][rows.index])
    assert_array_equal(model.fit(X[["x"]], Y).predict_proba(X[["x"]]), proba)


@pytest.mark.parametrize("routing", [False, True])
def test_ends_a_pipeline(routing):
    pipe = make_pipeline(ClassifierScores(LogisticRegression()), quick())
    keyword = "subgroups" if routing else "subgrouprecalibrator__subgroups"
    with config_context(enable_metadata_routing=routing):
        pipe.fit(X[["x"]], Y, **{keyword: SITE})
        assert_serves_both_sites(pipe.predict_proba(X[["x"]], subgroups=SITE))
        if routing:
            assert_serves_both_sites(pipe.transform(X[["x"]], subgroups=SITE))
            assert pipe.score(X[["x"]], Y, subgroups=SITE) > 0.7


def test_takes_a_column_that_a_pipeline_passes_along():
    scores_and_site = make_column_transformer(
        (ClassifierScores(LogisticRegression()), ["x"]),
        remainder="passthrough",
        verbose_feature_names_out=False,
    )
    pipe = make_pipeline(scores_and_site, quick(subgroup_by="site"))
    result = pipe.set_output(transform="pandas").fit(X, Y).transform(X)
    assert_serves_both_sites(result)
    assert list(result) == list(pipe.get_feature_names_out())
    assert result.index.equals(X.index)


def test_under_a_search_with_groups():
    search = GridSearchCV(
        RecalibratedClassifier(LogisticRegression(), quick(), cv=2, **BY_COLUMN),
        {"recalibrator__pooled_size": [1e6, 50]},
        scoring="neg_brier_score",
        cv=GroupKFold(2),
    )
    with config_context(enable_metadata_routing=True):
        search.fit(X, Y, groups=np.arange(len(Y)) // 2)
    assert search.best_params_ == {"recalibrator__pooled_size": 50}
    assert_serves_both_sites(search.predict_proba(X))

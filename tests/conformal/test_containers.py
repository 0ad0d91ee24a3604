"""Bounds through a transformed target, and through several outputs."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit, logit
from sklearn.compose import TransformedTargetRegressor
from sklearn.decomposition import PCA
from sklearn.dummy import DummyRegressor
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import BayesianRidge, LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.multioutput import MultiOutputClassifier, MultiOutputRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    FunctionTransformer,
    PowerTransformer,
    QuantileTransformer,
    StandardScaler,
)

from skcalib import metrics
from skcalib.conformal import (
    ConformalClassifier,
    ConformalRegressor,
    predict_interval,
    predict_set,
)
from skcalib.metrics import get_scorer
from tests.conformal.models import costs, covered, on_log_scale

TRANSFORMS = {
    "log": FunctionTransformer(np.log, np.exp),
    "log1p": FunctionTransformer(np.log1p, np.expm1),
    "root": FunctionTransformer(np.sqrt, np.square),
    "reciprocal": FunctionTransformer(np.reciprocal, np.reciprocal),
    "minus reciprocal": FunctionTransformer(lambda y: -1 / y, lambda t: -1 / t),
    "minus log": FunctionTransformer(lambda y: -np.log(y), lambda t: np.exp(-t)),
    "saturating": FunctionTransformer(lambda y: y / (1 + y), lambda t: t / (1 - t)),
    "box-cox": PowerTransformer("box-cox"),
    "yeo-johnson": PowerTransformer(),
    "ranks": QuantileTransformer(n_quantiles=100, output_distribution="normal"),
    "standard": StandardScaler(),
}


def conformal(**options):
    return ConformalRegressor(Ridge(), random_state=0, **options)


@pytest.mark.parametrize("name", TRANSFORMS)
def test_a_target_is_covered_where_its_transform_is(name, rng):
    (X, y), (new, y_new) = costs(rng), costs(rng)
    model = TransformedTargetRegressor(conformal(), transformer=TRANSFORMS[name])
    interval = predict_interval(model.fit(X, y), new)
    images = model.transformer_.transform(y_new[:, None])[:, 0]
    inside = covered(images, model.regressor_.predict_interval(new))
    # Ranks cannot tell the few targets beyond those of the fit from the last.
    assert (covered(y_new, interval) != inside).sum() <= 3 * (name == "ranks")
    assert inside.mean() == pytest.approx(0.9, abs=0.05)
    assert (interval[:, 0] <= interval[:, 1]).all()
    if name not in ("log1p", "yeo-johnson", "standard"):
        assert interval.min() >= 0
    assert_allclose(predict_interval(model, new[5:6]), interval[5:6])


@pytest.mark.parametrize(
    ("transformer", "ends"),
    [
        (TRANSFORMS["log"], [0, np.inf]),
        (TRANSFORMS["log1p"], [-1, np.inf]),
        (TRANSFORMS["root"], [0, np.inf]),
        (TRANSFORMS["reciprocal"], [0, np.inf]),
        (TRANSFORMS["box-cox"], [0, np.inf]),
        (TRANSFORMS["standard"], [-np.inf, np.inf]),
        (
            FunctionTransformer(
                lambda y: logit((y - 36) / 6), lambda t: 36 + 6 * expit(t)
            ),
            [36, 42],
        ),
    ],
)
def test_infinite_bounds_become_the_ends_of_the_domain(transformer, ends, rng):
    X, y = rng.normal(size=(8, 1)), rng.uniform(37, 40, 8)
    model = TransformedTargetRegressor(conformal(), transformer=transformer).fit(X, y)
    with pytest.warns(UserWarning, match="9 rows are needed"):
        assert predict_interval(model, X[:1]).tolist() == [ends]


def test_a_count_on_a_bound_survives_the_way_back():
    for count in range(2, 40):
        X, y = np.zeros((40, 1)), np.tile([1.0, count], 20)
        zero = DummyRegressor(strategy="constant", constant=0)
        model = on_log_scale(ConformalRegressor(zero, random_state=0)).fit(X, y)
        assert covered(y, predict_interval(model, X)).all()


def test_a_bound_of_zero_stays_zero(rng):
    X, y = costs(rng, 200)
    model = TransformedTargetRegressor(
        conformal(bounds=(0, None)), transformer=TRANSFORMS["log1p"]
    )
    with pytest.raises(NotFittedError):
        predict_interval(model, X)
    assert predict_interval(model.fit(X, np.floor(y)), X).min() == 0


def test_any_nesting_is_reached_and_scored_on_the_targets_scale(rng):
    X, y = costs(rng)
    inner = make_pipeline(StandardScaler(), conformal(confidence_level=[0.5, 0.8]))
    scorer = get_scorer("neg_interval_score")
    search = GridSearchCV(
        make_pipeline("passthrough", on_log_scale(inner)), {}, scoring=scorer, cv=2
    ).fit(X, y)
    expected = np.exp(predict_interval(inner.fit(X, np.log(y)), X))
    assert_allclose(predict_interval(search, X), expected)
    scores = [
        metrics.interval_score(y, expected[..., k], confidence_level=level)
        for k, level in enumerate([0.5, 0.8])
    ]
    assert scorer(search, X, y) == pytest.approx(-np.mean(scores))


def test_deviations_come_back_through_a_linear_map_and_quantiles_through_any(rng):
    X, y = costs(rng)
    scaled = TransformedTargetRegressor(BayesianRidge(), transformer=StandardScaler())
    mean, std = scaled.fit(X, y).regressor_.predict(X, return_std=True)
    expected = metrics.gaussian_nll(y, y.mean() + y.std() * mean, y.std() * std)
    assert get_scorer("neg_gaussian_nll")(scaled, X, y) == pytest.approx(-expected)
    logged = on_log_scale(BayesianRidge()).fit(X, y)
    with pytest.raises(TypeError, match="neg_quantile_crps"):
        get_scorer("neg_gaussian_nll")(logged, X, y)
    for name in "neg_quantile_calibration_error", "neg_coverage_calibration_error":
        assert (
            get_scorer(name)(logged, X, y)
            > -0.02
            > -0.06
            > get_scorer(name)(scaled, X, y)
        )


@pytest.mark.parametrize("log_outside", [False, True])
def test_several_outputs_are_each_outputs_own(log_outside, rng):
    X, y = costs(rng)
    Y, scorer = np.column_stack((y, 1 / y, 5 * y)), get_scorer("neg_interval_score")
    model = MultiOutputRegressor(on_log_scale(conformal()))
    if log_outside:
        model = on_log_scale(MultiOutputRegressor(conformal()))
    intervals, scores = predict_interval(model.fit(X, Y), X), []
    assert intervals.shape == (len(X), 3, 2)
    for k, column in enumerate(Y.T):
        alone = on_log_scale(conformal()).fit(X, column)
        assert_allclose(intervals[:, k], predict_interval(alone, X))
        scores.append(scorer(alone, X, column))
    assert scorer(model, X, Y) == pytest.approx(np.mean(scores))
    with pytest.raises(ValueError, match="a column for each of the 3 outputs"):
        scorer(model, X, y)


def test_several_labels_give_a_list_of_sets(rng):
    X, y = costs(rng)
    Y = np.column_stack((y > 1, np.digitize(y, [0.5, 2])))
    model = MultiOutputClassifier(ConformalClassifier(LogisticRegression())).fit(X, Y)
    sets = predict_set(model, X)
    assert [one.shape for one in sets] == [(len(X), 2), (len(X), 3)]
    size = np.mean([metrics.set_size(one) for one in sets])
    assert get_scorer("neg_set_size")(model, X, Y) == pytest.approx(-size)


def test_what_cannot_be_mapped_back_is_refused(rng):
    X, y = costs(rng)
    mixed = TransformedTargetRegressor(
        MultiOutputRegressor(conformal()), transformer=PCA()
    ).fit(X, np.column_stack((y, y + X[:, 1])))
    wavy = TransformedTargetRegressor(
        conformal(), func=np.sin, inverse_func=np.arcsin, check_inverse=False
    ).fit(X, y)
    for model in mixed, wavy:
        with pytest.raises(ValueError, match="not a monotone function of each column"):
            predict_interval(model, X)
    with pytest.raises(TypeError, match=r"Ridge.* inside the TransformedTarget"):
        predict_interval(on_log_scale(Ridge()).fit(X, y), X)

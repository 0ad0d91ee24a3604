"""Skewed and bounded targets, one-sided bounds, and nested quantile intervals."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from mapie.regression import (
    ConformalizedQuantileRegressor,
    CrossConformalRegressor,
    SplitConformalRegressor,
)
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import GammaRegressor, QuantileRegressor, Ridge
from sklearn.model_selection import KFold
from sklearn.tree import DecisionTreeRegressor

from skcalib.conformal import ConformalRegressor, predict_interval
from skcalib.metrics import get_scorer, interval_score
from tests.conformal.models import FirstColumn, costs, covered, noisy_line

LEVELS = [0.1, 0.3, 0.5, 0.55, 0.8, 0.9]
OPTIONS = [
    {"conformity_score": "signed"},
    {"conformity_score": "relative"},
    {"conformity_score": "signed", "spread_estimator": Ridge()},
    {"conformity_score": "signed", "method": "quantile"},
    {"conformity_score": "relative", "method": "cv+"},
    {"conformity_score": "normalized", "side": "upper"},
    {"side": "lower", "method": "cv+"},
    {"side": "upper", "method": "quantile"},
    {"bounds": (0, None)},
]


def forecasts(rng, n_rows):
    """Return a mean and a deviation, and a target that is skewed about them."""
    X = rng.uniform(1, 5, (n_rows, 2))
    return X, X[:, 0] * rng.lognormal(0, 0.2 * X[:, 1])


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"conformity_score": "signed"}, [18, 34]),
        ({"conformity_score": "relative"}, [16, 48]),
        ({"side": "upper"}, [-np.inf, 32]),
        ({"side": "lower"}, [20, np.inf]),
        ({"side": "upper", "bounds": (0, None)}, [0, 32]),
        ({"bounds": (8, 30)}, [8, 30]),
    ],
)
def test_on_paper(options, expected):
    # The residuals are -2, 0, ..., 14, and each end of the level 0.8 takes the last.
    model = ConformalRegressor("precomputed", confidence_level=0.8, **options)
    model.fit(np.full(9, 10), np.arange(8, 25, 2))
    assert_allclose(model.predict_interval([20]), [expected])


@pytest.mark.parametrize("design", ["rows", "weights", "groups", "subgroups"])
@pytest.mark.parametrize("options", OPTIONS, ids=str)
def test_each_option_covers_under_each_design(options, design, rng):
    (X, y), (new, y_new) = forecasts(rng, 12_000), forecasts(rng, 10_000)
    given, later, part = {}, {}, slice(None)
    # Noisy rows are overrepresented, which only the design can put right.
    noisy = X[:, 1] > 4
    rows = np.arange(len(y)).repeat(np.where(noisy, 6, 1))
    if design == "weights":
        X, y, given = X[rows], y[rows], {"sample_weight": 1 / (1 + 5 * noisy[rows])}
    elif design == "groups":
        X, y, given = X[rows], y[rows], {"groups": rows}
    elif design == "subgroups":
        given, part = {"subgroups": noisy}, new[:, 1] > 4
        later = {"subgroups": part}
    model = ConformalRegressor(FirstColumn(), calibration_size=0.8, random_state=0)
    model.set_params(**options).fit(X, y, **given)
    interval = model.predict_interval(new, **later)[part]
    assert covered(y_new[part], interval).mean() == pytest.approx(0.9, abs=0.025)
    below = y_new[:, None] <= model.predict_quantiles(new, [0.1, 0.9], **later)
    assert_allclose(below[part].mean(axis=0), [0.1, 0.9], atol=0.025)


def test_signed_scores_share_the_misses_between_the_ends(rng):
    (X, y), (new, y_new) = forecasts(rng, 5000), forecasts(rng, 10_000)
    model = ConformalRegressor("precomputed", conformity_score="relative")
    low, high = model.fit(X[:, 0], y).predict_interval(new[:, 0]).T
    assert_allclose([(y_new < low).mean(), (y_new > high).mean()], 0.05, atol=0.012)
    assert low.min() > 0
    assert np.isfinite(
        model.fit(X[:, 0].round() - 3, y).predict_interval([0, -1])
    ).all()


def test_relative_scores_are_mapies_gamma_scores(rng):
    (X, y), new = costs(rng, 200), costs(rng, 20)[0]
    fitted, options = GammaRegressor().fit(*costs(rng, 100)), {"cv": KFold(4)}
    for theirs, ours in (
        (
            SplitConformalRegressor(fitted, 0.9, "gamma").conformalize(X, y),
            ConformalRegressor(FrozenEstimator(fitted)),
        ),
        (
            CrossConformalRegressor(fitted, 0.9, "gamma", **options).fit_conformalize(
                X, y
            ),
            ConformalRegressor(fitted, method="cv+", **options),
        ),
    ):
        ours.set_params(conformity_score="relative").fit(X, y)
        assert_allclose(
            ours.predict_interval(new), theirs.predict_interval(new)[1][..., 0]
        )


def test_signed_quantile_correction_is_mapies_default(rng):
    (X, y), new = noisy_line(rng, 400), noisy_line(rng, 20)[0]
    ours = ConformalRegressor(
        QuantileRegressor(alpha=0),
        method="quantile",
        conformity_score="signed",
        cv=[(np.arange(190), np.arange(190, 400))],
    ).fit(X, y)
    models = [*ours.quantile_estimators_, ours.estimator_]
    theirs = ConformalizedQuantileRegressor(models, prefit=True)
    expected = theirs.conformalize(X[190:], y[190:]).predict_interval(new)[1][..., 0]
    # MAPIE rounds the rank in its own way.
    assert_allclose(ours.predict_interval(new), expected, atol=0.1)


@pytest.mark.parametrize(("side", "learned"), [("upper", 1), ("lower", 0)])
def test_one_sided_bounds_learn_their_own_quantile_and_have_a_score(side, learned, rng):
    X, y = costs(rng, 400)
    model = ConformalRegressor(QuantileRegressor(alpha=0), method="quantile", side=side)
    quantile = model.fit(X, y).quantile_estimators_[learned].quantile
    assert quantile == {"upper": 0.9, "lower": 0.1}[side]
    scorer, interval = get_scorer("neg_interval_score"), model.predict_interval(X)
    expected = interval_score(y, interval, confidence_level=0.9, side=side)
    assert -scorer(model, X, y) == expected < np.inf
    mirrored = TransformedTargetRegressor(
        ConformalRegressor(Ridge(), side=side),
        func=np.negative,
        inverse_func=np.negative,
    ).fit(X, y)
    assert np.isinf(predict_interval(mirrored, X)[:, learned]).all()
    assert np.isfinite(scorer(mirrored, X, y))


@given(st.integers(0, 1000), st.sampled_from(["absolute", "signed"]))
def test_intervals_of_crossing_quantiles_are_nested(seed, score):
    rng = np.random.default_rng(seed)
    X, y = rng.normal(0, 3, (100, 6)), rng.normal(size=100)
    model = ConformalRegressor(
        "precomputed",
        method="quantile",
        conformity_score=score,
        confidence_level=[0.8, 0.3, 0.5],
    ).fit(X, y)
    interval = model.predict_interval(X, confidence_level=LEVELS)
    chain = np.hstack((interval[:, 0, ::-1], interval[:, 1]))
    assert (np.diff(chain) >= 0).all()
    assert (covered(y[:, None], interval).mean(axis=0) >= LEVELS).all()
    alone = model.predict_interval(X, confidence_level=0.55)
    wide = alone[:, 0] < alone[:, 1]
    assert_array_equal(alone[wide], interval[wide, :, 3])


def test_nesting_costs_a_booster_little_coverage(rng):
    (X, y), (new, y_new) = noisy_line(rng, 20_000), noisy_line(rng, 20_000)
    model = ConformalRegressor(
        HistGradientBoostingRegressor(max_iter=20, max_depth=3, learning_rate=0.3),
        method="quantile",
        confidence_level=[0.8, 0.9],
        calibration_size=0.9,
        random_state=0,
    )
    hit = covered(y_new[:, None], model.fit(X, y).predict_interval(new))
    assert (hit[:, 0] <= hit[:, 1]).all()
    assert_allclose(hit.mean(axis=0), [0.8, 0.9], atol=0.015)


@pytest.mark.parametrize(
    ("regressor", "options"),
    [
        (QuantileRegressor(alpha=0), {"method": "quantile"}),
        (DecisionTreeRegressor(random_state=0), {"conformity_score": "normalized"}),
    ],
)
def test_the_model_inside_may_transform_its_target(regressor, options, rng):
    (X, y), (new, y_new) = costs(rng, 1200), costs(rng, 3000)
    model = ConformalRegressor(
        TransformedTargetRegressor(regressor, func=np.log2, inverse_func=np.exp2),
        calibration_size=0.7,
        random_state=0,
        **options,
    ).fit(X, np.ceil(y))  # whose residuals are often exactly 0
    hit = covered(np.ceil(y_new), model.predict_interval(new))
    assert hit.mean() == pytest.approx(0.9, abs=0.04)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"bounds": (0, None)}, r"y has -.* in row \d+, outside bounds=\(0, None\)"),
        ({"bounds": 0}, "bounds must be a pair"),
        ({"bounds": (1, 0)}, "bounds must be a pair"),
        ({"bounds": (np.nan, 9)}, "bounds must be a pair"),
        ({"side": "left"}, "side must be one of"),
        ({"conformity_score": "relative", "method": "quantile"}, "Choose one"),
        ({"conformity_score": "relative", "spread_estimator": Ridge()}, "used only"),
        ({"estimator": "prefit"}, "FrozenEstimator"),
    ],
)
def test_refusals(options, message, rng):
    with pytest.raises(ValueError, match=message):
        ConformalRegressor(**{"estimator": Ridge()} | options).fit(*noisy_line(rng, 40))

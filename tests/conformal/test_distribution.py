"""Quantiles and distribution functions from conformal residuals."""

import tracemalloc

import numpy as np
import pytest
from crepes import ConformalPredictiveSystem
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from sklearn.compose import TransformedTargetRegressor
from sklearn.linear_model import BayesianRidge, Ridge
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline

from skcalib.conformal import ConformalRegressor, predict_cdf, predict_quantiles
from skcalib.metrics import quantile_crps
from skcalib.recalibration import QuantileRecalibrator, RecalibratedRegressor
from tests.conformal.models import FirstColumn, costs, on_log_scale

PERCENTS = np.arange(1, 100)


@pytest.mark.parametrize("by_site", [False, True])
def test_quantiles_distribution_and_crps_are_those_of_crepes(by_site, rng):
    X, new = rng.uniform(1, 3, (2, 1500, 2))
    y, y_new = (x[:, 0] + x[:, 1] * rng.gumbel(size=1500) for x in (X, new))
    site = np.arange(1500) % 2 if by_site else None
    ours = ConformalRegressor("precomputed", conformity_score="normalized")
    ours.fit(X, y, subgroups=site)
    theirs = ConformalPredictiveSystem().fit(y - X[:, 0], sigmas=X[:, 1], bins=site)
    rows = {"y_hat": new[:, 0], "sigmas": new[:, 1], "bins": site}
    expected = theirs.predict(
        **rows, lower_percentiles=PERCENTS[:49], higher_percentiles=PERCENTS[49:]
    )
    assert_allclose(
        ours.predict_quantiles(new, PERCENTS / 100, subgroups=site), expected
    )
    assert_allclose(
        ours.predict_cdf(new, y_new, subgroups=site),
        theirs.predict(**rows, y=y_new, smoothing=False),
    )
    # In one term of its CRPS, crepes 0.9.1 applies a spread twice. So there is none.
    ours = ConformalRegressor("precomputed").fit(X[:, 0], y, subgroups=site)
    theirs = ConformalPredictiveSystem().fit(y - X[:, 0], bins=site)
    crps = theirs.evaluate(new[:, 0], y_new, bins=site, metrics=["CRPS"])["CRPS"]
    levels = (np.arange(200) + 0.5) / 200
    table = ours.predict_quantiles(new[:, 0], levels, subgroups=site)
    assert quantile_crps(y_new, table, quantiles=levels) == pytest.approx(crps, 5e-4)


def test_cv_plus_pools_the_folds_predictions(rng):
    (X, y), (new, y_new) = costs(rng, 99), costs(rng, 10)
    model = ConformalRegressor(Ridge(), method="cv+", cv=KFold(3)).fit(X, y)
    pooled = np.sort(
        np.hstack(
            [
                fold.predict(new)[:, None] + y[rows] - fold.predict(X[rows])
                for fold, (_, rows) in zip(
                    model.estimators_, KFold(3).split(X), strict=True
                )
            ]
        )
    )
    assert_allclose(model.predict_quantiles(new, PERCENTS / 100), pooled)
    below = (pooled <= y_new[:, None]).sum(axis=1)
    assert_allclose(model.predict_cdf(new, y_new), (below + 1) / 100)


@given(st.integers(0, 1000), st.sampled_from(["split", "cv+", "quantile"]))
def test_quantiles_rise_and_the_distribution_reaches_them(seed, method):
    rng = np.random.default_rng(seed)
    X, y = rng.integers(1, 9, (120, 2)) / 10, rng.integers(0, 12, 120) / 10
    model = ConformalRegressor(
        FirstColumn(),
        method=method,
        conformity_score="absolute" if method == "quantile" else "relative",
        calibration_size=0.8,
        bounds=(0, 1.1),
        density_ratio=lambda X: 1 + X[:, 1],
        random_state=0,
    ).fit(X, y, sample_weight=rng.integers(1, 3, 120))
    levels = np.arange(1, 10) / 10
    table = model.predict_quantiles(X, levels)
    assert (np.diff(table) >= 0).all()
    assert 0 <= table.min() <= table.max() <= 1.1
    assert (model.predict_cdf(X, table) >= levels - 1e-9).all()
    assert not model.predict_cdf(X, -0.01).any()
    assert (model.predict_cdf(X, 1.1) == 1).all()
    assert_array_equal(model.predict_quantiles(X[3:4], levels[::-1]), table[3:4, ::-1])


def test_outer_quantiles_are_the_signed_interval_and_warn_alike(rng):
    X, y = costs(rng, 200)
    model = ConformalRegressor(Ridge(), conformity_score="signed").fit(X, y)
    assert_array_equal(
        model.predict_quantiles(X, [0.05, 0.95]), model.predict_interval(X)
    )
    with pytest.warns(UserWarning, match="99 rows are needed for a lower bound"):
        assert (model.predict_quantiles(X, 0.01) == -np.inf).all()
    with pytest.raises(ValueError, match="X has 200 rows but y has 3"):
        model.predict_cdf(X, y[:3])
    with pytest.raises(ValueError, match="y has a missing value"):
        model.predict_cdf(X, np.nan)


@pytest.mark.parametrize("sign", [1, -1])
def test_a_transformed_target_gets_its_true_distribution(sign, rng):
    (X, y), (new, y_new) = costs(rng, 20_000), costs(rng, 50)
    model = TransformedTargetRegressor(
        ConformalRegressor(Ridge(), calibration_size=0.8, random_state=0),
        func=lambda y: sign * np.log(y),
        inverse_func=lambda t: np.exp(sign * t),
    )
    model, truth = (
        make_pipeline(model).fit(X, y),
        stats.lognorm(0.8, scale=np.exp(new[:, :1])),
    )
    levels = [0.1, 0.5, 0.95]
    assert_allclose(predict_quantiles(model, new, levels), truth.ppf(levels), rtol=0.08)
    values = np.column_stack((y_new, 0 * y_new, -y_new, np.inf * y_new))
    assert_allclose(predict_cdf(model, new, values), truth.cdf(values), atol=0.03)


@pytest.mark.parametrize(
    ("model", "n_rows"),
    [
        (
            ConformalRegressor(
                Ridge(), bounds=(0, None), subgroup_by=lambda X: X[:, 0] > 0
            ),
            100_000,
        ),
        (ConformalRegressor(Ridge(), method="cv+", cv=2), 10_000),
        (
            on_log_scale(ConformalRegressor(Ridge(), conformity_score="normalized")),
            100_000,
        ),
        (RecalibratedRegressor(BayesianRidge(), QuantileRecalibrator()), 100_000),
    ],
    ids=["split", "cv+", "log", "recalibrated"],
)
def test_quantiles_need_little_memory_beside_their_result(model, n_rows, rng):
    model, new = model.fit(*costs(rng, 2000)), costs(rng, n_rows)[0]
    tracemalloc.start()
    table = predict_quantiles(model, new, PERCENTS / 100)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert table.nbytes < peak < 1.3 * table.nbytes

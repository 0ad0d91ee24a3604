import numpy as np
import pandas as pd
import polars as pl
import pytest
from joblib import parallel_config
from scipy import stats
from sklearn.metrics import f1_score, log_loss

from skcalib.datasets import make_binary_predictions
from skcalib.metrics import (
    calibration_slope,
    mean_squared_z_score,
    observed_expected_ratio,
)
from skcalib.verification import bootstrap_interval


@pytest.mark.parametrize("method", ["percentile", "bca"])
def test_agrees_with_scipy(method, rng):
    values = rng.lognormal(size=150)
    found = bootstrap_interval(np.mean, values, method=method, n_resamples=6000)
    expected = stats.bootstrap(
        (values,), np.mean, confidence_level=0.9, method=method, random_state=rng
    ).confidence_interval
    assert (found.low, found.high) == pytest.approx(expected, abs=0.02)


def test_the_slope_is_near_its_published_interval(reference):
    table = reference("published/calibrationcurves_test.csv.gz")
    found = bootstrap_interval(
        calibration_slope, table.y, table.p, confidence_level=0.95, n_resamples=500
    )
    assert (found.low, found.high) == pytest.approx((0.666, 0.980), abs=0.04)


def test_patients_are_drawn_whole_with_their_weights(rng):
    groups = rng.permutation(np.arange(12).repeat(np.arange(12) + 1))
    weights = np.where(groups == 3, 0, np.arange(len(groups)) + 1.0)

    def spy(rows, sample_weight):
        copies = np.bincount(rows, minlength=len(groups))
        assert all(len(set(copies[groups == group])) == 1 for group in range(12))
        assert (sample_weight == rows + 1).all()
        assert sum(copies[groups == group][0] for group in range(12)) == 11
        return rows.mean()

    rows = np.arange(len(groups))
    found = bootstrap_interval(
        spy, rows, groups=groups, sample_weight=weights, n_resamples=50
    )
    assert (found.n_rows, found.n_groups) == (len(groups) - 4, 11)


def test_few_patients_keep_their_coverage(rng):
    groups, covered = np.arange(8).repeat(10), []
    for _ in range(200):
        values = rng.normal(size=8)[groups] + rng.normal(size=80)
        found = bootstrap_interval(np.mean, values, groups=groups, n_resamples=99)
        covered.append(found.low <= 0 <= found.high)
    assert np.mean(covered) >= 0.86


def test_the_seed_alone_decides(rng):
    values = rng.normal(size=50)
    alone = bootstrap_interval(np.std, values, n_resamples=40).resamples
    with parallel_config("loky"):
        shared = bootstrap_interval(np.std, values, n_resamples=40, n_jobs=2).resamples
    other = bootstrap_interval(np.std, values, n_resamples=40, random_state=1).resamples
    np.testing.assert_array_equal(alone, shared)
    assert not np.array_equal(alone, other)


def test_labels_are_resolved_before_resampling():
    # Alone, the label 1 would mean "all events".
    y_true, y_proba = np.array([1] * 19 + [2]), np.linspace(0.01, 0.1, 20)
    for metric in (observed_expected_ratio, log_loss):
        shifted = bootstrap_interval(metric, y_true, y_proba, n_resamples=40)
        plain = bootstrap_interval(metric, y_true - 1, y_proba, n_resamples=40)
        assert np.isfinite(shifted.resamples).all()
        np.testing.assert_allclose(shifted.resamples, plain.resamples)


def test_a_class_that_is_only_predicted_still_counts():
    arrays, options = ([0, 1] * 10, [0, 1, 2, 1] * 5), {"average": "macro"}
    found = bootstrap_interval(f1_score, *arrays, metric_params=options, n_resamples=19)
    assert found.value == f1_score(*arrays, **options)


def test_regression_metrics_and_containers(rng):
    y_true = rng.normal(0, 2, 400)
    found = bootstrap_interval(
        mean_squared_z_score,
        pd.Series(y_true, index=np.arange(400)[::-1]),
        [0] * 400,
        pl.DataFrame({"std": np.ones(400)}),
        n_resamples=99,
    )
    assert found.value == pytest.approx(np.mean(y_true**2))
    assert found.high - found.low == pytest.approx(3.29 * 4 * np.sqrt(2 / 400), rel=0.3)


@pytest.mark.parametrize("method", ["percentile", "bca"])
def test_an_array_of_metrics_equals_each_alone(method, rng):
    values, options = rng.normal(size=60), {"method": method, "n_resamples": 99}
    both = bootstrap_interval(
        np.quantile, values, metric_params={"q": [0.3, 0.6]}, **options
    )
    one = bootstrap_interval(np.quantile, values, metric_params={"q": 0.6}, **options)
    assert (both.low[1], both.high[1]) == (one.low, one.high)


def test_too_little_is_an_error_or_a_warning():
    data = make_binary_predictions(200, random_state=0)
    with pytest.raises(ValueError, match="at least 5 independent groups"):
        bootstrap_interval(np.mean, data.y_true, groups=np.arange(200) % 4)
    with pytest.warns(UserWarning, match="same on every resample"):
        bootstrap_interval(np.mean, np.zeros(30), n_resamples=20)
    with pytest.raises(ValueError, match=r"undefined on \d+ of 99 resamples"):
        bootstrap_interval(lambda y: y[y > 0].max(), np.eye(30)[0], n_resamples=99)
    with pytest.raises(ValueError, match="NaN on the whole sample"):
        bootstrap_interval(np.mean, [np.nan, *range(9)])
    with pytest.raises(TypeError, match="a function and then its arrays"):
        bootstrap_interval(data.y_true, data.y_proba)


def test_scikit_learn_is_not_given_columns_that_it_would_misread():
    frame = pd.DataFrame([[0.2, 0.8], [0.7, 0.3]] * 10, columns=["well", "ill"])
    with pytest.raises(ValueError, match="Sort the columns"):
        bootstrap_interval(log_loss, ["ill", "well"] * 10, frame)

import numpy as np
import pandas as pd
import pytest
from scipy.integrate import quad
from scipy.stats import norm
from sklearn.exceptions import DataConversionWarning
from sklearn.metrics import mean_pinball_loss

from skcalib import metrics
from skcalib._inputs._regression import read_regression_target, read_sets


def draw(rng, n_rows, factor=1.0):
    mean, std = rng.normal(120, 10, n_rows), rng.uniform(1, 8, n_rows)
    return rng.normal(mean, factor * std), mean, std


def central(mean, std, level=0.9):
    return np.column_stack(norm.interval(level, mean, std))


def test_nll_and_crps_match_scipy(rng):
    y, mean, std = draw(rng, 8, factor=2)
    nll = metrics.gaussian_nll(y, mean, std)
    assert nll == pytest.approx(-norm.logpdf(y, mean, std).mean())

    def area(z):
        below = quad(lambda t: norm.cdf(t) ** 2, -12, z)[0]
        return below + quad(lambda t: norm.sf(t) ** 2, z, 12)[0]

    expected = np.mean(std * [area(z) for z in (y - mean) / std])
    assert metrics.gaussian_crps(y, mean, std) == pytest.approx(expected)


def test_errors_follow_their_definitions(rng):
    y, mean, std = draw(rng, 300, factor=1.3)
    gaps = [
        abs(1 - np.sqrt(np.sum((y - mean)[rows] ** 2) / np.sum(std[rows] ** 2)))
        for rows in np.split(np.argsort(std), 15)
    ]
    ence = metrics.expected_normalized_calibration_error(y, mean, std)
    assert ence == pytest.approx(np.mean(gaps))

    curve = metrics.coverage_curve(y, mean, std)
    levels = np.linspace(0.01, 0.99, 99)
    covered = [metrics.interval_coverage(y, central(mean, std, c)) for c in levels]
    np.testing.assert_allclose((curve.level, curve.coverage), (levels, covered))
    error = metrics.coverage_calibration_error(y, mean, std)
    assert error == pytest.approx(np.abs(covered - levels).mean())


@pytest.mark.parametrize("factor", [0.5, 1.0, 2.0])
def test_known_truth(rng, factor):
    y, mean, std = draw(rng, 100_000, factor)
    assert metrics.mean_squared_z_score(y, mean, std) == pytest.approx(
        factor**2, rel=0.02
    )
    ence = metrics.expected_normalized_calibration_error(y, mean, std)
    assert ence == pytest.approx(abs(factor - 1), abs=0.02)
    rmse = np.sqrt(np.mean((y - mean) ** 2))
    assert metrics.sharpness(std) * factor == pytest.approx(rmse, rel=0.02)


def test_interval_score_is_two_pinball_losses(rng):
    y, mean, std = draw(rng, 200, factor=2)
    bounds = central(mean, std, 0.8)
    low = mean_pinball_loss(y, bounds[:, 0], alpha=0.1)
    high = mean_pinball_loss(y, bounds[:, 1], alpha=0.9)
    score = metrics.interval_score(y, bounds, confidence_level=0.8)
    assert score == pytest.approx((low + high) / 0.1)


def test_infinite_bounds():
    y, bounds = [1, 5, 9], [[-np.inf, np.inf], [0, 2], [-np.inf, 8]]
    assert metrics.interval_coverage(y, bounds) == pytest.approx(1 / 3)
    assert metrics.interval_width(bounds) == np.inf
    assert metrics.interval_score(y, bounds, confidence_level=0.9) == np.inf
    assert metrics.interval_width(bounds, sample_weight=[0, 1, 0]) == 2
    score = metrics.interval_score(
        y, bounds, confidence_level=0.5, sample_weight=[0, 1, 0]
    )
    assert score == 14
    for strategy in ("quantile", "uniform", "distinct"):
        curve = metrics.local_coverage_curve(y, bounds, strategy=strategy)
        assert curve.mean_width.tolist() == [2, np.inf]
        assert curve.coverage.tolist() == [0, 0.5]
        unbounded = metrics.local_coverage_curve([1], bounds[:1], strategy=strategy)
        assert unbounded.coverage.tolist() == [1]


def test_a_deviation_of_zero():
    y, mean, std = [1, 2, 7], [1, 2, 3], [1, 0, 0]
    assert metrics.coverage_curve(y, mean, std).coverage == pytest.approx(2 / 3)
    assert metrics.gaussian_crps(y, mean, std, sample_weight=[0, 1, 1]) == 2
    assert metrics.mean_squared_z_score(y, mean, std, sample_weight=[1, 0, 0]) == 0
    with pytest.raises(ValueError, match="y_std is 0 in row 2"):
        metrics.gaussian_nll(y, mean, std, sample_weight=[1, 0, 1])


def test_local_curves_show_what_the_average_hides(rng):
    age = rng.choice([30, 80], 40_000)
    y = rng.normal(120, np.where(age == 30, 1, 7))
    mean, std = np.full(len(y), 120), np.full(len(y), 5)
    assert metrics.mean_squared_z_score(y, mean, std) == pytest.approx(1, abs=0.03)
    curve = metrics.local_variance_curve(y, mean, std, by=age)
    assert curve.center.tolist() == curve.bin_high.tolist() == [30, 80]
    assert curve.count.tolist() == np.unique(age, return_counts=True)[1].tolist()
    assert curve.rmse == pytest.approx([1, 7], rel=0.02)
    assert curve.mean_squared_z == pytest.approx([1 / 25, 49 / 25], rel=0.04)
    covered = metrics.local_coverage_curve(y, central(mean, std), by=age).coverage
    assert covered == pytest.approx([1, 2 * norm.cdf(1.645 * 5 / 7) - 1], abs=0.01)


def test_uniform_bins_span_the_feature():
    curve = metrics.local_coverage_curve(
        [0, 0, 0, 5], [[-1, 1]] * 4, by=[-10, 0, 1, 30], n_bins=4, strategy="uniform"
    )
    assert curve.bin_low.tolist() == [-10, 0, 20]
    assert curve.bin_high.tolist() == [0, 10, 30]
    assert curve.coverage.tolist() == [1, 1, 0]


def test_equal_widths_share_a_bin(rng):
    y, mean, _ = draw(rng, 200)
    bounds = mean[:, None] + [-3.3, 3.3]
    assert len(np.unique(np.diff(bounds))) > 1
    assert metrics.local_coverage_curve(y, bounds).count.tolist() == [200]


def test_sets_follow_their_labels():
    sets = np.array([[True, False, False], [False, True, True], [False] * 3])
    assert metrics.set_size(sets) == 1
    assert metrics.set_coverage([9, 2, 2], sets, labels=[9, 5, 2]) == pytest.approx(
        2 / 3
    )
    assert metrics.set_coverage(["b", "c", "a"], sets) == pytest.approx(1 / 3)
    for same in (
        sets.astype(int),
        sets[:, :, None],
        pd.DataFrame(sets, dtype="boolean"),
    ):
        assert metrics.set_coverage([0, 2, 2], same, sample_weight=[1, 2, 1]) == 0.75
    kept = read_sets([0, 1, 2], sets, sample_weight=[0, 1, 1], groups=["a", "b", "a"])
    last = kept.take(np.array([1]))
    assert (last.rows, last.groups, last.codes, len(last.classes)) == (2, 0, 2, 3)


@pytest.mark.parametrize(
    ("metric", "arguments", "message"),
    [
        (metrics.gaussian_nll, ([1, np.nan], [1, 2], [1, 1]), "y_true .* row 1"),
        (metrics.gaussian_nll, ([1, 2], [np.inf, 2], [1, 1]), "y_pred .* row 0"),
        (metrics.gaussian_crps, ([1, 2], [1, 2], [1, -3]), "y_std .* -3 in row 1"),
        (metrics.gaussian_crps, ([1, 2], [1, 2], [1]), "y_std has 1"),
        (metrics.gaussian_crps, ([[1, 2]], [[1, 2]], [[1, 2]]), "Several outputs"),
        (metrics.sharpness, ([],), "no rows"),
        (metrics.interval_width, ([[0, 1], [3, 2]],), r"\(3, 2\) in row 1"),
        (metrics.interval_width, ([[np.inf, np.inf]],), "hold no number"),
        (metrics.interval_width, ([[0, np.inf], [np.nan, 2]],), "NaN.* row 1"),
        (metrics.interval_width, ([[0, 0, 0], [1, 1, 1]],), r"shape \(n, 2\)"),
        (metrics.interval_width, (np.zeros((4, 2, 3)),), "several confidence levels"),
        (metrics.set_size, ([[0.3, 0.7]],), "booleans, but has 0.3 in row 0"),
        (metrics.set_size, ([True, False],), r"shape \(n, n_classes\)"),
        (metrics.set_coverage, ([2, 9], np.ones((2, 3), bool)), "Pass labels="),
    ],
)
def test_wrong_input_is_refused(metric, arguments, message):
    with pytest.raises(ValueError, match=message):
        metric(*arguments)


def test_a_level_in_per_cent_is_refused():
    with pytest.raises(ValueError, match="confidence_level"):
        metrics.interval_score([1], [[0, 2]], confidence_level=90)


def test_a_regressors_target():
    with pytest.warns(DataConversionWarning):
        assert read_regression_target([[1], [2]]).tolist() == [1.0, 2.0]
    with pytest.raises(ValueError, match="requires y to be passed"):
        read_regression_target(None)

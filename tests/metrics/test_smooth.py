import numpy as np
import pytest
from scipy.optimize import brentq
from scipy.special import expit
from scipy.stats import norm
from statsmodels.nonparametric.smoothers_lowess import lowess
from threadpoolctl import threadpool_limits

from skcalib._inputs._predictions import Column
from skcalib._measures._kernel_smoothing import (
    GridSums,
    grid_sums,
    smooth_error,
)
from skcalib.metrics import integrated_calibration_index, smooth_calibration_error


def draw(rng, n_rows, shift=0.0, slope=1.0, spread=1.5):
    logits = rng.normal(shift, spread, n_rows)
    events = rng.random(n_rows) < expit(shift + slope * (logits - shift))
    return events.astype(np.uint8), expit(logits)


def reflected_kernel(points, proba, bandwidth):
    images = [sign * proba + 2 * turn for sign in (1, -1) for turn in range(-2, 3)]
    return sum(norm.pdf(points[:, None], image, bandwidth) for image in images)


def literal_smooth_error(events, proba):
    points = (np.arange(600) + 0.5) / 600

    def excess(bandwidth):
        smoothed = reflected_kernel(points, proba, bandwidth) @ (events - proba)
        return np.abs(smoothed).mean() / len(proba) - bandwidth

    return brentq(excess, 0.004, 0.8, xtol=1e-7)


@pytest.mark.parametrize(
    ("n_rows", "shift", "slope"), [(5, 0, 1), (60, 0, -1), (150, 0, 1), (150, -4, 0.5)]
)
def test_smooth_error_follows_its_definition(rng, n_rows, shift, slope):
    events, proba = draw(rng, n_rows, shift, slope)
    expected = literal_smooth_error(events, proba)
    assert smooth_calibration_error(events, proba) == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize("proba", [0.0, 1e-6, 0.3, 0.858, 0.89999, 0.9, 1.0])
def test_a_constant_keeps_its_whole_gap(proba):
    error = smooth_calibration_error([1] * 9 + [0], [proba] * 10)
    assert error == pytest.approx(abs(0.9 - proba), abs=1e-9)


def test_perfect_and_inverted_certainty():
    assert smooth_calibration_error([0, 1], [0.0, 1.0]) == 0
    assert smooth_calibration_error([1, 0], [0.0, 1.0]) == pytest.approx(
        literal_smooth_error(np.array([1, 0]), np.array([0.0, 1.0])), rel=1e-3
    )


def test_marginal_error_is_the_mean_over_classes(rng):
    proba, y = rng.dirichlet(np.ones(3), 200), rng.integers(0, 3, 200)
    errors = [smooth_calibration_error(y == k, proba[:, k]) for k in range(3)]
    marginal = smooth_calibration_error(y, proba, kind="marginal")
    assert marginal == pytest.approx(np.mean(errors))


def test_grids_add_up_and_are_fine_enough(rng):
    events, proba = draw(rng, 400_000)
    halves = [
        grid_sums(Column(proba[i::2].copy(), events[i::2].copy(), None)) for i in (0, 1)
    ]
    error = smooth_calibration_error(events, proba)
    assert smooth_error(GridSums(*np.add(*halves))) == pytest.approx(error, rel=1e-9)
    finer = grid_sums(Column(proba, events, None), n_cells=1 << 16)
    assert smooth_error(finer) == pytest.approx(error, rel=2e-3)
    with threadpool_limits(2):
        assert smooth_calibration_error(events, proba) == error


@pytest.mark.parametrize(
    ("n_rows", "shift", "slope", "decimals"),
    [(30, 0, 1, 9), (3000, 0, 0.6, 9), (3000, -5, 0.7, 9), (3000, 0, 0.6, 1)],
)
def test_index_matches_statsmodels(rng, n_rows, shift, slope, decimals):
    events, proba = draw(rng, n_rows, shift, slope)
    proba = proba.round(decimals)
    gaps = np.abs(lowess(events, proba, it=0, return_sorted=False) - proba)
    median, p90 = np.quantile(gaps, [0.5, 0.9], method="inverted_cdf")
    expected = {"mean": gaps.mean(), "median": median, "p90": p90, "max": gaps.max()}
    for summary, value in expected.items():
        index = integrated_calibration_index(events, proba, summary=summary)
        assert index == pytest.approx(value, rel=0.02)


def test_index_finds_a_known_gap(rng):
    proba = rng.random(300_000)
    events = rng.random(len(proba)) < proba + 0.3 * (0.5 - proba)
    assert integrated_calibration_index(events, proba) == pytest.approx(
        0.075, abs=0.003
    )


@pytest.mark.parametrize(
    ("y_true", "y_proba", "index"),
    [
        ([1], [0.3], 0.7),
        ([0, 1, 1, 1], [0.5] * 4, 0.25),
        ([0, 0, 0], [0, 0.3, 0.6], 0.3),
    ],
)
def test_index_of_tiny_samples(y_true, y_proba, index):
    assert integrated_calibration_index(y_true, y_proba) == pytest.approx(index)

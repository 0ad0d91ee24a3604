"""What is found without a full sort equals what NumPy finds with one."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import isotonic_regression
from scipy.special import expit

from skcalib._inputs._predictions import Column
from skcalib._numerics._averages import weighted_quantile
from skcalib._numerics._binning import quantile_edges
from skcalib._numerics._isotonic import fit_isotonic, pool_ties
from skcalib._numerics._order import sort_with_order, values_reaching

EXTREMES = [-np.inf, -1.7e308, -1e300, -5e-324, -0.0, 0.0, 5e-324, 1.7e308, np.inf]
SHAPES = {
    "even": lambda rng, n: rng.random(n),
    "crowded at 0": lambda rng, n: rng.random(n) ** 200,
    "crowded at 0 and 1": lambda rng, n: expit(rng.normal(0, 30, n)),
    "crowded inside": lambda rng, n: 0.3 + 1e-9 * rng.standard_cauchy(n),
    "constant": lambda rng, n: np.full(n, 0.25),
    "few values": lambda rng, n: rng.integers(rng.integers(2, 6), size=n) / 4,
    "rounded": lambda rng, n: rng.normal(size=n).round(2),
    "mostly one value": lambda rng, n: np.where(rng.random(n) < 0.99, 0, rng.random(n)),
    "adjacent floats": lambda rng, n: 1 - rng.integers(40, size=n) * 2.0**-53,
    "rising": lambda rng, n: np.sort(rng.random(n)),
    "falling": lambda rng, n: np.linspace(3, -3, n),
    "periodic": lambda rng, n: np.arange(n) % 33 + 1e-3 * rng.random(n),
    "all scales": lambda rng, n: np.ldexp(
        rng.normal(size=n), rng.integers(-999, 999, n)
    ),
    "extremes": lambda rng, n: rng.choice([*EXTREMES, *rng.random(n % 50)], n),
}
WEIGHTS = {
    "none": lambda rng, n: None,
    "counts": lambda rng, n: rng.integers(1, 5, n).astype(float),
    "skewed": lambda rng, n: rng.lognormal(0, 3, n),
    "one dominant": lambda rng, n: np.where(np.arange(n) == rng.integers(n), 1e9, 1),
}
RISKS = {
    "calibrated": lambda rank: rank,
    "flat": lambda rank: 0.3,
    "falling": lambda rank: 1 - rank,
    "rare": lambda rank: 0.002 * rank,
    "separated": lambda rank: rank > 0.7,
    "stairs": lambda rank: rank.round(1),
    "no events": lambda rank: 0,
}
every_shape = pytest.mark.parametrize("shape", SHAPES)
few_examples = settings(max_examples=8)
# Around the sizes at which the insertion sort, the first deal and the thinning start.
lengths = st.integers(1, 60) | st.sampled_from([700, 8192, 8193, 20_001, 23_456])
seeds = st.integers(0, 2**32)


def draw(shape, n, seed):
    rng = np.random.default_rng(seed)
    with np.errstate(over="ignore"):
        values = SHAPES[shape](rng, n).astype(rng.choice(["f4", "f8", "f8"]))
    risk = RISKS[rng.choice(list(RISKS))](np.sort(values).searchsorted(values) / n)
    events = (rng.random(n) < risk).view(np.uint8)
    return Column(values, events, WEIGHTS[rng.choice(list(WEIGHTS))](rng, n))


def pooled(column):
    distinct, block = np.unique(column.scores, return_inverse=True)
    weights = np.ones(len(block)) if column.weights is None else column.weights
    weight = np.bincount(block, weights)
    return distinct, weight, np.bincount(block, weights * column.events) / weight


def check_sort(column):
    rising, order = sort_with_order(column.scores)
    assert_array_equal(order, np.argsort(column.scores, kind="stable"))
    assert_array_equal(rising, column.scores[order])
    distinct, weight, rate = pooled(column)
    assert_allclose(pool_ties(column), [distinct, distinct, weight, rate], rtol=1e-13)


def check_quantiles(column, n_bins):
    distinct, weight, _ = pooled(column)
    reached = weight.cumsum() * n_bins / weight.sum()
    passed = np.floor(reached * (1 + 1e-13))
    expected = distinct[:-1][
        np.diff(np.minimum(passed, n_bins - 1), prepend=0)[:-1] > 0
    ]
    assert_array_equal(quantile_edges(column.scores, column.weights, n_bins), expected)


def check_isotonic(column):
    distinct, weight, rate = pooled(column)
    blocks = fit_isotonic(column)
    block = blocks.last.searchsorted(distinct)
    expected = isotonic_regression(rate, weights=weight).x
    assert_allclose(blocks.rate[block], expected, rtol=1e-11)
    assert_allclose(blocks.weight, np.bincount(block, weight), rtol=1e-12)
    assert (np.diff(blocks.rate) > 0).all()
    starts = np.flatnonzero(np.diff(block, prepend=-1))
    assert_array_equal(blocks.first, distinct[starts])
    assert_array_equal(blocks.last, distinct[np.append(starts[1:], 0) - 1])


@every_shape
@few_examples
@given(lengths, seeds)
def test_the_sort_is_numpys_stable_one(shape, n, seed):
    check_sort(draw(shape, n, seed))


@every_shape
@few_examples
@given(lengths, seeds, st.sampled_from([1, 2, 15, 400, 30_000]))
def test_quantile_edges(shape, n, seed, n_bins):
    check_quantiles(draw(shape, n, seed), n_bins)


@every_shape
@few_examples
@given(lengths, seeds)
def test_isotonic_blocks(shape, n, seed):
    check_isotonic(draw(shape, n, seed))


@every_shape
def test_enough_rows_for_several_chunks(shape):
    column = draw(shape, 140_001, list(SHAPES).index(shape))
    check_sort(column)
    check_quantiles(column, 15)
    check_isotonic(column)


@pytest.mark.parametrize("weight", [0.1, 1 / 3, 1e-40])
def test_equal_weights_change_no_quantile(weight):
    values = np.random.default_rng(0).random(60_000)
    weights = np.full(len(values), weight)
    assert_array_equal(
        quantile_edges(values, weights, 15), quantile_edges(values, None, 15)
    )
    for level in 0.5, 0.9, 1:
        expected = np.quantile(values, level, method="inverted_cdf")
        assert weighted_quantile(values, weights, level) == expected
        assert weighted_quantile(values, None, level) == expected


def test_weightless_rows_hold_no_quantile_but_the_maximum():
    values = np.random.default_rng(0).permutation(50_000).astype(float)
    weights = (values // 10_000 % 2).astype(float)
    found = values_reaching(values, weights, np.array([1, 10_000, 10_001, np.inf]))
    assert_array_equal(found, [10_000, 19_999, 30_000, 49_999])


def test_far_more_weighted_bins_than_rows():
    edges = quantile_edges(np.array([0.3, 0.1, 0.2]), np.array([1.0, 2, 3]), 10**15)
    assert_array_equal(edges, [0.1, 0.2])

"""Each kernel equals a plain NumPy version, below and above the size for threads."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special

from skcalib._kernels import _bins, _labels, _logistic, _scan, _softmax

generators = st.integers(0, 2**32).map(np.random.default_rng)
dtypes = st.sampled_from([np.float32, np.float64])
lengths = st.integers(1, 200) | st.sampled_from([511, 513, 2049, 70_001])
shapes = st.tuples(
    st.integers(1, 40), st.sampled_from([2, 3, 31, 32, 65, 600])
) | st.just((2_300, 33))
# Edges that crowd into one cell of the grid, or span many orders of magnitude.
edge_arrays = arrays(
    float,
    st.integers(0, 40),
    elements=st.floats(0, 1) | st.floats(0.5, 0.5 + 1e-12) | st.floats(-1e300, 1e300),
).map(np.unique)


def values_around(edges, n, dtype, rng):
    near = edges[np.abs(edges) < 1e30]
    pool = [
        rng.random(50),
        [-0.5, 0, 1, 1.5],
        near,
        np.nextafter(near, 2),
        np.nextafter(near, -1),
    ]
    return rng.choice(np.concatenate(pool), n).astype(dtype)


def events_and_weights(n, weighted, rng):
    return rng.integers(2, size=n, dtype=np.uint8), rng.random(n) if weighted else None


@given(generators, lengths, dtypes)
def test_value_range(rng, n, dtype):
    values = rng.normal(size=n).astype(dtype)
    assert _scan.value_range(values) == (values.min(), values.max())
    values[rng.integers(n)] = np.nan
    assert np.isnan(_scan.value_range(values)).all()


@given(generators, shapes, dtypes)
def test_scan_rows(rng, shape, dtype):
    matrix = rng.normal(size=shape).round(1).astype(dtype)
    maxima, positions, sums, lowest = _scan.scan_rows(matrix)
    assert_array_equal(maxima, matrix.max(axis=1))
    assert_array_equal(positions, matrix.argmax(axis=1))
    assert_allclose(sums, matrix.sum(axis=1, dtype=float), atol=1e-12)
    assert lowest == matrix.min()


@given(generators, lengths, st.sampled_from(sorted(_labels.TYPES, key=str)))
def test_mark_greater_of_two(rng, n, dtype):
    labels = rng.permutation(np.append(rng.choice([-3, 7], n), [-3, 7])).astype(dtype)
    low, high, marks = _labels.mark_greater_of_two(labels)
    assert (low, high) == (-3, 7)
    assert_array_equal(marks, labels == 7)
    third = np.nan if dtype.kind == "f" else 0
    for spoiled in np.insert(labels, rng.integers(n + 2), third), labels[:1]:
        assert _labels.mark_greater_of_two(spoiled) is None


uniform_edges = (st.integers(1, 1_000) | st.sampled_from([16_384, 16_385])).map(
    lambda n: np.arange(1, n) / n
)


@settings(max_examples=200)
@given(generators, lengths, dtypes, edge_arrays | uniform_edges, st.booleans())
def test_binned_sums(rng, n, dtype, edges, weighted):
    values = values_around(edges[np.abs(edges) <= 1], n, dtype, rng)
    events, weights = events_and_weights(n, weighted, rng)
    w = np.ones(n) if weights is None else weights
    bins = np.searchsorted(edges, values)
    by_event = w * w * (events == 0), w * w * events
    expected = [
        np.bincount(bins, term, len(edges) + 1)
        for term in (np.ones(n), w * values, w * events, w, w * w, *by_event)
    ]
    sums = _bins.binned_sums(values, events, weights, edges)
    assert_allclose(sums, expected, rtol=1e-10, atol=1e-12)


@given(generators, lengths, dtypes, edge_arrays)
def test_bin_lookups(rng, n, dtype, edges):
    values, heights = values_around(edges, n, dtype, rng), rng.random(len(edges) + 1)
    bins = np.searchsorted(edges, values)
    assert_array_equal(_bins.assign_bins(values, edges), bins)
    in_bins = [values[bins == index] for index in range(len(heights))]
    extremes = [(v.min(initial=np.inf), v.max(initial=-np.inf)) for v in in_bins]
    assert_array_equal(_bins.bin_extremes(values, edges).T, extremes)
    assert_array_equal(_bins.step_function(values, edges, heights), heights[bins])


@given(generators, lengths, dtypes, st.integers(1, 300))
def test_interpolate(rng, n, dtype, n_knots):
    knots, heights = np.unique(rng.random(n_knots) ** 4), np.sort(rng.random(n_knots))
    values = np.sort(values_around(knots, n, dtype, rng))
    result = _bins.interpolate(values, knots, heights)
    assert_allclose(result, np.interp(values, knots, heights), atol=1e-14)
    assert (np.diff(result) >= 0).all()


@given(arrays(float, st.integers(1, 70), elements=st.floats(0, 1)), dtypes)
def test_logit(proba, dtype):
    proba = proba.astype(dtype)
    p = proba.astype(float)
    expected = np.log(p.clip(1e-12, 1 - 1e-12) / (1 - p).clip(1e-12, 1 - 1e-12))
    assert_allclose(_logistic.logit(proba, 1e-12), expected, rtol=1e-14, atol=1e-15)


@given(arrays(float, st.integers(1, 70), elements=st.floats(-800, 800) | st.floats()))
def test_sigmoid(x):
    x = np.nan_to_num(x)
    assert_allclose(_logistic.sigmoid(x), special.expit(x), rtol=2e-15, atol=1e-260)


@pytest.mark.parametrize("margin", [0.1, 20, 300])
def test_logistic_loss_keeps_its_digits_however_small(margin):
    feature = margin + np.random.default_rng(0).random((1, 4096))
    events, coef = np.ones(4096, np.uint8), np.array([1.0, 0])
    loss = _logistic.logistic_pass(feature, events, None, coef)[0]
    assert_allclose(loss, np.log1p(np.exp(-feature)).sum(), rtol=1e-14)


@given(generators, lengths, st.integers(1, 3), st.booleans())
def test_logistic_pass(rng, n, d, weighted):
    features, coef = 5 * rng.normal(size=(d, n)), rng.normal(size=d + 1)
    events, weights = events_and_weights(n, weighted, rng)
    w = np.ones(n) if weights is None else weights
    design = np.vstack((features, np.ones(n)))
    eta = coef @ design
    p = special.expit(eta)
    loss, gradient, hessian = _logistic.logistic_pass(features, events, weights, coef)
    assert loss == pytest.approx(w @ (np.logaddexp(0, eta) - events * eta), rel=1e-11)
    assert_allclose(gradient, design @ (w * (p - events)), rtol=1e-9, atol=1e-11)
    assert_allclose(hessian, design * w * p * (1 - p) @ design.T, rtol=1e-9, atol=1e-11)


def scores_and_logits(shape, dtype, clip, rng):
    scores = 4 * rng.normal(size=shape)
    scores = (special.softmax(scores, axis=1) if clip else scores).astype(dtype)
    wide = scores.astype(float)
    return scores, np.log(np.maximum(wide, clip)) if clip else wide


@given(generators, shapes, dtypes, st.sampled_from([0, 1e-6]), st.floats(0, 3))
def test_softmax(rng, shape, dtype, clip, slope):
    scores, logits = scores_and_logits(shape, dtype, clip, rng)
    result = _softmax.softmax(scores, slope, clip)
    assert result.dtype == dtype
    tolerance = 1e-6 if dtype is np.float32 else 1e-12
    assert_allclose(result, special.softmax(slope * logits, axis=1), tolerance, 1e-37)


@given(
    generators,
    shapes,
    dtypes,
    st.sampled_from([0, 1e-6]),
    st.floats(0, 3),
    st.booleans(),
)
def test_temperature_pass(rng, shape, dtype, clip, slope, weighted):
    scores, logits = scores_and_logits(shape, dtype, clip, rng)
    labels = rng.integers(shape[1], size=shape[0], dtype=np.intc)
    weights = rng.random(shape[0]) if weighted else None
    p, true = special.softmax(slope * logits, axis=1), logits[range(shape[0]), labels]
    mean = (p * logits).sum(axis=1)
    m2, m3, m4, m5 = ((p * (logits - mean[:, None]) ** k).sum(1) for k in range(2, 6))
    loss = special.logsumexp(slope * logits, axis=1) - slope * true
    rows = np.array([loss, mean - true, m2, m3, m4 - 3 * m2**2, m5 - 10 * m3 * m2])
    expected = rows.sum(axis=1) if weights is None else rows @ weights
    series = _softmax.temperature_pass(scores, labels, weights, slope, clip)
    assert_allclose(series[:3], expected[:3], rtol=1e-10, atol=1e-11)
    assert_allclose(series[3:], expected[3:], rtol=1e-7, atol=1e-6)


@given(generators, st.integers(3, 40), dtypes, st.sampled_from([1, 100, 1e6]))
def test_one_vs_rest_log_odds(rng, width, dtype, scale):
    logits = (scale * rng.normal(size=(20, width)).round(1)).astype(dtype)
    wide = logits.astype(float)
    rest = [special.logsumexp(np.delete(wide, k, 1), axis=1) for k in range(width)]
    tolerance = 1e-6 if dtype is np.float32 else 1e-9
    result = _softmax.one_vs_rest_log_odds(logits)
    assert_allclose(result, wide - np.transpose(rest), tolerance, tolerance)

"""What holds for every smooth, clinical, entropy and regression metric."""

import dataclasses
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from skcalib import metrics

OF_PROBABILITIES = [
    metrics.accuracy_confidence_curve,
    partial(metrics.calibration_intercept, clip=1e-3),
    partial(metrics.calibration_slope, clip=1e-3),
    metrics.integrated_calibration_index,
    partial(metrics.integrated_calibration_index, summary="p90"),
    partial(metrics.net_benefit, thresholds=[0.0, 0.25, 0.6]),
    metrics.observed_expected_ratio,
    metrics.risk_coverage_curve,
    metrics.score_decomposition,
    partial(metrics.score_decomposition, score="log_loss", clip=1e-3),
    metrics.smooth_calibration_error,
    metrics.uncertainty_calibration_error,
    metrics.variation_calibration_error,
]
OF_DEVIATIONS = [
    metrics.coverage_calibration_error,
    metrics.coverage_curve,
    metrics.expected_normalized_calibration_error,
    metrics.gaussian_crps,
    metrics.gaussian_nll,
    metrics.local_variance_curve,
    metrics.mean_squared_z_score,
]
OF_INTERVALS = [
    metrics.interval_coverage,
    partial(metrics.interval_score, confidence_level=0.8),
    metrics.local_coverage_curve,
]
# Exact in float32, and with ties and both ends.
FRACTIONS = st.integers(0, 64).map(lambda k: k / 64)
ROWS = st.lists(st.tuples(st.integers(0, 1), FRACTIONS, st.integers(0, 3)), max_size=30)
# Without these a slope may not exist.
OVERLAP = [(0, 0.25, 1), (1, 0.5, 1), (0, 0.75, 1)]


def name_of(metric):
    return getattr(metric, "func", metric).__name__


def arrays_for(metric, y, p):
    if metric in OF_PROBABILITIES:
        return y, p
    if metric in OF_DEVIATIONS:
        return y, p, p + 0.25
    return y, np.column_stack((p - 0.5, 2 * p))


def numbers(result):
    if not dataclasses.is_dataclass(result):
        return np.ravel(result)
    return np.hstack([value for key, value in vars(result).items() if key != "count"])


def assert_same(first, second):
    assert np.isfinite(numbers(first)).all()
    np.testing.assert_allclose(numbers(first), numbers(second), rtol=1e-7, atol=1e-9)


EVERY = pytest.mark.parametrize(
    "metric", OF_PROBABILITIES + OF_DEVIATIONS + OF_INTERVALS, ids=name_of
)


@EVERY
@settings(max_examples=25)
@given(rows=ROWS)
def test_weights_repeat_rows_in_any_order_and_unit(metric, rows):
    y, p, w = map(np.array, zip(*rows, *OVERLAP, strict=True))
    repeated = metric(*arrays_for(metric, y.repeat(w)[::-1], p.repeat(w)[::-1]))
    for weights in (w, w * 0.1):
        assert_same(metric(*arrays_for(metric, y, p), sample_weight=weights), repeated)


@EVERY
def test_containers_are_the_same_input(metric, rng):
    arrays = arrays_for(metric, rng.integers(0, 2, 80), rng.integers(0, 65, 80) / 64)
    for array in arrays:
        array.setflags(write=False)
    expected = metric(*arrays)
    for convert in (
        np.ndarray.tolist,
        partial(np.array, dtype=np.float32, order="F"),
        lambda array: pd.DataFrame(array, index=rng.permutation(80)).convert_dtypes(),
        pl.from_numpy,
    ):
        assert_same(metric(*map(convert, arrays)), expected)


@pytest.mark.parametrize("metric", OF_PROBABILITIES, ids=name_of)
def test_labels_and_columns_are_the_same_input(metric, rng):
    y, p = rng.integers(0, 2, 80), rng.random(80)
    words, expected = np.array(["well", "ill"])[y], metric(y, p)
    assert_same(metric(words, p, pos_label="ill"), expected)
    assert_same(metric(y + 1, np.column_stack((1 - p, p))), expected)
    both = np.column_stack((p, 1 - p))
    assert_same(metric(words, both, labels=["ill", "well"], pos_label="ill"), expected)


@pytest.mark.parametrize("metric", OF_PROBABILITIES, ids=name_of)
@settings(max_examples=25)
@given(rows=st.lists(st.tuples(st.booleans(), st.floats(0, 1)), min_size=1, max_size=6))
def test_tiny_samples_give_numbers_or_say_why_not(metric, rows):
    try:
        result = numbers(metric(*zip(*rows, strict=True)))
    except ValueError as error:
        result = str(error)
    assert (
        "undefined" in result if isinstance(result, str) else not np.isnan(result).any()
    )

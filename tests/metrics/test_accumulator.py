import pickle
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from skcalib import metrics
from skcalib._inputs._predictions import Column
from skcalib._numerics._binning import bin_column
from skcalib.datasets import make_binary_predictions, make_multiclass_predictions
from skcalib.metrics import CalibrationAccumulator, calibration_error
from tests import definitions

ESTIMATES = [
    {"norm": "l1"},
    {"norm": "max"},
    {"debias": False},
    {"squared": True},
    {},
]


def in_batches(y, proba, weights=None, n_batches=4, **options):
    """Accumulate each batch apart, and merge them after a trip through pickle."""
    total = CalibrationAccumulator(**options)
    for rows in np.array_split(np.arange(len(y)), n_batches):
        part = CalibrationAccumulator(**options).update(
            y[rows],
            proba[rows],
            sample_weight=None if weights is None else weights[rows],
        )
        total.merge(pickle.loads(pickle.dumps(part)))
    return total


@pytest.mark.parametrize("kind", ["auto", "marginal"])
@pytest.mark.parametrize("n_bins", [7, 10])
def test_uniform_bins_and_the_smooth_error_are_exact(kind, n_bins, rng):
    data = make_multiclass_predictions(
        3_000, n_classes=3, temperature=2, random_state=0
    )
    y, proba, weights = data.y_true, data.y_proba.round(2), rng.integers(0, 5, 3_000)
    total = in_batches(y, proba, weights, kind=kind, n_bins=n_bins)
    options = {"sample_weight": weights, "kind": kind}
    assert total.n_rows == np.count_nonzero(weights)
    smooth = metrics.smooth_calibration_error(y, proba, **options)
    assert total.result("smooth_calibration_error") == pytest.approx(smooth, rel=1e-9)
    # These probabilities are discrete, so the other strategies are exact too.
    for strategy in "uniform", "quantile", "distinct":
        for estimate in ESTIMATES:
            params = {"strategy": strategy, **estimate}
            exact = calibration_error(y, proba, n_bins=n_bins, **options, **params)
            assert total.result(**params) == pytest.approx(exact, rel=1e-9)
            assert total.bounds(**params) == pytest.approx((exact, exact), rel=1e-9)


@settings(max_examples=150)
@given(
    st.integers(0, 2**32),
    st.sampled_from([1, 5, 60, 3_000]),
    st.sampled_from([1, 1e-2, 1e-3, 1e-6]),
    st.integers(1, 20),
    st.booleans(),
)
def test_the_bounds_hold_the_exact_value(seed, n_rows, width, n_bins, weighted):
    rng = np.random.default_rng(seed)
    proba = (1 - width) * rng.random() + width * rng.random(n_rows) ** 3
    # Events come in runs, so that what hides inside a cell matters.
    y = np.sin(proba / width * rng.uniform(1, 300)) + rng.normal(size=n_rows) / 3 > 0
    weights = rng.lognormal(0, 2, n_rows) if weighted else None
    if weighted and seed % 2:
        weights[y] *= 50
    total = in_batches(y, proba, weights, n_batches=2, n_bins=n_bins)
    for estimate in ESTIMATES:
        low, high = total.bounds(**estimate)
        exact = calibration_error(
            y, proba, sample_weight=weights, n_bins=n_bins, **estimate
        )
        assert low - 1e-9 <= exact <= high + 1e-9
        assert low - 1e-9 <= total.result(**estimate) <= high + 1e-9


@pytest.mark.parametrize(
    "options", [{"slope": 0.2}, {"slope": 0.7, "prevalence": 0.001}]
)
def test_quantile_bins_are_close_also_near_0_and_1(options):
    data = make_binary_predictions(200_000, random_state=0, **options)
    total = in_batches(data.y_true, data.y_proba)
    exact = calibration_error(data.y_true, data.y_proba)
    assert total.result() == pytest.approx(exact, rel=0.01)
    assert np.ptp(total.bounds()) < 0.01
    with pytest.raises(ValueError, match="needs discrete"):
        total.result(strategy="distinct")


def test_memory_is_constant_and_merging_leaves_the_other_alone(rng):
    total, other = (
        CalibrationAccumulator(),
        CalibrationAccumulator().update([1], [0.25]),
    )
    total.merge(other).update(rng.random(100_000) < 0.5, rng.random(100_000))
    assert len(pickle.dumps(total)) < 100_000 + 80 * 7_415
    assert (other.n_rows, other.result(norm="l1")) == (1, 0.75)


def test_many_bins_cost_memory_in_line_with_the_rows(rng):
    y, proba = rng.integers(0, 5, 400), rng.dirichlet(np.ones(5), 400).round(2)
    proba /= proba.sum(axis=1, keepdims=True)
    options = {"n_bins": 10**6, "kind": "marginal"}
    tracemalloc.start()
    total = in_batches(y, proba, **options)
    found = total.result(strategy="uniform", norm="l1"), total.bounds()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10e6
    exact = calibration_error(y, proba, strategy="uniform", norm="l1", **options)
    assert found[0] == pytest.approx(exact)
    assert found[1][0] - 1e-9 <= calibration_error(y, proba, **options) <= found[1][1]


@given(st.integers(0, 2**32), st.integers(1, 12), st.sampled_from([0, 4, 9, 17, 40]))
def test_the_noise_of_a_bin_is_exact_beside_a_huge_weight(seed, n_rows, digits):
    rng = np.random.default_rng(seed)
    y, weights = rng.random(n_rows) < 0.5, rng.lognormal(0, 2, n_rows)
    weights[0] *= 10.0**digits
    proba = rng.random(n_rows)
    streamed = in_batches(y, proba, weights, n_bins=1)._cells[0].bins(1, "uniform")
    at_once = bin_column(Column(proba, y.view(np.uint8), weights), 1, "uniform")
    expected = pytest.approx([definitions.noise(y, weights)], abs=1e-14)
    assert streamed.noise == expected
    assert at_once.noise == expected


def test_a_pickle_without_squared_weights_by_outcome_keeps_its_answer():
    # One cell with weights 1, 1 and 4, of which the last has the event.
    old = CalibrationAccumulator(n_bins=1).update([0, 1], [0.25, 0.25])
    state = old.__getstate__()
    del state["_cells"]
    state["_edges"] = np.array([0.25])
    state["_sums"] = np.array([[[3, 0], [1.5, 0], [4, 0], [6, 0], [18, 0]]])
    state["_low"] = state["_high"] = np.array([[0.25, np.nan]])
    old.__setstate__(state)
    assert old.result(squared=True) == pytest.approx((2 / 3 - 0.25) ** 2 - 2 / 9)
    assert old.update([0], [0.25], sample_weight=[2]).result(norm="l1") == 0.25


def test_batches_may_be_empty_or_lack_a_class():
    total = CalibrationAccumulator(pos_label="ill", n_bins=5)
    total.update([], []).update(["well"], [0.9], sample_weight=[0])
    total.update(["ill"], [0.8]).update(["well"], [0.3])
    assert total.result("expected_calibration_error") == pytest.approx(0.25)
    three = (
        CalibrationAccumulator().update([2, 5, 9], np.eye(3)).update([5], [[0, 0, 1]])
    )
    assert three.result(norm="l1") == 0.25


def test_batches_that_contradict_each_other_change_nothing():
    total = CalibrationAccumulator().update([1, 0], [0.2, 0.2])
    with pytest.raises(ValueError, match="disagree on the positive class"):
        total.update([1, 2], [0.2, 0.9])
    with pytest.raises(ValueError, match="across the batches"):
        total.update([-1], [0.2])
    with pytest.raises(ValueError, match="n_bins=15 and 3"):
        total.merge(CalibrationAccumulator(n_bins=3))
    with pytest.raises(ValueError, match="too extreme"):
        total.update([1], [0.2], sample_weight=[1e80])
    assert total.result(norm="l1") == pytest.approx(0.3)


def test_wrong_questions():
    total = CalibrationAccumulator()
    with pytest.raises(ValueError, match="no rows"):
        total.result()
    total.update([0, 1, 2], np.eye(3))
    with pytest.raises(TypeError, match="set when the accumulator is made"):
        total.result(n_bins=3)
    with pytest.raises(ValueError, match='kind="marginal"'):
        total.result("adaptive_calibration_error")


def test_threads_share_an_accumulator(rng):
    batches = [(rng.random(20) < i / 300, rng.random(20)) for i in range(300)]
    total = CalibrationAccumulator()

    def add_and_copy(batch):
        seen = pickle.loads(pickle.dumps(total.update(*batch)))
        return seen.n_rows == seen._cells[0].sums[0].sum()

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(add_and_copy, batches))
    whole = CalibrationAccumulator().update(
        *map(np.concatenate, zip(*batches, strict=True))
    )
    assert total.n_rows == whole.n_rows
    assert total.result(norm="l1") == pytest.approx(whole.result(norm="l1"), abs=1e-12)


@pytest.mark.parametrize("names", [[0, 1, 2], [5, 7, 9], list("abc"), list("xzy")])
@pytest.mark.parametrize("classes", [[0, 1, 2], list("abc")])
@pytest.mark.parametrize("give_labels", [False, True])
def test_later_columns_are_matched_by_name(names, classes, give_labels, rng):
    proba, y = rng.dirichlet([1, 2, 4], 90), np.array(classes)[np.arange(90) % 3]
    first = pd.DataFrame(proba, columns=names)
    later = first.iloc[:, [2, 0, 1]]

    def start():
        options = {"labels": classes if give_labels else None, "kind": "marginal"}
        return CalibrationAccumulator(**options).update(y, first)

    assert start().update(y, later).result() == start().update(y, first).result()
    renamed = later.set_axis([*later.columns[:2], "other"], axis=1)
    with pytest.raises(ValueError, match="same columns"):
        start().update(y, renamed)


def test_accumulators_whose_columns_differ_in_order_do_not_merge():
    frame = pd.DataFrame({"p_well": [0.9, 0.3], "p_ill": [0.1, 0.7]})
    first, other = (
        CalibrationAccumulator().update([0, 1], proba)
        for proba in (frame, frame.iloc[:, ::-1])
    )
    with pytest.raises(ValueError, match="same order"):
        first.merge(other)

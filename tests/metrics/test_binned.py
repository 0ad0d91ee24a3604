import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from skcalib.datasets import make_binary_predictions
from skcalib.metrics import (
    adaptive_calibration_error,
    calibration_error,
    expected_calibration_error,
)
from tests.definitions import binned_error

STRATEGIES = ["uniform", "quantile", "distinct"]


@st.composite
def predictions(draw):
    """Return labels, probabilities with ties and values on edges, and weights."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    n, n_classes = draw(st.integers(1, 60)), draw(st.integers(2, 4))
    proba = rng.dirichlet(np.ones(n_classes), n)
    if draw(st.booleans()):
        proba = rng.multinomial(10, proba) / 10
    weights = rng.integers(0, 4, n)
    weights[0] += 1
    dtype = draw(st.sampled_from([np.float32, np.float64]))
    return rng.integers(n_classes, size=n), proba.astype(dtype), weights


@settings(max_examples=400)
@given(
    predictions(),
    st.sampled_from(["binary", "top-label", "marginal"]),
    st.sampled_from([("l1", False), ("max", False), ("l2", False), ("l2", True)]),
    st.integers(1, 20),
    st.sampled_from(STRATEGIES),
    st.booleans(),
)
def test_equals_the_definition(data, kind, estimate, n_bins, strategy, weighted):
    (y, proba, weights), (norm, debias) = data, estimate
    options = {"kind": kind, "norm": norm, "n_bins": n_bins, "strategy": strategy}
    result = calibration_error(
        y,
        proba,
        sample_weight=weights if weighted else None,
        labels=range(proba.shape[1]),
        pos_label=1 if kind == "binary" else None,
        debias=debias,
        squared=norm == "l2",
        **options,
    )
    w = weights if weighted else np.ones(len(y))
    assert result == pytest.approx(binned_error(y, proba, w, debias=debias, **options))


@given(predictions(), st.sampled_from(STRATEGIES), st.sampled_from([1, 0.1, 1 / 3]))
def test_a_weight_repeats_a_row(data, strategy, unit):
    y, proba, weights = data
    options = {"labels": range(proba.shape[1]), "strategy": strategy, "debias": False}
    weighted = calibration_error(y, proba, sample_weight=weights * unit, **options)
    repeated = calibration_error(y.repeat(weights), proba.repeat(weights, 0), **options)
    assert weighted == pytest.approx(repeated)


def test_probabilities_of_one_are_in_the_last_bin():
    error = expected_calibration_error([1, 1, 0], [0.85, 1, 1], n_bins=5)
    assert error == pytest.approx(0.28333, abs=1e-5)


def test_equal_values_never_split(rng):
    for _ in range(5):
        y = rng.permutation([1] * 6 + [0] * 2)
        error = calibration_error(y, [0.4] * 8, n_bins=4, norm="l1")
        assert error == pytest.approx(0.35)


def test_uniform_bins_are_closed_on_the_right():
    assert expected_calibration_error([1, 0], [0.25, 0.3], n_bins=10) == pytest.approx(
        0.225
    )


@pytest.mark.parametrize("kind", ["top-label", "marginal"])
def test_one_column_stands_for_two(kind):
    y, p = ["a", "b", "b", "a"], np.array([0.5, 0.2, 0.7, 0.9])
    both = expected_calibration_error(y, np.column_stack((p, 1 - p)), kind=kind)
    assert expected_calibration_error(y, p, pos_label="a", kind=kind) == both


def test_debiasing_removes_the_bias():
    debiased, plug_in, truth = [], [], []
    for seed in range(300):
        data = make_binary_predictions(300, slope=0.7, n_values=10, random_state=seed)
        arguments = data.y_true, data.y_proba
        options = {"strategy": "distinct", "squared": True}
        debiased.append(calibration_error(*arguments, **options))
        plug_in.append(calibration_error(*arguments, debias=False, **options))
        truth.append(data.true_error() ** 2)
    margin = 3 * np.std(debiased) / np.sqrt(300)
    assert np.mean(debiased) == pytest.approx(np.mean(truth), abs=margin)
    assert np.mean(plug_in) > np.mean(truth) + 3 * margin


def test_the_root_is_clipped_and_the_square_is_not():
    assert calibration_error([0, 1], [0.5, 0.5], squared=True) == -0.25
    assert calibration_error([0, 1], [0.5, 0.5]) == 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"norm": "l1", "debias": True}, "debias=True needs norm='l2'"),
        ({"norm": "max", "squared": True}, "squared=True needs norm='l2'"),
        ({"debias": "yes"}, "debias must be"),
        ({"norm": 2}, "norm must be one of"),
        ({"strategy": "equal"}, "strategy must be one of"),
        *(({"n_bins": n}, "n_bins must be an integer") for n in (0, 2.5, True, None)),
    ],
)
def test_wrong_options(options, message):
    with pytest.raises(ValueError, match=message):
        calibration_error([0, 1], [0.2, 0.8], **options)


@pytest.mark.parametrize(
    ("metric", "options", "expected"),
    [
        (expected_calibration_error, {}, 0.0397801),
        (calibration_error, {}, 0.0776936),
        (calibration_error, {"debias": False}, 0.0781124),
        (calibration_error, {"kind": "marginal"}, 0.0105280),
        (calibration_error, {"kind": "marginal", "debias": False}, 0.0117721),
        (adaptive_calibration_error, {}, 0.0038926),
    ],
)
def test_cifar10_reference_values(reference, metric, options, expected):
    data = reference("predictions/cifar10_vgg16.npz")
    result = metric(data["labels"], data["probs"], **options)
    assert result == pytest.approx(expected, abs=6e-8)


def test_imagenet_reference_values(reference):
    table = reference("predictions/top1_imagenet_resnet34.csv.gz")
    arguments = table["true_label"] == table["pred_label"], table["confidence"]
    assert expected_calibration_error(*arguments) == pytest.approx(0.0779846, abs=6e-8)
    assert calibration_error(*arguments) == pytest.approx(0.0843400, abs=6e-8)


@pytest.mark.parametrize("name", ["imdb", "20news", "mnist"])
def test_real_rounding_errors_are_accepted(reference, name):
    data = reference(f"predictions/cleanlab_{name}.npz")
    y, proba = data["labels"], data["probs"]
    options = {"kind": "top-label", "norm": "l1", "n_bins": 15, "strategy": "uniform"}
    expected = binned_error(
        y, proba.clip(0, 1), np.ones(len(y)), debias=False, **options
    )
    assert calibration_error(y, proba, **options) == pytest.approx(expected)

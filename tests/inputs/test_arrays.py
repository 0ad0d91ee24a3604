"""Ordinary input equals clean input, and wrong input is refused with its cause."""

import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse

from skcalib.datasets import make_multiclass_predictions
from skcalib.metrics import (
    CalibrationAccumulator,
    calibration_error,
    expected_calibration_error,
)
from skcalib.recalibration import TemperatureScaling
from skcalib.verification import subgroup_calibration

Y = np.array([0, 1, 1, 0, 1, 1, 0, 0])
P = np.array([0, 0.25, 0.5, 0.5, 0.75, 1, 0.875, 0.125])  # exact in every float type
BOTH = np.column_stack((1 - P, P))
THREE = np.array([[0.5, 0.3, 0.2], [0.1, 0.1, 0.8], [0.2, 0.7, 0.1]])
INDEX = [7, 3, 5, 1, 0, 2, 6, 4]


def error(y=Y, p=P, **options):
    return expected_calibration_error(y, p, n_bins=3, **options)


def read_only(array):
    array = array.copy()
    array.flags.writeable = False
    return array


@pytest.mark.parametrize(
    "proba",
    [
        *(P.tolist(), tuple(P), P[:, None], BOTH, BOTH.tolist(), read_only(BOTH)),
        *(P.astype(t) for t in (np.float16, np.float32, np.longdouble, ">f8", object)),
        *(np.asfortranarray(BOTH), BOTH[:, 1], P[::-1].copy()[::-1], np.ma.array(P)),
        np.frombuffer(b"\0" + P.tobytes(), offset=1),
        *(pd.Series(P, INDEX, dtype=t) for t in (float, "Float64", "category")),
        *(pd.DataFrame(BOTH, INDEX, dtype=t) for t in (float, "Float32")),
        *(pl.Series(P), pl.DataFrame(BOTH), pl.Series(P).cast(pl.Decimal(5, 3))),
    ],
)
def test_every_container_of_probabilities(proba):
    assert error(p=proba) == pytest.approx(error(), abs=1e-15)


@pytest.mark.parametrize(
    "y",
    [
        *(Y.tolist(), Y[:, None], 2 * Y - 1, Y + 1, Y * 10**12, read_only(Y)),
        *(Y.astype(t) for t in (bool, np.int8, np.uint64, float, np.float16, object)),
        np.repeat(Y, 2)[::2],
        *(pd.Series(Y, INDEX).astype(t) for t in ("Int64", "boolean", "category")),
        *(pl.Series(Y), pl.Series(Y == 1), pd.DataFrame(Y)),
    ],
)
def test_every_container_of_labels(y):
    assert error(y=y) == error()


@pytest.mark.parametrize(
    "wrap",
    [
        *(list, np.array, pd.Series, pl.Series),
        lambda text: pd.Categorical(text, categories=["well", "ill", "unused"]),
        lambda text: pl.Series(text, dtype=pl.Categorical),
    ],
)
def test_text_labels(wrap):
    y = wrap(["ill" if event else "well" for event in Y])
    assert error(y=y, pos_label="ill") == error()
    assert error(y=y, p=BOTH[:, ::-1], pos_label="ill") == error()
    assert error(y=y, p=BOTH, labels=["well", "ill"], pos_label="ill") == error()


@pytest.mark.parametrize(
    ("label", "pos_label", "expected"),
    [
        *((label, None, 0.7) for label in (1, True, 1.0)),
        *((label, None, 0.3) for label in (0, -1, False)),
        *(
            ("ill", "ill", 0.7),
            ("well", "ill", 0.3),
            (2, 2, 0.7),
            (1, 2, 0.3),
            (0, 0, 0.7),
        ),
    ],
)
def test_labels_of_one_class(label, pos_label, expected):
    assert error([label] * 2, [0.3] * 2, pos_label=pos_label) == pytest.approx(expected)


def test_absent_classes():
    expected = error([0, 2, 2], THREE, labels=[0, 1, 2])
    assert expected == pytest.approx((0.5 + abs(1.5 - 1)) / 3)
    assert error([0, 2, 2], THREE) == expected
    assert error([9, 2, 2], THREE, labels=[9, 5, 2]) == expected


def test_labels_are_resolved_before_rows_of_weight_zero_go():
    assert error([3, 4, 5], THREE, sample_weight=[0, 0, 1]) == pytest.approx(0.7)


def test_rounding_is_clipped_in_a_copy():
    proba = np.array([-1e-4, 1.0001], dtype=np.float32)
    assert error([0, 1], read_only(proba)) == 0
    assert error([1], [[0.31, 0.71]], labels=[0, 1]) == pytest.approx(0.29)


def test_only_the_marginal_error_takes_rows_that_do_not_sum_to_one():
    assert error([0, 1, 2], THREE * 0, kind="marginal") == pytest.approx(1 / 3)
    with pytest.raises(ValueError, match="row 0 sums to 0"):
        error([0, 1, 2], THREE * 0)


@pytest.mark.parametrize("scale", [1e-200, 0.1, 30_000, 1e200])
def test_the_scale_of_weights_does_not_matter(scale):
    weights = np.arange(1.0, 9)
    errors = [
        calibration_error(Y, P, sample_weight=w, n_bins=3, squared=True)
        for w in (weights, weights * scale)
    ]
    assert errors[0] == pytest.approx(errors[1], rel=1e-12)


def spoil(array, value, row=2):
    entries = array.tolist()
    entries[row] = value
    return entries


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"p": spoil(P, np.nan)}, "y_proba has a missing value .* row 2"),
        ({"p": spoil(P, None)}, "y_proba has a missing value .* row 2"),
        ({"p": pd.array(spoil(P, None))}, "y_proba has a missing value .* row 2"),
        ({"p": pl.Series(spoil(P, None))}, "y_proba has a missing value .* row 2"),
        ({"p": spoil(BOTH, [0.5, np.nan])}, "y_proba has a missing value .* row 2"),
        ({"p": np.ma.masked_equal(P, 0.5)}, "y_proba is masked in row 2"),
        ({"p": spoil(P, np.inf)}, "y_proba has an infinite value .* row 2"),
        ({"p": spoil(P, -0.001)}, "-0.001 in row 2. If these are logits"),
        ({"p": P * 100}, "25 in row 1. If these are per cents"),
        ({"p": spoil(BOTH, [0.5, 0.53])}, "row 2 sums to 1.03"),
        ({"p": spoil(P, "0.5")}, "real numbers, but row 2 has '0.5'"),
        ({"p": P.astype(str)}, "real numbers, but row 0 has '0.0'"),
        ({"p": P + 0j}, "Complex data"),
        ({"p": spoil(BOTH, [1.0])}, "y_proba has rows of unequal length"),
        ({"p": BOTH[:, :, None]}, "y_proba must have shape"),
        ({"p": 0.5}, "y_proba must be an array"),
        ({"p": P[:5]}, "y_true has 8 rows but y_proba has 5"),
        ({"y": [], "p": []}, "y_true is empty"),
        ({"y": P, "p": Y}, "row 1 has the continuous value 0.25"),
        ({"y": spoil(Y, np.nan)}, "y_true has a missing value .* row 2"),
        ({"y": spoil(Y.astype(str), np.nan)}, "y_true has a missing value .* row 2"),
        ({"y": pd.array(spoil(Y == 1, None))}, "y_true has a missing value .* row 2"),
        ({"y": spoil(Y, "1")}, "mixes types: row 0 has 0 and row 2 has '1'"),
        ({"y": spoil(Y, 2)}, "3 classes, .* but y_proba has 1 column"),
        ({"y": np.eye(2)[Y]}, "one-hot"),
        ({"y": Y.astype(str)}, "Pass that class as pos_label"),
        ({"y": Y * 0 + 2}, "holds only 2.* pos_label"),
        ({"y": Y * 0 + 1, "pos_label": "1"}, "holds only 1.* pos_label"),
        ({"pos_label": 2}, "pos_label=2 is not one of the classes"),
        ({"y": [1, 2, 2], "p": THREE}, "Pass labels="),
        ({"y": [0, 3, 3], "p": THREE}, "Pass labels="),
        ({"y": [0, 1, 2], "p": THREE, "kind": "binary"}, "Pass pos_label"),
        ({"y": [0, 1, 2], "p": THREE, "pos_label": 1}, "pos_label has no meaning"),
        ({"labels": [0, 2]}, "1 in row 1, which is not among the labels"),
        ({"labels": [0, 1, 2]}, "labels has 3 entries"),
        ({"labels": [1, 1]}, "names a class twice"),
        ({"sample_weight": spoil(Y, -1)}, "sample_weight .* -1 in row 2"),
        ({"sample_weight": spoil(Y, np.nan)}, "sample_weight has a missing value"),
        ({"sample_weight": Y * 0}, "sample_weight is zero for all rows"),
        ({"sample_weight": [1, 2]}, "sample_weight has 2"),
        ({"kind": "classwise"}, "kind must be one of"),
    ],
)
def test_refusals(arguments, message):
    with pytest.raises(ValueError, match=message):
        error(**arguments)


def test_sparse_probabilities_are_refused():
    with pytest.raises(TypeError, match="toarray"):
        error(p=sparse.csr_array(BOTH))


@pytest.mark.parametrize(
    "call", [calibration_error, lambda y, proba: TemperatureScaling().fit(proba, y)]
)
def test_a_float32_matrix_is_not_copied(call):
    data = make_multiclass_predictions(10_000, n_classes=200, random_state=0)
    proba = data.y_proba.astype(np.float32)
    tracemalloc.start()
    call(data.y_true, proba)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < proba.nbytes / 4


@pytest.mark.parametrize("dtype", ["bfloat16", "float64"])
def test_tensors_that_track_gradients(dtype):
    torch = pytest.importorskip("torch")
    proba = torch.tensor(P, dtype=getattr(torch, dtype), requires_grad=True)
    assert error(torch.tensor(Y), proba) == error()


def test_an_arrow_table_has_named_columns():
    site = {"site": list("aabbaabb")}
    assert subgroup_calibration(Y, P, pa.table(site)) == subgroup_calibration(
        Y, P, site
    )
    stream = CalibrationAccumulator(n_bins=3).update(Y, pa.table({"0": 1 - P, "1": P}))
    assert stream.result("expected_calibration_error") == pytest.approx(error())

"""What every shift promises, whatever it does."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage, stats
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.utils import estimator_checks

from skcalib._numerics._row_noise import row_noise
from skcalib.shift import ImageShift, SignalShift, TableShift
from skcalib.shift._row_draws import RowDraws
from tests.estimator_checks import parametrize_with_checks, run_check

_RNG = np.random.default_rng(0)
IMAGES = ndimage.gaussian_filter(_RNG.random((12, 20, 24, 3)), (0, 1, 1, 0))
SIGNALS = _RNG.normal(size=(12, 2, 100))
TABLE = _RNG.integers(1, 99, (12, 30)).astype(float)
CASES = [
    *((ImageShift(kind), IMAGES) for kind in ImageShift.kinds),
    *((SignalShift(kind), SIGNALS) for kind in SignalShift.kinds),
    *((TableShift(kind, columns=slice(1, None)), TABLE) for kind in TableShift.kinds),
]
DETERMINISTIC = {
    *("rotation", "translation", "brightness", "contrast", "saturate", "pixelate"),
    *("defocus_blur", "gaussian_blur", "zoom_blur", "sensor_drift"),
}
each_shift = pytest.mark.parametrize(
    ("shift", "X"), CASES, ids=[f"{type(s).__name__}-{s.kind}" for s, _ in CASES]
)


def shifted(shift, X, intensity, seed=0):
    shift = clone(shift).set_params(intensity=intensity, random_state=seed)
    return shift.fit_transform(X)


@each_shift
def test_intensity_zero_gives_an_exact_copy(shift, X):
    result = shifted(shift, X, 0)
    assert_array_equal(result, X, strict=True)
    assert not np.shares_memory(result, X)


@each_shift
def test_the_change_starts_small_and_grows(shift, X):
    changes = [
        np.abs(np.nan_to_num(shifted(shift, X, intensity)) - X).mean()
        for intensity in (1e-9, 0.2, 0.4, 0.6, 0.8, 1)
    ]
    assert changes[0] < 1e-3 * changes[1]
    if shift.kind not in ("rotation", "translation"):  # these level off on a texture
        assert np.all(np.diff(changes) > 0)


@each_shift
def test_a_row_does_not_depend_on_its_batch(shift, X):
    X = X.copy()
    X.flags.writeable = False
    shift = clone(shift).fit(X)
    whole = shift.transform(X)
    assert_array_equal(shift.transform(X[::-1]), whole[::-1])
    assert_allclose(shift.transform(X[7:8]), whole[7:8], rtol=0, atol=1e-14)
    many = pickle.loads(pickle.dumps(shift)).transform(np.concatenate([X] * 4))
    assert_allclose(many[-12:], whole, rtol=0, atol=1e-14)


@each_shift
def test_the_seed_decides(shift, X):
    first = shifted(shift, X, 0.5, seed=1)
    assert_array_equal(shifted(shift, X, 0.5, seed=1), first)
    same = np.array_equal(shifted(shift, X, 0.5, seed=2), first, equal_nan=True)
    assert same == (shift.kind in DETERMINISTIC)


@each_shift
def test_float32_stays(shift, X):
    assert shifted(shift, X.astype(np.float32), 0.5).dtype == np.float32


@pytest.mark.parametrize(("shift", "X"), [CASES[0], CASES[-1], CASES[-5]])
def test_refusals(shift, X):
    with pytest.raises(NotFittedError):
        shift.transform(X)
    with pytest.raises(ValueError, match="divide by 5"):
        shifted(shift, X, 3)
    for intensity in -0.1, 1.5, np.nan, "high", None:
        with pytest.raises(ValueError, match=r"intensity must be a number in \[0, 1\]"):
            shifted(shift, X, intensity)
    with pytest.raises(ValueError, match="kind must be one of"):
        clone(shift).set_params(kind="rain").fit(X)


@given(st.integers(0, 2**31))
def test_draws_are_uniform_and_independent(seed):
    draws = RowDraws(row_noise(np.arange(400)[:, None], seed))
    values = np.hstack([draws.uniform(3), draws.uniform(2)])
    assert stats.kstest(values.ravel(), "uniform").statistic < 0.06
    assert np.abs(np.corrcoef(values.T) - np.eye(5)).max() < 0.25
    assert abs(np.corrcoef(values[1:].ravel(), values[:-1].ravel())[0, 1]) < 0.12


class RowsAsImages(ImageShift):
    """The checks pass flat rows of any length, which this reads as one-line images."""

    def _channels_first(self, images):
        if images.ndim != 2:
            raise ValueError("Reshape your data.")
        return super()._channels_first(images[:, None])


TRANSFORMERS = [
    TableShift("noise"),
    TableShift("missing_values"),
    TableShift("token_churn", columns=[0], token=77),
    SignalShift("baseline_wander"),
    RowsAsImages("gaussian_noise", value_range=(-200, 200)),
]


def expected_failures(shift):
    failures = {
        "check_estimators_empty_data_messages": "the error has skcalib's own wording"
    }
    if not isinstance(shift, TableShift):
        failures["check_dtype_object"] = "a cell that is no number is a ValueError"
    return failures


@parametrize_with_checks(TRANSFORMERS, expected_failures)
def test_estimator_checks(estimator, check):
    run_check(estimator, check)


@pytest.mark.parametrize("shift", [TRANSFORMERS[0], *TRANSFORMERS[3:]], ids=str)
@pytest.mark.parametrize(
    "check",
    [
        estimator_checks.check_dataframe_column_names_consistency,
        estimator_checks.check_transformer_get_feature_names_out,
        estimator_checks.check_transformer_get_feature_names_out_pandas,
        estimator_checks.check_set_output_transform_polars,
    ],
)
def test_names_and_containers(shift, check):
    run_check(shift, lambda step: check(type(step).__name__, step))


# scikit-learn's check of this expects an array by default, where a frame stays one.
@pytest.mark.parametrize("shift", [TRANSFORMERS[0], *TRANSFORMERS[3:]], ids=str)
def test_pandas_output(shift):
    frame = pd.DataFrame(TABLE[:3, :2], index=[9, 4, 4], columns=["x0", "x1"])
    expected = shifted(shift, TABLE[:3, :2], 0.5)
    as_pandas = clone(shift).set_output(transform="pandas")
    for step, X in (shift, frame), (as_pandas, frame), (as_pandas, TABLE[:3, :2]):
        result = shifted(step, X, 0.5)
        assert_array_equal(result, expected)
        assert result.columns.tolist() == ["x0", "x1"]
        assert result.index.tolist() == ([9, 4, 4] if X is frame else [0, 1, 2])

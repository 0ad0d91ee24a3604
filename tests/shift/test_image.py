import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.colors import rgb_to_hsv
from numpy.testing import assert_allclose, assert_array_equal

from skcalib.shift import ImageShift

GREY = np.full((4, 64, 64), 0.5) + 1e-4 * np.arange(4)[:, None, None]
POINT = np.zeros((1, 32, 32))
POINT[0, 16, 16] = 1


def apply(kind, intensity, X, **options):
    return ImageShift(kind, intensity, random_state=0, **options).fit_transform(X)


def test_there_are_sixteen_corruptions():
    assert len(set(ImageShift.corruptions)) == 16
    assert set(ImageShift.kinds) - set(ImageShift.corruptions) == {
        "rotation",
        "translation",
    }


@given(
    st.sampled_from(ImageShift.kinds),
    st.floats(0, 1),
    st.sampled_from([(1, 1), (2, 9), (8, 8), (7, 5, 1), (9, 6, 3), (6, 6, 7)]),
    st.sampled_from([0, 1, 256]),
)
def test_uint8_is_the_rounded_float_result(kind, intensity, shape, n_levels):
    X = np.random.default_rng(0).integers(0, n_levels + 1, (2, *shape)).clip(0, 255)
    exact = apply(kind, intensity, X.astype(float), value_range=(0, 255))
    rounded = apply(kind, intensity, X.astype(np.uint8))
    assert (rounded.dtype, rounded.shape) == (np.uint8, X.shape)
    assert 0 <= exact.min() <= exact.max() <= 255
    assert_allclose(rounded, exact, rtol=0, atol=0.50001)


@pytest.mark.parametrize("kind", ImageShift.kinds)
def test_flat_rows_and_frames_equal_images(kind, rng):
    X = rng.random((3, 8, 10, 3))
    expected = apply(kind, 0.6, X).reshape(3, -1)
    flat = X.reshape(3, -1)
    for rows in flat, pd.DataFrame(flat, index=[5, 5, 1]), pl.DataFrame(flat):
        result = apply(kind, 0.6, rows, image_shape=(8, 10, 3))
        assert type(result) is type(rows)
        assert_array_equal(result, expected)


@pytest.mark.parametrize("kind", ["rotation", "translation", "saturate", "zoom_blur"])
def test_layout_and_range_do_not_matter(kind, rng):
    X = rng.random((3, 8, 10, 3))
    first = 2 * X.transpose(0, 3, 1, 2) - 1
    result = apply(kind, 0.6, first, channel_axis=1, value_range=(-1, 1))
    assert_allclose(result.transpose(0, 2, 3, 1), 2 * apply(kind, 0.6, X) - 1)


def test_rotation_and_translation(rng):
    X = rng.random((2, 10, 10))
    assert_allclose(apply("rotation", 0.5, X), np.rot90(X, axes=(1, 2)), atol=1e-12)
    assert_allclose(apply("rotation", 1, X), X[:, ::-1, ::-1], atol=1e-12)
    assert_allclose(apply("translation", 0.4, X), np.roll(X, 2, axis=2))


def test_brightness_and_contrast():
    X = np.array([[[0.2, 0.8]]])
    assert_allclose(apply("brightness", 1, X), [[[0.7, 1]]])
    assert_allclose(apply("contrast", 1, X), [[[0.47, 0.53]]])


def test_saturate_changes_only_the_saturation(rng):
    X = 0.3 + 0.4 * rng.random((2, 6, 6, 3))
    hsv = rgb_to_hsv(X)
    hsv[..., 1] = np.minimum(2 * hsv[..., 1], 1)
    assert_allclose(rgb_to_hsv(apply("saturate", 1 / 3, X)), hsv, atol=1e-9)
    assert_allclose(apply("saturate", 1 / 3, X[..., 0]), np.minimum(2 * X[..., 0], 1))


def test_pixelate_takes_the_mean_of_blocks(rng):
    X = rng.random((1, 32, 32))
    blocks = X.reshape(16, 2, 16, 2).mean(axis=(1, 3))
    assert_allclose(apply("pixelate", 0.4, X)[0], np.kron(blocks, np.ones((2, 2))))


@pytest.mark.parametrize(
    ("kind", "variance"), [("gaussian_blur", 2.5**2), ("defocus_blur", 4**2 / 4)]
)
def test_blur_spreads_a_point_by_its_width(kind, variance):
    profile = apply(kind, 1, POINT)[0].sum(axis=0)
    assert profile.sum() == pytest.approx(1)
    assert profile @ (np.arange(32) - 16) ** 2 == pytest.approx(variance, rel=0.04)


def test_zoom_blur_smears_outward():
    X = np.zeros((1, 33, 33))
    X[0, 16, 24] = 1
    lit = np.flatnonzero(apply("zoom_blur", 1, X)[0, 16] > 0.05)
    assert lit.tolist() == [24, 25, 26, 27, 28]


@pytest.mark.parametrize(
    "kind", ["elastic", "pixelate", *(k for k in ImageShift.kinds if "blur" in k)]
)
def test_moving_pixels_leaves_a_plain_image_plain(kind):
    assert_allclose(apply(kind, 1, GREY), GREY)


def test_elastic_moves_pixels_by_a_twentieth_of_the_side():
    ramp = GREY - 0.5 + np.linspace(0, 0.63, 64)
    moved = 100 * (apply("elastic", 1, ramp) - ramp)[..., 8:-8]
    assert moved.std() == pytest.approx(3.2, rel=0.1)
    assert np.diff(moved).std() < 0.5


@pytest.mark.parametrize(
    ("kind", "std"),
    [
        ("gaussian_noise", 0.35 * 0.2),
        ("speckle_noise", 0.5 * 0.7 * 0.2),
        ("shot_noise", np.sqrt(0.5 / (2 / 0.2**2))),
        ("impulse_noise", 0.5 * np.sqrt(0.25 * 0.2)),
    ],
)
def test_noise_has_its_stated_strength(kind, std):
    noise = apply(kind, 0.2, GREY) - GREY
    assert noise.std() == pytest.approx(std, rel=0.05)
    assert abs(noise.mean()) < 0.003
    assert abs(np.corrcoef(noise[0].ravel(), noise[1].ravel())[0, 1]) < 0.06


def test_spatter_covers_its_share():
    covered = np.abs(apply("spatter", 0.5, GREY) - GREY) > 1e-9
    assert covered.mean() == pytest.approx(0.2, abs=0.02)


@pytest.mark.parametrize(
    ("X", "options", "message"),
    [
        (np.zeros((3, 64)), {}, "set image_shape"),
        (np.zeros((3, 64)), {"image_shape": (8, 9)}, "needs 72 features"),
        (np.zeros((3, 3, 32, 32)), {}, "Set channel_axis=1"),
        (np.zeros((3, 32, 32, 1)), {"channel_axis": 1}, "Set channel_axis=-1"),
        (np.zeros((3, 8, 8)), {"channel_axis": 0}, "channel_axis must be"),
        (np.arange(12.0).reshape(3, 2, 2) / 4, {}, "1.25 in row 1. Set value_range"),
        (np.full((3, 2, 2), np.nan), {}, "NaN"),
        (np.zeros((3, 2, 2)), {"value_range": 255}, "must be a pair"),
        (np.zeros((3, 2, 2)), {"value_range": (1, 1)}, r"value_range\[1\]"),
        (np.zeros((3, 2, 2), np.uint8), {"value_range": (-1, 1)}, "does not fit"),
    ],
)
def test_refusals(X, options, message):
    with pytest.raises(ValueError, match=message):
        apply("fog", 0.5, X, **options)

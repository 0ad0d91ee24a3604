"""Shifts of images."""

import math
from typing import Any

import numpy as np
from sklearn.utils import Tags

from skcalib._inputs._arrays import (
    as_array,
    as_floats,
    first_offender,
    refuse_non_finite,
)
from skcalib._inputs._options import check_count, check_number
from skcalib.shift._base import BaseShift, shift_in_blocks
from skcalib.shift._corruptions import IMAGE_SHIFTS
from skcalib.shift._row_draws import RowDraws

_RANGE_TOLERANCE = 1e-4
_USUAL_CHANNELS = 4


class ImageShift(BaseShift):
    """Rotate, translate or corrupt images.

    The sixteen corruptions are the types that Ovadia et al. use, and their five
    severities are the intensities 0.2, 0.4, 0.6, 0.8 and 1. The implementation is our
    own, so scores are not comparable with those on ImageNet-C or CIFAR-10-C. The
    :ref:`guide <image_shifts>` shows each kind and gives its formula.

    ``X`` is shaped (n_samples, height, width), or has a further axis of channels, or
    has flat rows and an ``image_shape``. The result has the shape, the type and the
    value range of ``X``.

    Parameters
    ----------
    kind : str
        The shift. ``ImageShift.kinds`` lists all, and ``ImageShift.corruptions`` all
        but the first two:

        - ``"rotation"``, anticlockwise, by 180 degrees at intensity 1
        - ``"translation"``, to the right and around, by half the width at intensity 1
        - ``"brightness"``, ``"contrast"``, ``"saturate"``, ``"pixelate"``,
          ``"elastic"``
        - ``"fog"``, ``"frost"``, ``"spatter"``
        - ``"defocus_blur"``, ``"gaussian_blur"``, ``"glass_blur"``, ``"zoom_blur"``
        - ``"gaussian_noise"``, ``"impulse_noise"``, ``"shot_noise"``,
          ``"speckle_noise"``
    intensity : float, default=0.5
        From 0, which changes nothing, to 1.
    image_shape : tuple of int, default=None
        The shape of one image, such as ``(8, 8)``, if the rows are flat.
    channel_axis : {-1, 1}, default=-1
        Where the channels are, if there are any: last, or as in PyTorch, right after
        the samples. Three channels are read as red, green and blue.
    value_range : tuple of (float, float), default=None
        The values of black and white. By default (0, 255) for uint8 and (0, 1) for any
        other type. Shift images before they are standardized.
    random_state : int, Generator or RandomState, default=None
        Gives the seed, in ``fit``.

    Attributes
    ----------
    seed_ : int
        The seed.
    n_features_in_ : int
        The length of the second axis in ``fit``.
    feature_names_in_ : ndarray of shape (`n_features_in_`,)
        The column names, if ``X`` had any.

    See Also
    --------
    shift_curve : Scores models across shifts and intensities.

    References
    ----------
    Ovadia et al. (2019). Can you trust your model's uncertainty? Evaluating predictive
    uncertainty under dataset shift. NeurIPS.

    Examples
    --------
    >>> from skcalib.shift import ImageShift
    >>> quarter_turn = ImageShift("rotation", 0.5, value_range=(0, 9))
    >>> quarter_turn.fit_transform([[[1, 2], [3, 4]]])
    array([[[2, 4],
            [1, 3]]])
    """

    kinds = tuple(IMAGE_SHIFTS)
    corruptions = kinds[2:]

    def __init__(
        self,
        kind: str,
        intensity: float = 0.5,
        *,
        image_shape: tuple[int, ...] | None = None,
        channel_axis: int = -1,
        value_range: tuple[float, float] | None = None,
        random_state: Any = None,
    ) -> None:
        self.kind = kind
        self.intensity = intensity
        self.image_shape = image_shape
        self.channel_axis = channel_axis
        self.value_range = value_range
        self.random_state = random_state

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def _read(self, X: Any) -> np.ndarray:
        images = as_array(X, "X")
        if images.dtype.kind not in "fiu":
            images = as_floats(images, "X")
        refuse_non_finite(images, "X")
        self._channels_first(images)
        black, white = self._black_and_white(images.dtype)
        slack = _RANGE_TOLERANCE * (white - black)
        if images.min() < black - slack or images.max() > white + slack:
            outside = (images < black - slack) | (images > white + slack)
            raise ValueError(
                f"X must lie between black and white, {black:g} and {white:g}, but has "
                f"{first_offender(images, outside)}. Set value_range, such as (0, 255)."
            )
        return images

    def _shift(self, data: Any, intensity: float, noise: np.ndarray) -> np.ndarray:
        black, white = self._black_and_white(data.dtype)

        def shift(images: np.ndarray, draws: RowDraws) -> np.ndarray:
            images = np.clip((images - black) / (white - black), 0, 1)
            shifted = np.clip(IMAGE_SHIFTS[self.kind](images, intensity, draws), 0, 1)
            shifted = black + (white - black) * shifted
            # Rounded twice, so that the last bit cannot decide an exact half.
            return shifted if data.dtype.kind == "f" else shifted.round(6).round()

        shifted = shift_in_blocks(shift, self._channels_first(data), noise, data.dtype)
        if self.channel_axis != 1:
            shifted = np.moveaxis(shifted, 1, -1)
        return np.ascontiguousarray(shifted.reshape(data.shape))

    def _channels_first(self, images: np.ndarray) -> np.ndarray:
        """Return the images as (n, channels, height, width)."""
        if self.channel_axis not in (-1, 1, 3):
            raise ValueError(
                f"channel_axis must be -1 or 1; got {self.channel_axis!r}."
            )
        if self.image_shape is not None:
            shape = [check_count(n, "image_shape") for n in np.ravel(self.image_shape)]
            if images.ndim < 2 or math.prod(shape) != images[0].size:
                raise ValueError(
                    f"image_shape={self.image_shape} needs {math.prod(shape)} features "
                    f"in a row, but X has shape {images.shape}. Reshape your data, or "
                    "correct image_shape."
                )
            images = images.reshape(len(images), *shape)
        if images.ndim == 3:
            return images[:, None]
        if images.ndim != 4:
            raise ValueError(
                "X must hold one image per row, with a height, a width and perhaps "
                f"channels, but has shape {images.shape}. For flat rows set "
                "image_shape=(height, width); for one image pass X[None]."
            )
        images = np.moveaxis(images, self.channel_axis, 1)
        n_channels, height, width = images.shape[1:]
        if n_channels > _USUAL_CHANNELS >= min(height, width):
            raise ValueError(
                f"With channel_axis={self.channel_axis}, X holds images of {height} by "
                f"{width} pixels in {n_channels} channels. Set channel_axis="
                f"{-1 if self.channel_axis == 1 else 1}."
            )
        return images

    def _black_and_white(self, dtype: np.dtype) -> tuple[float, float]:
        if self.value_range is None:
            return 0, 255 if dtype == np.uint8 else 1
        if np.shape(self.value_range) != (2,):
            raise ValueError(
                f"value_range must be a pair (black, white); got {self.value_range!r}."
            )
        black = check_number(self.value_range[0], "value_range[0]")
        white = check_number(self.value_range[1], "value_range[1]", black)
        if dtype.kind != "f" and (
            black < np.iinfo(dtype).min or white > np.iinfo(dtype).max
        ):
            raise ValueError(
                f"value_range={self.value_range} does not fit in {dtype}, the type of "
                "X. Convert X to floats, or correct value_range."
            )
        return black, white

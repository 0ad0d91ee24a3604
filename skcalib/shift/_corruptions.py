"""The image shifts, each a function of (images, intensity, draws).

Images are float64 in [0, 1], shaped (n, channels, height, width); the caller clips the
result. No function mixes one image with another, or writes to its input.
"""

from collections.abc import Callable

import numpy as np
from scipy import fft, ndimage
from scipy.signal import fftconvolve
from scipy.special import ndtr

from skcalib.shift._row_draws import RowDraws

_PLANE = (-2, -1)
_MUD, _ICE = (0.45, 0.33, 0.2), (0.85, 0.93, 1.0)


def _rotation(images: np.ndarray, t: float, draws: RowDraws) -> np.ndarray:
    return ndimage.rotate(
        images, 180 * t, axes=_PLANE, reshape=False, order=1, mode="nearest"
    )


def _translation(images: np.ndarray, t: float, draws: RowDraws) -> np.ndarray:
    # Whole pixels, since interpolation would blur as well.
    return np.roll(images, round(t * images.shape[-1] / 2), axis=-1)


def _brightness(images: np.ndarray, t: float, draws: RowDraws) -> np.ndarray:
    return images + 0.5 * t


def _contrast(images: np.ndarray, t: float, draws: RowDraws) -> np.ndarray:
    mean = images.mean(axis=_PLANE, keepdims=True)
    return mean + (images - mean) * 0.1**t


def _saturate(images: np.ndarray, t: float, draws: RowDraws) -> np.ndarray:
    gain = 8**t
    if images.shape[1] == 1:
        return images * gain
    # The brightest channel stays and the others move away from it, until one is 0.
    value = images.max(axis=1, keepdims=True)
    chroma = value - images.min(axis=1, keepdims=True)
    return value - (value - images) * np.minimum(gain, value / (chroma + 1e-12))


def _pixelate(images: np.ndarray, t: float, draws: RowDraws) -> np.ndarray:
    block = 1 + 2.5 * t * _unit(images)
    for axis in _PLANE:
        size = images.shape[axis]
        n_cells = max(1, round(size / block))
        edges = np.linspace(0, size, n_cells + 1).round().astype(int)
        widths = np.diff(edges)
        sums = np.add.reduceat(images, edges[:-1], axis=axis)
        means = sums / (widths[:, None] if axis == -2 else widths)
        images = np.repeat(means, widths, axis=axis)
    return images


def _elastic(images: np.ndarray, t: float, draws: RowDraws) -> np.ndarray:
    side = min(images.shape[2:])
    field = _smooth_field(draws, (2, *images.shape[2:]), side / 10)
    return _displace(images, 0.05 * side * t * field, order=1)


def _fog(images: np.ndarray, t: float, draws: RowDraws) -> np.ndarray:
    depth = t * (0.4 + 1.8 * _clouds(images, draws))
    return _blend(images, 0.85, 1 - np.exp(-depth))


def _frost(images: np.ndarray, t: float, draws: RowDraws) -> np.ndarray:
    height, width = images.shape[2:]
    down, across = _frequencies(height, width)
    length, thickness = 2.5 * _unit(images), 0.45 * np.sqrt(_unit(images))
    area = 2 * np.pi * length * thickness
    # Ice grows in needles at 60 degrees to each other: scattered points, each
    # convolved with a long and thin Gaussian of height 1.
    turn, spectrum = np.pi * draws.uniform(1, 1, 1), np.zeros(1)
    for angle in turn, turn + np.pi / 3, turn + 2 * np.pi / 3:
        along = down * np.sin(angle) + across * np.cos(angle)
        normal = down * np.cos(angle) - across * np.sin(angle)
        spread = (length * along) ** 2 + (thickness * normal) ** 2
        points = draws.uniform(1, height, width) < 0.15 / area
        spectrum = spectrum + fft.rfft2(points) * area * np.exp(-2 * np.pi**2 * spread)
    needles = np.maximum(fft.irfft2(spectrum, s=(height, width)), 0)
    depth = t * (0.2 + needles * (0.6 + 1.6 * _clouds(images, draws)))
    return _blend(images, _colour(_ICE, images), 1 - np.exp(-depth))


def _spatter(images: np.ndarray, t: float, draws: RowDraws) -> np.ndarray:
    field = _smooth_field(draws, (1, *images.shape[2:]), 1.2 * _unit(images))
    # Drops lie where the field is lowest, and have a soft rim.
    cover = np.clip(3 * (1 - ndtr(field) / (0.4 * t)), 0, 1)
    return _blend(images, _colour(_MUD, images), cover)


def _defocus_blur(images: np.ndarray, t: float, draws: RowDraws) -> np.ndarray:
    radius = 0.5 + 3.5 * t * _unit(images)
    reach = int(np.ceil(radius))
    offsets = np.arange(-reach, reach + 1)
    disc = np.clip(radius + 0.5 - np.hypot(offsets[:, None], offsets), 0, 1)
    padded = np.pad(images, [(0,), (0,), (reach,), (reach,)], mode="symmetric")
    return fftconvolve(padded, disc[None, None] / disc.sum(), "valid", axes=_PLANE)


def _gaussian_blur(images: np.ndarray, t: float, draws: RowDraws) -> np.ndarray:
    return _blur(images, 2.5 * t * _unit(images))


def _glass_blur(images: np.ndarray, t: float, draws: RowDraws) -> np.ndarray:
    length = t * _unit(images)
    jumps = 1.6 * length * draws.normal(2, *images.shape[2:])
    return _blur(_displace(images, jumps, order=0), 0.6 * length)


def _zoom_blur(images: np.ndarray, t: float, draws: RowDraws) -> np.ndarray:
    zooms = np.linspace(1, 1 + 0.5 * t, round(8 * _unit(images)) + 2)
    total = images.copy()
    for zoom in zooms[1:]:
        total += _magnify(_magnify(images, zoom).swapaxes(2, 3), zoom).swapaxes(2, 3)
    return total / len(zooms)


def _gaussian_noise(images: np.ndarray, t: float, draws: RowDraws) -> np.ndarray:
    return images + 0.35 * t * draws.normal(*images.shape[1:])


def _impulse_noise(images: np.ndarray, t: float, draws: RowDraws) -> np.ndarray:
    hit = draws.uniform(*images.shape[1:]) < 0.25 * t
    return np.where(hit, draws.uniform(*images.shape[1:]) < 0.5, images)


def _shot_noise(images: np.ndarray, t: float, draws: RowDraws) -> np.ndarray:
    photons = 2 / max(t, 1e-8) ** 2  # a Poisson mean must fit in an integer
    return draws.poisson(images * photons) / photons


def _speckle_noise(images: np.ndarray, t: float, draws: RowDraws) -> np.ndarray:
    return images * (1 + 0.7 * t * draws.normal(*images.shape[1:]))


def _unit(images: np.ndarray) -> float:
    """Return the length in pixels that fine structure scales with: 1 at 32 by 32."""
    return float(np.sqrt(min(images.shape[2:]) / 32))


def _colour(rgb: tuple[float, float, float], images: np.ndarray) -> np.ndarray:
    return np.reshape(rgb if images.shape[1] == 3 else np.mean(rgb), (-1, 1, 1))


def _blend(
    images: np.ndarray, colour: np.ndarray | float, cover: np.ndarray
) -> np.ndarray:
    return images + cover * (colour - images)


def _blur(images: np.ndarray, sigma: float) -> np.ndarray:
    return ndimage.gaussian_filter(images, (0, 0, sigma, sigma))


def _magnify(images: np.ndarray, zoom: float) -> np.ndarray:
    """Stretch the height about its middle, by linear interpolation."""
    last = images.shape[2] - 1
    source = last / 2 + (np.arange(last + 1) - last / 2) / zoom
    above = source.astype(int)
    below = np.minimum(above + 1, last)
    return _blend(images[:, :, above], images[:, :, below], (source - above)[:, None])


def _displace(images: np.ndarray, offsets: np.ndarray, order: int) -> np.ndarray:
    """Read each pixel from elsewhere; ``offsets`` is (n, 2, height, width)."""
    sources = np.indices(images.shape[2:]) + offsets
    moved = np.empty_like(images)
    for row, channel in np.ndindex(images.shape[:2]):
        moved[row, channel] = ndimage.map_coordinates(
            images[row, channel], sources[row], order=order, mode="reflect"
        )
    return moved


def _frequencies(height: int, width: int) -> tuple[np.ndarray, np.ndarray]:
    return fft.fftfreq(height)[:, None], fft.rfftfreq(width)


def _random_field(
    draws: RowDraws, shape: tuple[int, ...], response: np.ndarray
) -> np.ndarray:
    """Return filtered white noise, with mean 0 and deviation 1 in each plane."""
    field = fft.irfft2(fft.rfft2(draws.normal(*shape)) * response, s=shape[-2:])
    field -= field.mean(axis=_PLANE, keepdims=True)
    return field / (field.std(axis=_PLANE, keepdims=True) + 1e-12)


def _smooth_field(draws: RowDraws, shape: tuple[int, ...], sigma: float) -> np.ndarray:
    frequency = np.hypot(*_frequencies(*shape[-2:]))
    return _random_field(draws, shape, np.exp(-2 * (np.pi * sigma * frequency) ** 2))


def _clouds(images: np.ndarray, draws: RowDraws) -> np.ndarray:
    """Return a fractal between 0 and 1, the same for all channels."""
    height, width = images.shape[2:]
    frequency = np.hypot(*_frequencies(height, width)) + 1 / max(height, width)
    return ndtr(_random_field(draws, (1, height, width), frequency**-2.0))


IMAGE_SHIFTS: dict[str, Callable[[np.ndarray, float, RowDraws], np.ndarray]] = {
    "rotation": _rotation,
    "translation": _translation,
    "brightness": _brightness,
    "contrast": _contrast,
    "saturate": _saturate,
    "pixelate": _pixelate,
    "elastic": _elastic,
    "fog": _fog,
    "frost": _frost,
    "spatter": _spatter,
    "defocus_blur": _defocus_blur,
    "gaussian_blur": _gaussian_blur,
    "glass_blur": _glass_blur,
    "zoom_blur": _zoom_blur,
    "gaussian_noise": _gaussian_noise,
    "impulse_noise": _impulse_noise,
    "shot_noise": _shot_noise,
    "speckle_noise": _speckle_noise,
}

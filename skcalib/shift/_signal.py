"""Shifts of sampled signals."""

import numbers
from typing import Any

import numpy as np
from sklearn.utils import Tags

from skcalib._inputs._arrays import as_floats, refuse_non_finite
from skcalib._inputs._options import check_number
from skcalib.shift._base import BaseShift, shift_in_blocks
from skcalib.shift._row_draws import RowDraws

_WANDER_HERTZ = (0.05, 0.5)
_WANDER_CYCLES_PER_ROW = (0.5, 5.0)
_N_WAVES = 3
_N_DROPOUTS = 3


class SignalShift(BaseShift):
    """Shift sampled signals, such as pulse waves, as a worse sensor would.

    ===================== ==========================================================
    ``kind``              At intensity ``t``
    ===================== ==========================================================
    ``"noise"``           white Gaussian noise of ``t * scale`` standard deviations
    ``"baseline_wander"`` three slow waves, whose sum has a root mean square of
                          ``t * scale`` standard deviations
    ``"dropouts"``        a share ``t`` of the samples is lost, in up to three
                          stretches (one may wrap around the end), on all channels
    ===================== ==========================================================

    ``X`` is shaped (n_samples, n_times) or (n_samples, n_channels, n_times), and may
    have gaps (NaN). The standard deviation is that of the row's own channel. The
    result is float32 for float32, and otherwise float64.

    Parameters
    ----------
    kind : {"noise", "baseline_wander", "dropouts"}
        The shift. ``SignalShift.kinds`` lists them.
    intensity : float, default=0.5
        From 0, which changes nothing, to 1.
    scale : float, default=1.0
        Noise and wander at intensity 1, in standard deviations. At 1 they have the
        power of the signal.
    sampling_rate : float, default=None
        Samples per second. With it the baseline wanders at 0.05 to 0.5 Hz, as with
        breathing and slow movement; without it, at 0.5 to 5 cycles per row.
    fill_value : float, default=0.0
        What a lost sample reads. It may be NaN.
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

    Examples
    --------
    >>> import numpy as np
    >>> from skcalib.shift import SignalShift
    >>> X = 2 + np.sin(np.arange(200).reshape(2, 100))
    >>> (SignalShift("dropouts", 0.3).fit_transform(X) == 0).sum(axis=1)
    array([30, 30])
    """

    kinds = ("noise", "baseline_wander", "dropouts")

    def __init__(
        self,
        kind: str,
        intensity: float = 0.5,
        *,
        scale: float = 1.0,
        sampling_rate: float | None = None,
        fill_value: float = 0.0,
        random_state: Any = None,
    ) -> None:
        self.kind = kind
        self.intensity = intensity
        self.scale = scale
        self.sampling_rate = sampling_rate
        self.fill_value = fill_value
        self.random_state = random_state

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.three_d_array = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def _read(self, X: Any) -> np.ndarray:
        check_number(self.scale, "scale", 0)
        if self.sampling_rate is not None:
            check_number(self.sampling_rate, "sampling_rate", 0)
        if not isinstance(self.fill_value, numbers.Real):
            raise ValueError(
                f"fill_value must be a number or NaN; got {self.fill_value!r}."
            )
        signals = as_floats(X, "X")
        if signals.ndim not in (2, 3):
            raise ValueError(
                "X must have shape (n_samples, n_times) or (n_samples, n_channels, "
                f"n_times), got {signals.shape}. Reshape your data: X.reshape(1, -1) "
                "for one signal."
            )
        if np.isinf(signals).any():
            refuse_non_finite(np.where(np.isnan(signals), 0, signals), "X")
        return signals

    def _shift(self, data: Any, intensity: float, noise: np.ndarray) -> np.ndarray:
        def shift(signals: np.ndarray, draws: RowDraws) -> np.ndarray:
            n_channels, n_times = signals.shape[1:]
            if self.kind == "dropouts":
                lost = _lost_samples(draws, n_times, intensity)
                return np.where(lost[:, None], self.fill_value, signals)
            if self.kind == "noise":
                added = draws.normal(n_channels, n_times)
            else:
                added = self._wander(draws, n_channels, n_times)
            spread = np.ma.masked_invalid(signals).std(axis=2, keepdims=True).filled(0)
            return signals + intensity * self.scale * spread * added

        signals = data.reshape(len(data), -1, data.shape[-1])
        return shift_in_blocks(shift, signals, noise, data.dtype).reshape(data.shape)

    def _wander(self, draws: RowDraws, n_channels: int, n_times: int) -> np.ndarray:
        """Return sums of slow waves, each with a root mean square of 1."""
        if self.sampling_rate is None:
            low, high = np.divide(_WANDER_CYCLES_PER_ROW, n_times)
        else:
            low, high = np.divide(_WANDER_HERTZ, self.sampling_rate)
        wander = np.zeros(1)
        for _ in range(_N_WAVES):
            frequency = low * (high / low) ** draws.uniform(n_channels, 1)
            cycles = frequency * np.arange(n_times) + draws.uniform(n_channels, 1)
            wander = wander + np.sin(2 * np.pi * cycles)
        return wander / np.sqrt(np.mean(wander**2, axis=2, keepdims=True))


def _lost_samples(draws: RowDraws, n_times: int, share: float) -> np.ndarray:
    """Mark the samples nearest to a few random moments, so that the gaps only grow."""
    # Time is a circle here, or the ends would be lost less often than the middle.
    apart = np.abs(np.arange(n_times) / n_times - draws.uniform(_N_DROPOUTS, 1))
    speed = 0.5 + draws.uniform(_N_DROPOUTS, 1)
    reached = (np.minimum(apart, 1 - apart) / speed).min(axis=1)
    lost = np.zeros(reached.shape, dtype=bool)
    first = np.argsort(reached, axis=1)[:, : round(share * n_times)]
    np.put_along_axis(lost, first, True, axis=1)
    return lost

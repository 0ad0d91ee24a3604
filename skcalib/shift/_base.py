"""What all shifts share: a kind, an intensity, and a seed that the rows draw on."""

import numbers
import zlib
from abc import ABCMeta, abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import gen_batches
from sklearn.utils.validation import check_is_fitted, validate_data

from skcalib._inputs._column_names import check_columns
from skcalib._inputs._options import check_choice, check_number
from skcalib._inputs._random import read_random_state
from skcalib._numerics._row_noise import row_noise
from skcalib.shift._containers import copy_of, in_container_of
from skcalib.shift._row_draws import RowDraws

_VALUES_PER_BLOCK = 1 << 16


def check_intensity(value: Any, name: str = "intensity") -> float:
    """Return an intensity, which runs from 0 to 1 for every shift."""
    if isinstance(value, numbers.Real) and value in (2, 3, 4, 5):
        raise ValueError(
            f"{name} must be a number in [0, 1]; got {value!r}. For a severity from 1 "
            "to 5, divide by 5."
        )
    return check_number(value, name, 0, 1, closed=True)


class BaseShift(
    OneToOneFeatureMixin, TransformerMixin, BaseEstimator, metaclass=ABCMeta
):
    """A change to the rows that grows with ``intensity``, and is none at 0."""

    kinds: ClassVar[tuple[str, ...]]
    kind: str
    intensity: float
    random_state: Any

    @abstractmethod
    def _read(self, X: Any) -> Any:
        """Check X and the subclass's parameters, and return X as an array or frame."""

    def _fit(self, data: Any) -> None:
        """Learn what the shift needs to know of the data, if anything."""

    @abstractmethod
    def _shift(self, data: Any, intensity: float, noise: np.ndarray) -> Any:
        """Return shifted data, given each row's ``row_noise``."""

    def fit(self, X: Any, y: Any = None) -> Self:
        """Check the data, and fix the seed and whatever else the shift depends on.

        Parameters
        ----------
        X : array-like of shape (n_samples, ...)
            Rows like those that will be shifted, or those rows themselves.
        y : None
            Ignored.

        Returns
        -------
        self : object
            The fitted shift.
        """
        check_choice(self.kind, "kind", self.kinds)
        check_intensity(self.intensity)
        data = self._read(X)
        validate_data(self, X if hasattr(X, "columns") else data, skip_check_array=True)
        check_columns(self, X, reset=True)
        self._fit(data)
        self.seed_ = int(read_random_state(self.random_state).integers(2**31))
        return self

    def transform(self, X: Any) -> Any:
        """Return shifted rows. Each depends on that row, the fit and the seed alone.

        Parameters
        ----------
        X : array-like of shape (n_samples, ...)
            The rows, which are left as they are.

        Returns
        -------
        ndarray or data frame
            New rows in the shape of ``X``. A data frame stays one.
        """
        check_is_fitted(self, "seed_")
        intensity = check_intensity(self.intensity)
        if hasattr(X, "columns"):
            check_columns(self, X, reset=False)
            validate_data(self, X, skip_check_array=True, reset=False)
            data = self._read(X)
        else:
            data = self._read(X)
            validate_data(self, data, skip_check_array=True, reset=False)
        if intensity == 0:
            shifted = copy_of(data)
        else:
            # The kind enters, so that two shifts with one seed are independent.
            noise = row_noise(data, self.seed_ + zlib.crc32(self.kind.encode()))
            shifted = self._shift(data, intensity, noise)
        is_array = isinstance(shifted, np.ndarray)
        return in_container_of(X, shifted) if is_array else shifted


def shift_in_blocks(
    shift: Callable[[np.ndarray, RowDraws], np.ndarray],
    rows: np.ndarray,
    noise: np.ndarray,
    dtype: Any,
) -> np.ndarray:
    """Apply ``shift`` to a few float64 rows at a time, which bounds the memory."""
    shifted = np.empty_like(rows, dtype=dtype)
    for block in gen_batches(len(rows), max(1, _VALUES_PER_BLOCK // rows[0].size)):
        values = np.ascontiguousarray(rows[block], dtype=np.float64)
        shifted[block] = shift(values, RowDraws(noise[block]))
    return shifted

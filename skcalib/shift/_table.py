"""Shifts of tables."""

import numbers
import warnings
from typing import Any

import numpy as np
from sklearn.utils import Tags

from skcalib._inputs._arrays import as_floats
from skcalib._inputs._options import check_number
from skcalib.shift._base import BaseShift
from skcalib.shift._containers import (
    as_table,
    column_type,
    find_columns,
    get_column,
    missing_in,
    replace_columns,
    with_entry,
    with_numbers,
)
from skcalib.shift._row_draws import RowDraws

_UNSEEN_TEXT, _UNSEEN_CODE = "<unseen>", -1
# With fewer distinct rows, the share that is hit can be far from the intensity.
_FEW_DISTINCT_ROWS = 50


class TableShift(BaseShift):
    """Shift the columns of a table, as a new site or a new year would.

    ==================== ========================================== =================
    ``kind``             At intensity ``t``                         Default columns
    ==================== ========================================== =================
    ``"token_churn"``    an entry becomes an unseen category, with  text, categorical
                         probability ``t``
    ``"missing_values"`` an entry is lost, with probability ``t``   all
    ``"noise"``          Gaussian noise of ``t * scale`` standard   numeric
                         deviations is added
    ``"sensor_drift"``   every entry reads ``t * scale`` standard   numeric
                         deviations higher
    ==================== ========================================== =================

    Missing entries stay missing. A row's random draws come from the seed and from the
    row's own values, in all columns, so equal rows are shifted alike.

    Parameters
    ----------
    kind : {"token_churn", "missing_values", "noise", "sensor_drift"}
        The shift. ``TableShift.kinds`` lists them.
    intensity : float, default=0.5
        From 0, which changes nothing, to 1.
    columns : str, int, list of these, mask, slice or callable, default=None
        The columns to shift, by name or position. Name them if categories are coded as
        numbers.
    scale : float, default=1.0
        Noise and drift at intensity 1, in standard deviations of the column in
        ``fit``. A negative drift lowers the readings.
    token : str or int, default=None
        The unseen category, such as a vocabulary's code for unknown words. By default
        ``"<unseen>"`` among text and -1 among numbers.
    random_state : int, Generator or RandomState, default=None
        Gives the seed, in ``fit``.

    Attributes
    ----------
    columns_ : ndarray of int
        The positions of the shifted columns.
    std_ : ndarray of float
        Their standard deviations, for noise and drift.
    tokens_ : list
        Their unseen categories, for token churn.
    seed_ : int
        The seed.
    n_features_in_ : int
        The number of columns seen in ``fit``.
    feature_names_in_ : ndarray of shape (`n_features_in_`,)
        Their names, if ``X`` had any.

    See Also
    --------
    shift_curve : Scores models across shifts and intensities.

    Examples
    --------
    >>> from skcalib.shift import TableShift
    >>> X = [[120, "ward"], [140, "clinic"]]
    >>> TableShift("sensor_drift", 0.5).fit_transform(X).tolist()
    [[125.0, 'ward'], [145.0, 'clinic']]
    >>> TableShift("token_churn", 1).fit_transform(X).tolist()
    [[120, '<unseen>'], [140, '<unseen>']]
    """

    kinds = ("token_churn", "missing_values", "noise", "sensor_drift")

    def __init__(
        self,
        kind: str,
        intensity: float = 0.5,
        *,
        columns: Any = None,
        scale: float = 1.0,
        token: Any = None,
        random_state: Any = None,
    ) -> None:
        self.kind = kind
        self.intensity = intensity
        self.columns = columns
        self.scale = scale
        self.token = token
        self.random_state = random_state

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def _read(self, X: Any) -> Any:
        check_number(self.scale, "scale")
        return as_table(X)

    def _fit(self, data: Any) -> None:
        self.columns_ = np.array(self._choose_columns(data))
        if self.kind == "token_churn":
            self.tokens_ = [self._token(data, position) for position in self.columns_]
        elif self.kind != "missing_values":
            columns = (_numbers(data, position) for position in self.columns_)
            self.std_ = np.array([_std(values) for values in columns])

    def _choose_columns(self, table: Any) -> list[int]:
        wanted = "category" if self.kind == "token_churn" else "number"
        if self.columns is not None:
            if positions := find_columns(table, self.columns):
                return positions
            raise ValueError("columns selects no column of X. Name at least one.")
        if positions := [
            position
            for position in range(table.shape[1])
            if self.kind == "missing_values"
            or column_type(get_column(table, position)) == wanted
        ]:
            return positions
        raise ValueError(
            "X has no text or categorical column to churn. If categories are coded as "
            "numbers, name them in columns."
            if wanted == "category"
            else f"X has no numeric column for {self.kind!r}. Convert some to numbers."
        )

    def _token(self, table: Any, position: int) -> Any:
        column, name = get_column(table, position), _name(table, position)
        if column_type(column) == "other":
            raise ValueError(
                f"{name} holds neither text nor numbers, so it has no unseen category. "
                "Convert it to text, or leave it out of columns."
            )
        seen = set(np.asarray(column)[~missing_in(column)].tolist())
        is_text = any(isinstance(level, str | bytes) for level in seen)
        is_text |= not seen and column_type(column) == "category"
        if self.token is None:
            token = _UNSEEN_TEXT if is_text else _UNSEEN_CODE
            if token in seen:
                raise ValueError(
                    f"{name} already holds {token!r}. Set token to a category that "
                    "the model has never seen."
                )
            return token
        if not isinstance(self.token, str if is_text else numbers.Integral):
            raise ValueError(
                f"{name} needs {'text' if is_text else 'an integer'} as its token; got "
                f"{self.token!r}. Shift text and numbers with one TableShift each."
            )
        return self.token

    def _shift(self, data: Any, intensity: float, noise: np.ndarray) -> Any:
        if self.kind != "sensor_drift":
            _warn_of_repeated_rows(noise)
        draws, shifted = RowDraws(noise), {}
        for index, position in enumerate(self.columns_.tolist()):
            column = get_column(data, position)
            if self.kind == "token_churn":
                hit = (draws.uniform() < intensity) & ~missing_in(column)
                shifted[position] = with_entry(column, hit, self.tokens_[index])
            elif self.kind == "missing_values":
                hit = draws.uniform() < intensity
                shifted[position] = with_entry(column, hit, None)
            else:
                values = _numbers(data, position)
                step = intensity * self.scale * self.std_[index]
                moved = values + step * (draws.normal() if self.kind == "noise" else 1)
                shifted[position] = with_numbers(column, moved.astype(values.dtype))
        return replace_columns(data, shifted)


def _name(table: Any, position: int) -> str:
    label = table.columns[int(position)] if hasattr(table, "columns") else int(position)
    return f"Column {label!r} of X"


def _numbers(table: Any, position: int) -> np.ndarray:
    return as_floats(get_column(table, position), _name(table, position))


def _std(values: np.ndarray) -> float:
    finite = values[np.isfinite(values)]
    return float(finite.std(dtype=np.float64)) if len(finite) else 0.0


def _warn_of_repeated_rows(noise: np.ndarray) -> None:
    n_distinct = len(np.unique(noise))
    if n_distinct < min(_FEW_DISTINCT_ROWS, len(noise) / 4):
        warnings.warn(
            f"X has only {n_distinct} distinct rows among {len(noise)}. Equal rows are "
            "shifted alike, so the shift may be far from its intensity. Add a column "
            "that numbers the rows, and leave it out of columns.",
            stacklevel=5,
        )

"""Rows of a user's X and of its metadata, whatever the container."""

import re
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse
from sklearn.utils import _safe_indexing, get_tags, indexable

from skcalib._inputs._arrays import check_same_length

# An early-stopping set has rows of its own, even if it has just as many.
_VALIDATION_SET = re.compile(r"_val$|(^|_)eval_")


class GroupIndex(NamedTuple):
    """Rows in the order of their groups, from which every bootstrap draws."""

    rows: np.ndarray
    starts: np.ndarray  # of each group in rows, and then the end

    @classmethod
    def of(cls, rows: np.ndarray, groups: np.ndarray | None) -> Self:
        """Sort some rows by group. Without groups, each row is its own."""
        if groups is None:
            return cls(rows, np.arange(len(rows) + 1))
        rows = rows[np.argsort(groups[rows], kind="stable")]
        return cls(rows, np.flatnonzero(np.diff(groups[rows], prepend=-1, append=-1)))

    @property
    def n_groups(self) -> int:
        """The number of independent units."""
        return len(self.starts) - 1

    def draw(self, rng: np.random.Generator) -> np.ndarray:
        """Draw as many groups as there are, with replacement."""
        return rng.integers(self.n_groups, size=self.n_groups)

    def rows_of(self, groups: np.ndarray) -> np.ndarray:
        """Return the rows of some groups, which may repeat."""
        if self.n_groups == len(self.rows):
            return self.rows[groups]
        first = self.starts[groups]
        sizes = self.starts[groups + 1] - first
        offsets = np.repeat(first - (np.cumsum(sizes) - sizes), sizes)
        return self.rows[offsets + np.arange(len(offsets))]


def rows_by_code(codes: np.ndarray) -> dict[int, np.ndarray]:
    """Return the rows of each code that occurs, by rising code."""
    order = np.argsort(codes, kind="stable")
    ordered = codes[order]
    cuts = np.flatnonzero(ordered[1:] != ordered[:-1]) + 1
    return {int(codes[rows[0]]): rows for rows in np.split(order, cuts) if len(rows)}


def count_rows(data: Any) -> int | None:
    """Return the number of rows, or None for something that has no rows."""
    if shape := getattr(data, "shape", None):
        return int(shape[0])
    return len(data) if isinstance(data, list | tuple) else None


def as_indexable(X: Any, **aligned: Any) -> Any:
    """Return X in a form whose rows can be taken, and check the others' lengths."""
    if X is None:
        raise ValueError("X must hold one row per sample, got None.")
    (X,) = indexable(X)
    check_same_length(X=range(count_rows(X) or 0), **aligned)
    return X


def select_rows(data: Any, rows: np.ndarray) -> Any:
    """Return the given rows, by position, in the same kind of container."""
    if type(data) is np.ndarray and rows.dtype.kind == "i":
        return data.take(rows, axis=0)  # a bootstrap cannot wait for the checks
    return _safe_indexing(data, rows)


def select_features(estimator: Any, X: Any, rows: np.ndarray, train: np.ndarray) -> Any:
    """Return rows of X; of a precomputed kernel, only the columns of ``train``."""
    selected = select_rows(X, rows)
    if not get_tags(estimator).input_tags.pairwise:
        return selected
    if np.ndim(X) != 2 or np.shape(X)[0] != np.shape(X)[1]:
        raise ValueError(
            f"A precomputed kernel X must be a square matrix, got shape {np.shape(X)}."
        )
    return kernel_columns(selected, train, np.shape(X)[0])


def kernel_columns(X: Any, train: np.ndarray, n_columns: int) -> Any:
    """Return the columns of a precomputed kernel that one fold's model knows."""
    X = X.tocsr() if sparse.issparse(X) else np.asarray(X)
    if X.shape[1:] != (n_columns,):
        raise ValueError(
            f"A precomputed kernel X needs a column for each of fit's {n_columns} "
            f"rows, got shape {X.shape}."
        )
    return X[:, train]


def select_params(
    params: dict[str, Any], rows: np.ndarray, n_rows: int
) -> dict[str, Any]:
    """Return fit parameters, cutting those that have one entry per row."""
    return {
        name: select_rows(value, rows)
        if count_rows(value) == n_rows and not _VALIDATION_SET.search(name)
        else value
        for name, value in params.items()
    }

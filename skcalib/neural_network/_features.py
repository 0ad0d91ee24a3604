"""Rows of a checked X become tensors, one batch at a time."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import torch
from scipy import sparse
from sklearn.preprocessing import StandardScaler

from skcalib._inputs._arrays import first_offender


@dataclass(frozen=True)
class Features:
    """X, and how its rows reach a network. A sparse X is made dense by the batch."""

    X: Any
    dtype: torch.dtype
    device: torch.device
    scaler: StandardScaler | None = None

    def __len__(self) -> int:
        return self.X.shape[0]

    def take(self, rows: np.ndarray) -> torch.Tensor:
        """Return a copy of the rows, which a network is free to write to."""
        batch = self.X[rows]
        if sparse.issparse(batch):
            batch = batch.toarray()
        if self.scaler is not None:
            batch = batch.reshape(len(batch), -1) - self.scaler.mean_
            batch /= self.scaler.scale_
        elif batch.dtype.kind != "f":  # PyTorch can do little with unsigned types
            batch = batch.astype(np.int64, copy=False)
        tensor = torch.from_numpy(np.ascontiguousarray(batch))
        return tensor.to(self.dtype).to(self.device)

    def holding(self, X: np.ndarray, dtype: torch.dtype) -> Self:
        """Return other values, unscaled, for the same device."""
        return replace(self, X=X, dtype=dtype, scaler=None)


def fit_scaler(X: Any, weights: np.ndarray | None) -> StandardScaler:
    """Return the mean and the scale of each value in a row."""
    flat = X if X.ndim == 2 else X.reshape(len(X), -1)
    return StandardScaler(with_mean=False).fit(flat, sample_weight=weights)


def check_tokens(X: Any) -> None:
    """Raise unless every value is a whole number."""
    values = X.data if sparse.issparse(X) else X
    if values.dtype.kind == "f" and (fraction := values != np.floor(values)).any():
        where = "others" if sparse.issparse(X) else first_offender(values, fraction)
        raise ValueError(
            f"The module takes integers, but X has {where}. Pass token numbers, or fit "
            'with input_dtype="float".'
        )

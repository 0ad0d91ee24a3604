"""Rows that carry their own number, and a record of which of them a model learned."""

from functools import wraps
from typing import NamedTuple

import numpy as np

N = 240
rng = np.random.default_rng(0)
X = np.column_stack((np.arange(N), rng.normal(size=N)))  # a row carries its number
TARGET = 3 * X[:, 1] + rng.normal(size=N)
LABEL = (TARGET > 1).astype(int)
WEIGHTS = rng.uniform(0.5, 2, N)
PATIENT = rng.permutation(N) // 2


class Fit(NamedTuple):
    model: object
    rows: np.ndarray
    weights: np.ndarray | None

    @property
    def held_out(self):
        return np.setdiff1d(np.arange(N), self.rows)


def watch(monkeypatch, kind):
    """Return a list that gains an entry whenever such a model is fitted."""
    fits, fit = [], kind.fit

    @wraps(fit)
    def watched(self, X, y, **params):
        rows = X[:, 0].astype(int)
        fits.append(Fit(self, rows, params.get("sample_weight")))
        return fit(self, X, y, **params)

    monkeypatch.setattr(kind, "fit", watched)
    return fits

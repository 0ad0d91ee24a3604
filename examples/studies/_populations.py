"""Populations whose calibration is known exactly, and ways to sample from them.

A population is a finite list of kinds of row, each with a prediction and a true
probability. So its error in any bins is a sum, free of simulation noise.
"""

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, logit, ndtr, ndtri, softmax

N_KINDS = 20_000


@dataclass(frozen=True)
class Design:
    """How rows are sampled."""

    rows_per_patient: int = 1  # negative: from 1 to that many, at random
    correlation: float = 0.5  # of the normal variables behind the outcomes; 1 repeats
    weight_spread: float = 0.0  # standard deviation of the log weights

    def __str__(self):
        size, parts = self.rows_per_patient, []
        if size != 1:
            count = f"1-{-size}" if size < 0 else size
            alike = "identical" if self.correlation == 1 else f"r={self.correlation}"
            parts.append(f"{count} a patient, {alike}")
        if self.weight_spread:
            parts.append(f"weights sd {self.weight_spread:g}")
        return "; ".join(parts) or "independent"


@dataclass(frozen=True, eq=False)
class Population:
    """Equally likely kinds of row, in rising order of (top) prediction."""

    proba: np.ndarray
    truth: np.ndarray
    kind: str = "binary"

    def sample(self, n_rows, design, rng):
        """Return ``(y_true, y_proba)`` and the keywords that go with them."""
        size = design.rows_per_patient
        sizes = rng.integers(1, 1 - size, n_rows) if size < 0 else size
        groups = np.arange(n_rows).repeat(sizes)[:n_rows]

        def uniform():
            if size == 1:
                return rng.random(n_rows)
            shared = rng.standard_normal(groups[-1] + 1)[groups]
            own, r = rng.standard_normal(n_rows), design.correlation
            return ndtr(np.sqrt(r) * shared + np.sqrt(1 - r) * own) * (1 - 1e-12)

        kinds = (uniform() * len(self.proba)).astype(int)
        if self.kind == "binary":
            y_true = (uniform() < self.truth[kinds]).astype(int)
        else:
            order, reached = self._by_rank
            rank = (reached[kinds] < uniform()[:, None]).sum(axis=1)
            y_true = order[kinds, rank]
        weights = None
        if design.weight_spread:
            weights = rng.lognormal(8, design.weight_spread, groups[-1] + 1)[groups]
        keywords = {"sample_weight": weights, "groups": None if size == 1 else groups}
        if self.kind != "binary":
            keywords |= {"kind": self.kind, "labels": np.arange(self.proba.shape[1])}
        return (y_true, self.proba[kinds]), keywords

    @cached_property
    def _by_rank(self):
        """Likely classes first, so that a patient tends to be right or wrong."""
        order = np.argsort(-self.truth, axis=1)
        return order, np.take_along_axis(self.truth, order, 1).cumsum(axis=1)[:, :-1]

    @cached_property
    def columns(self):
        """Per judged column: sorted predictions, and the running sum of the gaps."""
        proba, gap = self.proba, self.truth - self.proba
        if self.kind == "top-label":
            gap = np.take_along_axis(gap, proba.argmax(axis=1)[:, None], 1)
            proba = proba.max(axis=1)
        columns = []
        for p, g in zip(
            proba.reshape(len(gap), -1).T, gap.reshape(len(gap), -1).T, strict=True
        ):
            order = np.argsort(p)
            columns.append((p[order], np.append(0, g[order].cumsum()) / len(p)))
        return columns

    def binned_error(self, edges):
        """Return the l2 error in the bins with these inner edges for each column."""
        total = 0.0
        for (p, running), own in zip(self.columns, edges, strict=True):
            cuts = np.unique([0, *np.searchsorted(p, own, side="right"), len(p)])
            total += (np.diff(running[cuts]) ** 2 / np.diff(cuts)).sum() * len(p)
        return float(np.sqrt(total / len(self.columns)))

    def l2_error(self):
        gap = self.truth - self.proba
        if self.kind == "top-label":
            gap = np.take_along_axis(gap, self.proba.argmax(axis=1)[:, None], 1)
        return float(np.sqrt(np.mean(gap**2)))

    def cutoff_error(self):
        return max(
            np.ptp(running[np.append(True, np.append(np.diff(p) > 0, True))])
            for p, running in self.columns
        )


def _with_error(make, error, largest):
    if error == 0:
        return make(0.0)
    return make(brentq(lambda x: make(x).l2_error() - error, 0, largest, xtol=1e-9))


@cache
def binary(error=0.0, prevalence=0.5, shape="slope", n_values=N_KINDS):
    """True log-odds are normal. The model is overconfident, too low or too high."""
    latent = 1.5 * ndtri((np.arange(n_values) + 0.5) / n_values)
    center = brentq(lambda c: expit(c + latent).mean() - prevalence, -20, 20)
    truth = expit(center + latent)

    def make(x):
        if shape == "slope":
            return Population(expit(center + latent * (1 + x)), truth)
        return Population(expit(logit(truth) + (x if shape == "high" else -x)), truth)

    return _with_error(make, error, 15)


@cache
def one_bad_value(error, share, prediction=0.0, n_values=200):
    """A discrete model that is right, except for one value of the given share."""
    proba = np.repeat(np.linspace(0.05, 0.95, 10), n_values // 10)
    truth, bad = proba.copy(), round(share * n_values)
    proba[:bad], truth[:bad] = prediction, prediction + error / np.sqrt(share)
    order = np.argsort(proba, kind="stable")
    return Population(proba[order], truth[order])


@cache
def multiclass(error=0.0, kind="top-label", n_classes=10):
    """True logits are normal, and the model is overconfident."""
    logits = 2.5 * np.random.default_rng(0).standard_normal((N_KINDS, n_classes))
    logits = logits[np.argsort(softmax(logits, axis=1).max(axis=1))]
    truth = softmax(logits, axis=1)
    return _with_error(
        lambda x: Population(softmax(logits * (1 + x), axis=1), truth, kind), error, 30
    )


def with_extremes(error=0.0):
    """A forest's output: tenths, with many rows at exactly 0 and 1."""
    proba = np.concatenate((np.zeros(20), np.arange(1, 10) / 10, np.ones(10)))
    return Population(proba, proba + error * np.where(proba < 0.5, 1, -1))

"""The binned errors, written as plainly as their definitions, to test against."""

from fractions import Fraction
from itertools import accumulate

import numpy as np


def columns(y, proba, kind):
    if kind == "binary":
        return [(proba[:, 1], y == 1)]
    if kind == "top-label":
        return [(proba.max(axis=1), proba.argmax(axis=1) == y)]
    return [(proba[:, k], y == k) for k in range(proba.shape[1])]


def edges(p, w, n_bins, strategy):
    if strategy == "uniform":
        return [i / n_bins for i in range(1, n_bins)]
    if strategy == "distinct":
        return sorted(set(p))
    order = np.argsort(p)
    reached = list(accumulate(map(Fraction, w[order])))
    return [
        next(
            v
            for v, r in zip(p[order], reached, strict=True)
            if r * n_bins >= j * reached[-1]
        )
        for j in range(1, n_bins)
    ]


def noise(e, w):
    rows = [(int(event), Fraction(weight)) for event, weight in zip(e, w, strict=True)]
    total = sum(w for _, w in rows)
    rate = sum(w * e for e, w in rows) / total
    pairs = total**2 - sum(w**2 for _, w in rows)
    return float(sum((w * (e - rate)) ** 2 for e, w in rows) / pairs) if pairs else 0.0


def column_error(p, e, w, norm, n_bins, strategy, debias):
    inner = np.array(edges(p, w, n_bins, strategy))
    bin_of = (p[:, None] > inner).sum(axis=1)
    masses, terms = [], []
    for rows in (bin_of == b for b in set(bin_of)):
        rate = np.average(e[rows], weights=w[rows])
        gap = abs(rate - np.average(p[rows], weights=w[rows]))
        masses.append(w[rows].sum() / w.sum())
        if norm != "l2":
            terms.append(gap)
        elif debias:
            terms.append(gap**2 - noise(e[rows], w[rows]) if rows.sum() > 1 else 0)
        else:
            terms.append(gap**2)
    return max(terms) if norm == "max" else np.dot(masses, terms)


def binned_error(y, proba, w, kind, norm, n_bins, strategy, debias):
    """Return the l1 or max error, or the square of the l2 error."""
    y, proba, w = y[w > 0], proba[w > 0].astype(float), w[w > 0].astype(float)
    errors = [
        column_error(p, e, w, norm, n_bins, strategy, debias)
        for p, e in columns(y, proba, kind)
    ]
    return max(errors) if norm == "max" else np.mean(errors)

"""Two large subgroups err in opposite directions, beside a subgroup of 20.

The error is the root mean squared distance from the true probabilities, on new rows.
"""

import numpy as np
from scipy.special import expit

from skcalib.recalibration import SubgroupRecalibrator

SIZES, REPEATS = np.array([2000, 2000, 20]), 40


def draw(sizes, shifts, rng):
    subgroup = np.repeat(np.arange(len(sizes)), sizes)
    logits = rng.normal(0, 1.5, len(subgroup))
    truth = expit(logits + shifts[subgroup])
    return expit(logits), rng.binomial(1, truth), subgroup, truth


def squared_errors(shifts, rng):
    """Return each subgroup's error: as it is, pooled, by subgroup, and unshrunk."""
    proba, y, subgroup, _ = draw(SIZES, shifts, rng)
    fitted = SubgroupRecalibrator().fit(proba, y, subgroups=subgroup)
    proba, _, subgroup, truth = draw([5000] * 3, shifts, rng)
    own = zip(fitted.recalibrators_, np.split(proba, 3), strict=True)
    answers = (
        proba,
        fitted.pooled_.transform(proba),
        fitted.transform(proba, subgroups=subgroup),
        np.concatenate([alone.transform(rows) for alone, rows in own]),
    )
    return np.square(answers - truth).reshape(4, 3, -1).mean(axis=2)


if __name__ == "__main__":
    print("large shift, small shift, worst large error, removed, then the small")
    print("subgroup's error: as it is, pooled, by subgroup, its own fit alone")
    for large, small in (0.5, 0), (1, 0), (1, 1):
        rng, shifts = np.random.default_rng(0), np.array([large, -large, small])
        squares = np.array([squared_errors(shifts, rng) for _ in range(REPEATS)])
        before, _, after, _ = np.sqrt(squares[:, :, :2].max(axis=2)).mean(axis=0)
        of_small = ", ".join(f"{e:.3f}" for e in np.sqrt(squares[:, :, 2]).mean(axis=0))
        print(f"{large}, {small}, {before:.3f}, {1 - after / before:.0%}, {of_small}")

"""How often SelectiveClassifier exceeds its risk, with patients and with weights.

Each threshold is judged on the population that the calibration rows were drawn from.
A second table gives the coverage of ConformalRegressor for the same patients.
Pass a number to change the 1,000 runs.
"""

import sys
import warnings

import numpy as np
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression

from skcalib.conformal import ConformalRegressor, SelectiveClassifier

RISK = 0.1
# It predicts no event for any x in (0, 1), and is less sure as x grows.
MODEL = FrozenEstimator(LogisticRegression().fit([[0], [0], [2], [2]], [0, 0, 0, 1]))


def visits(share_sick, sick_visits, other_visits):
    """Return a sampler of patients, of whom the sick err three times as often."""

    def draw(rng, n_patients):
        sick = rng.random(n_patients) < share_sick
        sizes = 1 + rng.poisson(np.where(sick, sick_visits, other_visits) - 1)
        patient = np.repeat(np.arange(n_patients), sizes)
        x = rng.random(len(patient))
        return x, x * np.where(sick, 0.75, 0.25)[patient], patient

    return draw


def rows(rng, n_rows):
    x = rng.random(n_rows)
    return x, x / 2, None


def flat(rng, n_rows):
    return rng.random(n_rows), np.full(n_rows, 1.01 * RISK), None


def by_outcome(events, others):
    return lambda x, y: np.where(y, events, others)


# The sampler, its size, and each row's chance of being kept.
SETTINGS = {
    "300 patients, the sick have 12": (visits(0.2, 12, 2), 300, None),
    "1,000 patients, the sick have 12": (visits(0.2, 12, 2), 1000, None),
    "500 patients, 2% have 100": (visits(0.02, 100, 3), 500, None),
    "1 event in 10 kept": (rows, 5000, by_outcome(0.1, 1)),
    "1 event in 50 kept, flat": (flat, 3000, by_outcome(0.02, 1)),
    "1 non-event in 50 kept": (rows, 30_000, by_outcome(1, 0.02)),
    "1 non-event in 10 kept, flat": (flat, 10_000, by_outcome(1, 0.1)),
    "sure rows seldom kept": (rows, 10_000, lambda x, y: 0.02 + x**2),
}


def thresholds(draw, size, kept, unit, n_runs):
    """Yield the largest x that each run accepts."""
    rng = np.random.default_rng(0)
    model = SelectiveClassifier(MODEL, risk=RISK, uncertainty=lambda _, X: X[:, 0])
    model.set_params(unit=unit)
    for _ in range(n_runs):
        x, error_rate, groups = draw(rng, size)
        y, weights = rng.random(len(x)) < error_rate, None
        if kept is not None:
            chance = kept(x, y)
            seen = rng.random(len(x)) < chance
            x, y, weights = x[seen], y[seen], 1 / chance[seen]
        yield model.fit(x[:, None], y.astype(int), weights, groups).threshold_


def safe_limits(draw):
    """Return the largest x that keeps the risk among rows, and among patients."""
    x, error_rate, groups = draw(np.random.default_rng(1), 500_000)
    order = np.argsort(x)
    per_patient = 1 if groups is None else 1 / np.bincount(groups)[groups[order]]
    for share in 1, per_patient:
        kept = np.cumsum(share * (error_rate[order] - RISK)) <= 0
        yield x[order][kept].max(initial=0)


def coverage(draw, size, unit, n_runs):
    """Return the coverage of rows and of patients, and the width over the ideal one."""

    def sample(n_patients):
        x, error_rate, groups = draw(rng, n_patients)
        return rng.normal(0, error_rate / x), groups

    rng, model = np.random.default_rng(0), ConformalRegressor("precomputed", unit=unit)
    widths = [
        model.fit(0 * y[:, None], y, groups=groups).predict_interval([[0]])[0, 1]
        for y, groups in (sample(size) for _ in range(n_runs))
    ]
    y, groups = sample(300_000)
    order = np.argsort(np.abs(y))
    rising, covered = np.abs(y[order]), {}
    shares = {"row": np.ones(len(y)), "group": 1 / np.bincount(groups)[groups[order]]}
    for name, share in shares.items():
        covered[name] = share.cumsum() / share.sum()
    found = [np.interp(widths, rising, own).mean() for own in covered.values()]
    return *found, np.median(widths) / np.interp(0.9, covered[unit], rising)


def main(n_runs=1000):
    print(f"{'':34}unit   exceeded: rows patients accepted best")
    for name, (draw, size, kept) in SETTINGS.items():
        for_rows, for_patients = safe_limits(draw)
        for unit in ("group", "row") if kept is None else ("row",):
            found = np.clip(list(thresholds(draw, size, kept, unit, n_runs)), 0, 1)
            shares = np.mean([found > for_rows, found > for_patients, found], axis=1)
            best = for_rows if unit == "row" else for_patients
            print(f"{name:34}{unit:12}", *(f"{100 * x:7.1f}" for x in (*shares, best)))
    print(f"\n{'':34}unit    covered: rows patients  width")
    for name, (draw, size, kept) in SETTINGS.items():
        for unit in ("group", "row") if kept is None else ():
            found = coverage(draw, size, unit, n_runs)
            print(f"{name:34}{unit:12}", *(f"{100 * x:7.1f}" for x in found))


if __name__ == "__main__":
    warnings.filterwarnings("ignore", "risk=.* cannot be met|sample_weight balances")
    main(*map(int, sys.argv[1:]))

"""Online intervals under drift, beside MAPIE's adaptive conformal inference.

Prints the tables of doc/results/online_intervals.rst.
"""

import argparse
import warnings

import numpy as np
from mapie.regression import TimeSeriesRegressor
from sklearn.base import BaseEstimator, RegressorMixin

from skcalib.conformal import OnlineConformalRegressor
from skcalib.metrics import interval_score

LEVEL, N_CALIBRATION = 0.9, 500
# The residuals' mean and scale at the time t, which runs from 0 to 1.
DRIFTS = {
    "none": lambda t: (0, 1),
    "noise grows fourfold": lambda t: (0, 1 + 3 * t),
    "noise jumps threefold": lambda t: (0, 1 + 2 * (t > 0.5)),
    "mean jumps by 3": lambda t: (3 * (t > 0.5), 1),
    "season in the noise": lambda t: (0, 2 ** np.sin(12 * np.pi * t)),
    "season in the mean": lambda t: (2 * np.sin(12 * np.pi * t), 1),
}
# MAPIE's step size, and whether its window of scores moves on.
MAPIE_SETTINGS = [(0.005, True), (0.02, True), (0.02, False)]


class FirstColumn(RegressorMixin, BaseEstimator):
    """A fitted model whose predictions are written in X."""

    def fit(self, X, y):
        self.fitted_, self.n_features_in_ = True, 1
        return self

    def predict(self, X):
        return np.asarray(X)[:, 0]


def draw(drift, n_rows, rng):
    """Return predictions and targets, first for calibration and then of the stream."""
    mean, scale = DRIFTS[drift](np.linspace(0, 1, n_rows))
    noise = rng.normal(size=N_CALIBRATION + n_rows)
    noise[N_CALIBRATION:] = mean + scale * noise[N_CALIBRATION:]
    X = rng.normal(0, 3, (len(noise), 1))
    return X, X[:, 0] + noise


def stream(X, y, predict, learn, batch, delay):
    """Return each row's interval, given before its outcome was learned."""
    X, y = X[N_CALIBRATION:], y[N_CALIBRATION:]
    intervals = []
    for start in range(0, len(y), batch):
        intervals.append(predict(X[start : start + batch]))
        if start >= delay:
            due = slice(start - delay, start - delay + batch)
            learn(X[due], y[due])
    return np.vstack(intervals)


def ours(X, y, batch=1, delay=0):
    """Run skcalib at its defaults, but for a delay if there is one."""
    model = OnlineConformalRegressor("precomputed", delay=delay or None)
    model.fit(X[:N_CALIBRATION], y[:N_CALIBRATION])
    return stream(X, y, model.predict_interval, model.partial_fit, batch, delay)


def mapie(X, y, gamma, moves, batch=1, delay=0):
    """Run MAPIE's adaptive method."""
    model = TimeSeriesRegressor(FirstColumn().fit(X, y), method="aci", cv="prefit")
    model.fit(X[:N_CALIBRATION], y[:N_CALIBRATION])

    def predict(X):
        found = model.predict(X, confidence_level=LEVEL, allow_infinite_bounds=True)
        return found[1][:, :, 0]

    def learn(X, y):
        model.adapt_conformal_inference(X, y, gamma, confidence_level=LEVEL)
        if moves:
            model.update(X, y)

    with warnings.catch_warnings(action="ignore"):
        return stream(X, y, predict, learn, batch, delay)


def judge(X, y, intervals):
    """Return the per cent covered, the per cent infinite, and the interval score.

    An infinite interval is scored as if it reached the largest residual so far.
    """
    reach = np.maximum.accumulate(np.abs(y - X[:, 0]))[N_CALIBRATION - 1 : -1, None]
    X, y = X[N_CALIBRATION:], y[N_CALIBRATION:]
    covered = (intervals[:, 0] <= y) & (y <= intervals[:, 1])
    finite = np.where(np.isfinite(intervals), intervals, X + reach * [-1, 1])
    score = interval_score(y, np.sort(finite), confidence_level=LEVEL)
    return 100 * covered.mean(), 100 * np.isinf(intervals).any(axis=1).mean(), score


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=3000)
    parser.add_argument("--runs", type=int, default=2)
    parser.add_argument("--delay", type=int, default=0)
    options, rng = parser.parse_args(), np.random.default_rng(0)
    print("Drift,Covered,Score,MAPIE covered,Infinite,Score,Its best setting")
    for drift in DRIFTS:
        runs = []
        for _ in range(options.runs):
            X, y = draw(drift, options.rows, rng)
            found = [ours(X, y, delay=options.delay)]
            found += [mapie(X, y, *one, delay=options.delay) for one in MAPIE_SETTINGS]
            runs.append([judge(X, y, intervals) for intervals in found])
        own, *peers = np.mean(runs, axis=0)
        best = int(np.argmin([score for *_, score in peers]))
        (gamma, moves), peer = MAPIE_SETTINGS[best], peers[best]
        print(
            f"{drift},{own[0]:.1f},{own[2]:.2f},{peer[0]:.1f},{peer[1]:.1f},"
            f"{peer[2]:.2f},{gamma:g}{' moving' * moves}",
            flush=True,
        )

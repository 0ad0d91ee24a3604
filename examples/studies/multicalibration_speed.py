"""Time and memory of a fit on 20 features, beside MCGrad's on the same rows.

Needs `pip install mcgrad==0.1.5`. Times are CPU seconds, so set OMP_NUM_THREADS=1. The
error is the root mean squared distance from the true risks of new rows.
"""

import time
import tracemalloc

import numpy as np
import pandas as pd
from multicalibration import mcgrad
from scipy.special import expit

from skcalib.recalibration import Multicalibrator

SIZES, PEER_SIZE = (25_000, 100_000, 400_000), 100_000


def draw(n_rows, seed):
    """The model misses a slope, a segment, and an effect of two features together."""
    rng = np.random.default_rng(seed)
    x, levels = rng.normal(size=(15, n_rows)), rng.choice(list("ABCDE"), (5, n_rows))
    features = pd.DataFrame({f"x{i}": column for i, column in enumerate([*x, *levels])})
    logits = x[0] + x[1] / 2 - 1
    missed = 0.3 * x[2] + (x[3] > 0) * (levels[0] == "C") + 0.4 * np.sign(x[4] * x[5])
    truth = expit(logits + missed)
    return features, expit(logits), rng.binomial(1, truth), truth


def ours(features, risk, y):
    fitted = Multicalibrator().fit(risk, y, features=features)
    return lambda features, risk: fitted.transform(risk, features=features)


if __name__ == "__main__":
    *new, _, truth = draw(50_000, seed=1)
    print(f"error as it is: {np.sqrt(np.mean((new[1] - truth) ** 2)):.4f}")
    print("method, rows, fit seconds, error, peak MB")
    for name, fit, size in (
        *(("Multicalibrator", ours, n) for n in SIZES),
        ("MCGrad", mcgrad, PEER_SIZE),
    ):
        given = draw(size, seed=0)[:3]
        # It sees NumPy's arrays but not LightGBM's, and can only slow our own fit.
        if fit is ours:
            tracemalloc.start()
        start = time.process_time()
        predict = fit(*given)
        seconds, peak = time.process_time() - start, tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        error = np.sqrt(np.mean((predict(*new) - truth) ** 2))
        megabytes = f"{peak / 1e6:.0f}" if peak else ""
        print(f"{name}, {size}, {seconds:.1f}, {error:.4f}, {megabytes}", flush=True)

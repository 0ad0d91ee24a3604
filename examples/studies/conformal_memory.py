"""Peak memory of CV+, and its bounds beside MAPIE's. Needs no data; Linux or macOS."""

import resource
import sys
import tracemalloc

import numpy as np
from sklearn.linear_model import LinearRegression

from skcalib.conformal import ConformalRegressor


def make_rows(n_rows):
    rng = np.random.default_rng(0)
    X, X_new = rng.normal(size=(2, n_rows, 10))
    return X, X.sum(axis=1) + rng.normal(size=n_rows), X_new


def peak_of_process():
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e6


def ours(X, y, X_new):
    model = ConformalRegressor(LinearRegression(), method="cv+", cv=5, random_state=0)
    return model.fit(X, y).predict_interval(X_new)


def mapie(X, y, X_new):
    from mapie.regression import CrossConformalRegressor

    model = CrossConformalRegressor(LinearRegression(), 0.9, cv=5, random_state=0)
    return model.fit_conformalize(X, y).predict_interval(X_new)[1][..., 0]


def measure(function, n_rows):
    rows, before = make_rows(n_rows), peak_of_process()
    tracemalloc.start()
    bounds = function(*rows)
    allocated = tracemalloc.get_traced_memory()[1] / 1e6
    tracemalloc.stop()
    print(
        f"{function.__name__}, {n_rows} x {n_rows}: allocates {allocated:.0f} MB; the "
        f"process's peak goes from {before:.0f} to {peak_of_process():.0f} MB"
    )
    return bounds


if __name__ == "__main__":
    measure(ours, 20_000)
    difference = np.abs(measure(ours, 5000) - measure(mapie, 5000)).max()
    print(f"Largest difference between the bounds: {difference:.1e}")

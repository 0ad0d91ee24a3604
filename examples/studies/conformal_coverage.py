"""Coverage of the conformal estimators beside MAPIE's, over many random splits.

Prints the tables of doc/results/conformal.rst. Name some of them to run only those.
"""

import argparse
import logging
import warnings
from collections import defaultdict

import numpy as np
import pandas as pd
from _reference import load_nhanes, load_support2
from mapie.classification import SplitConformalClassifier
from mapie.regression import (
    ConformalizedQuantileRegressor,
    CrossConformalRegressor,
    SplitConformalRegressor,
)
from scipy.special import expit
from scipy.stats import norm
from sklearn.datasets import load_digits
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.model_selection import LeaveOneOut
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

from skcalib.conformal import (
    ConformalClassifier,
    ConformalRegressor,
    SelectiveClassifier,
    SelectiveRegressor,
)
from skcalib.shift import DensityRatio

BANDS = ["8-19", "20-39", "40-59", "60-80"]
BOOSTING = HistGradientBoostingRegressor(max_iter=30, learning_rate=0.2, max_depth=3)


def pressure_data():
    """Return age, other features, and systolic pressure, of the complete rows."""
    columns = ["Age", "BMI", "Pulse", "Height", "Gender", "Race1", "BPSysAve"]
    table = load_nhanes()[columns].dropna()
    y = table.pop("BPSysAve").to_numpy(dtype=float)
    return pd.get_dummies(table, drop_first=True).to_numpy(dtype=float), y


def age_band(X):
    return np.digitize(X[:, 0], [20, 40, 60])


def three_parts(n_rows, seed):
    """Return half of the rows to train, a quarter to calibrate and one to test."""
    order = np.random.default_rng(seed).permutation(n_rows)
    return np.split(order, [n_rows // 2, 3 * n_rows // 4])


def judge_intervals(interval, X, y):
    low, high = interval.reshape(-1, 2).T
    hit = 100.0 * ((low <= y) & (y <= high))
    by_band = {name: hit[age_band(X) == k].mean() for k, name in enumerate(BANDS)}
    return {"All": hit.mean(), **by_band, "Width": (high - low).mean()}


def pressure(seed, X, y):
    train, held, test = three_parts(len(y), seed)
    seen = np.concatenate((train, held))
    cv = [(np.arange(len(train)), np.arange(len(train), len(seen)))]

    def ours(estimator, rows, **options):
        model = ConformalRegressor(estimator, random_state=seed, **options)
        return model.fit(X[rows], y[rows])

    def judge(model, rows=test):
        interval = model.predict_interval(X[rows])
        interval = interval[1] if isinstance(interval, tuple) else interval
        return judge_intervals(interval, X[rows], y[rows])

    split = ours(BOOSTING, seen, cv=cv)
    yield "split", judge(split)
    theirs = SplitConformalRegressor(split.estimator_).conformalize(X[held], y[held])
    yield "split, MAPIE", judge(theirs)
    yield "split, subgroup_by", judge(ours(BOOSTING, seen, subgroup_by=age_band))
    normalized = ours(Ridge(), seen, conformity_score="normalized")
    yield "split, normalized (ridge)", judge(normalized)

    quantile = ours(BOOSTING, seen, cv=cv, method="quantile")
    yield "quantile", judge(quantile)
    fitted = [*quantile.quantile_estimators_, quantile.estimator_]
    theirs = ConformalizedQuantileRegressor(fitted, prefit=True)
    yield "quantile, MAPIE", judge(theirs.conformalize(X[held], y[held]))

    # MAPIE's cost is the product of the two sizes, and the jackknife fits once a row.
    for method, folds, rows in ("cv+", 5, 2000), ("jackknife+", LeaveOneOut(), 100):
        rows, some = train[:rows], test[:1000]
        yield f"{method} (ridge)", judge(ours(Ridge(), rows, method=method), some)
        theirs = CrossConformalRegressor(Ridge(), cv=folds, random_state=seed)
        theirs.fit_conformalize(X[rows], y[rows])
        yield f"{method} (ridge), MAPIE", judge(theirs, some)
    banded = ours(Ridge(), seen, method="cv+", subgroup_by=age_band)
    yield "cv+ (ridge), subgroup_by", judge(banded)


SHIFTS = {
    "exponential": lambda X: np.exp((X[:, 0] - 80) / 25),
    "over 55": lambda X: expit((X[:, 0] - 55) / 5),
}


def shift(seed, X, y):
    train, held, test = three_parts(len(y), seed)
    fitted = FrozenEstimator(BOOSTING.fit(X[train], y[train]))
    draws = np.random.default_rng([seed, 1]).uniform(size=len(test))
    for name, chance in SHIFTS.items():
        new = test[draws < chance(X[test])]
        estimated = DensityRatio().fit(X[train], X_target=X[new])
        theirs = SplitConformalRegressor(fitted.estimator)
        intervals = {
            "MAPIE": theirs.conformalize(X[held], y[held]).predict_interval(X[new])[1]
        }
        ratios = {"no ratio": None, "true ratio": chance, "DensityRatio": estimated}
        for label, ratio in ratios.items():
            model = ConformalRegressor(fitted, density_ratio=ratio)
            intervals[label] = model.fit(X[held], y[held]).predict_interval(X[new])
        for label, interval in intervals.items():
            low, high = interval.reshape(-1, 2).T
            hit = (low <= y[new]) & (y[new] <= high)
            row = {"All": 100 * hit.mean(), "Width": (high - low).mean()}
            yield f"{name}, {label}", row


def support_data():
    table, died = load_support2()
    return pd.get_dummies(table).to_numpy(dtype=float), died


def deaths(seed, X, y):
    train, held, test = three_parts(len(y), seed)
    model = make_pipeline(SimpleImputer(), StandardScaler(), LogisticRegression())
    model.fit(X[train], y[train])

    def judge(sets):
        hit, died = 100.0 * sets[np.arange(len(test)), y[test]], y[test] == 1
        by_class = {"Survivors": hit[~died].mean(), "Deaths": hit[died].mean()}
        return {"All": hit.mean(), **by_class, "Size": sets.sum(axis=1).mean()}

    theirs = SplitConformalClassifier(model).conformalize(X[held], y[held])
    yield "lac, MAPIE", judge(theirs.predict_set(X[test])[1][..., 0])
    for by_class in False, True:
        for score in "lac", "aps", "raps":
            ours = ConformalClassifier(
                FrozenEstimator(model),
                conformity_score=score,
                class_conditional=by_class,
                random_state=seed,
            )
            sets = ours.fit(X[held], y[held]).predict_set(X[test])
            yield score + ", class_conditional" * by_class, judge(sets)


def trees(seed, X, y):
    train, held, test = three_parts(len(y), seed)
    models = {
        "tree": DecisionTreeClassifier(random_state=seed),
        "forest": RandomForestClassifier(20, random_state=seed),
    }
    for name, model in models.items():
        model.fit(X[train], y[train])
        for score in "aps", "raps":
            options = {"conformity_score": score, "random_state": seed}
            ours = ConformalClassifier(FrozenEstimator(model), **options)
            theirs = SplitConformalClassifier(model, **options)
            theirs.conformalize(X[held], y[held])
            for label, sets in (
                ("", ours.fit(X[held], y[held]).predict_set(X[test])),
                (", MAPIE", theirs.predict_set(X[test])[1][..., 0]),
            ):
                hit = sets[np.arange(len(test)), y[test]]
                row = {"All": 100 * hit.mean(), "Size": sets.sum(axis=1).mean()}
                yield f"{name}, {score}{label}", row


def selective(seed):
    """Judge each threshold by its true risk, on a fine grid of the one feature."""
    rng = np.random.default_rng(seed)
    grid = np.linspace(0, 1, 20_001)[1:, None]
    x = grid[:, 0]
    # Both models predict 0 everywhere, and are less sure as x grows.
    classifier = LogisticRegression().fit([[0], [0], [2], [2]], [0, 0, 0, 1])
    zero, identity = (LinearRegression().fit([[0], [1]], [0, k]) for k in (0, 1))
    sure = SelectiveClassifier(FrozenEstimator(classifier))
    near = SelectiveRegressor(
        FrozenEstimator(zero), tolerance=1, spread_estimator=FrozenEstimator(identity)
    )
    error_rates = {
        "classifier, rising": (sure, x / 2),
        "classifier, wavy": (sure, 0.1 + 0.06 * np.sin(40 * x)),
        "classifier, flat at 10.1%": (sure, np.full(len(x), 0.101)),
        "regressor, rising": (near, 2 * norm.sf(1 / (2 * x))),
    }
    for name, (model, error_rate) in error_rates.items():
        for n_rows in 500, 5000:
            rows = rng.integers(len(x), size=n_rows)
            y = (rng.uniform(size=n_rows) < error_rate[rows]).astype(int)
            if model is near:
                y = rng.normal(0, 2 * x[rows])
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "risk=.* cannot be met")
                accepted = model.fit(grid[rows], y).accept(grid)
            running = np.cumsum(error_rate) / np.arange(1, len(x) + 1)
            row = {
                "Risk exceeded": 100.0
                * (accepted.any() and error_rate[accepted].mean() > 0.1),
                "Accepted": 100 * accepted.mean(),
                "Best possible": 100 * x[running <= 0.1].max(initial=0),
                "None accepted": 100.0 * (not accepted.any()),
            }
            yield f"{name}, n = {n_rows}", row


STUDIES = {
    "pressure": (pressure, pressure_data),
    "shift": (shift, pressure_data),
    "deaths": (deaths, support_data),
    "trees": (trees, lambda: load_digits(return_X_y=True)),
    "selective": (selective, tuple),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", default=STUDIES, help=", ".join(STUDIES))
    parser.add_argument("--splits", type=int, default=200)
    arguments = parser.parse_args()
    logging.disable(logging.INFO)  # MAPIE logs each pair of quantiles that cross
    for name in arguments.tables:
        study, load = STUDIES[name]
        data, rows = load(), defaultdict(list)
        for seed in range(arguments.splits):
            for label, row in study(seed, *data):
                rows[label].append(row)
        runs = {label: pd.DataFrame(each) for label, each in rows.items()}
        means = pd.DataFrame({label: run.mean() for label, run in runs.items()}).T
        error = max(
            run.sem().drop(["Width", "Size"], errors="ignore").max()
            for run in runs.values()
        )
        print(f"{name}: {len(data[0])} rows" if data else name)
        print(means.to_csv(float_format="%.2f", index_label="Method"), end="")
        print(f"Largest standard error: {error:.2f} points\n", flush=True)


if __name__ == "__main__":
    main()

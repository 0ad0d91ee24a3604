"""Intervals for positive, skewed targets beside MAPIE's and crepes', over many splits.

Prints the tables of doc/results/skewed_intervals.rst. Name some to run only those.
"""

import argparse
import logging
import warnings
from collections import defaultdict

import numpy as np
import pandas as pd
from _reference import load_support2, load_table
from conformal_coverage import pressure_data
from crepes import ConformalPredictiveSystem
from crepes import ConformalRegressor as CrepesRegressor
from crepes.extras import MondrianCategorizer
from lightgbm import LGBMRegressor
from mapie.regression import ConformalizedQuantileRegressor, SplitConformalRegressor
from sklearn.base import clone
from sklearn.compose import TransformedTargetRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import Ridge
from sklearn.preprocessing import StandardScaler

from skcalib.conformal import ConformalRegressor, predict_interval
from skcalib.metrics import interval_score
from skcalib.recalibration import QuantileRecalibrator, RecalibratedRegressor

BOOSTER = LGBMRegressor(
    n_estimators=20,
    learning_rate=0.25,
    num_leaves=8,
    max_bin=31,
    subsample_for_bin=1000,
    force_row_wise=True,
    n_jobs=1,
    verbose=-1,
)
POSITIVE = 0, None


def support_data(target):
    """Return what is known at admission, for the patients with a positive target."""
    y = load_table("clinical/support2.csv.gz")[target].to_numpy(dtype=float)
    features = pd.get_dummies(load_support2()[0], drop_first=True)
    return features.fillna(features.median()).to_numpy(dtype=float)[y > 0], y[y > 0]


def on_log_scale(regressor):
    return TransformedTargetRegressor(regressor, func=np.log, inverse_func=np.exp)


def jackknife(X, y, train, test):
    """It fits once for each row, so it gets a linear model and 99 rows."""
    X, rows = StandardScaler().fit(X[train]).transform(X), train[:99]
    model = ConformalRegressor(
        Ridge(100), method="jackknife+", conformity_score="signed"
    )
    return predict_interval(on_log_scale(model).fit(X[rows], y[rows]), X[test])


def methods(seed, X, y, train, held, test):
    """Yield a name and intervals. Whatever needs one model gets the same one."""
    seen = np.concatenate((train, held))
    cv = [(np.arange(len(train)), np.arange(len(train), len(seen)))]

    def ours(estimator=BOOSTER, scale=clone, **options):
        rows = held if isinstance(estimator, FrozenEstimator) else seen
        model = ConformalRegressor(estimator, random_state=seed, **{"cv": cv} | options)
        return scale(model).fit(X[rows], y[rows])

    def judged(model):
        return predict_interval(model, X[test])

    for suffix, scale in ("", clone), (", log", on_log_scale):
        limits = {} if suffix else {"bounds": POSITIVE}
        normalized = ours(scale=scale, conformity_score="normalized", **limits)
        inner = getattr(normalized, "regressor_", normalized)
        frozen, spread = map(
            FrozenEstimator, (inner.estimator_, *inner.spread_estimators_)
        )
        yield f"absolute{suffix}", judged(ours(frozen, scale))
        yield f"normalized{suffix}", judged(normalized)
        signed = {"conformity_score": "signed", **limits}
        yield f"signed{suffix}", judged(ours(frozen, scale, **signed))
        yield (
            f"signed with a spread{suffix}",
            judged(ours(frozen, scale, spread_estimator=spread, **signed)),
        )
        quantile = ours(scale=scale, method="quantile", **limits)
        yield f"quantile{suffix}", judged(quantile)
        if not suffix:
            yield (
                "relative",
                judged(ours(frozen, conformity_score="relative", **limits)),
            )
            raw, raw_spread, ends = frozen.estimator, spread, quantile
    yield "cv+, signed, log", judged(ours(scale=scale, method="cv+", cv=3, **signed))
    yield "jackknife+, signed, log", jackknife(X, y, train, test)
    yield "upper bound, log", judged(ours(frozen, scale, side="upper"))
    saved = np.column_stack([end.predict(X) for end in ends.quantile_estimators_])
    apart = ConformalRegressor(
        "precomputed", method="quantile", **signed, bounds=POSITIVE
    )
    yield (
        "quantile, signed",
        apart.fit(saved[held], y[held]).predict_interval(saved[test]),
    )
    recalibrated = RecalibratedRegressor(BOOSTER, QuantileRecalibrator(), cv=2)
    yield "recalibrated, log", judged(scale(recalibrated).fit(X[seen], y[seen]))

    def mapie(model):
        return model.conformalize(X[held], y[held]).predict_interval(X[test])[1][..., 0]

    yield "MAPIE, absolute", mapie(SplitConformalRegressor(raw))
    try:
        gamma = mapie(SplitConformalRegressor(raw, conformity_score="gamma"))
    except ValueError:  # it refuses a prediction that is not positive
        pass
    else:
        yield "MAPIE, gamma", gamma
    fitted = [*ends.quantile_estimators_, ends.estimator_]
    yield "MAPIE, quantile", mapie(ConformalizedQuantileRegressor(fitted, prefit=True))

    known, new = raw.predict(X[held]), raw.predict(X[test])
    residuals, options = y[held] - known, {"confidence": 0.9, "y_min": 0}
    spreads = raw_spread.predict(X)
    spreads = np.maximum(spreads, 0.1 * spreads[held].mean())
    sigmas, new_sigmas = spreads[held], spreads[test]
    theirs = CrepesRegressor().fit(residuals, sigmas=sigmas)
    yield "crepes, normalized", theirs.predict_int(new, sigmas=new_sigmas, **options)
    bands = MondrianCategorizer().fit(raw.predict(X[train]), f=np.ravel, no_bins=5)
    theirs = ConformalPredictiveSystem().fit(residuals, bins=bands.apply(known))
    yield (
        "crepes, Mondrian system",
        theirs.predict_int(new, bins=bands.apply(new), **options),
    )
    yield None, new


def judge(interval, y, fifths, side):
    low, high = interval.T
    hit = 100.0 * ((low <= y) & (y <= high))
    return {
        "Coverage": hit.mean(),
        **{k: hit[fifths == k].mean() for k in range(5)},
        "Width": (high - low).mean(),
        "Score": interval_score(y, np.sort(interval), confidence_level=0.9, side=side),
        "Negative": 100 * (low < 0).mean(),
    }


def study(X, y, n_splits):
    rows = defaultdict(list)
    for seed in range(n_splits):
        np.random.seed(seed)  # noqa: NPY002, since crepes breaks ties by it
        order = np.random.default_rng(seed).permutation(len(y))
        train, held, test = np.split(order, [len(y) * 3 // 5, len(y) * 4 // 5])
        intervals = dict(methods(seed, X, y, train, held, test))
        fifths = intervals.pop(None).argsort().argsort() * 5 // len(test)
        for name, interval in intervals.items():
            side = "upper" if name.startswith("upper") else "both"
            rows[name].append(judge(interval, y[test], fifths, side))
    runs = {name: pd.DataFrame(each) for name, each in rows.items()}
    table = pd.DataFrame({name: run.mean() for name, run in runs.items()}).T
    table.insert(1, "Worst fifth", table[list(range(5))].min(axis=1))
    table["Splits"] = [len(run) for run in runs.values()]
    error = max(run["Coverage"].sem() for run in runs.values())
    return table.drop(columns=range(5)), error


DATA = {
    "charges": lambda: support_data("charges"),
    "stay": lambda: support_data("slos"),
    "pressure": pressure_data,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", default=DATA, help=", ".join(DATA))
    parser.add_argument("--splits", type=int, default=200)
    arguments = parser.parse_args()
    logging.disable(logging.INFO)  # MAPIE logs each pair of quantiles that cross
    warnings.filterwarnings("ignore", "X does not have valid feature names")
    for name in arguments.tables:
        X, y = DATA[name]()
        table, error = study(X, y, arguments.splits)
        print(f"{name}: {len(y)} rows")
        print(table.to_csv(float_format="%.2f", index_label="Method"), end="")
        print(f"Largest standard error of a coverage: {error:.2f} points\n", flush=True)


if __name__ == "__main__":
    main()

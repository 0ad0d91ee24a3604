"""Multicalibrator beside the default recalibrator and MCGrad, on three cohorts.

Needs `pip install mcgrad==0.1.5`. A folder as the argument keeps the models' and
MCGrad's results for the next run.
"""

import sys

import numpy as np
import pandas as pd
from _multicalibration_tasks import SIZES, cohorts, predictions, split
from joblib import Memory
from mcgrad.methods import MCGrad

from skcalib.recalibration import AutoRecalibrator, Multicalibrator

SEEDS, FIRST_BLIND_SEED = range(8), 4
LEAST_SEGMENT = 0.05  # of the test rows


def mcgrad(features, risk, y):
    """Fit MCGrad with its defaults, and return a function that predicts."""
    numbers = list(features.select_dtypes("number"))
    texts = [name for name in features if name not in numbers]
    columns = {
        "prediction_column_name": "risk",
        "numerical_feature_column_names": numbers,
        "categorical_feature_column_names": texts,
    }

    def frame(table, **more):
        filled = {name: table[name].astype(object).fillna("missing") for name in texts}
        return table.assign(**filled, **more).reset_index(drop=True)

    fitted = MCGrad().fit(
        frame(features, risk=risk, y=y), label_column_name="y", **columns
    )
    return lambda features, risk: fitted.predict(frame(features, risk=risk), **columns)


def mcgrad_risks(features, risk, y, new_features, new_risk):
    return mcgrad(features, risk, y)(new_features, new_risk)


def conditions(features):
    """Return a 0/1 column for each level, each third of a number, and each gap."""
    thirds = {
        name: pd.qcut(column, 3, duplicates="drop") if column.nunique() > 5 else column
        for name, column in features.select_dtypes("number").items()
    }
    table = features.assign(**thirds).astype("category")
    marks = pd.get_dummies(table, dummy_na=True, dtype=float).to_numpy()
    return marks[:, marks.mean(axis=0) >= LEAST_SEGMENT]


def worst_gap(marks, y, risk):
    """Return the largest observed minus expected, over one or two conditions."""
    sizes, sums = marks.T @ marks, marks.T @ (marks * (y - risk)[:, np.newaxis])
    large = sizes >= LEAST_SEGMENT * len(y)
    return np.abs(sums[large] / sizes[large]).max()


def cells(memory):
    for name, cohort in cohorts():
        for seed in SEEDS:
            train, calibration, test = split(cohort, seed)
            new, y_new = cohort.features.iloc[test], cohort.y[test]
            marks, rng = conditions(new), np.random.default_rng(seed)
            others = np.append(calibration, test)
            for model, risks in memory.cache(predictions)(
                cohort, train, others
            ).items():
                as_it_is = risks[len(calibration) :]
                for size in SIZES:
                    rows = calibration[:size]
                    features, risk, y = (
                        cohort.features.iloc[rows],
                        risks[: len(rows)],
                        cohort.y[rows],
                    )
                    groups = None if cohort.patient is None else cohort.patient[rows]
                    default = AutoRecalibrator().fit(risk, y, groups=groups)
                    ours = Multicalibrator().fit(
                        risk, y, groups=groups, features=features
                    )
                    answers = {
                        "as it is": as_it_is,
                        "default": default.transform(as_it_is),
                        "MCGrad": memory.cache(mcgrad_risks)(
                            features, risk, y, new, as_it_is
                        ),
                        "Multicalibrator": ours.transform(as_it_is, features=new),
                    }
                    cell = {"cohort": name, "model": model, "rows": size, "seed": seed}
                    before = np.mean((as_it_is - y_new) ** 2)
                    for method, answer in answers.items():
                        change = np.mean((answer - y_new) ** 2) / before - 1
                        gap = worst_gap(marks, y_new, answer)
                        yield cell | {"method": method, "brier": change, "gap": gap}
                    # What chance alone leaves, if the last risks are the true ones.
                    drawn = rng.binomial(1, answer)
                    yield cell | {
                        "method": "chance",
                        "gap": worst_gap(marks, drawn, answer),
                    }


def main(cache=None):
    results = pd.DataFrame(cells(Memory(cache, verbose=0)))
    keys = ["cohort", "model", "rows"]
    for value, digits in ("brier", "%+.2f"), ("gap", "%.1f"):
        table = 100 * results.pivot_table(value, keys, "method", sort=False)
        print(table.to_csv(float_format=digits), table.mean().round(2), sep="\n")
    runs = 100 * results.pivot_table("brier", [*keys, "seed"], "method")
    blind = runs.query("seed >= @FIRST_BLIND_SEED")
    for title, some in ("All splits", runs), ("Blind splits", blind):
        print(title, some.mean().round(2).to_dict())
        for method in "MCGrad", "Multicalibrator":
            excess = some[method] - some["default"]
            worst = excess.groupby(keys).mean().max()
            print(
                f"  {method} less default: cell {worst:+.2f}, run {excess.max():+.2f}"
            )
    by_seed = (runs["Multicalibrator"] - runs["MCGrad"]).groupby("seed").mean()
    print("Multicalibrator minus MCGrad, by seed:", by_seed.round(2).tolist())


if __name__ == "__main__":
    main(*sys.argv[1:])

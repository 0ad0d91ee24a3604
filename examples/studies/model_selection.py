"""Rules for ``refit`` in real searches, judged on rows that the search has not seen."""

import warnings
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from _searches import searches
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline

from skcalib.metrics import calibration_error, get_scorer
from skcalib.model_selection import refit_best_calibrated

HELD_OUT_ROWS = 8000
# Candidates "truly differ" if one that competes has this much less held-out error.
TRUE_GAP = 0.02
SCORING = {
    "brier": "neg_brier_score",
    "error": get_scorer("neg_squared_calibration_error"),
}


def run(search, seed):
    """Return the search's results, and each candidate's held-out scores."""
    rows = np.random.default_rng(seed).permutation(len(search.y))
    train, rest = rows[: search.n_rows], rows[search.n_rows :][:HELD_OUT_ROWS]
    X, y = search.X[train], search.y[train]
    grid = GridSearchCV(
        Pipeline([("model", search.candidates[0])]),
        {"model": search.candidates},
        scoring=SCORING,
        refit=False,
        error_score="raise",
    )
    held_out = []
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        results = grid.fit(X, y).cv_results_
        for candidate in search.candidates:
            proba = clone(candidate).fit(X, y).predict_proba(search.X[rest])
            brier = np.square(proba - np.eye(proba.shape[1])[search.y[rest]]).sum(1)
            held_out.append((brier.mean(), calibration_error(search.y[rest], proba)))
    return results, np.array(held_out)


def compare(results, held_out):
    """Set the rule, and the lowest estimated error, beside the best Brier score."""
    brier, error = held_out.T
    means = results["mean_test_brier"]
    best = means.argmax()
    # The deviation over five splits has ddof=0, so this is the standard error.
    near = np.flatnonzero(means >= means[best] - results["std_test_brier"][best] / 2)
    rule = refit_best_calibrated("brier", "error")(results)
    lowest = near[results["mean_test_error"][near].argmax()]
    return {
        "differ": error[best] - error[near].min() > TRUE_GAP,
        "left, %": 100 * (rule != best),
        "Brier, %": 100 * (brier[rule] / brier[best] - 1),
        "error by Brier": error[best],
        "error by the rule": error[rule],
        "lowest: Brier, %": 100 * (brier[lowest] / brier[best] - 1),
        "lowest: error": error[lowest],
    }


def summary(table):
    parts = {
        **dict(list(table.groupby("kind", sort=False))),
        "all": table,
        "candidates truly differ": table[table["differ"]],
        "they do not": table[~table["differ"]],
        "the rule left": table[table["left, %"] > 0],
    }
    return pd.DataFrame(
        {"searches": len(part), **part.drop(columns=["kind", "differ"]).mean()}
        for part in parts.values()
    ).set_axis(list(parts))


if __name__ == "__main__":
    with TemporaryDirectory() as memory:
        table = pd.DataFrame(
            {"kind": search.kind, **compare(*run(search, seed))}
            for search in searches(memory)
            for seed in range(search.n_samples)
        )
    print(summary(table).round(4).to_csv())

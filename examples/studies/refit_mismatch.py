"""How far the refitted model's mean risk strays, and whether ``fit`` says so.

Each sample has 2,000 rows with about 3% events. The mean risk on new rows is set beside
the sample's own event rate, which is all that a recalibrator can know.
"""

import warnings

import numpy as np
import pandas as pd
from imblearn.pipeline import make_pipeline
from imblearn.under_sampling import RandomUnderSampler
from lightgbm import LGBMClassifier
from scipy.special import expit
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier

from skcalib.recalibration import RecalibratedClassifier

N_SAMPLES = 20
BOOSTER = LGBMClassifier(n_estimators=20, min_child_samples=10, n_jobs=1, verbose=-1)
SAMPLER = RandomUnderSampler(random_state=0)
MODELS = {
    "undersampled logistic": make_pipeline(SAMPLER, LogisticRegression()),
    "undersampled boosting": make_pipeline(SAMPLER, BOOSTER),
    "logistic, C=0.001": LogisticRegression(C=0.001),
    "logistic": LogisticRegression(),
    "boosting": BOOSTER,
    "forest": RandomForestClassifier(10, random_state=0),
    "naive Bayes": GaussianNB(),
    "neighbors": KNeighborsClassifier(15),
}


def draw(n_rows, rng):
    X = rng.normal(size=(n_rows, 6))
    risk = expit(X[:, :3] @ [1.2, 0.8, 0.5] - 4.5)
    return X, rng.binomial(1, risk), risk


def trial(model, seed):
    rng, found = np.random.default_rng(seed), {}
    (X, y, _), (new, _, risk) = draw(2000, rng), draw(5000, rng)
    with warnings.catch_warnings(record=True, action="always") as caught:
        for name, ensemble in ("refitted", False), ("ensemble", True):
            fitted = RecalibratedClassifier(model, ensemble=ensemble).fit(X, y)
            proba = fitted.predict_proba(new)[:, 1]
            found[f"{name} off"] = abs(proba.mean() / y.mean() - 1)
            found[f"{name} Brier"] = np.mean((proba - risk) ** 2 + risk * (1 - risk))
    return found | {"warned": any("ensemble=True" in str(w.message) for w in caught)}


if __name__ == "__main__":
    print("model, then samples: over 30% off, of those warned, under 10% off, of those")
    print("warned, over 30% off with ensemble; and its change in Brier score, in %")
    for name, model in MODELS.items():
        table = pd.DataFrame(trial(model, seed) for seed in range(N_SAMPLES))
        far, near = table["refitted off"] > 0.3, table["refitted off"] < 0.1
        counts = far, far & table["warned"], near, near & table["warned"]
        counts = [int(rows.sum()) for rows in (*counts, table["ensemble off"] > 0.3)]
        change = table["ensemble Brier"].mean() / table["refitted Brier"].mean() - 1
        print(f'"{name}"', *counts, f"{100 * change:+.1f}", sep=",", flush=True)

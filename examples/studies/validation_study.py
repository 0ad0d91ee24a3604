"""Corrected performance against fresh data, and prediction intervals against new sites.

python examples/studies/validation_study.py optimism [--runs N] [SETTING ...]
python examples/studies/validation_study.py sites [--runs 150] [SETTING ...]
"""

import argparse
import warnings
from functools import cache

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy.special import expit, ndtri
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sksurv.linear_model import CoxPHSurvivalAnalysis

from skcalib.model_selection import internal_validation
from skcalib.survival import HorizonClassifier, at_horizon
from skcalib.verification import estimate_measures, pool_sites

SHORT = {
    "observed_expected_ratio": "O/E",
    "calibration_intercept": "intercept",
    "calibration_slope": "slope",
    "roc_auc_score": "AUC",
    "brier_score_loss": "Brier",
}
CORRECTED, POOLED = list(SHORT)[2:], list(SHORT)[:4]
LOGISTIC = LogisticRegression(C=1e6, solver="newton-cholesky")
FOREST = RandomForestClassifier(40, min_samples_leaf=3, random_state=0)
# The model, the rows, the rows of each patient, and the runs.
MODELS = {
    "logistic, 200": (LOGISTIC, 200, 1, 100),
    "logistic, 500": (LOGISTIC, 500, 1, 60),
    "logistic, 4 rows each": (LOGISTIC, 800, 4, 60),
    "Cox": (HorizonClassifier(CoxPHSurvivalAnalysis(), 1), 300, 1, 60),
    "forest": (FOREST, 500, 1, 40),
}
COEFFICIENTS = np.array([0.7, -0.6, 0.5, 0.4, -0.3, 0, 0, 0, 0, 0])
# The sites, their mean number of rows, and how much they differ.
SITES = {
    "10 of 2,000": (10, 2000, 1),
    "10 of 500": (10, 500, 1),
    "20 of 500": (20, 500, 1),
    "40 of 500": (40, 500, 1),
    "10 of 500, alike": (10, 500, 0.33),
    "20 of 500, alike": (20, 500, 0.33),
    "20 of 60": (20, 60, 1),
}
NORMAL = ndtri((np.arange(2000) + 0.5) / 2000)


def cohort(n_rows, rng, rows_each=1):
    """Return features, event times whose risk by 1 is about 25%, and the patients."""
    groups = np.arange(n_rows) // rows_each
    shared = 0.8 * (rows_each > 1)
    own, patient = rng.standard_normal((2, n_rows, 11))
    latent = (1 - shared) ** 0.5 * own + shared**0.5 * patient[groups]
    X, risk = latent[:, 1:], expit(latent[:, 1:] @ COEFFICIENTS - 1.4)
    survival = np.interp(latent[:, 0], NORMAL, 1 - (np.arange(2000) + 0.5) / 2000)
    return X, np.log(survival) / np.log1p(-risk), groups


def one_development(name, seed):
    """Return what each method says of one cohort, beside the truth for its model."""
    (model, n_rows, rows_each, _) = MODELS[name]
    rng = np.random.default_rng(seed)
    X, time, groups = cohort(n_rows, rng, rows_each)
    y = time <= 1
    if isinstance(model, HorizonClassifier):
        lost = rng.exponential(2, n_rows)
        y = at_horizon(np.minimum(time, lost), time <= lost, 1)
    new_X, new_time, _ = cohort(10_000, rng)
    risk = clone(model).fit(X, y).predict_proba(new_X)[:, 1]
    fresh, found = estimate_measures(new_time <= 1, risk, measures=CORRECTED), {}
    for method in "cv", "bootstrap":
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            result = internal_validation(
                *(model, X, y),
                method=method,
                n_resamples=5 if (model, method) == (FOREST, "bootstrap") else 20,
                measures=CORRECTED,
                groups=groups,
                random_state=rng,
            )
        for measure, own in result.items():
            true, short = fresh[measure].value, SHORT[measure]
            found[short, "fresh"], found[short, "apparent"] = true, own.apparent
            found[short, method] = own.value
            found[short, f"{method} error"] = own.value - true
            found[short, f"{method} covers"] = 100 * (own.low <= true <= own.high)
    found["slope", "warned"] = 100 * any("memorizes" in str(w.message) for w in caught)
    return found


def optimism(name, n_runs):
    seeds = range(n_runs or MODELS[name][-1])
    runs = pd.DataFrame([one_development(name, seed) for seed in seeds])
    runs.columns = pd.MultiIndex.from_tuples(runs.columns)
    table = runs.mean().unstack(sort=False)
    for method in "cv", "bootstrap":
        table[f"{method} s.e."] = runs.sem().xs(f"{method} error", level=1)
    return table


def site(spread, rng, normal):
    """Return predicted and true risks, for a site's own case mix, level and slope."""
    mix, level, slope = spread * rng.standard_normal(3) * [0.15, 0.3, 0.15]
    score = 1.3 * np.exp(mix) * normal
    return expit(score - 2), expit((0.9 + slope) * score - 2 + level)


@cache
def true_values(spread, n_sites):
    """Return the measures of many sites, each by quadrature."""
    rng, y, found = np.random.default_rng(0), np.repeat([1, 0], len(NORMAL)), []
    for _ in range(n_sites if spread else 1):
        risk, true = site(spread, rng, NORMAL)
        weights = np.append(true, 1 - true)
        own = estimate_measures(
            y, np.tile(risk, 2), measures=POOLED, sample_weight=weights
        )
        found.append([own[name].value for name in POOLED])
    return np.array(found).T


def one_validation(name, truth, seed):
    """Return the share of new sites in each 95% prediction interval, and its I2."""
    (n_sites, n_rows, spread), rng = SITES[name], np.random.default_rng(seed)
    sizes = (n_rows * rng.uniform(0.4, 1.6, n_sites)).astype(int)
    risk, true = np.hstack([site(spread, rng, rng.standard_normal(n)) for n in sizes])
    y, sites = rng.random(len(true)) < true, np.repeat(np.arange(n_sites), sizes)
    pooled, found = pool_sites(y, risk, sites, confidence_level=0.95), {}
    for own, values in zip(pooled.values(), truth, strict=True):
        for kind in "prediction", "cautious":
            low, high = getattr(own, f"{kind}_low"), getattr(own, f"{kind}_high")
            inside = (low <= values) & (values <= high)
            found[SHORT[own.name], kind] = 100 * inside.mean()
            found[SHORT[own.name], f"{kind} width"] = high - low
        found[SHORT[own.name], "I2"] = 100 * own.i2
    return found


def sites(name, n_runs):
    truth = true_values(SITES[name][2], 500)
    runs = pd.DataFrame([one_validation(name, truth, s + 1) for s in range(n_runs)])
    runs.columns = pd.MultiIndex.from_tuples(runs.columns)
    table = runs.mean().unstack(sort=False)
    return table.assign(**{"s.e.": runs.sem().xs("prediction", level=1)})


def main():
    studies = {"optimism": (optimism, MODELS, None), "sites": (sites, SITES, 150)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", choices=studies)
    parser.add_argument("settings", nargs="*")
    parser.add_argument("--runs", type=int)
    parser.add_argument("--jobs", type=int, default=2)
    given = parser.parse_intermixed_args()
    study, settings, n_runs = studies[given.study]
    names = given.settings or list(settings)
    tasks = (delayed(study)(name, given.runs or n_runs) for name in names)
    tables = Parallel(given.jobs, return_as="generator")(tasks)
    for name, table in zip(names, tables, strict=True):
        print(f"{name}\n{table.to_string(float_format='%.4f')}\n", flush=True)


if __name__ == "__main__":
    main()

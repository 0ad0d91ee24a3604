"""Tasks for the recalibration benchmark: a name, probabilities and labels each."""

import warnings

import numpy as np
import pandas as pd
from _reference import (
    load_arrays,
    load_diabetes130,
    load_nhanes,
    load_support2,
    load_table,
)
from scipy.optimize import brentq
from scipy.special import expit, softmax
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

_NHANES_FEATURES = [
    *("Age", "Gender", "Education", "Poverty", "BMI", "Pulse", "BPSysAve", "BPDiaAve"),
    *("DirectChol", "TotChol", "PhysActive", "Smoke100", "SleepHrsNight"),
]
_DIABETES_FEATURES = [
    *("age", "time_in_hospital", "num_lab_procedures", "num_procedures", "insulin"),
    *("num_medications", "number_outpatient", "number_emergency", "number_inpatient"),
    *("number_diagnoses", "admission_type_id", "discharge_disposition_id"),
]


def published_tasks():
    """Yield the 14 sets of stored predictions."""
    for name in "cifar10_vgg16", "cleanlab_20news", "cleanlab_imdb", "cleanlab_mnist":
        data = load_arrays(f"predictions/{name}.npz")
        proba = data["probs"].clip(0, 1).astype(float)
        proba /= proba.sum(axis=1, keepdims=True)
        yield name, _one_column_if_binary(proba), data["labels"].astype(int)
    for name in "densenet40_c100", "imagenet_densenet161", "imagenet_resnet34":
        table = load_table(f"predictions/top1_{name}.csv.gz")
        right = table["true_label"] == table["pred_label"]
        yield name, table["confidence"].to_numpy(), right.to_numpy(dtype=int)
    for name, outcome, columns in (
        ("models", "hospdead", "forest boosting naive_bayes neighbors logistic"),
        ("six_months", "alive_6m", "model physician"),
    ):
        table = load_table(f"predictions/support2_{name}.csv.gz")
        for column in columns.split():
            rows = table.dropna(subset=column)
            yield (
                f"support2 {column}",
                rows[column].to_numpy(),
                rows[outcome].to_numpy(),
            )


def further_tasks():
    """Yield held-out predictions of eight models on each of four data sets."""
    for name, *problem in (
        ("nhanes diabetes", *_nhanes("Diabetes"), 3000),
        ("nhanes race", *_nhanes("Race1"), 3000),
        ("diabetes130", *_readmission(), 5000),
        ("mnist", *_mnist(), 1000),
    ):
        yield from _predictions(name, *problem, _models())


def hard_tasks():
    """Yield 28 tasks with rare events, calibrated models or several classes."""
    for name, *problem in (
        ("readmission 3%", *_thinned(*_readmission(), 0.03), 20_000),
        ("nhanes diabetes 5%", *_thinned(*_nhanes("Diabetes"), 0.05), 4000),
        ("nhanes education", *_nhanes("Education"), 3000),
        ("support2 disease", *_support2("dzgroup"), 3000),
        ("ppg rhythm", *_ppg(), 3000),
    ):
        yield from _predictions(name, *problem, _careful_models())
    yield _gusto(0.03)
    for rate, spread in (0.01, 1), (0.03, 0.7), (0.03, 2), (0.1, 1), (0.3, 1.5):
        yield _simulated(rate, spread)
    yield _simulated(0.01, 3)
    yield _simulated(0.03, 1.5, shift=1)
    yield _simulated(0.03, 1.5, shift=-1)
    yield _simulated(0.03, 1, slope=2)
    yield _simulated(0.01, 1.5, shift=4.6)
    yield _simulated_classes(3, 1.5, imbalance=2)
    yield _simulated_classes(10, 4, imbalance=0)


def unseen_tasks():
    """Yield 14 more of that kind, which played no part in the default's design."""
    for name, *problem in (
        ("support2 death 4%", *_thinned(*_support2("hospdead"), 0.04), 3000),
        ("nhanes marital status", *_nhanes("MaritalStatus"), 3000),
        ("nhanes health", *_nhanes("HealthGen"), 3000),
    ):
        yield from _predictions(name, *problem, _careful_models())
    yield _gusto(0.015)
    yield _simulated(0.02, 1.5)
    yield _simulated(0.05, 2.5)
    yield _simulated(0.05, 1.5, slope=0.6, shift=0.7)
    yield _simulated_classes(5, 2.5, imbalance=1)


def _predictions(name, X, y, n_train, models):
    rows = np.random.default_rng(0).permutation(len(y))
    train, rest = rows[:n_train], rows[n_train : n_train + 10_000]
    for model_name, model in models.items():
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            proba = model.fit(X[train], y[train]).predict_proba(X[rest])
        yield f"{name} {model_name}", _one_column_if_binary(proba), y[rest]


def _nhanes(outcome):
    rows = load_nhanes().query("Age >= 20").dropna(subset=outcome)
    features = [name for name in _NHANES_FEATURES if name != outcome]
    return _numeric(rows[features]), rows[outcome].cat.codes.to_numpy(dtype=int)


def _readmission():
    X, y, patient = load_diabetes130()
    first_stay = np.unique(patient, return_index=True)[1]
    return _numeric(X.loc[first_stay, _DIABETES_FEATURES]), y[first_stay]


def _mnist():
    digits = load_arrays("shift/mnist_5k.npz")
    small = digits["images"].reshape(-1, 7, 4, 7, 4).mean(axis=(2, 4)) / 64
    return small.reshape(-1, 49), digits["labels"].astype(int)


def _support2(outcome):
    X, y = load_support2()
    if outcome == "dzgroup":
        y = X[outcome].cat.codes.to_numpy(dtype=int)
        X = X.drop(columns=["dzgroup", "dzclass", "ca"])
    return _numeric(X), y


def _ppg():
    data = load_arrays("ppg/ppg_arrhythmia.npz")
    spectrum = np.abs(np.fft.rfft(data["ppg"]))[:, 1:81].reshape(-1, 20, 4).mean(axis=2)
    return _numeric(pd.DataFrame(np.log1p(spectrum))), data["labels"].astype(int)


def _thinned(X, y, rate):
    """Drop events at random until they have this rate."""
    events = np.random.default_rng(0).permutation(np.flatnonzero(y))
    kept = np.ones(len(y), dtype=bool)
    kept[events[round((y == 0).sum() * rate / (1 - rate)) :]] = False
    return X[kept], y[kept]


def _gusto(rate):
    """Return a published model's risks, corrected for the events that are dropped."""
    table = load_table("validation/gusto_regions.csv.gz")
    p, y = _thinned(table["p"].to_numpy(), table["day30"].to_numpy(), rate)
    kept = y.sum() / table["day30"].sum()
    return f"gusto {rate:.1%}", kept * p / (kept * p + 1 - p), y


def _simulated(rate, spread, slope=1, shift=0):
    """Return normal log-odds; the model multiplies them about their mean and shifts."""
    rng = np.random.default_rng([round(1000 * rate), round(10 * spread)])
    z = spread * rng.standard_normal(20_000)
    mean = brentq(lambda mean: expit(mean + z).mean() - rate, -20, 20)
    kind = "calibrated" if (slope, shift) == (1, 0) else f"slope {slope} shift {shift}"
    y = rng.binomial(1, expit(mean + z))
    return f"{kind} {rate:.0%} spread {spread}", expit(mean + slope * z + shift), y


def _simulated_classes(n_classes, spread, imbalance):
    rng = np.random.default_rng(n_classes)
    z = spread * rng.standard_normal((20_000, n_classes))
    z -= imbalance * np.arange(n_classes)
    y = (z + rng.gumbel(size=z.shape)).argmax(axis=1)
    return f"calibrated {n_classes} classes", softmax(z, axis=1), y


def _careful_models():
    return {
        "logistic": LogisticRegression(max_iter=300),
        "forest": RandomForestClassifier(50, min_samples_leaf=5, random_state=0),
        "boosting": HistGradientBoostingClassifier(
            max_iter=50, max_depth=3, random_state=0
        ),
    }


def _models():
    return {
        "logistic": LogisticRegression(max_iter=300),
        "balanced": LogisticRegression(max_iter=300, class_weight="balanced"),
        "forest": RandomForestClassifier(50, random_state=0),
        "boosting": HistGradientBoostingClassifier(max_iter=50, random_state=0),
        "tree": DecisionTreeClassifier(max_depth=8, random_state=0),
        "naive_bayes": GaussianNB(),
        "neighbors": KNeighborsClassifier(10),
        "network": MLPClassifier(50, learning_rate_init=0.01, random_state=0),
    }


def _numeric(table):
    table = pd.get_dummies(table, dtype=float)
    return StandardScaler().fit_transform(table.fillna(table.median()))


def _one_column_if_binary(proba):
    return proba[:, 1].copy() if proba.shape[1] == 2 else proba

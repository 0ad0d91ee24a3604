"""Tasks for the recalibration benchmark: a name, probabilities and labels each."""

import warnings

import numpy as np
import pandas as pd
from _reference import load_arrays, load_diabetes130, load_nhanes, load_table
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
    for data_name, X, y, n_train in _data_sets():
        rows = np.random.default_rng(0).permutation(len(y))
        train, rest = rows[:n_train], rows[n_train : n_train + 10_000]
        for model_name, model in _models().items():
            with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                proba = model.fit(X[train], y[train]).predict_proba(X[rest])
            yield f"{data_name} {model_name}", _one_column_if_binary(proba), y[rest]


def _data_sets():
    adults = load_nhanes().query("Age >= 20")
    for name, outcome in ("nhanes diabetes", "Diabetes"), ("nhanes race", "Race1"):
        rows = adults.dropna(subset=outcome)
        y = rows[outcome].cat.codes.to_numpy(dtype=int)
        yield name, _numeric(rows[_NHANES_FEATURES]), y, 3000
    X, y, patient = load_diabetes130()
    first_stay = np.unique(patient, return_index=True)[1]
    X = _numeric(X.loc[first_stay, _DIABETES_FEATURES])
    yield "diabetes130", X, y[first_stay], 5000
    digits = load_arrays("shift/mnist_5k.npz")
    small = digits["images"].reshape(-1, 7, 4, 7, 4).mean(axis=(2, 4)) / 64
    yield "mnist", small.reshape(-1, 49), digits["labels"].astype(int), 1000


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

"""Real data sets, and the searches that the model selection study runs on them."""

from typing import NamedTuple

import numpy as np
from _recalibration_tasks import published_tasks
from _reference import load_arrays, load_diabetes130, load_nhanes, load_support2
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import scale
from sklearn.tree import DecisionTreeClassifier

from skcalib import recalibration
from skcalib.recalibration import RecalibratedClassifier

RECALIBRATORS = [
    recalibration.AutoRecalibrator(),
    recalibration.TemperatureScaling(),
    recalibration.PlattScaling(),
    recalibration.IsotonicCalibration(),
    recalibration.HistogramBinning(),
    recalibration.ScalingBinning(),
]
SCALERS_AND_BINS = [
    recalibration.TemperatureScaling(),
    recalibration.PlattScaling(),
    *(recalibration.HistogramBinning(n_bins=n_bins) for n_bins in (1, 5, 10)),
]


class AsItIs(ClassifierMixin, BaseEstimator):
    """Stored risks, as a candidate beside their recalibrators."""

    def fit(self, X, y):
        self.classes_ = np.unique(y)
        return self

    def predict_proba(self, X):
        return np.hstack((1 - X, X))


RISKS_OR_BANDS = [AsItIs(), *(recalibration.HistogramBinning(n) for n in (2, 3))]


class Search(NamedTuple):
    kind: str
    task: str
    candidates: list
    X: np.ndarray
    y: np.ndarray
    n_rows: int
    n_samples: int = 10


def data_sets():
    """Yield a name, numeric features and labels."""
    X, y = load_support2()
    yield "support2", _numeric(X), y
    adults = load_nhanes().query("Age >= 20").dropna(subset="Diabetes")
    X = adults[["Age", "Poverty", "BMI", "Pulse", "BPSysAve", "BPDiaAve", "TotChol"]]
    yield "nhanes", _numeric(X), (adults["Diabetes"] == "Yes").to_numpy(dtype=int)
    X, y, patient = load_diabetes130()
    first_stay = np.unique(patient, return_index=True)[1]
    yield "diabetes130", _numeric(X.loc[first_stay]), y[first_stay]
    digits = load_arrays("shift/mnist_5k.npz")
    X = digits["images"].reshape(-1, 7, 4, 7, 4).mean(axis=(2, 4)).reshape(-1, 49)
    yield "odd digits", X / 64, digits["labels"].astype(int) % 2


def forest(**options):
    return RandomForestClassifier(20, random_state=0, **options)


def searches(memory):
    for task, proba, y in published_tasks():
        X = proba.reshape(len(y), -1)
        if X.shape[1] <= 10:
            yield Search("six recalibrators", task, RECALIBRATORS, X, y, 1000)
        if X.shape[1] == 1:
            yield Search("scalers and bins", task, SCALERS_AND_BINS, X, y, 3000)
            yield Search("risks or bands", task, RISKS_OR_BANDS, X, y, 3000)
    models = [
        DummyClassifier(),
        GaussianNB(),
        LinearDiscriminantAnalysis(),
        LogisticRegression(C=0.005),
        LogisticRegression(max_iter=300),
        KNeighborsClassifier(10),
        KNeighborsClassifier(50),
        DecisionTreeClassifier(min_samples_leaf=50, random_state=0),
        forest(min_samples_leaf=10),
    ]
    wrapped = [
        RecalibratedClassifier(forest(), recalibrator, cv=3, memory=memory)
        for recalibrator in RECALIBRATORS
    ]
    forests = [forest(max_features=n, min_samples_leaf=3) for n in (2, 4, 7)]
    forests += [LogisticRegression(max_iter=300), KNeighborsClassifier(30)]
    for task, X, y in data_sets():
        yield Search("forests and others", task, forests, X, y, 2000, 4)
        yield Search("six around a forest", task, wrapped, X, y, 600, 4)
        yield Search("nine models", task, models, X, y, 2000, 4)


def _numeric(table):
    table = table.select_dtypes("number")
    return scale(table.fillna(table.median()))

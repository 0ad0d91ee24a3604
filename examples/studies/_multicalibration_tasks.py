"""Three models for each of three cohorts, with the rows that they have not seen."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from _reference import load_diabetes130, load_nhanes, load_support2
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler

N_TRAIN, SIZES, N_TEST = 2_500, (500, 3_000), 10_000
_NHANES = [
    *("Age", "Gender", "Race1", "Education", "MaritalStatus", "Poverty", "HomeOwn"),
    *("Work", "BMI", "Pulse", "BPSysAve", "BPDiaAve", "DirectChol", "TotChol"),
    *("HealthGen", "SleepHrsNight", "PhysActive", "Alcohol12PlusYr", "Smoke100"),
]
_DIABETES = [
    *("race", "gender", "age", "admission_type_id", "discharge_disposition_id"),
    *("admission_source_id", "time_in_hospital", "payer_code", "medical_specialty"),
    *("num_lab_procedures", "num_procedures", "num_medications", "number_outpatient"),
    *("number_emergency", "number_inpatient", "number_diagnoses", "A1Cresult"),
    *("metformin", "insulin", "change", "diabetesMed"),
]


class Cohort(NamedTuple):
    features: pd.DataFrame
    y: np.ndarray
    score_columns: list[str]
    patient: np.ndarray | None = None


def cohorts():
    yield "SUPPORT", Cohort(*load_support2(), ["age", "meanbp", "scoma"])
    adults = load_nhanes().query("Age >= 20").dropna(subset="Diabetes")
    diabetes = (adults["Diabetes"] == "Yes").to_numpy(dtype=int)
    yield "NHANES", Cohort(adults[_NHANES], diabetes, ["Age", "BMI", "Gender"])
    stays, readmitted, patient = load_diabetes130()
    score = ["age", "time_in_hospital", "num_medications"]
    yield "diabetes130", Cohort(stays[_DIABETES], readmitted, score, patient)


def split(cohort, seed):
    """Return rows to train, to calibrate and to test on, which share no patient."""
    unit = np.arange(len(cohort.y)) if cohort.patient is None else cohort.patient
    levels, codes = np.unique(unit, return_inverse=True)
    place = np.random.default_rng(seed).permutation(len(levels))[codes]
    rows = np.argsort(place, kind="stable")
    cuts = np.searchsorted(place[rows], place[rows[[N_TRAIN, N_TRAIN + max(SIZES)]]])
    train, calibration, test = np.split(rows, cuts)
    return train, calibration, test[:N_TEST]


def predictions(cohort, train, others):
    """Return each model's risks for the ``others``."""
    features, y = cohort.features.iloc[np.append(train, others)], cohort.y[train]
    forest = RandomForestClassifier(100, min_samples_leaf=5, random_state=0)
    risks = {}
    for name, model, table in (
        ("score", LogisticRegression(), features[cohort.score_columns]),
        ("logistic", LogisticRegression(C=0.1, max_iter=300), features),
        ("forest", forest, features),
    ):
        X = pd.get_dummies(table, dtype=float)
        X = StandardScaler().fit_transform(X.fillna(X[: len(y)].median()))
        risks[name] = model.fit(X[: len(y)], y).predict_proba(X[len(y) :])[:, 1]
    return risks

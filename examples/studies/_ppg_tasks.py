"""The networks of the wearable PPG study, and their predictions for new patients."""

import numpy as np
from _reference import load_arrays
from scipy.signal import resample_poly
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import GroupKFold, GroupShuffleSplit, train_test_split
from torch import nn

from skcalib.ensemble import EnsembleClassifier, EnsembleRegressor
from skcalib.neural_network import NeuralClassifier, NeuralRegressor
from skcalib.recalibration import (
    IsotonicCalibration,
    IsotonicVariance,
    RecalibratedRegressor,
    TemperatureScaling,
    VarianceScaling,
    VennAbers,
)

CALIBRATION_PATIENTS = 8


def convolutional(widths, dropout_rate):
    """Return strided convolutions, averaged over time, with two outputs."""
    layers = []
    for n_in, n_out in zip((1, *widths[:-1]), widths, strict=True):
        convolution = nn.Conv1d(n_in, n_out, 7, stride=2, padding=3, bias=False)
        layers += [convolution, nn.BatchNorm1d(n_out), nn.ReLU()]
        if dropout_rate and n_in > 1:
            layers.append(nn.Dropout1d(dropout_rate))
    pooled = nn.AdaptiveAvgPool1d(1), nn.Flatten(), nn.Linear(widths[-1], 2)
    return nn.Sequential(*layers, *pooled)


def standardized(signals):
    """Return each segment on its own scale, as one channel."""
    centered = signals - signals.mean(axis=1, keepdims=True)
    return (centered / centered.std(axis=1, keepdims=True))[:, None].astype(np.float32)


def fit_networks(network, ensemble, widths, X, y, seed, **options):
    """Return the three models. The point estimate is the ensemble's first member."""
    options |= {"early_stopping": False, "n_members": 15}
    members = ensemble(network(convolutional(widths, 0), **options), random_state=seed)
    dropout = network(
        convolutional(widths, 0.1), inference="dropout", random_state=seed, **options
    )
    return {
        "Point estimate": members.fit(X, y).estimators_[0],
        "Dropout": dropout.fit(X, y),
        "Ensemble": members,
    }


def fibrillation(seed, epochs):
    """Return the test patients' rows, and each method's probability of AF."""
    data = load_arrays("ppg/ppg_arrhythmia.npz")
    signals = resample_poly(data["ppg"].astype(float), 1, 2, axis=1, padtype="line")
    X, patient, test = standardized(signals), data["subject"], data["is_test"]
    y = (data["class_names"][data["labels"]] == "AF").astype(int)
    test = test.astype(bool)
    others = np.unique(patient[~test])
    _, calibrating = train_test_split(
        others,
        test_size=CALIBRATION_PATIENTS,
        stratify=np.isin(others, patient[y == 1]),
        random_state=seed,
    )
    calibration = np.isin(patient, calibrating)
    train = ~test & ~calibration
    models = fit_networks(
        NeuralClassifier,
        EnsembleClassifier,
        (8, 16, 16, 24),
        X[train],
        y[train],
        seed,
        max_epochs=epochs,
        learning_rate=0.01,
        batch_size=128,
    )
    predictions = {}
    for name, model in models.items():
        # Predicted once, since the recalibrators need only the probabilities.
        held_out, new = (model.predict_proba(X[rows]) for rows in (calibration, test))
        predictions[name] = new[:, 1]
        repairs = {
            "temperature": TemperatureScaling(),
            "isotonic": IsotonicCalibration(),
        }
        if name == "Point estimate":
            repairs = {"Venn-ABERS": VennAbers()}
        for repair, recalibrator in repairs.items():
            recalibrator.fit(held_out, y[calibration])
            predictions[f"{name} + {repair}"] = recalibrator.predict_proba(new)[:, 1]
    return {"y": y[test], "patient": patient[test], "predictions": predictions}


def pressure(target, seed, epochs):
    """Return each method's (mean, std) for every segment, by 5 folds of patients."""
    data = load_arrays("ppg/ppgbp_signals.npz")
    signals = resample_poly(data["ppg"].astype(float), 1, 20, axis=1, padtype="line")
    X, y = standardized(signals), data[target].astype(float)
    # These two subjects share a segment, so they stay together.
    patient = np.where(data["subject"] == 24, 23, data["subject"])
    predictions = {}
    folds = GroupKFold(5, shuffle=True, random_state=seed)
    for fold, (known, test) in enumerate(folds.split(X, groups=patient)):
        split = GroupShuffleSplit(1, test_size=0.25, random_state=seed)
        parts = next(split.split(known, groups=patient[known]))
        train, calibration = (known[part] for part in parts)
        models = fit_networks(
            NeuralRegressor,
            EnsembleRegressor,
            (8, 16, 16),
            X[train],
            y[train],
            5 * seed + fold,
            max_epochs=epochs,
            learning_rate=0.01,
            batch_size=100,
        )
        answers = {"Predict the mean": (y[known].mean(), y[known].std(ddof=1))}
        for name, model in models.items():
            answers[name] = model.predict(X[test], return_std=True)
            repairs = {"scaling": VarianceScaling(), "isotonic": IsotonicVariance()}
            for repair, recalibrator in repairs.items():
                if name != "Point estimate":
                    repaired = RecalibratedRegressor(
                        FrozenEstimator(model), recalibrator
                    )
                    repaired.fit(X[calibration], y[calibration])
                    answers[f"{name} + {repair}"] = repaired.predict(
                        X[test], return_std=True
                    )
        for name, answer in answers.items():
            table = predictions.setdefault(name, np.empty((len(y), 2)))
            table[test, 0], table[test, 1] = answer
    return {"y": y, "patient": patient, "predictions": predictions}

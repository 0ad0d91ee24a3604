"""
How many rows does recalibration need?
======================================

A recalibrator removes the model's error and adds its own noise. With few rows the
noise can be the larger, above all if the model was calibrated to begin with.
:class:`~skcalib.recalibration.AutoRecalibrator` moves only as far as the rows bear
out. That costs a little where the model is wrong, and saves much where it is right.
"""

import matplotlib.pyplot as plt
import numpy as np

from skcalib.datasets import make_binary_predictions
from skcalib.recalibration import AutoRecalibrator, IsotonicCalibration, PlattScaling

SIZES = [50, 150, 500, 1500, 5000]
MODELS = {"A calibrated model": 1.0, "An overconfident model": 0.5}
METHODS = [IsotonicCalibration, PlattScaling, AutoRecalibrator]


def distance(proba, new):
    return np.sqrt(np.mean((proba - new.true_proba) ** 2))


def mean_distance(method, n_rows, slope, new):
    distances = []
    for seed in range(15):
        rows = make_binary_predictions(n_rows, slope=slope, random_state=seed)
        fitted = method().fit(rows.y_proba, rows.y_true)
        distances.append(distance(fitted.transform(new.y_proba), new))
    return np.mean(distances)


_, axes = plt.subplots(1, 2, figsize=(9, 3.8), sharey=True, layout="constrained")
for ax, (title, slope) in zip(axes, MODELS.items(), strict=True):
    new = make_binary_predictions(5000, slope=slope, random_state=100)
    ax.axhline(distance(new.y_proba, new), color="gray", ls="--", label="Left as it is")
    for method, marker in zip(METHODS, "os^vD", strict=False):
        distances = [mean_distance(method, n_rows, slope, new) for n_rows in SIZES]
        ax.plot(SIZES, distances, marker=marker, label=method.__name__)
    ax.set(title=title, xscale="log", xlabel="Calibration rows")
axes[0].set_ylabel("Distance from the true probabilities")
axes[0].legend()
plt.show()

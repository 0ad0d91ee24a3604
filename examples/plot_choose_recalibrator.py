"""
Which recalibrator should I use?
================================

A recalibrator is a parameter like any other, so ``GridSearchCV`` can choose it. Never
choose by calibration error alone: a model that always predicts the base rate has none.
:func:`~skcalib.model_selection.refit_best_calibrated` takes the best Brier score,
unless a candidate near it is clearly better calibrated.
"""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import make_classification
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.naive_bayes import GaussianNB

from skcalib.metrics import get_scorer
from skcalib.model_selection import refit_best_calibrated
from skcalib.plot import ReliabilityDisplay
from skcalib.recalibration import (
    BetaCalibration,
    HistogramBinning,
    IsotonicCalibration,
    PlattScaling,
    RecalibratedClassifier,
    ScalingBinning,
    TemperatureScaling,
)

# Naive Bayes counts the redundant features as fresh evidence, and grows overconfident.
X, y = make_classification(
    16_000, n_informative=5, n_redundant=12, weights=[0.7], flip_y=0.1, random_state=0
)
X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=0.5, random_state=0)

candidates = {
    "Temperature": TemperatureScaling(),
    "Platt": PlattScaling(),
    "Beta": BetaCalibration(),
    "Isotonic": IsotonicCalibration(),
    "Scaling-binning, 15 bins": ScalingBinning(n_bins=15),
    "Histogram, 15 bins": HistogramBinning(n_bins=15),
    "Histogram, 2 bins": HistogramBinning(n_bins=2),
}
search = GridSearchCV(
    RecalibratedClassifier(GaussianNB(), cv=3),
    {"recalibrator": list(candidates.values())},
    scoring={
        "brier": "neg_brier_score",
        "error": get_scorer("neg_squared_calibration_error"),
    },
    refit=refit_best_calibrated("brier", "error"),
).fit(X_train, y_train)
chosen = list(candidates)[search.best_index_]

# %%
# The bars reach one standard error over the folds. Two bins are well calibrated, but
# discard much of what the model knows, which the Brier score shows. The error is
# squared and debiased, so it can fall below 0. The choice is checked on the test rows.

figure, axes = plt.subplots(
    1, 3, figsize=(11, 4.4), width_ratios=(2, 2, 3.4), layout="constrained"
)
rows = np.arange(len(candidates))
titles = {"brier": "Brier score", "error": "Squared calibration error"}
for ax, (key, title) in zip(axes, titles.items(), strict=False):
    mean = -search.cv_results_[f"mean_test_{key}"]
    error = search.cv_results_[f"std_test_{key}"] / np.sqrt(search.n_splits_ - 1)
    ax.errorbar(mean, rows, xerr=error, fmt="o", color="0.3")
    ax.axhspan(search.best_index_ - 0.4, search.best_index_ + 0.4, color="0.9")
    ax.set_yticks(rows, list(candidates) if key == "brier" else [""] * len(rows))
    ax.set(xlabel=title, ylim=(len(rows) - 0.5, -0.5))
    ax.locator_params(axis="x", nbins=4)
    ax.spines[["top", "right"]].set_visible(False)

models = {
    "Naive Bayes": GaussianNB().fit(X_train, y_train),
    f"Chosen: {chosen}": search,
}
ReliabilityDisplay.from_estimator(models, X_test, y_test, ax=axes[2])
plt.show()

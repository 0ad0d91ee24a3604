"""
Is my model calibrated?
=======================

Of the rows that a calibrated model gives 80%, four in five have the event. Accuracy and
AUC do not tell: they stay the same when every probability is pushed to the extremes.
Here a random forest is checked on rows that it has not seen, and then repaired.
"""

import matplotlib.pyplot as plt
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import train_test_split

from skcalib.metrics import calibration_slope
from skcalib.plot import ReliabilityDisplay
from skcalib.recalibration import RecalibratedClassifier
from skcalib.verification import calibration_interval, calibration_test

X, y = make_classification(
    13_000, n_informative=8, n_clusters_per_class=3, flip_y=0.05, random_state=0
)
X_train, X_test, y_train, y_test = train_test_split(
    X, y, train_size=3000, random_state=0
)
forest = RandomForestClassifier(60, min_samples_leaf=10, random_state=0)
before = forest.fit(X_train, y_train).predict_proba(X_test)

# %%
# Measure the error, with what chance alone could explain. A slope above 1 means
# probabilities that are too timid, as an average of many trees tends to be.

print(calibration_interval(y_test, before))
print(calibration_test(y_test, before))
print(f"Calibration slope: {calibration_slope(y_test, before):.2f}")

# %%
# A recalibrator is chosen and fitted on out-of-fold predictions, so it needs no further
# rows.

model = RecalibratedClassifier(forest).fit(X_train, y_train)
after = model.predict_proba(X_test)

# %%
# Each point is a bin of rows. Where its bar misses the diagonal, the sample speaks
# against the model, though at this level one bar in ten does so by chance.

figure, axes = plt.subplots(1, 2, figsize=(9, 4.9), layout="constrained")
stages = {"Before recalibration": before, "After recalibration": after}
for ax, (title, y_proba) in zip(axes, stages.items(), strict=True):
    ReliabilityDisplay.from_predictions(y_test, y_proba, name="Random forest", ax=ax)
    error = calibration_interval(y_test, y_proba)
    interval = f"90% interval {error.low:.3f} to {error.high:.3f}"
    ax.set_title(f"{title}\nerror {error.value:.3f} ({interval})", size="medium")
plt.show()

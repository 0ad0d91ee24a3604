"""
Will my model know when its input has changed?
==============================================

Two recalibrated models read digits about equally well. Under shift both make more
mistakes, but they differ in whether their confidence falls as well. The clean test set
shows nothing of this.
"""

import matplotlib.pyplot as plt
from sklearn.datasets import load_digits
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split

from skcalib.plot import ShiftCurveDisplay
from skcalib.recalibration import RecalibratedClassifier, TemperatureScaling
from skcalib.shift import ImageShift, shift_curve

X, y = load_digits(return_X_y=True)
X_train, X_test, y_train, y_test = train_test_split(X / 16, y, random_state=0)
estimators = {
    "Logistic regression": LogisticRegression(max_iter=1000),
    "Extra trees": ExtraTreesClassifier(50, random_state=0),
}
models = {
    name: RecalibratedClassifier(estimator, TemperatureScaling()).fit(X_train, y_train)
    for name, estimator in estimators.items()
}

# %%
# A calibrated model's confidence would follow its accuracy down. Under rotation neither
# does: recalibration holds only for rows like those it was fitted on.
kinds = ["rotation", "gaussian_noise", "fog"]
curve = shift_curve(
    models,
    X_test,
    y_test,
    [ImageShift(kind, image_shape=(8, 8)) for kind in kinds],
    metrics=["accuracy", "confidence", "expected_calibration_error"],
    random_state=0,
)
ShiftCurveDisplay(curve).plot()
plt.show()

"""
Which predictions are safe to act on?
=====================================

A model that errs too often overall may still be good enough where it is sure. For each
allowed risk, the selective classifier accepts as many rows as the calibration sample
can vouch for, so the error among them stays a little under the risk.
"""

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.ticker import PercentFormatter
from sklearn.datasets import make_classification
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.frozen import FrozenEstimator

from skcalib.conformal import SelectiveClassifier

X, y = make_classification(30_000, n_informative=8, class_sep=0.5, random_state=0)
train, held_out, test = np.split(np.arange(len(y)), [2000, 7000])
fitted = HistGradientBoostingClassifier(max_iter=50).fit(X[train], y[train])
wrong = fitted.predict(X[test]) != y[test]

risks, errors, shares = np.linspace(0.03, 0.2, 18), [], []
for risk in risks:
    model = SelectiveClassifier(FrozenEstimator(fitted), risk=risk)
    accepted = model.fit(X[held_out], y[held_out]).accept(X[test])
    errors.append(wrong[accepted].mean())
    shares.append(accepted.mean())

figure, (left, right) = plt.subplots(1, 2, figsize=(9, 3.8), layout="constrained")
left.plot(risks, risks, "--", color="0.5", label="Allowed")
left.plot(risks, errors, "o-", label="Measured on new rows")
left.set_ylabel("Error among accepted rows")
left.legend()
right.plot(risks, shares, "o-")
right.set(ylabel="Rows accepted", ylim=(0, 1.05))
for ax in left, right:
    ax.set(xlabel="Allowed risk", xticks=[0.05, 0.1, 0.15, 0.2])
    for axis in ax.xaxis, ax.yaxis:
        axis.set_major_formatter(PercentFormatter(1, decimals=0))
left.set_yticks([0, 0.05, 0.1, 0.15, 0.2])
plt.show()

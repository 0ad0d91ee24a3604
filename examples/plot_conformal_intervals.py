"""
How do I get intervals that cover old and young alike?
======================================================

Blood pressure varies more in old age. Conformal intervals of one width cover 90% of
all patients, but far fewer of the oldest. Calibrating each age band on its own rows
guarantees 90% in each; scaling by a predicted spread comes close without any bands.
"""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.linear_model import LinearRegression

from skcalib.conformal import ConformalRegressor
from skcalib.metrics import interval_coverage

rng = np.random.default_rng(0)
X_train, X = np.sort(rng.uniform(20, 80, (2, 12_000, 1)), axis=1)
y_train, y = (rng.normal(100 + age / 2, age / 4) for age in (X_train[:, 0], X[:, 0]))


def age_band(X):
    return np.digitize(X[:, 0], [35, 50, 65])


choices = {
    "One width": {},
    "subgroup_by=age_band": {"subgroup_by": age_band},
    'conformity_score="normalized"': {"conformity_score": "normalized"},
}
figure, axes = plt.subplots(1, 3, figsize=(11, 3.8), sharey=True, layout="constrained")
for ax, (title, options) in zip(axes, choices.items(), strict=True):
    model = ConformalRegressor(LinearRegression(), random_state=0, **options)
    interval = model.fit(X_train, y_train).predict_interval(X)
    ax.plot(X[::8, 0], y[::8], ".", color="0.4", markersize=2)
    ax.fill_between(X[:, 0], *interval.T, alpha=0.3)
    for band in range(4):
        rows = age_band(X) == band
        coverage = interval_coverage(y[rows], interval[rows])
        ax.text(X[rows].mean(), 200, f"{coverage:.0%}", ha="center")
    ax.set(title=title, xlabel="Age", ylim=(75, 212))
axes[0].set_ylabel("Systolic pressure (mmHg)")
figure.suptitle("90% intervals, and their coverage in each age band")
plt.show()

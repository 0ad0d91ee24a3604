"""
How do I get intervals for a cost, which is skewed and positive?
================================================================

Intervals of one width go below zero for cheap stays and miss the expensive ones. On
the log scale they do neither. The PIT histogram shows where the targets fall in each
model's predicted distribution, which a calibrated model makes flat; here a normal
distribution fails.
"""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import HistGradientBoostingRegressor

from skcalib.conformal import ConformalRegressor, predict_interval
from skcalib.metrics import interval_coverage
from skcalib.plot import PITDisplay
from skcalib.recalibration import RecalibratedRegressor

rng = np.random.default_rng(0)
X_train, X = np.sort(rng.uniform(0, 10, (2, 6000, 1)), axis=1)
y_train, y = (rng.lognormal(0.3 * x[:, 0], 0.4 + x[:, 0] / 30) for x in (X_train, X))

booster = HistGradientBoostingRegressor(max_iter=40, max_depth=2)
models = {
    "One width": ConformalRegressor(booster, random_state=0),
    "Normalized, on the log scale": TransformedTargetRegressor(
        ConformalRegressor(booster, conformity_score="normalized", random_state=0),
        func=np.log,
        inverse_func=np.exp,
    ),
}
figure, axes = plt.subplots(1, 3, figsize=(12, 3.9), layout="constrained")
for ax, (title, model) in zip(axes, models.items(), strict=False):
    interval = predict_interval(model.fit(X_train, y_train), X)
    severe = X[:, 0] > 8
    coverage = interval_coverage(y[severe], interval[severe])
    ax.plot(X[::4, 0], y[::4], ".", color="0.4", markersize=2)
    ax.fill_between(X[:, 0], *interval.T, alpha=0.3)
    ax.axhline(0, color="black", linewidth=0.6)
    ax.text(0, 62, f"Above severity 8, the 90%\nintervals cover {coverage:.0%}")
    ax.set(title=title, xlabel="Severity", ylabel="Cost (thousands)", ylim=(-12, 78))

shuffled = rng.permutation(len(y_train))
normal = RecalibratedRegressor(booster).fit(X_train[shuffled], y_train[shuffled])
PITDisplay.from_estimator({"Log scale": model, "Normal": normal}, X, y, ax=axes[2])
axes[2].set_title("PIT histogram")
plt.show()

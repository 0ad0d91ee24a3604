"""
For whom do my intervals fail?
==============================

Blood pressure varies more in old age. A model with one deviation for everybody is right
on average, too cautious for the young and too confident for the old. Local curves show
what the averages hide.
"""

import matplotlib.pyplot as plt
import numpy as np
from scipy.stats import norm
from sklearn.linear_model import BayesianRidge, GammaRegressor

from skcalib import metrics
from skcalib.plot import LocalCoverageDisplay, VarianceCalibrationDisplay

rng = np.random.default_rng(0)
age_train, age = rng.uniform(20, 80, (2, 10_000))
y_train, y = (rng.normal(100 + years / 2, years / 4) for years in (age_train, age))

# %%
# The second model keeps the mean, and learns the variance from the squared residuals.
X_train, X = np.log(age_train)[:, None], np.log(age)[:, None]
regressor = BayesianRidge().fit(age_train[:, None], y_train)
y_pred, one_std = regressor.predict(age[:, None], return_std=True)
squared_residuals = (y_train - regressor.predict(age_train[:, None])) ** 2
variance = GammaRegressor(alpha=0).fit(X_train, squared_residuals).predict(X)

# %%
# Both cover about 90% overall. Only the second does so at every age, and the interval
# score prefers it.
figure, (left, right) = plt.subplots(1, 2, figsize=(10, 4), layout="constrained")
by_age = {"by": age, "feature": "Age", "n_bins": 10}
for name, y_std in {"One deviation": one_std, "By age": np.sqrt(variance)}.items():
    y_interval = np.column_stack(norm.interval(0.9, y_pred, y_std))
    coverage = metrics.interval_coverage(y, y_interval)
    score = metrics.interval_score(y, y_interval, confidence_level=0.9)
    print(f"{name}: covers {coverage:.0%}, interval score {score:.0f}")
    LocalCoverageDisplay.from_predictions(
        y, y_interval, interval_level=0.9, name=name, ax=left, **by_age
    )
    VarianceCalibrationDisplay.from_predictions(
        y, y_pred, y_std, name=name, ax=right, **by_age
    )
plt.show()

"""
Is my model calibrated for everyone?
====================================

This model overestimates the risk of the young and underestimates that of the old. The
two errors cancel, so every overall check passes. Intervals for each subgroup, corrected
for looking at several, show what is wrong and for whom.
"""

import matplotlib.pyplot as plt
import numpy as np

from skcalib.plot import ReliabilityDisplay, SubgroupDisplay
from skcalib.verification import calibration_interval, subgroup_calibration

rng = np.random.default_rng(0)
patient = np.arange(3000).repeat(3)
age = rng.integers(20, 90, 3000)[patient]
sex = rng.choice(["female", "male"], 3000)[patient]
y_proba = rng.uniform(0.2, 0.8, 3000)[patient] + rng.uniform(-0.03, 0.03, 9000)
y_true = rng.random(9000) < y_proba + (age - 54.5) / 220

print(calibration_interval(y_true, y_proba, groups=patient))

# %%
# ``groups`` names the patient behind each of the three visits. Whole numbers could be
# codes, so ``n_bands`` says that age is an amount.
result = subgroup_calibration(
    y_true, y_proba, {"age": age, "sex": sex}, n_bands=4, n_bins=5, groups=patient
)
print(result)

_, (left, right) = plt.subplots(
    1, 2, figsize=(11, 4.5), width_ratios=(2, 3), layout="constrained"
)
ReliabilityDisplay.from_predictions(y_true, y_proba, groups=patient, ax=left)
SubgroupDisplay(result).plot(right)
plt.show()

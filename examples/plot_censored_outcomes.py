"""
Is a five-year risk right, when patients were lost earlier?
===========================================================

This model is calibrated. But four patients in ten were lost before five years, and the
sicker ones sooner. Dropping them keeps every early death and too few survivors, so the
model seems to understate the risk.
"""

import matplotlib.pyplot as plt

from skcalib.datasets import make_censored_predictions
from skcalib.plot import HorizonDisplay, ReliabilityDisplay
from skcalib.survival import at_horizon
from skcalib.verification import calibration_test, estimate_measures

data = make_censored_predictions(4000, censoring_hazard_ratio=1.4, random_state=0)
died, risk = at_horizon(data.time, data.event, 5), data.y_proba
known = (data.event == 1) | (data.time >= 5)

print(died)
print("Dropped:", calibration_test(died[known], risk[known], method="combined"))
print("All rows:", calibration_test(died, risk, method="combined"))

# %%
# The outcome stands wherever labels do. The intervals allow for the censoring.
names = ["observed_expected_ratio", "calibration_slope", "roc_auc_score"]
print(estimate_measures(died, risk, measures=names))

# %%
# Suppose the model spreads its five-year risk evenly over the years. Deaths really come
# earlier, above all among the sickest, which the right panel shows.
_, (left, right) = plt.subplots(1, 2, figsize=(10.5, 4.8), layout="constrained")
ReliabilityDisplay.from_predictions(died, risk, n_bins=8, name="at_horizon", ax=left)
ReliabilityDisplay.from_predictions(
    died[known], risk[known], n_bins=8, name="Censored rows dropped", ax=left
)
by_year = {year: risk * year / 5 for year in range(1, 6)}
HorizonDisplay.from_predictions(died, by_year, ax=right)
right.set_xlabel("Horizon in years")
plt.show()

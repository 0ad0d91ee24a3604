"""
What does miscalibration cost?
==============================

Treating from a risk of 20% on says that one patient who is helped is worth four who are
treated in vain. Net benefit counts in that currency. The models below rank the patients
alike, so they share one AUC, yet acting on the miscalibrated ones can be worse than
having no model at all.
"""

import matplotlib.pyplot as plt
import numpy as np
from scipy.special import expit, logit
from sklearn.metrics import roc_auc_score

from skcalib.datasets import make_binary_predictions
from skcalib.metrics import net_benefit
from skcalib.plot import DecisionCurveDisplay, ReliabilityDisplay

data = make_binary_predictions(20_000, prevalence=0.2, spread=1.2, random_state=0)
log_odds = logit(data.y_proba)
models = {
    "Calibrated": data.y_proba,
    "Risks too high": expit(log_odds + 1.2),
    "Risks too low": expit(log_odds - 1.2),
}

# %%
# Per 1,000 patients, in events found without treating anyone in vain:

for name, y_proba in models.items():
    low, high = 1000 * net_benefit(data.y_true, y_proba, thresholds=[0.1, 0.4])
    print(
        f"{name:15} AUC {roc_auc_score(data.y_true, y_proba):.3f}, net benefit "
        f"{low:4.0f} at a threshold of 10% and {high:4.0f} at 40%"
    )

# %%
# Risks that are too low miss patients at low thresholds, and lose to treating everyone.
# Risks that are too high overtreat at high thresholds, and lose to treating nobody.

figure, (left, right) = plt.subplots(
    1, 2, figsize=(10, 4.6), width_ratios=(4, 5), layout="constrained"
)
ReliabilityDisplay.from_predictions(data.y_true, models, n_bins=10, ax=left)
DecisionCurveDisplay.from_predictions(
    data.y_true, models, thresholds=np.linspace(0, 0.6, 61), ax=right
)
plt.show()

"""Who forecasts six-month survival better: the physicians or the SUPPORT model?

python examples/studies/physicians_and_support.py [FIGURE.png]
"""

import sys
import textwrap

import matplotlib.pyplot as plt
import numpy as np
from _reference import load_table
from sklearn.metrics import roc_auc_score

from skcalib.plot import ReliabilityDisplay, SubgroupDisplay
from skcalib.verification import (
    bootstrap_interval,
    calibration_interval,
    certify,
    subgroup_calibration,
)

table = load_table("predictions/support2_six_months.csv.gz")
both = table.dropna(subset=["model", "physician"])
print(f"{len(both):,} of {len(table):,} patients have both forecasts.")
alive = both["alive_6m"]
forecasts = {"Physicians": both["physician"], "SUPPORT model": both["model"]}

by_disease = {}
for name, survival in forecasts.items():
    print(f"\n{name}\n{'-' * len(name)}")
    by_disease[name] = subgroup_calibration(alive, survival, both["disease"], n_bins=10)
    for result in (
        calibration_interval(alive, survival, n_bins=10),
        certify(alive, survival, tolerance=0.05),
        certify(alive, survival, tolerance=0.05, measure="cutoff"),
    ):
        print(textwrap.fill(str(result), 88), end="\n\n")
    print(by_disease[name])


def physicians_minus_model(alive, physician, model):
    brier = np.mean((alive - physician) ** 2 - (alive - model) ** 2)
    return brier, roc_auc_score(alive, physician) - roc_auc_score(alive, model)


paired = bootstrap_interval(physicians_minus_model, alive, *forecasts.values())
print("\nPhysicians minus model, with paired 90% intervals:")
for name, value, low, high in zip(
    ("Brier score", "AUC"), paired.value, paired.low, paired.high, strict=True
):
    print(f"{name}: {value:+.4f} ({low:+.4f} to {high:+.4f})")

figure, (left, right) = plt.subplots(1, 2, figsize=(12, 5.5), dpi=85)
figure.subplots_adjust(left=0.06, right=0.82, bottom=0.12, top=0.94, wspace=0.5)
ReliabilityDisplay.from_predictions(alive, forecasts, n_bins=10, ax=left)
SubgroupDisplay(by_disease).plot(right)
if len(sys.argv) > 1:
    figure.savefig(sys.argv[1])
else:
    plt.show()

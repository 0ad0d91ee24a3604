"""
How many rows does it take to prove calibration?
================================================

A certificate needs the *upper* bound on the error to fall within the tolerance. The
bounds of a calibrated model with ten values close in on 0, and those of an
overconfident one on its true error. Until then the verdict is "undecided".
"""

import matplotlib.pyplot as plt
import numpy as np

from skcalib.datasets import make_binary_predictions
from skcalib.verification import certify, required_sample_size

tolerance = 0.04
needed = required_sample_size(tolerance, n_values=10, power=0.9)
sizes = np.geomspace(200, 50_000, 14).astype(int)
markers = {"undecided": ("o", "grey"), "certified": ("v", "C0"), "refuted": ("^", "C1")}

_, axes = plt.subplots(1, 2, figsize=(10, 4), sharey=True, layout="constrained")
for ax, title, slope in zip(
    axes, ("Calibrated", "Overconfident"), (1, 0.7), strict=True
):
    data = make_binary_predictions(50_000, slope=slope, n_values=10, random_state=0)
    results = [
        certify(data.y_true[:size], data.y_proba[:size], tolerance=tolerance)
        for size in sizes
    ]
    print(f"{title}: {results[-1]}\n")
    value, low, high = np.array([(r.value, r.low, r.high) for r in results]).T
    for verdict, (marker, color) in markers.items():
        shown = np.array([result.verdict == verdict for result in results])
        if shown.any():
            ax.vlines(sizes[shown], low[shown], high[shown], color=color)
            ax.plot(sizes[shown], value[shown], marker, color=color, label=verdict)
    ax.axhline(tolerance, color="black", linestyle="--", label="tolerance")
    ax.set(title=title, xscale="log", xlabel="Rows")
axes[0].axvline(needed, color="black", linestyle=":", label=f"planned: {needed:,} rows")
axes[0].set_ylabel("l2 calibration error, with 90% bounds")
for ax in axes:
    ax.legend()
plt.show()

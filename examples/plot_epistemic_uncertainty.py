"""
Is the model unsure because of noise, or for want of data?
==========================================================

Aleatoric uncertainty is high where the classes overlap, and more rows would not lower
it. Epistemic uncertainty is high where the members disagree, which they do away from
the training rows. They can still agree in places that no row has reached.
"""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import make_moons
from sklearn.kernel_approximation import RBFSampler
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from skcalib.ensemble import EnsembleClassifier

X, y = make_moons(300, noise=0.25, random_state=0)
member = make_pipeline(RBFSampler(n_components=40), LogisticRegression(C=100))
model = EnsembleClassifier(member, n_members=30, bootstrap=True, random_state=0)

across, up = np.meshgrid(np.linspace(-3, 4, 120), np.linspace(-2.5, 3, 100))
parts = model.fit(X, y).predict_uncertainty(np.c_[across.ravel(), up.ravel()])

figure, axes = plt.subplots(1, 2, figsize=(9, 3.6), sharey=True, layout="constrained")
for ax, name in zip(axes, ("aleatoric", "epistemic"), strict=True):
    values = getattr(parts, name).reshape(across.shape)
    shading = ax.pcolormesh(across, up, values, vmin=0, vmax=np.log(2), cmap="Greys")
    ax.scatter(*X.T, c=np.where(y, "tab:orange", "tab:blue"), s=6)
    ax.set_title(name.capitalize())
figure.colorbar(shading, ax=axes, label="Nats")
plt.show()

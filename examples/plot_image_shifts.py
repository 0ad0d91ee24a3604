"""
What does each image shift look like?
=====================================

Every kind of :class:`~skcalib.shift.ImageShift` at the five usual intensities. Look at
your own images this way before you choose: a shift that hides the answer from you as
well tests only whether the model admits that it does not know.

The photograph comes with scikit-learn (by danielbuechele, CC BY 2.0).
"""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import load_sample_image

from skcalib.shift import ImageShift

photo = load_sample_image("china.jpg")[20:404, 50:434]
images = photo.reshape(1, 96, 4, 96, 4, 3).mean(axis=(2, 4)).astype(np.uint8)
intensities = [0, 0.2, 0.4, 0.6, 0.8, 1]

figure, axes = plt.subplots(9, 2, figsize=(10, 10), layout="constrained")
for kind, ax in zip(ImageShift.kinds, axes.T.flat, strict=True):
    shifts = (ImageShift(kind, intensity, random_state=0) for intensity in intensities)
    ax.imshow(np.hstack([shift.fit_transform(images)[0] for shift in shifts]))
    ax.set_title(kind, loc="left", fontsize="medium")
    ax.set(xticks=[], yticks=[])
for ax in axes[-1]:
    ax.set_xticks(96 * np.arange(6) + 48, intensities)
    ax.set_xlabel("Intensity")
plt.show()

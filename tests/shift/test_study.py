"""A small version of examples/studies/dataset_shift.py."""

import pandas as pd
import pytest
from sklearn.datasets import load_digits
from sklearn.frozen import FrozenEstimator

from skcalib.ensemble import EnsembleClassifier
from skcalib.recalibration import RecalibratedClassifier, TemperatureScaling
from skcalib.shift import ImageShift, shift_curve


def test_no_method_stays_calibrated_on_rotated_digits():
    pytest.importorskip("torch")
    from skcalib.neural_network import NeuralClassifier

    X, y = load_digits(return_X_y=True)
    X = X / 16
    network = NeuralClassifier(max_epochs=20)
    ensemble = EnsembleClassifier(network, n_members=3, random_state=0)
    plain = ensemble.fit(X[::3], y[::3]).estimators_[0]
    scaled = RecalibratedClassifier(FrozenEstimator(plain), TemperatureScaling())
    models = [plain, scaled.fit(X[1::3], y[1::3]), ensemble]
    rotation = ImageShift("rotation", image_shape=(8, 8))
    curve = shift_curve(models, X[2::3], y[2::3], rotation, intensities=[0, 1 / 3])
    scores = pd.DataFrame(curve).set_index(["metric", "intensity", "model"])["value"]
    clean, rotated = scores["expected_calibration_error"].unstack().to_numpy()
    assert clean.max() < 0.1
    assert rotated.min() > 0.4

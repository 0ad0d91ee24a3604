"""Fitted recalibrators in all their states, each with scores to try it on."""

import functools
import pickle
import warnings

import numpy as np
from scipy.special import expit, softmax
from sklearn.base import clone

from skcalib import recalibration as r
from tests.compatibility.test_pickles import STORED

METHODS = [
    *(r.PlattScaling(), r.BetaCalibration(), r.TemperatureScaling(clip=1e-3)),
    *(r.VectorScaling(), r.MatrixScaling(), r.IsotonicCalibration()),
    *(r.HistogramBinning(), r.HistogramBinning(1, normalize=False), r.ScalingBinning()),
    r.ScalingBinning(scaler=r.TemperatureScaling(), normalize=False),
    r.ScalingBinning(4, scaler=r.HistogramBinning()),
    *(r.AutoRecalibrator(), r.VennAbers()),
]


def _samples():
    """Yield a name, scores, labels and options."""
    rng = np.random.default_rng(0)
    z = rng.normal(0, 3, 1500)
    y = rng.random(1500) < expit(0.6 * z - 0.5)
    noisy = rng.random(1500) < 0.15 + 0.7 * expit(3 * z)
    logit, first = {"input_type": "logit"}, {"pos_label": "ill"}
    words = np.where(y, "ill", "well")
    yield "binary", expit(z), y, {}
    yield "tied", expit(z).round(1)[:, None], y * 2 - 1, {}
    yield "plateaus", expit(z), noisy, {}
    yield "float32", expit(z).astype(np.float32), y, {}
    yield "first of two", expit(np.column_stack((z, -z))), words, first
    yield "two logits", np.column_stack((z + 1, z * 0 + 1)), words, logit | first
    yield "floored logit", np.where(abs(z) > 4, 50 * z, z), noisy, logit
    yield "faint logit", z * 1e-280, y, logit

    z = rng.normal(0, 2, (1500, 4))
    truth = 0.6 * z + 0.5 * z[:, ::-1] * [1, 0, 0, 0] + [0.5, 0, 0, -0.5]
    y = (truth + rng.gumbel(size=z.shape)).argmax(axis=1)
    counts = rng.multinomial(10, softmax(z, axis=1))
    masked = np.where((np.arange(4) != y[:, None]) & (z < -2), -np.inf, z)
    yield "classes", softmax(z, axis=1), np.array(list("abcd"))[y], {}
    yield "tied classes", counts / 10, y + 1, {}
    yield "logits", z, y, logit
    yield "tied logits", np.log(counts + 1e-9), y, logit
    yield "masked logits", masked, y, logit
    yield "faint logits", z * 1e-20, y, logit
    yield "sharp", z, (z / 2 + rng.gumbel(size=z.shape)).argmax(axis=1), logit


SAMPLES = {name: rest for name, *rest in _samples()}
NAMES = [*SAMPLES, "stored"]


@functools.cache
def fitted(name):
    """Return each method's fit to a sample, with rows that it saw and others."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # of old versions, and of masked rows
        if name == "stored":
            kinds = tuple(f"-{type(method).__name__}(" for method in METHODS)
            return [
                (pickle.loads(pickled), X)
                for key, (pickled, X, _) in STORED.items()
                if any(kind in key for kind in kinds)
            ]
        X, y, options = SAMPLES[name]
        methods = (clone(method).set_params(**options) for method in METHODS)
        methods = (m for m in methods if not _rests_on_rounding(m, name))
        return [(method.fit(X[:1300], y[:1300]), X[1150:]) for method in methods]


def _rests_on_rounding(method, name):
    """Tell whether the fit has steps between computed scores that are a float apart."""
    X, _, options = SAMPLES[name]
    return isinstance(method, r.VennAbers) and X[0].size > 2 and bool(options)

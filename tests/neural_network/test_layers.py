"""Unusual layers and PyTorch's global settings, for both networks and all methods."""

import dataclasses
import os
import subprocess
import sys

import numpy as np
import pytest
import torch
from numpy.testing import assert_array_equal
from sklearn.base import clone
from torch import nn
from torch.nn.utils import parametrizations

from skcalib.neural_network import NeuralClassifier, NeuralRegressor

pytestmark = [
    pytest.mark.filterwarnings("ignore::FutureWarning"),  # the old weight_norm
    pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning"),
]

X = np.random.default_rng(0).normal(size=(60, 3))
y = (X[:, 0] > 0).astype(int)
QUICK = {"max_epochs": 2, "n_members": 2, "predict_batch_size": 16, "random_state": 0}
ESTIMATORS = [NeuralClassifier, NeuralRegressor]
INFERENCES = [
    *({"inference": name} for name in ("map", "dropout", "svi", "ivon")),
    *({"inference": name, "last_layer": True} for name in ("dropout", "svi")),
]


def network(*middle, wrap=lambda layer: layer):
    first, last = wrap(nn.Linear(3, 8)), wrap(nn.Linear(8, 2))
    return nn.Sequential(first, *middle, nn.Tanh(), nn.Dropout(0.2), last)


class Calls(nn.Module):
    def __init__(self, function, unused=None):
        super().__init__()
        self.function, self.unused = function, unused

    def forward(self, x):
        return self.function(x)


NETWORKS = {
    "old weight_norm": lambda: network(wrap=nn.utils.weight_norm),
    "weight_norm": lambda: network(wrap=parametrizations.weight_norm),
    "old spectral_norm": lambda: network(wrap=nn.utils.spectral_norm),
    "spectral_norm": lambda: network(wrap=parametrizations.spectral_norm),
    "lazy": lambda: network(nn.LazyLinear(8), nn.LazyBatchNorm1d()),
    "no statistics": lambda: network(nn.BatchNorm1d(8, track_running_stats=False)),
    "lazy, no statistics": lambda: network(
        nn.LazyBatchNorm1d(track_running_stats=False)
    ),
}


def answers(model, X):
    """Return what every method says, with the rows first."""
    found = [model.predict(X), *dataclasses.astuple(model.predict_uncertainty(X))]
    members = model.predict_members(X)
    found += [
        part.swapaxes(0, 1) for part in np.reshape(members, (-1, *shape(members)))
    ]
    if isinstance(model, NeuralClassifier):
        return [*found, model.predict_proba(X)]
    return [*found, *model.predict(X, True), model.predict_quantiles(X, [0.1, 0.9])]


def shape(members):
    return np.shape(members[0] if isinstance(members, tuple) else members)


@pytest.mark.parametrize("estimator", ESTIMATORS)
@pytest.mark.parametrize("name", NETWORKS)
def test_unusual_layers_clone_fit_and_ignore_the_batch(estimator, name):
    module = NETWORKS[name]()
    for options in INFERENCES:
        model = clone(estimator(module, **options, **QUICK)).fit(X, y)
        for whole, few in zip(answers(model, X), answers(model, X[40:43]), strict=True):
            assert np.isfinite(whole).all()
            np.testing.assert_allclose(whole[40:43], few, rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize("name", NETWORKS)
def test_each_seed_starts_from_its_own_weights(name):
    model = NeuralClassifier(NETWORKS[name](), max_epochs=1, learning_rate=1e-9)
    first, second = (
        clone(model).set_params(random_state=seed).fit(X, y).module_ for seed in (0, 1)
    )
    for one, other in zip(first[0].parameters(), second[0].parameters(), strict=True):
        assert not torch.allclose(one, other, atol=1e-3)


def test_missing_statistics_are_learned_as_if_they_had_been_asked_for():
    without, tracked = (
        NeuralClassifier(network(nn.BatchNorm1d(8, track_running_stats=flag)), **QUICK)
        for flag in (False, True)
    )
    assert_array_equal(
        without.fit(X, y).predict_proba(X), tracked.fit(X, y).predict_proba(X)
    )
    assert without.module[1].running_mean is None


def by_batch(x):
    return nn.functional.batch_norm(x, None, None, training=True)


@pytest.mark.parametrize("estimator", ESTIMATORS)
@pytest.mark.parametrize(
    ("layer", "message"),
    [
        (Calls(by_batch), "must not depend on its batch"),
        (Calls(torch.relu, unused=nn.LazyLinear(2)), "lazy layer"),
        (nn.BatchNorm1d(8, track_running_stats=False).requires_grad_(False), "frozen"),
        (nn.LazyBatchNorm1d(affine=False, track_running_stats=False), "neither a size"),
    ],
)
def test_what_cannot_work_is_refused(estimator, layer, message):
    with pytest.raises(ValueError, match=message):
        estimator(network(layer), **QUICK).fit(X, y)


@pytest.fixture
def set_default_dtype():
    yield torch.set_default_dtype
    torch.set_default_dtype(torch.float32)


@pytest.mark.parametrize("estimator", ESTIMATORS)
@pytest.mark.parametrize("options", INFERENCES)
@pytest.mark.parametrize("types", [("float32", "float64"), ("float64", "bfloat16")])
def test_a_later_default_type_is_ignored(estimator, options, types, set_default_dtype):
    during, later = (getattr(torch, name) for name in types)
    set_default_dtype(during)
    own = network(Calls(lambda x: x @ torch.eye(8)))
    models = [estimator(m, **options, **QUICK).fit(X, y) for m in (None, own)]
    before = [answer for model in models for answer in answers(model, X[:5])]
    set_default_dtype(later)
    after = [answer for model in models for answer in answers(model, X[:5])]
    for pair in zip(before, after, strict=True):
        assert_array_equal(*pair)
    assert torch.get_default_dtype() is later


FORK = """
import os, signal, warnings
import numpy as np, sklearn.base, torch

torch.ones(4_000_000).exp().sum()
if not (pid := os.fork()):
    signal.alarm(200)
    from skcalib.neural_network import NeuralClassifier, NeuralRegressor

    warnings.simplefilter("ignore")
    X = np.random.default_rng(0).normal(size=(2000, 300))
    wide = torch.nn.Sequential(torch.nn.Linear(300, 128), torch.nn.Linear(128, 2))
    for estimator in NeuralClassifier, NeuralRegressor:
        model = estimator(wide, inference="svi", max_epochs=1, n_threads=2)
        sklearn.base.clone(model).fit(X[:99], X[:99, 0] > 0).predict(X)
    os._exit(0)
print(os.waitpid(pid, 0)[1])
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_networks_do_not_hang_in_a_forked_child():
    environment = os.environ | {"OMP_NUM_THREADS": "2"}
    command = [sys.executable, "-c", FORK]
    assert subprocess.check_output(command, env=environment, text=True) == "0\n"

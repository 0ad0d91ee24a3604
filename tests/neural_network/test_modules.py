"""Users' modules, and what a prediction may depend on."""

import copy
import pickle

import numpy as np
import pytest
import torch
from joblib import parallel_config
from torch import nn

from skcalib.ensemble import EnsembleClassifier
from skcalib.neural_network import NeuralClassifier

RNG = np.random.default_rng(0)
TABLE = RNG.normal(size=(45, 4))
IMAGES = RNG.integers(256, size=(45, 1, 6, 6), dtype=np.uint8)
TOKENS = RNG.integers(20, size=(45, 5), dtype=np.uint16)
y = np.arange(45) % 3
QUICK = {"max_epochs": 2, "n_members": 3, "predict_batch_size": 16, "random_state": 0}
METHODS = [
    {"inference": "map"},
    {"inference": "dropout"},
    {"inference": "svi"},
    {"inference": "ivon"},
    {"inference": "dropout", "last_layer": True},
    {"inference": "svi", "last_layer": True},
]


def convolutional():
    return nn.Sequential(
        nn.Conv2d(1, 4, 3),
        nn.BatchNorm2d(4),
        nn.ReLU(inplace=True),
        nn.Dropout2d(0.4),
        nn.Flatten(),
        nn.LazyLinear(3),
        nn.LogSoftmax(dim=1),
    )


class Recurrent(nn.Module):
    def __init__(self):
        super().__init__()
        self.last = nn.Linear(6, 3)
        self.words = nn.Embedding(20, 4, sparse=True)
        self.lstm = nn.LSTM(4, 6, num_layers=2, dropout=0.4, batch_first=True)

    def forward(self, tokens):
        return self.last(self.lstm(self.words(tokens))[0][:, -1])


class ByHand(nn.Module):
    def __init__(self):
        super().__init__()
        self.first = nn.Parameter(torch.randn(4, 8, dtype=torch.float64))
        self.unused = nn.Parameter(torch.zeros(2, dtype=torch.float64))
        self.last = nn.Linear(8, 3, dtype=torch.float64)

    def forward(self, X):
        hidden = nn.functional.dropout(X.mul_(2) @ self.first, 0.4, self.training)
        return self.last(hidden).squeeze()


@pytest.mark.parametrize("method", METHODS, ids=str)
@pytest.mark.parametrize(
    ("build", "X"),
    [
        (lambda: None, TABLE),
        (convolutional, IMAGES),
        (Recurrent, TOKENS),
        (ByHand, TABLE),
    ],
    ids=["default", "convolutional", "recurrent", "by hand"],
)
def test_a_row_depends_on_neither_batch_nor_call(build, X, method):
    module, original = build(), X.copy()
    state = torch.get_rng_state()
    model = NeuralClassifier(module, **method, **QUICK).fit(X, y)
    members = model.predict_members(X[:20])
    assert torch.equal(state, torch.get_rng_state())
    np.testing.assert_array_equal(X, original)

    torch.rand(3)
    model = pickle.loads(pickle.dumps(model))
    for rows in [17], [19, 2, 2, 7]:
        np.testing.assert_allclose(
            model.predict_members(X[rows]), members[:, rows], rtol=0, atol=1e-7
        )
    disagreement = model.predict_uncertainty(X[:5]).epistemic.max()
    assert (disagreement > 0) == (method["inference"] != "map")


def test_dropout_layers_do_not_force_one_row_at_a_time():
    sizes = []
    module = convolutional()
    module.register_forward_pre_hook(lambda _, inputs: sizes.append(len(inputs[0])))
    model = NeuralClassifier(module, inference="dropout", **QUICK).fit(IMAGES, y)
    sizes.clear()
    model.predict(IMAGES)
    assert sizes == [16] * 9


@pytest.mark.parametrize("method", METHODS, ids=str)
def test_the_users_module_is_left_alone(method):
    module = Recurrent()
    before = copy.deepcopy(module.state_dict())
    NeuralClassifier(module, **method, **QUICK).fit(TOKENS, y)
    assert module.training
    assert all(torch.equal(before[k], v) for k, v in module.state_dict().items())
    assert all(parameter.grad is None for parameter in module.parameters())


@pytest.mark.parametrize("module", [ByHand(), ByHand], ids=["instance", "class"])
def test_members_start_apart(module):
    still = NeuralClassifier(module, learning_rate=1e-12, **QUICK)
    model = EnsembleClassifier(still, n_members=2, random_state=0).fit(TABLE, y)
    first, second = (member.module_ for member in model.estimators_)
    assert (first.first - second.first).abs().max() > 0.1
    assert (first.last.weight - second.last.weight).abs().max() > 0.1


def test_pretrained_weights_can_be_kept():
    module = nn.Sequential(nn.Linear(4, 5), nn.BatchNorm1d(5), nn.Linear(5, 3))
    module[:2].requires_grad_(False)
    module[1].running_mean += 1
    fitted = NeuralClassifier(module, inference="svi", **QUICK).fit(TABLE, y).module_
    assert torch.equal(fitted[0].weight, module[0].weight)
    assert torch.equal(fitted[1].running_mean, module[1].running_mean)
    still = NeuralClassifier(module, reset_weights=False, learning_rate=1e-9, **QUICK)
    assert torch.allclose(still.fit(TABLE, y).module_[2].weight, module[2].weight)


def test_a_deep_ensemble_is_the_same_for_any_n_jobs():
    network = NeuralClassifier(inference="dropout", **QUICK)
    model = EnsembleClassifier(network, n_members=2, random_state=0)
    expected = model.fit(TABLE, y).predict_members(TABLE)
    with parallel_config("threading"):
        model.set_params(n_jobs=2).fit(TABLE, y)
    np.testing.assert_array_equal(model.predict_members(TABLE), expected)


def test_one_logit_serves_two_classes():
    labels = np.where(TABLE[:, 0] > 0, "ill", "fine")
    model = NeuralClassifier(nn.Linear(4, 1), learning_rate=0.3, max_epochs=40)
    assert (
        model.set_params(random_state=0).fit(TABLE, labels).score(TABLE, labels) > 0.9
    )


def test_tokens_must_stay_whole_and_rows_keep_their_shape():
    model = NeuralClassifier(Recurrent(), **QUICK).fit(TOKENS, y)
    np.testing.assert_array_equal(model.predict(TOKENS * 1.0), model.predict(TOKENS))
    with pytest.raises(ValueError, match=r"takes integers.*in row 0"):
        model.predict(TOKENS + 0.5)
    with pytest.raises(ValueError, match=r"rows of shape \(1, 6, 5\)"):
        NeuralClassifier(**QUICK).fit(IMAGES, y).predict(IMAGES[..., :5])


@pytest.mark.parametrize(
    ("module", "options", "message"),
    [
        (nn.Linear(4, 2), {}, "gives 2 outputs.*must give 3"),
        (nn.Linear(5, 3), {}, r"failed on a batch of shape \(6, 4\)"),
        (nn.Linear(4, 3), {"inference": "dropout"}, "needs a network with dropout"),
        (nn.Sequential(nn.Linear(4, 3), nn.Tanh()), METHODS[-1], "straight from"),
        (nn.LSTM(4, 3), {}, "one tensor, got tuple"),
        (nn.Linear, {}, "without arguments"),
        (nn.ReLU(), {}, "no trainable parameters"),
        ("mlp", {}, "must be a torch.nn.Module"),
    ],
)
def test_modules_that_cannot_serve(module, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        NeuralClassifier(module, **options).fit(TABLE, y)

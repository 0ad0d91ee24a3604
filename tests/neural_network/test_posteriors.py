"""What the networks learn, against known truth."""

import numpy as np
import pytest
from scipy import stats
from sklearn.datasets import load_digits
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import train_test_split
from torch import nn

from skcalib.ensemble import EnsembleClassifier
from skcalib.neural_network import NeuralClassifier, NeuralRegressor

METHODS = {
    "dropout": NeuralClassifier(inference="dropout"),
    "svi": NeuralClassifier(inference="svi"),
    "ivon": NeuralClassifier(inference="ivon"),
    "last-layer dropout": NeuralClassifier(inference="dropout", last_layer=True),
    "last-layer svi": NeuralClassifier(inference="svi", last_layer=True),
    "ensemble": EnsembleClassifier(NeuralClassifier()),
}


@pytest.mark.parametrize("method", METHODS)
def test_defaults_know_the_digits_they_have_not_seen(method):
    X, y = load_digits(return_X_y=True)
    train, test, y_train, y_test = train_test_split(X[y < 6], y[y < 6], random_state=0)
    model = METHODS[method].set_params(random_state=0).fit(train, y_train)
    doubt = model.predict_uncertainty(np.vstack((test, X[y >= 6]))).epistemic
    accuracy = model.score(test, y_test)
    auc = roc_auc_score(np.arange(len(doubt)) >= len(test), doubt)
    assert accuracy > 0.94
    assert auc > 0.8


@pytest.mark.parametrize(("inference", "tolerance"), [("svi", 0.15), ("ivon", 0.2)])
def test_the_posterior_of_a_linear_model(inference, tolerance, rng):
    # Orthogonal columns make the posterior factorize, so mean field can be exact.
    norms, noise, prior = np.array([0.5, 2, 5, 10]), 0.7, 0.8
    X = np.linalg.qr(rng.normal(size=(64, 4)))[0] * norms
    y = X @ [1, -1, 0.5, 0.2] + noise * rng.normal(size=64)
    std = (norms**2 / noise**2 + prior**-2) ** -0.5
    mean = std**2 * (X.T @ y) / noise**2
    model = NeuralRegressor(
        nn.Linear(4, 1, bias=False),
        inference=inference,
        prior_std=prior,
        noise_std=noise,
        standardize_target=False,
        batch_size=32,
        max_epochs=1000,
        n_members=1000,
        random_state=0,
    ).fit(X, y)
    off = (model.module_.weight.detach().numpy()[0] - mean) / std
    assert np.abs(off).max() < 0.2
    np.testing.assert_allclose(model.weight_std_["weight"][0], std, rtol=tolerance)
    parts = model.predict_uncertainty(np.eye(4))
    drawn = np.sqrt(parts.epistemic)
    np.testing.assert_allclose(drawn, model.weight_std_["weight"][0], rtol=0.08)
    np.testing.assert_allclose(parts.aleatoric, noise**2)


def test_one_output_learns_one_noise(rng):
    X = rng.normal(size=(600, 2))
    y = 1e4 + 30 * X[:, 0] + 5 * rng.normal(size=600)
    model = NeuralRegressor(
        nn.Linear(2, 1), learning_rate=0.05, max_epochs=30, random_state=0
    )
    mean, std = model.fit(X, y).predict([[1, 0]], return_std=True)
    assert mean == pytest.approx(1e4 + 30, abs=1.5)
    assert std == pytest.approx(5, rel=0.15)


def test_the_quantile_head_learns_a_skewed_target(rng):
    X = rng.integers(1, 3, size=(4000, 1))
    model = NeuralRegressor(
        head="quantile", hidden_layer_sizes=(16,), max_epochs=15, learning_rate=0.02
    )
    model.set_params(random_state=0).fit(X, rng.exponential(X[:, 0]))
    levels = np.array([0.9, 0.2, 0.5])
    truth = stats.expon(scale=[[1], [2]]).ppf(levels)
    found = model.predict_quantiles([[1], [2]], levels)
    np.testing.assert_allclose(found, truth, rtol=0.12, atol=0.05)
    moments = model.predict([[1], [2]], return_std=True)
    np.testing.assert_allclose(moments, [[1, 2], [1, 2]], rtol=0.15)
    far = model.predict_quantiles([[-50], [90]], np.linspace(0.001, 0.999, 50))
    assert (np.diff(far) >= 0).all()


def test_weights_shift_the_fit():
    X, y = np.zeros((64, 1)), np.arange(64) % 2
    model = NeuralClassifier(
        hidden_layer_sizes=(), learning_rate=0.1, max_epochs=100, random_state=0
    )
    model.fit(X, y, sample_weight=np.where(y, 30_000, 10_000))
    assert model.predict_proba([[0]])[0, 1] == pytest.approx(0.75, abs=0.01)

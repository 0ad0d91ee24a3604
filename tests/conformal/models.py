"""Models whose predictions are written in X, so that a test can check them on paper."""

import numpy as np
from scipy.stats import norm
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.compose import TransformedTargetRegressor
from sklearn.frozen import FrozenEstimator


class FirstColumn(RegressorMixin, BaseEstimator):
    """Predicts the first value of each row, with the second as its deviation."""

    def fit(self, X, y, sample_weight=None):
        self.seen_ = X
        return self

    def predict(self, X, return_std=False):
        table = np.asarray(X).reshape(len(X), -1)
        return (table[:, 0], table[:, 1]) if return_std else table[:, 0]

    def predict_quantiles(self, X, quantiles):
        mean, std = self.predict(X, return_std=True)
        return mean[:, None] + std[:, None] * norm.ppf(quantiles)


class Echo(ClassifierMixin, BaseEstimator):
    """Takes the first columns of X as its probabilities."""

    def fit(self, X, y):
        self.classes_ = np.unique(y)
        return self

    def predict_proba(self, X):
        return np.asarray(X)[:, : len(self.classes_)]

    def predict(self, X):
        return self.classes_[self.predict_proba(X).argmax(axis=1)]


def first_column():
    return FrozenEstimator(FirstColumn().fit(None, None))


def echo(classes):
    return FrozenEstimator(Echo().fit(None, classes))


def noisy_line(rng, n_rows):
    """Return rows whose noise grows with the first feature."""
    X = rng.uniform(0, 1, (n_rows, 2))
    return X, 3 * X[:, 0] - X[:, 1] + rng.normal(0, 0.1 + X[:, 0])


def costs(rng, n_rows=1500):
    X = rng.normal(size=(n_rows, 2))
    return X, rng.lognormal(X[:, 0], 0.8)


def on_log_scale(regressor):
    return TransformedTargetRegressor(regressor, func=np.log, inverse_func=np.exp)


def true_probabilities(rng, n_rows, concentration):
    proba = rng.dirichlet(concentration, n_rows)
    y = (rng.uniform(size=(n_rows, 1)) > proba.cumsum(axis=1)[:, :-1]).sum(axis=1)
    return proba, y


def covered(y, interval):
    return (interval[:, 0] <= y) & (y <= interval[:, 1])


def held(y, sets):
    return sets[np.arange(len(y)), y]

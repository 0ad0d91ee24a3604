"""Models to wrap in the stored pickles, which open on any scikit-learn.

The pickles name this module, so it must keep these classes as they are.
"""

from types import SimpleNamespace

import numpy as np
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin


class NearestMean(ClassifierMixin, BaseEstimator):
    def fit(self, X, y, sample_weight=None):
        self.classes_, self.n_features_in_ = np.unique(y), X.shape[1]
        self.means_ = np.array([X[y == label].mean(axis=0) for label in self.classes_])
        return self

    def predict_proba(self, X):
        return softmax(-((X[:, None] - self.means_) ** 2).sum(axis=2) / 2, axis=1)

    def predict(self, X):
        return self.classes_[self.predict_proba(X).argmax(axis=1)]


class LeastSquares(RegressorMixin, BaseEstimator):
    def fit(self, X, y):
        self.coef_, self.n_features_in_ = (
            np.linalg.lstsq(X, y, rcond=None)[0],
            X.shape[1],
        )
        return self

    def predict(self, X, return_std=False):
        mean = X @ self.coef_
        return (mean, 1 + np.abs(X[:, 0]) / 10) if return_std else mean


class ConstantHazard(BaseEstimator):
    def fit(self, X, y):
        self.rate_, self.n_features_in_ = y["event"].sum() / y["time"].sum(), X.shape[1]
        self.times_ = np.unique(y["time"])
        return self

    def predict_survival_function(self, X):
        curves = np.exp(-self.rate_ * np.outer(np.exp(X[:, 0] / 4), self.times_))
        return [SimpleNamespace(x=self.times_, y=y, a=1.0, b=0.0) for y in curves]

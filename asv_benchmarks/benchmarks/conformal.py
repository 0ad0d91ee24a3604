import numpy as np
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, LogisticRegression

from skcalib.conformal import (
    ConformalClassifier,
    ConformalRegressor,
    SelectiveClassifier,
)


class Intervals:
    params = ([5_000, 50_000], ["split", "cv+"])
    param_names = ["n_rows", "method"]

    def setup(self, n_rows, method):
        rng = np.random.default_rng(0)
        self.X, self.X_new = rng.normal(size=(2, n_rows, 10))
        self.y = rng.normal(self.X.sum(axis=1))

    def time_fit_and_predict(self, n_rows, method):
        model = ConformalRegressor(LinearRegression(), method=method, random_state=0)
        model.fit(self.X, self.y).predict_interval(self.X_new)

    peakmem_fit_and_predict = time_fit_and_predict


class Sets:
    params = [10_000, 100_000]
    param_names = ["n_rows"]

    def setup(self, n_rows):
        rng = np.random.default_rng(0)
        self.y = rng.integers(20, size=n_rows)
        self.X = rng.normal(3 * np.eye(20)[self.y])
        fitted = LogisticRegression().fit(self.X[:1000], self.y[:1000])
        self.model = FrozenEstimator(fitted)

    def time_lac(self, n_rows):
        ConformalClassifier(self.model).fit(self.X, self.y).predict_set(self.X)

    def time_aps(self, n_rows):
        model = ConformalClassifier(self.model, conformity_score="aps", random_state=0)
        model.fit(self.X, self.y).predict_set(self.X)

    def time_selective(self, n_rows):
        SelectiveClassifier(self.model).fit(self.X, self.y).accept(self.X)

    peakmem_aps = time_aps

import tempfile
from pathlib import Path

import numpy as np
from sklearn.naive_bayes import GaussianNB

from skcalib import recalibration
from skcalib.datasets import make_binary_predictions, make_multiclass_predictions

SCALERS = ["TemperatureScaling", "VectorScaling", "MatrixScaling", "AutoRecalibrator"]
ONE_AGAINST_THE_REST = [
    *("PlattScaling", "BetaCalibration", "IsotonicCalibration", "VennAbers"),
    *("HistogramBinning", "ScalingBinning"),
]


class _FitAndTransform:
    param_names = ["n_rows", "method"]
    timeout = 300

    def setup(self, n_rows, method):
        self.X, self.y = self.draw(n_rows)
        self.fitted = getattr(recalibration, method)().fit(self.X, self.y)

    def time_fit(self, n_rows, method):
        getattr(recalibration, method)().fit(self.X, self.y)

    def time_transform(self, n_rows, method):
        self.fitted.transform(self.X)

    def time_transform_one_row(self, n_rows, method):
        self.fitted.transform(self.X[:1])

    peakmem_fit = time_fit


class TwoClasses(_FitAndTransform):
    params = ([100_000, 1_000_000], SCALERS + ONE_AGAINST_THE_REST)

    def draw(self, n_rows):
        data = make_binary_predictions(n_rows, slope=0.7, random_state=0)
        return data.y_proba, data.y_true


class HundredClasses(_FitAndTransform):
    params = ([10_000, 100_000], SCALERS + ONE_AGAINST_THE_REST)

    def draw(self, n_rows):
        data = make_multiclass_predictions(
            n_rows, n_classes=100, temperature=1.5, random_state=0
        )
        biased = data.y_proba * np.linspace(0.5, 2, 100)
        biased /= biased.sum(axis=1, keepdims=True)
        return biased.astype(np.float32), data.y_true


class Regression(_FitAndTransform):
    params = (
        [100_000, 1_000_000],
        ["VarianceScaling", "IsotonicVariance", "QuantileRecalibrator"],
    )

    def draw(self, n_rows):
        rng = np.random.default_rng(0)
        mean, std = rng.normal(size=n_rows), rng.uniform(1, 3, n_rows)
        return np.column_stack((mean, std)), rng.normal(mean, 2 * std)


class Composed:
    params = [10_000, 100_000]
    param_names = ["n_rows"]

    def setup(self, n_rows):
        data = make_binary_predictions(n_rows, slope=0.7, random_state=0)
        self.X, self.y = data.y_proba[:, np.newaxis], data.y_true
        self.site = np.arange(n_rows) % 5
        self.venn = recalibration.VennAbers().fit(self.X, self.y)

    def time_subgroups(self, n_rows):
        by_site = recalibration.SubgroupRecalibrator()
        by_site.fit_transform(self.X, self.y, subgroups=self.site)

    def time_recalibrated_classifier(self, n_rows):
        recalibration.RecalibratedClassifier(GaussianNB()).fit(self.X, self.y)

    def time_save_and_load(self, n_rows):
        with tempfile.TemporaryDirectory() as folder:
            recalibration.save_json(self.venn, Path(folder, "venn.json"))
            recalibration.load_json(Path(folder, "venn.json"))

    peakmem_subgroups = time_subgroups
    peakmem_recalibrated_classifier = time_recalibrated_classifier


class FromFeatures:
    params = [25_000, 100_000]
    param_names = ["n_rows"]
    timeout = 300

    def setup(self, n_rows):
        rng = np.random.default_rng(0)
        self.features = x = rng.normal(size=(n_rows, 20))
        self.X = rng.uniform(0.1, 0.6, n_rows)
        self.y = rng.random(n_rows) < self.X + 0.2 * (x[:, 0] > 0) * (x[:, 1] > 0)
        self.fitted = self.time_fit(n_rows)

    def time_fit(self, n_rows):
        unfitted = recalibration.Multicalibrator()
        return unfitted.fit(self.X, self.y, features=self.features)

    def time_transform(self, n_rows):
        self.fitted.transform(self.X, features=self.features)

    def time_transform_one_row(self, n_rows):
        self.fitted.transform(self.X[:1], features=self.features[:1])

    peakmem_fit = time_fit

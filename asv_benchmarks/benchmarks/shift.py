import numpy as np
import pandas as pd
from sklearn.naive_bayes import GaussianNB

from skcalib import shift
from skcalib.datasets import make_multiclass_predictions


class Images:
    params = ([200, 2_000], ["rotation", "elastic", "frost", "zoom_blur", "shot_noise"])
    param_names = ["n_images", "kind"]

    def setup(self, n_images, kind):
        rng = np.random.default_rng(0)
        self.X = rng.integers(256, size=(n_images, 32, 32, 3), dtype=np.uint8)

    def time_shift(self, n_images, kind):
        shift.ImageShift(kind, random_state=0).fit_transform(self.X)

    peakmem_shift = time_shift


class Tables:
    params = ([10_000, 100_000], list(shift.TableShift.kinds))
    param_names = ["n_rows", "kind"]

    def setup(self, n_rows, kind):
        rng = np.random.default_rng(0)
        self.X = pd.DataFrame(rng.normal(size=(n_rows, 20)))
        for column in range(10):
            self.X[column] = pd.Categorical(rng.choice(list("abcde"), n_rows))

    def time_shift(self, n_rows, kind):
        shift.TableShift(kind, random_state=0).fit_transform(self.X)

    peakmem_shift = time_shift


class Signals:
    params = ([1_000, 10_000], list(shift.SignalShift.kinds))
    param_names = ["n_rows", "kind"]

    def setup(self, n_rows, kind):
        self.X = np.random.default_rng(0).normal(size=(n_rows, 500))

    def time_shift(self, n_rows, kind):
        shift.SignalShift(kind, random_state=0).fit_transform(self.X)

    peakmem_shift = time_shift


class Curve:
    params = [10_000, 100_000]
    param_names = ["n_rows"]

    def setup(self, n_rows):
        self.X = np.random.default_rng(0).normal(size=(n_rows, 10))
        self.y = self.X[:, :3].argmax(axis=1)
        self.model = GaussianNB().fit(self.X, self.y)

    def time_shift_curve(self, n_rows):
        noise = shift.TableShift("noise", random_state=0)
        shift.shift_curve(self.model, self.X, self.y, noise)

    peakmem_shift_curve = time_shift_curve


class Prevalence:
    params = [50_000, 500_000]
    param_names = ["n_rows"]

    def setup(self, n_rows):
        self.data = make_multiclass_predictions(n_rows, n_classes=10, random_state=0)
        self.target = self.data.y_proba[self.data.y_true < 5]

    def time_estimate(self, n_rows):
        correction = shift.PriorShiftCorrection()
        correction.fit(self.data.y_proba, self.data.y_true, X_target=self.target)

    peakmem_estimate = time_estimate

from sklearn.datasets import make_classification
from sklearn.naive_bayes import GaussianNB

from skcalib.ensemble import EnsembleClassifier
from skcalib.linear_model import LaplaceLogisticRegression


class _FitAndPredict:
    def setup(self, n_rows, variant):
        self.X, self.y = make_classification(
            n_rows, n_informative=8, n_classes=self.n_classes(variant), random_state=0
        )
        self.model = self.make(variant).fit(self.X, self.y)

    def n_classes(self, variant):
        return 2

    def time_fit(self, n_rows, variant):
        self.model.fit(self.X, self.y)

    def time_predict_uncertainty(self, n_rows, variant):
        self.model.predict_uncertainty(self.X)

    peakmem_fit = time_fit
    peakmem_predict_uncertainty = time_predict_uncertainty


class Ensemble(_FitAndPredict):
    params = ([10_000, 100_000], [5, 20])
    param_names = ["n_rows", "n_members"]

    def make(self, n_members):
        return EnsembleClassifier(
            GaussianNB(), n_members=n_members, bootstrap=True, random_state=0
        )


class Laplace(_FitAndPredict):
    params = ([10_000, 100_000], [2, 5])
    param_names = ["n_rows", "n_classes"]

    def n_classes(self, variant):
        return variant

    def make(self, n_classes):
        return LaplaceLogisticRegression()


class Network(_FitAndPredict):
    params = ([2_000, 20_000], ["map", "dropout", "svi", "ivon"])
    param_names = ["n_rows", "inference"]

    def make(self, inference):
        # Imported here, so that the other benchmarks' memory does not count PyTorch.
        from skcalib.neural_network import NeuralClassifier

        return NeuralClassifier(inference=inference, max_epochs=2, random_state=0)

from skcalib import metrics
from skcalib.datasets import make_binary_predictions, make_multiclass_predictions


class BinnedError:
    params = ([100_000, 1_000_000], ["uniform", "quantile", "distinct"])
    param_names = ["n_rows", "strategy"]

    def setup(self, n_rows, strategy):
        self.data = make_binary_predictions(n_rows, slope=0.7, random_state=0)

    def time_calibration_error(self, n_rows, strategy):
        metrics.calibration_error(
            self.data.y_true, self.data.y_proba, strategy=strategy
        )

    peakmem_calibration_error = time_calibration_error


class ManyClasses:
    params = ([5_000, 50_000], ["top-label", "marginal"])
    param_names = ["n_rows", "kind"]

    def setup(self, n_rows, kind):
        self.data = make_multiclass_predictions(n_rows, n_classes=100, random_state=0)

    def time_calibration_error(self, n_rows, kind):
        metrics.calibration_error(self.data.y_true, self.data.y_proba, kind=kind)

    peakmem_calibration_error = time_calibration_error

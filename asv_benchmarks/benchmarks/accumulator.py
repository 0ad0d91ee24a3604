from skcalib.datasets import make_binary_predictions
from skcalib.metrics import CalibrationAccumulator


class Accumulator:
    params = ([100_000, 1_000_000],)
    param_names = ["n_rows"]

    def setup(self, n_rows):
        self.data = make_binary_predictions(n_rows, slope=0.7, random_state=0)

    def time_update_and_result(self, n_rows):
        CalibrationAccumulator().update(self.data.y_true, self.data.y_proba).result()

    peakmem_update_and_result = time_update_and_result

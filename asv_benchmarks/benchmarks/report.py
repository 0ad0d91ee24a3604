import numpy as np

from skcalib.datasets import make_binary_predictions, make_regression_predictions
from skcalib.report import calibration_report, regression_report

# In a new process, so that the imports count.
WHOLE_RUN = """
import numpy as np
from skcalib.report import calibration_report

rng = np.random.default_rng(0)
risk = rng.beta(2, 5, {n_rows})
died, sex = rng.random({n_rows}) < risk**0.9, rng.integers(2, size={n_rows})
patient = np.arange({n_rows}) // 2
calibration_report(died, risk, subgroups=sex, groups=patient).to_html()
"""


class FromStart:
    params = [10_000, 1_000_000]
    param_names = ["n_rows"]

    def timeraw_page(self, n_rows):
        return WHOLE_RUN.format(n_rows=n_rows)


def timeraw_import_scikit_learn_and_matplotlib():
    return "import sklearn, matplotlib"


class Report:
    params = [10_000, 100_000, 1_000_000]
    param_names = ["n_rows"]

    def setup(self, n_rows):
        options = {"rows_per_group": 2, "random_state": 0}
        self.binary = make_binary_predictions(n_rows, slope=0.7, **options)
        self.normal = make_regression_predictions(n_rows, scale=1.2, **options)
        self.design = {"subgroups": np.arange(n_rows) % 4, "groups": self.binary.groups}

    def time_two_classifiers(self, n_rows):
        data = self.binary
        models = {"old": data.y_proba, "new": data.true_proba}
        calibration_report(data.y_true, models, **self.design).to_html()

    def time_regressor(self, n_rows):
        data = self.normal
        regression_report(data.y_true, data.y_pred, data.y_std, **self.design).to_html()

    peakmem_two_classifiers = time_two_classifiers
    peakmem_regressor = time_regressor

import numpy as np

from skcalib import verification
from skcalib.datasets import make_binary_predictions
from skcalib.metrics import observed_expected_ratio

CALLS = {
    "interval": (verification.calibration_interval, {}),
    "binned test": (verification.calibration_test, {}),
    "kuiper test": (verification.calibration_test, {"method": "kuiper"}),
    "certify l2": (verification.certify, {"tolerance": 0.05}),
    "certify cutoff": (verification.certify, {"tolerance": 0.05, "measure": "cutoff"}),
    "binned band": (verification.reliability_band, {}),
    "smooth band": (verification.reliability_band, {"method": "smooth"}),
    "isotonic band": (verification.reliability_band, {"method": "isotonic"}),
    "subgroups": (verification.subgroup_calibration, {}),
    "small scale": (verification.small_scale_reliability, {}),
}


class Verification:
    params = ([100_000, 1_000_000], [1, 5], list(CALLS))
    param_names = ["n_rows", "rows_per_group", "call"]

    def setup(self, n_rows, rows_per_group, call):
        self.data = make_binary_predictions(
            n_rows, slope=0.7, rows_per_group=rows_per_group, random_state=0
        )
        self.function, options = CALLS[call]
        self.options = options | {
            "groups": self.data.groups if rows_per_group > 1 else None
        }
        if call == "subgroups":
            self.options["subgroups"] = np.arange(n_rows) % 8

    def time_call(self, n_rows, rows_per_group, call):
        self.function(self.data.y_true, self.data.y_proba, **self.options)

    peakmem_call = time_call


class Bootstrap:
    params = [10_000, 100_000]
    param_names = ["n_rows"]

    def setup(self, n_rows):
        self.data = make_binary_predictions(n_rows, rows_per_group=5, random_state=0)

    def time_bootstrap_interval(self, n_rows):
        verification.bootstrap_interval(
            observed_expected_ratio,
            self.data.y_true,
            self.data.y_proba,
            groups=self.data.groups,
            n_resamples=200,
        )

    peakmem_bootstrap_interval = time_bootstrap_interval

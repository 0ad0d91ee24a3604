import numpy as np

from skcalib.datasets import make_binary_predictions
from skcalib.monitoring import CalibrationMonitor


class Monitor:
    params = ([100_000, 1_000_000], [None, "subgroups", "groups"])
    param_names = ["n_rows", "keyword"]

    def setup(self, n_rows, keyword):
        self.data = make_binary_predictions(n_rows, random_state=0)
        n_levels = 20 if keyword == "subgroups" else n_rows // 4
        levels = np.random.default_rng(0).integers(n_levels, size=n_rows)
        self.keywords = {keyword: levels} if keyword else {}

    def time_update(self, n_rows, keyword):
        monitor = CalibrationMonitor(planned_rows=n_rows)
        monitor.update(self.data.y_true, self.data.y_proba, **self.keywords)

    peakmem_update = time_update

from functools import partial

import numpy as np

from skcalib import metrics
from skcalib.datasets import make_binary_predictions, make_multiclass_predictions

OPTIONS = {
    "interval_score": {"confidence_level": 0.9},
    "net_benefit": {"thresholds": np.arange(1, 100) / 100},
}


class _Metric:
    param_names = ["n_rows", "metric"]

    def setup(self, n_rows, metric):
        function, options = getattr(metrics, metric), OPTIONS.get(metric, {})
        self.call = partial(function, *self.arguments(n_rows, metric), **options)

    def time_metric(self, n_rows, metric):
        self.call()

    peakmem_metric = time_metric


class OneColumn(_Metric):
    params = (
        [100_000, 1_000_000],
        [
            "smooth_calibration_error",
            "integrated_calibration_index",
            "score_decomposition",
            "calibration_slope",
            "calibration_intercept",
            "net_benefit",
            "risk_coverage_curve",
        ],
    )

    def arguments(self, n_rows, metric):
        data = make_binary_predictions(n_rows, slope=0.7, random_state=0)
        return data.y_true, data.y_proba


class Entropy(_Metric):
    params = (
        [5_000, 50_000],
        [
            "uncertainty_calibration_error",
            "variation_calibration_error",
            "decompose_uncertainty",
        ],
    )

    def arguments(self, n_rows, metric):
        data = make_multiclass_predictions(n_rows, n_classes=100, random_state=0)
        if metric == "decompose_uncertainty":
            return (data.y_proba.reshape(5, -1, 100),)
        return data.y_true, data.y_proba


class Regression(_Metric):
    params = (
        [100_000, 1_000_000],
        [
            "gaussian_crps",
            "expected_normalized_calibration_error",
            "coverage_calibration_error",
            "interval_score",
            "local_coverage_curve",
        ],
    )

    def arguments(self, n_rows, metric):
        rng = np.random.default_rng(0)
        mean, std = rng.normal(size=n_rows), rng.uniform(0.5, 2, n_rows)
        y = rng.normal(mean, std)
        if metric in ("interval_score", "local_coverage_curve"):
            return y, np.column_stack((mean - std, mean + std))
        return y, mean, std

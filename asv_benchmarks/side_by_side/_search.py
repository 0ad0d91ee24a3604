"""A search over recalibrators, with and without ``memory``."""

from tempfile import TemporaryDirectory

from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import GridSearchCV

from asv_benchmarks.side_by_side._jobs import Job, Peer, job
from skcalib import recalibration
from skcalib.metrics import get_scorer
from skcalib.model_selection import refit_best_calibrated


@job("search over six recalibrators, forest, 1,000 rows")
def search_with_memory():
    X, y = make_classification(1000, random_state=0)
    forest = RandomForestClassifier(50, random_state=0)
    candidates = [
        recalibration.AutoRecalibrator(),
        recalibration.TemperatureScaling(),
        recalibration.PlattScaling(),
        recalibration.IsotonicCalibration(),
        recalibration.HistogramBinning(),
        recalibration.ScalingBinning(),
    ]

    def search(memory):
        GridSearchCV(
            recalibration.RecalibratedClassifier(forest, memory=memory),
            {"recalibrator": candidates},
            scoring={
                "brier": "neg_brier_score",
                "error": get_scorer("neg_squared_calibration_error"),
            },
            refit=refit_best_calibrated("brier", "error"),
            cv=3,
        ).fit(X, y)

    def from_an_empty_cache():
        with TemporaryDirectory() as folder:
            search(folder)

    without = Peer("the same without memory", lambda: search(None), 3.5)
    return Job([X, y], from_an_empty_cache, [without])

"""What users store besides estimators: results, reports, scorers and the refit rule."""

import dataclasses
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.naive_bayes import GaussianNB

import skcalib
from skcalib import datasets, metrics, verification
from skcalib.model_selection import internal_validation, refit_best_calibrated
from skcalib.monitoring import CalibrationMonitor
from skcalib.report import CalibrationReport
from tests.compatibility.reports import CASES, content

FOLDER = Path(__file__).with_name("results")
_rng = np.random.RandomState(0)
P, STD = _rng.uniform(0.05, 0.95, (2, 200))
Y, TARGET = _rng.rand(200) < P**2, P + 2 * STD * _rng.normal(size=200)
BOUNDS = np.column_stack((P - STD, P + STD))
SEARCH = {
    "mean_test_brier": [-0.2, -0.201, -0.3],
    "mean_test_error": [-0.05, 0.0, 0.0],
    **{
        f"split{k}_test_brier": [-0.2 + d, -0.201 + d, -0.3]
        for k, d in enumerate([-0.1, 0.1])
    },
    **{f"split{k}_test_error": [-0.05, 0.0, 0.0] for k in range(2)},
}


def current_file():
    return FOLDER / f"skcalib-{skcalib.__version__}.xz"


class Forecaster(BaseEstimator):
    """Gives every kind of prediction that a scorer may ask for."""

    classes_, confidence_level = np.array([False, True]), 0.8

    def predict_proba(self, X):
        return np.column_stack((1 - P, P))

    def predict(self, X, return_std=False):
        return (P, STD) if return_std else P

    def predict_interval(self, X):
        return BOUNDS

    def predict_set(self, X):
        return self.predict_proba(X) > 0.3


def answers(name, stored):
    """Return all that a stored object holds or does, as JSON's types."""
    if isinstance(stored, CalibrationReport):
        found = content(stored)
        # Words are made anew from the stored numbers, and may improve.
        found["verdicts"] = {k: v["finding"] for k, v in found["verdicts"].items()}
        for pair in found["comparisons"]:
            del pair["verdict"]
        return found | {"methods": None}
    if name.startswith("neg_"):
        is_regression = any(
            w in name
            for w in ("gauss", "interval", "norm", "sharp", "cover", "quantile")
        )
        return stored(Forecaster(), P[:, None], TARGET if is_regression else Y)
    if callable(stored):
        return stored(SEARCH)
    return _plain(stored)


def _plain(value):
    if dataclasses.is_dataclass(value):
        public = (f.name for f in dataclasses.fields(value) if f.name[0] != "_")
        return {name: _plain(getattr(value, name)) for name in public}
    if isinstance(value, Mapping):
        return {name: _plain(entry) for name, entry in value.items()}
    if isinstance(value, tuple):
        return list(map(_plain, value))
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else value


def stored_objects():
    """Yield a name and an object."""
    by_site = verification.subgroup_calibration(Y, P, {"site": np.arange(200) % 2})
    estimates = verification.estimate_measures(Y, P)
    cohort = datasets.make_censored_predictions(20, random_state=0)
    pooled = verification.pool_sites(Y, P, np.arange(200) % 4)
    search = verification.find_miscalibrated_segments(Y | (STD > 0.5), P, {"std": STD})
    options = {"cv": 2, "n_resamples": 4, "random_state": 0}
    internal = internal_validation(GaussianNB(), P[:, None], Y, **options)
    monitor = CalibrationMonitor(planned_rows=200).update(~Y, P)
    for result in (
        *(pooled, pooled["roc_auc_score"], pooled["roc_auc_score"].sites[0]),
        *(search, search.segments[0], internal, internal["roc_auc_score"]),
        *(monitor.alarm, monitor.history()),
        verification.validation_sample_size(prevalence=0.2, auc=0.8),
        *(cohort, cohort.y_true),
        datasets.make_binary_predictions(20, random_state=0),
        datasets.make_regression_predictions(20, random_state=0),
        metrics.accuracy_confidence_curve(Y, P),
        metrics.coverage_curve(TARGET, P, STD),
        metrics.decompose_uncertainty([P, STD]),
        metrics.local_coverage_curve(TARGET, BOUNDS),
        metrics.local_variance_curve(TARGET, P, STD),
        metrics.reliability_curve(Y, P),
        metrics.risk_coverage_curve(Y, P),
        metrics.score_decomposition(Y, P),
        verification.bootstrap_interval(np.mean, P, n_resamples=19),
        verification.calibration_interval(Y, P),
        verification.calibration_test(Y, P),
        verification.certify(Y, P, tolerance=0.05),
        verification.reliability_band(Y, P),
        verification.small_scale_reliability(Y, P),
        estimates,
        estimates["log_loss"],
        by_site,
        by_site.worst,
    ):
        yield type(result).__name__, result
    yield "three classes", datasets.make_multiclass_predictions(20, random_state=0)
    for name in metrics.get_scorer_names():
        yield name, metrics.get_scorer(name)
    yield "neg_ with options", metrics.get_scorer("neg_calibration_error", n_bins=3)
    yield "refit rule", refit_best_calibrated("brier", "error")
    for name, make in CASES.items():
        if any(
            word in name for word in ("weighted", "discrete", "as subgroup", "sections")
        ):
            yield f"CalibrationReport, {name}", make()

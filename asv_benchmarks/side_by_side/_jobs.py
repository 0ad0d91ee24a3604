"""Each job yields the input, our call, and the peers' calls with the ratio to reach."""

import functools
from fractions import Fraction
from typing import NamedTuple

import numpy as np
from scipy.special import logit, softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import make_regression
from sklearn.frozen import FrozenEstimator
from sklearn.isotonic import IsotonicRegression
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import brier_score_loss, log_loss

from skcalib import metrics, recalibration, verification
from skcalib.conformal import ConformalRegressor
from skcalib.datasets import make_binary_predictions, make_multiclass_predictions
from skcalib.monitoring import CalibrationMonitor

JOBS = {}


class Peer(NamedTuple):
    name: str
    call: object
    target: float | Fraction  # Fraction(1, 5) for "within 5 times"


class Job(NamedTuple):
    inputs: list
    ours: object
    peers: list
    remark: object = None  # called after the timings


def job(title):
    return lambda build: JOBS.setdefault(title, build)


def binary(n_rows):
    data = make_binary_predictions(n_rows, slope=0.7, intercept=0.2, random_state=0)
    return data.y_true, data.y_proba


@functools.lru_cache(maxsize=1)
def network(n_rows=50_000, n_classes=1_000):
    """Return labels and overconfident float32 logits, about 75% accurate."""
    rng = np.random.default_rng(0)
    y = rng.permutation(np.arange(n_rows) % n_classes)
    logits = rng.standard_normal((n_rows, n_classes), dtype=np.float32)
    logits[np.arange(n_rows), y] += 4
    logits *= 6
    return y, logits


class GivenScores(ClassifierMixin, BaseEstimator):
    """Hands its input to scikit-learn's calibration as the decision function."""

    def fit(self, X, y):
        self.classes_ = np.unique(y)
        return self

    def decision_function(self, X):
        return X

    def predict(self, X):
        return X.argmax(axis=1) if X.ndim == 2 else (X > 0).astype(int)


def sklearn_calibration(method, scores, y):
    model = FrozenEstimator(GivenScores().fit(scores, y))
    # One split of all rows spares it the copies of its default five folds.
    rows = np.arange(len(y))
    return lambda: CalibratedClassifierCV(model, method=method, cv=[(rows, rows)]).fit(
        scores, y
    )


@job("ECE, 10^7 rows")
def ece():
    from relplot.metrics import binnedECE

    y, p = binary(10**7)
    return Job(
        [y, p],
        lambda: metrics.expected_calibration_error(y, p),
        [Peer("relplot", lambda: binnedECE(p, y, nbins=15), 5)],
    )


@job("top-label ECE, 50,000 x 1,000 float32")
def top_label_ece():
    y, logits = network()
    proba = softmax(logits, axis=1)
    return Job(
        [proba],
        lambda: metrics.expected_calibration_error(y, proba),
        [Peer("NumPy's P.max(axis=1)", lambda: proba.max(axis=1), 0.7)],
    )


@job("debiased l2 error, 10^6 rows")
def debiased_error():
    from calibration import lower_bound_scaling_ce

    y, p = binary(10**6)
    return Job(
        [y, p],
        lambda: metrics.calibration_error(y, p),
        [Peer("uncertainty-calibration", lambda: lower_bound_scaling_ce(p, y), 300)],
    )


@job("debiased l2 error with weights, 10^6 rows")
def weighted_error():
    y, p = binary(10**6)
    weights = np.random.default_rng(0).lognormal(size=len(y))

    def ece():
        metrics.expected_calibration_error(y, p, sample_weight=weights)

    return Job(
        [y, p, weights],
        lambda: metrics.calibration_error(y, p, sample_weight=weights),
        [Peer("our ECE with weights", ece, Fraction(1, 5))],
    )


@job("smooth ECE, 10^6 rows")
def smooth_error():
    from relplot import smECE

    y, p = binary(10**6)
    return Job(
        [y, p],
        lambda: metrics.smooth_calibration_error(y, p),
        [Peer("relplot", lambda: smECE(p, y), 30)],
    )


@job("interval for the error, 10^4 rows")
def interval():
    from calibration import get_calibration_error_uncertainties as bootstrap

    y, p = binary(10**4)
    return Job(
        [y, p],
        lambda: verification.calibration_interval(y, p),
        [Peer("uncertainty-calibration", lambda: bootstrap(p, y), 500)],
    )


@job("temperature fit, 50,000 x 1,000 float32")
def temperature():
    from probmetrics.calibrators import get_calibrator
    from probmetrics.distributions import CategoricalLogits
    from torch import as_tensor

    y, logits = network()

    def probmetrics():
        scores = CategoricalLogits(as_tensor(logits))
        get_calibrator("temp-scaling").fit_torch(scores, as_tensor(y))

    return Job(
        [logits],
        lambda: recalibration.TemperatureScaling(input_type="logit").fit(logits, y),
        [
            Peer("scikit-learn", sklearn_calibration("temperature", logits, y), 50),
            Peer("probmetrics", probmetrics, 50),
        ],
    )


@job("Platt fit, 10^6 rows")
def platt():
    y, p = binary(10**6)
    column = logit(p)[:, np.newaxis]
    peer = LogisticRegression(C=np.inf, solver="newton-cholesky")
    return Job(
        [y, p],
        lambda: recalibration.PlattScaling().fit(p, y),
        [Peer("LogisticRegression", lambda: peer.fit(column, y), 12)],
    )


@job("isotonic fit and transform, 10^6 rows")
def isotonic():
    y, p = binary(10**6)
    peer = IsotonicRegression(out_of_bounds="clip")
    return Job(
        [y, p],
        lambda: recalibration.IsotonicCalibration().fit(p, y).transform(p),
        [Peer("IsotonicRegression", lambda: peer.fit(p, y).transform(p), 12)],
    )


@job("Venn-ABERS fit and transform, 10^5 rows")
def venn_abers():
    from venn_abers import VennAbers

    y, p = binary(10**5)
    both = np.column_stack((1 - p, p))
    return Job(
        [y, p],
        lambda: recalibration.VennAbers().fit(p, y).transform(p),
        [Peer("venn-abers", lambda: VennAbers().fit(both, y).predict_proba(both), 40)],
    )


@job("scaling-binning fit and transform, 10^6 rows")
def scaling_binning():
    from calibration import PlattBinnerCalibrator

    y, p = binary(10**6)

    def peer():
        calibrator = PlattBinnerCalibrator(len(y), 10)
        calibrator.train_calibration(p, y)
        calibrator.calibrate(p)

    return Job(
        [y, p],
        lambda: recalibration.ScalingBinning().fit(p, y).transform(p),
        [Peer("uncertainty-calibration", peer, 100)],
    )


@job("CV+, 5,000 x 5,000 rows")
def cv_plus():
    from mapie.regression import CrossConformalRegressor

    X, y = make_regression(10_000, 10, noise=10, random_state=0)
    X, y, new = X[:5_000], y[:5_000], X[5_000:]
    ours = ConformalRegressor(LinearRegression(), method="cv+", cv=5, random_state=0)

    def peer():
        model = CrossConformalRegressor(LinearRegression(), 0.9, cv=5, random_state=0)
        model.fit_conformalize(X, y).predict_interval(new)

    return Job(
        [X, y, new],
        lambda: ours.fit(X, y).predict_interval(new),
        [Peer("MAPIE", peer, 30)],
    )


@job("matrix scaling fit, 10,000 x 100")
def matrix_scaling():
    from probmetrics.calibrators import get_calibrator

    # Overconfident, with a slope and a bias for each class, and some confusion.
    data = make_multiclass_predictions(40_000, n_classes=100, random_state=0)
    rng = np.random.default_rng(0)
    mixing = np.diag(rng.normal(1.5, 0.2, 100)) + rng.normal(0, 0.02, (100, 100))
    proba = softmax(np.log(data.y_proba) @ mixing + rng.normal(0, 0.5, 100), axis=1)
    (p, new), (y, y_new) = (np.split(rows, [10_000]) for rows in (proba, data.y_true))
    ours, peer = recalibration.MatrixScaling(), get_calibrator("sms")

    def held_out():
        losses = (log_loss(y_new, model.predict_proba(new)) for model in (ours, peer))
        return "held-out log loss {:.4f}, against {:.4f}".format(*losses)

    return Job(
        [p],
        lambda: ours.fit(p, y),
        [Peer("probmetrics", lambda: peer.fit(p, y), 2)],
        held_out,
    )


@job("default fit, 10^5 rows")
def default_binary():
    y, p = binary(10**5)
    return Job(
        [y, p],
        lambda: recalibration.AutoRecalibrator().fit(p, y),
        [Peer("scikit-learn's sigmoid", sklearn_calibration("sigmoid", p, y), 0.1)],
    )


@job("default fit, 10^6 rows")
def default_million():
    y, p = binary(10**6)
    platt = recalibration.PlattScaling()
    return Job(
        [y, p],
        lambda: recalibration.AutoRecalibrator().fit(p, y),
        [Peer("our Platt fit", lambda: platt.fit(p, y), Fraction(1, 30))],
    )


@job("SubgroupRecalibrator, 200 levels in 20,000 rows")
def many_subgroups():
    y, p = binary(20_000)
    levels = np.random.default_rng(0).integers(200, size=len(y))
    default = recalibration.AutoRecalibrator()
    return Job(
        [y, p, levels],
        lambda: recalibration.SubgroupRecalibrator().fit(p, y, subgroups=levels),
        [Peer("our default fit", lambda: default.fit(p, y), Fraction(1, 60))],
    )


@job("default fit, 50,000 x 1,000 float32")
def default_many_classes():
    y, logits = network()
    peer = sklearn_calibration("temperature", logits, y)
    return Job(
        [logits],
        lambda: recalibration.AutoRecalibrator(input_type="logit").fit(logits, y),
        [Peer("scikit-learn's temperature", peer, 3)],
    )


@job("monitor, 10^6 rows")
def monitor():
    y, p = binary(10**6)
    platt = recalibration.PlattScaling()
    return Job(
        [y, p],
        lambda: CalibrationMonitor(planned_rows=10**6).update(y, p),
        [Peer("our Platt fit", lambda: platt.fit(p, y), Fraction(1, 20))],
    )


def small_call(ours):
    y, p = binary(1_000)
    peer = Peer("brier_score_loss, 1,000 rows", lambda: brier_score_loss(y, p), 3)
    return Job([y, p], ours, [peer])


@job("debiased l2 error, 1,000 rows")
def small_metric():
    y, p = binary(1_000)
    return small_call(lambda: metrics.calibration_error(y, p))


@job("calibration slope, 1,000 rows")
def small_slope():
    y, p = binary(1_000)
    return small_call(lambda: metrics.calibration_slope(y, p))


@job("default transform, 1 row")
def small_transform():
    y, p = binary(1_000)
    fitted = recalibration.AutoRecalibrator().fit(p, y)
    return small_call(lambda: fitted.transform(p[:1]))

"""Fitted objects of every public class, and what they answer."""

import warnings
from pathlib import Path

import numpy as np
import sklearn

import skcalib
from skcalib import (
    conformal,
    ensemble,
    metrics,
    monitoring,
    recalibration,
    shift,
    survival,
)
from skcalib.linear_model import LaplaceLogisticRegression
from tests.compatibility.models import ConstantHazard, LeastSquares, NearestMean

FOLDER = Path(__file__).with_name("pickles")
ANSWERS = [
    *("predict_proba", "predict", "transform", "predict_interval", "predict_set"),
    *("predict_members", "accept"),
]


def current_file():
    """Return where this release's pickles on this scikit-learn go."""
    return (
        FOLDER / f"skcalib-{skcalib.__version__}_scikit-learn-{sklearn.__version__}.xz"
    )


def answers(stored, X):
    if isinstance(stored, metrics.CalibrationAccumulator):
        return {"result": stored.update([0, 1], [0.3, 0.6]).result(norm="l1")}
    if isinstance(stored, monitoring.CalibrationMonitor):
        stored.update([0, 1], [0.3, 0.6], subgroups=["a", "c"], groups=[-1, 0])
        return {"evidence": stored.evidence, "alarm": stored.alarm.row}
    if isinstance(stored, recalibration.Multicalibrator):
        return {"transform": stored.transform(X[:, 0], features=X[:, 1:])}
    if not hasattr(stored, "fit"):  # a scorer
        model = recalibration.HistogramBinning(2).fit(X, X > 0.4)
        return {"score": stored(model, X, X > 0.6)}
    return {name: getattr(stored, name)(X) for name in ANSWERS if hasattr(stored, name)}


def fitted_objects():
    """Yield a name, a fitted object and some input for it."""
    from skcalib import neural_network

    rng = np.random.default_rng(0)
    X = rng.normal(size=(120, 2))
    X[:, 1] = X[:, 1] > 0
    y, target = X[:, 0] + rng.normal(size=120) > 0, X[:, 0] + rng.normal(size=120)
    proba = 1 / (1 + np.exp(-4 * X[:, 0]))
    three = rng.dirichlet(np.ones(3), 120)
    labels = np.array(list("abc"))[(three * rng.random((120, 3))).argmax(axis=1)]
    spreads = np.column_stack((X[:, 0], rng.uniform(0.2, 1, 120)))
    classifier, regressor, seed = NearestMean(), LeastSquares(), {"random_state": 0}
    tiny = {"hidden_layer_sizes": (4,), "max_epochs": 2, "n_members": 3, **seed}
    r = recalibration

    cases = []
    for method in (
        *(r.AutoRecalibrator, r.BetaCalibration, r.HistogramBinning, r.MatrixScaling),
        *(r.IsotonicCalibration, r.PlattScaling, r.ScalingBinning, r.VennAbers),
        *(r.TemperatureScaling, r.VectorScaling),
    ):
        cases += [(method(), proba, y), (method(), three, labels)]
    for method in r.VarianceScaling, r.IsotonicVariance, r.QuantileRecalibrator:
        cases.append((method(), spreads, target))
    by_column = r.SubgroupRecalibrator(subgroup_by=1, drop_subgroup=True)
    cases.append((by_column, np.column_stack((proba, X[:, 1])), y))
    cases.append((r.PlattScaling(fit_slope=False), proba, y))
    cases.append((shift.PriorShiftCorrection(0.2), proba, y))
    classifiers = [
        r.RecalibratedClassifier(classifier, subgroup_by=1),
        r.RecalibratedClassifier(classifier, ensemble=True),
        r.ClassifierScores(classifier),
        conformal.ConformalClassifier(classifier, conformity_score="aps", **seed),
        conformal.SelectiveClassifier(classifier, risk=0.5, **seed),
        ensemble.EnsembleClassifier(classifier, bootstrap=True, **seed),
        LaplaceLogisticRegression(n_members=3),
        *(
            neural_network.NeuralClassifier(inference=inference, **tiny)
            for inference in ("map", "dropout", "svi", "ivon")
        ),
    ]
    regressors = [
        r.RecalibratedRegressor(regressor),
        conformal.ConformalRegressor(regressor, **seed),
        conformal.ConformalRegressor(regressor, method="cv+", subgroup_by=1, **seed),
        conformal.ConformalRegressor(
            regressor,
            conformity_score="relative",
            side="upper",
            bounds=(-9, None),
            **seed,
        ),
        conformal.OnlineConformalRegressor(regressor, delay=2),
        conformal.ConformalRegressor("precomputed", method="quantile"),
        r.RecalibratedRegressor(regressor, spread_estimator=regressor),
        conformal.SelectiveRegressor(regressor, tolerance=3, risk=0.3, **seed),
        ensemble.EnsembleRegressor(regressor, bootstrap=True, **seed),
        neural_network.NeuralRegressor(inference="svi", last_layer=True, **tiny),
        neural_network.NeuralRegressor(head="quantile", **tiny),
    ]
    cases += [(model, X, y) for model in classifiers]
    died = survival.at_horizon(np.abs(target), np.arange(120) % 3, 0.5)
    cases.append((survival.HorizonClassifier(ConstantHazard(), 0.5), X, died))
    cases += [(model, X, target) for model in regressors]
    cases += [
        (shift.TableShift("noise", **seed), X, None),
        (shift.SignalShift("noise", **seed), rng.random((5, 16)), None),
        (shift.ImageShift("rotation", **seed), rng.random((5, 6, 6)), None),
    ]
    for estimator, data, outcome in cases:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # two epochs do not converge
            estimator.fit(data, outcome)
        yield "".join(f"{estimator}{data.shape[1:]}".split()), estimator, data[:5]
    yield "DensityRatio", shift.DensityRatio(classifier).fit(X, X_target=X + 1), X[:5]
    yield "accumulator", metrics.CalibrationAccumulator().update(y, proba), None
    yield "scorer", metrics.get_scorer("neg_expected_calibration_error"), proba
    design = {"subgroups": labels, "groups": np.arange(120) // 2}
    monitor = monitoring.CalibrationMonitor(planned_rows=200).update(
        ~y, proba, **design
    )
    yield "CalibrationMonitor", monitor, None
    table = rng.uniform(0.2, 0.8, (600, 3))
    xor = (table[:, 1] > 0.5) == (table[:, 2] > 0.5)
    mended = r.Multicalibrator(max_rounds=20, cv=2)
    mended.fit(table[:, 0], xor ^ (rng.random(600) < 0.1), features=table[:, 1:])
    assert mended.share_
    yield "Multicalibrator", mended, table[:5]

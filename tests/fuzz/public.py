"""The one list of public functions and estimators, each as a call on a dict of data."""

import dataclasses
import inspect
import json
import tempfile
from collections.abc import Mapping
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from scipy.special import expit, softmax
from sklearn.linear_model import BayesianRidge, LogisticRegression, Ridge

from skcalib import (
    conformal,
    ensemble,
    metrics,
    model_selection,
    monitoring,
    plot,
    recalibration,
    shift,
    survival,
    verification,
)
from skcalib.linear_model import LaplaceLogisticRegression
from tests.compatibility.signatures import public_objects
from tests.recalibration.instances import RECALIBRATORS

# These take no rows of data, or only their types, or are only ever returned.
WITHOUT_ROWS = {
    "datasets.make_binary_predictions",
    "datasets.make_censored_predictions",
    "datasets.make_multiclass_predictions",
    "datasets.make_regression_predictions",
    "export.to_onnx",
    "export.to_table",
    "metrics.get_scorer_names",
    "model_selection.refit_best_calibrated",
    "report.CalibrationReport",
    "verification.MeasureEstimates",
    "verification.PooledSites",
    "model_selection.InternalValidation",
}


def make_data(n_rows=150, n_classes=2, seed=0):
    """Return clean arguments by name. Two classes have one column of scores."""
    rng = np.random.default_rng(seed)
    # Eighths are exact in every float type, so a change of type changes no result.
    X = rng.integers(-16, 17, (n_rows, n_classes)) / 8
    target = X[:, 0] + rng.integers(-8, 9, n_rows) / 8
    logits = X[:, 1] - X[:, 0] if n_classes == 2 else X
    if n_classes == 2:
        proba = np.round(expit(logits) * 256) / 256
    else:
        proba = (
            np.diff(np.round(softmax(X, axis=1).cumsum(axis=1) * 256), prepend=0) / 256
        )
    return {
        "y_true": (X + rng.gumbel(size=X.shape)).argmax(axis=1),
        "y_proba": proba,
        "logits": logits,
        "y_set": X > -1,
        "X": X,
        "target": target,
        "y_pred": X[:, 0].copy(),
        "y_std": rng.integers(2, 9, n_rows) / 8,
        "y_interval": X[:, :1] + [-0.75, 0.75],
        "y_quantiles": X[:, :1] + [-0.5, 0, 0.5],
        "gaussian": np.column_stack((X[:, 0], rng.integers(2, 9, n_rows) / 8)),
        "members": rng.integers(1, 8, (3, n_rows)) / 8,
        "sample_weight": rng.integers(1, 4, n_rows) / 2,
        "groups": np.arange(n_rows) // 2,
        "subgroups": rng.integers(2, size=n_rows),
        "time": rng.integers(1, 17, n_rows) / 8,
        "status": rng.integers(3, size=n_rows),
        "classes": np.arange(n_classes),
        "n_bins": 4,
        "options": {},
    }


_SETTINGS = {
    "thresholds": [0.25, 0.5],
    "quantiles": [0.25, 0.5, 0.75],
    "tolerance": 0.1,
    "confidence_level": 0.9,
    "n_simulations": 39,
}
_PASSED_ON = (
    *("y_true", "y_proba", "y_set", "y_pred", "y_std", "y_interval", "y_quantiles"),
    *("sample_weight", "groups", "subgroups", "n_bins"),
)


def arguments(function, data):
    """Give a function all that it has a parameter for."""
    names = set(inspect.signature(function).parameters)
    if "y_proba" in names:
        names -= {"y_pred", "y_std", "y_interval"}
    given = {name: data[name] for name in _PASSED_ON if name in names}
    if "y_true" in names and not names & {"y_proba", "y_set"}:
        given["y_true"] = data["target"]
    settings = _SETTINGS | data["options"]
    settings["classes"] = settings.get("labels")
    if "thresholds" in names:  # which are those of one class
        settings["pos_label"] = data["classes"][1]
    return given | {name: settings[name] for name in settings if name in names}


def call(function, data, **more):
    return function(**arguments(function, data) | more)


def draw(display, data, **more):
    if "labels" in data["options"]:  # which some displays take among their **kwargs
        more["labels"] = data["options"]["labels"]
    drawn = call(display.from_predictions, data, ax=Figure().add_subplot(), **more)
    return [line.get_xydata() for ax in drawn.figure_.axes for line in ax.lines]


def fit(model, data, X, y="y_true"):
    if "n_bins" in model.get_params():
        model.set_params(n_bins=data["n_bins"])
    return model.fit(data[X], data[y], **arguments(model.fit, data))


def later(data, key):
    """Return the rows to predict for, which by default are those of the fit."""
    return data["later" if "later" in data else key]


def predict(make, X, y, method, data):
    model = fit(make(), data, X, y)
    method = (
        getattr(model, method) if isinstance(method, str) else partial(method, model)
    )
    return method(later(data, X), **arguments(method, data))


def recalibrate(kind, data):
    name = "logits" if data["options"].get("input_type") == "logit" else "y_proba"
    model = kind(input_type="logit" if name == "logits" else "proba")
    if kind is shift.PriorShiftCorrection:
        given = arguments(model.fit, data) | {"X_target": data[name]}
        model.fit(data[name], data["y_true"], **given)
    elif kind is recalibration.Multicalibrator:
        model.set_params(max_rounds=3, cv=2)
        given = arguments(model.fit, data) | features(data)
        model = through_json(model.fit(data[name], data["y_true"], **given))
    else:
        model = through_json(fit(model, data, name))
    more = arguments(model.predict_proba, data)
    if kind is recalibration.Multicalibrator:
        more |= features(data)
    proba = model.predict_proba(later(data, name), **more)
    return proba[:, model.classes_.argsort()]


def through_json(model):
    with tempfile.TemporaryDirectory() as folder:
        recalibration.save_json(model, Path(folder, "model.json"))
        return recalibration.load_json(Path(folder, "model.json"))


def accumulate(data):
    total = metrics.CalibrationAccumulator(
        n_bins=data["n_bins"], labels=data["options"].get("labels")
    )
    call(total.update, data).merge(total)
    return total.result("expected_calibration_error")


def bootstrap(data):
    return verification.bootstrap_interval(
        metrics.expected_calibration_error,
        *(data["y_true"], data["y_proba"]),
        **arguments(verification.bootstrap_interval, data),
        n_resamples=19,
        metric_params={
            key: data["options"][key] for key in {"labels"} & {*data["options"]}
        },
    )


def score(data):
    model = LogisticRegression().fit(np.eye(np.shape(data["X"])[1]), data["classes"])
    scorer = metrics.get_scorer("neg_calibration_error", n_bins=data["n_bins"])
    return scorer(model, data["X"], data["y_true"], sample_weight=data["sample_weight"])


def followed(data):
    return survival.at_horizon(data["time"], data["status"], 1)


def judge_censored(data):
    design = {key: data[key] for key in ("groups", "sample_weight")}
    names = "calibration_error", "roc_auc_score"
    return verification.estimate_measures(
        followed(data), data["y_std"], measures=names, **design
    )


def draw_horizons(data):
    drawn = plot.HorizonDisplay.from_predictions(
        followed(data), {0.5: data["y_std"]}, ax=Figure().add_subplot()
    )
    return [line.get_xydata() for line in drawn.lines_]


def predict_by_horizon(data):
    from sksurv.linear_model import CoxPHSurvivalAnalysis

    model = survival.HorizonClassifier(CoxPHSurvivalAnalysis(1), 1).fit(
        data["X"], followed(data)
    )
    return model.predict_proba(later(data, "X"))


def design(data):
    """Return the keywords of a function that judges one class against the rest."""
    given = {key: data[key] for key in ("groups", "sample_weight")}
    if "labels" in data["options"]:
        given["labels"] = data["options"]["labels"]
    return given | {"pos_label": data["classes"][1]}


def by_site(pool, data, **more):
    arrays = data["y_true"], data["y_proba"], data["subgroups"]
    return pool(*arrays, **design(data), **more)


def pooled(data):
    return [one.value for one in by_site(verification.pool_sites, data).values()]


def draw_sites(data):
    ax = Figure().subplots(1, 4)
    drawn = by_site(plot.SiteDisplay.from_predictions, data, ax=ax)
    return [line.get_xydata() for line in drawn.lines_]


def features(data):
    return {"features": {"site": data["subgroups"], "marker": data["y_std"]}}


def monitor(data):
    watching = monitoring.CalibrationMonitor(labels=data["options"].get("labels"))
    return call(watching.update, data).evidence


def validate(data):
    given = design(data)
    given.pop("labels", None)
    found = model_selection.internal_validation(
        *(LogisticRegression(), data["X"], data["y_true"]),
        **{"cv": 2, "n_resamples": 2, "random_state": 0} | given,
        measures="brier_score_loss",
    )
    return found["brier_score_loss"].value


def adapt(data):
    model = conformal.OnlineConformalRegressor(Ridge()).fit(data["X"], data["target"])
    model.partial_fit(data["X"], data["target"])
    return model.predict_interval(later(data, "X"))


def corrupt(kind, data):
    return kind.fit(data["X"]).transform(later(data, "X"))


def corrupt_images(data):
    shape = 1, np.shape(data["X"])[1]
    options = {"image_shape": shape, "value_range": (-2, 2), "random_state": 0}
    return corrupt(shift.ImageShift(shift.ImageShift.corruptions[0], **options), data)


def density_ratio(data):
    model = shift.DensityRatio().fit(data["X"], data["subgroups"])
    return model.predict(later(data, "X"))


def shift_curve(data):
    model = LogisticRegression().fit(np.eye(np.shape(data["X"])[1]), data["classes"])
    table = shift.shift_curve(
        *(model, data["X"], data["y_true"], shift.TableShift("noise")),
        intensities=[0.5],
        sample_weight=data["sample_weight"],
        random_state=0,
    )
    return table["value"]


def network(name):
    from skcalib import neural_network

    size = {"hidden_layer_sizes": (4,), "max_epochs": 1, "early_stopping": False}
    return getattr(neural_network, name)(**size, random_state=0)


def seeded(kind, model, **params):
    return partial(kind, model, random_state=0, **params)


def classify(make, method="predict_proba"):
    return partial(predict, make, "X", "y_true", method)


def regress(make, method="predict_interval", X="X"):
    return partial(predict, make, X, "target", method)


_SETS = seeded(conformal.ConformalClassifier, LogisticRegression())
_INTERVALS = seeded(conformal.ConformalRegressor, Ridge(), method="cv+", cv=2)
_RECALIBRATORS = [*map(type, RECALIBRATORS), shift.PriorShiftCorrection]
_SPECIAL = {
    **{kind.__name__: partial(recalibrate, kind) for kind in _RECALIBRATORS},
    **{
        name: regress(getattr(recalibration, name), X="gaussian")
        for name in ("VarianceScaling", "IsotonicVariance", "QuantileRecalibrator")
    },
    "save_json": partial(recalibrate, recalibration.IsotonicCalibration),
    "load_json": partial(recalibrate, recalibration.VennAbers),
    "CalibrationAccumulator": accumulate,
    "bootstrap_interval": bootstrap,
    "get_scorer": score,
    "at_horizon": judge_censored,
    "HorizonClassifier": predict_by_horizon,
    "HorizonDisplay": draw_horizons,
    "pool_sites": pooled,
    "scaled_brier_score": lambda data: call(
        metrics.scaled_brier_score, data, pos_label=data["classes"][1]
    ),
    "validation_sample_size": lambda data: float(
        verification.validation_sample_size(
            prevalence=0.5, auc=0.7, y_proba=data["y_std"]
        ).n_rows
    ),
    "SiteDisplay": draw_sites,
    "find_miscalibrated_segments": lambda data: call(
        verification.find_miscalibrated_segments, data, **features(data)
    ),
    "SegmentDisplay": lambda data: draw(plot.SegmentDisplay, data, **features(data)),
    "CalibrationMonitor": monitor,
    "internal_validation": validate,
    "OnlineConformalRegressor": adapt,
    "decompose_uncertainty": lambda data: metrics.decompose_uncertainty(
        data["members"]
    ),
    "compare_models": lambda data: call(
        verification.compare_models, data, y_proba=dict.fromkeys("ab", data["y_proba"])
    ),
    "ConformalClassifier": classify(
        partial(_SETS, conformity_score="aps"), "predict_set"
    ),
    "predict_set": classify(_SETS, conformal.predict_set),
    "ConformalRegressor": regress(_INTERVALS),
    "predict_interval": regress(_INTERVALS, conformal.predict_interval),
    "predict_quantiles": regress(_INTERVALS, conformal.predict_quantiles),
    "predict_cdf": regress(_INTERVALS, partial(conformal.predict_cdf, y=0.5)),
    "SelectiveClassifier": classify(
        seeded(conformal.SelectiveClassifier, LogisticRegression(), risk=0.5), "accept"
    ),
    "SelectiveRegressor": regress(
        seeded(
            conformal.SelectiveRegressor, Ridge(), tolerance=1, spread_estimator=Ridge()
        ),
        "accept",
    ),
    "EnsembleClassifier": classify(
        seeded(
            ensemble.EnsembleClassifier,
            LogisticRegression(),
            n_members=2,
            bootstrap=True,
        )
    ),
    "EnsembleRegressor": regress(
        seeded(ensemble.EnsembleRegressor, Ridge(), n_members=2, bootstrap=True),
        "predict",
    ),
    "RecalibratedClassifier": classify(
        partial(recalibration.RecalibratedClassifier, LogisticRegression(), cv=2)
    ),
    "RecalibratedRegressor": regress(
        partial(recalibration.RecalibratedRegressor, BayesianRidge(), cv=2)
    ),
    "LaplaceLogisticRegression": classify(LaplaceLogisticRegression),
    "NeuralClassifier": classify(partial(network, "NeuralClassifier")),
    "NeuralRegressor": regress(partial(network, "NeuralRegressor"), "predict"),
    "TableShift": partial(corrupt, shift.TableShift("noise", random_state=0)),
    "SignalShift": partial(corrupt, shift.SignalShift("noise", random_state=0)),
    "ImageShift": corrupt_images,
    "DensityRatio": density_ratio,
    "shift_curve": shift_curve,
    "ClassifierScores": classify(
        partial(recalibration.ClassifierScores, LogisticRegression(), cv=2), "transform"
    ),
    "ShiftCurveDisplay": lambda data: draw(
        plot.ShiftCurveDisplay,
        data | {"y_proba": {0: data["y_proba"]}},
        metrics=["calibration_error"],
    ),
    "required_sample_size": lambda data: float(
        call(verification.required_sample_size, data)
    ),
}


def _call_of(name, thing):
    if special := _SPECIAL.get(name.split(".")[1]):
        return special
    if hasattr(thing, "from_predictions"):
        return partial(draw, thing)
    if inspect.isfunction(thing) and {*inspect.signature(thing).parameters} & {
        *_PASSED_ON
    }:
        return partial(call, thing)
    return None


CALLS = {
    name: run
    for name, thing in public_objects()
    if (run := _call_of(name, thing)) and ("neural" not in name or find_spec("torch"))
}


def numbers(result):
    """Return all the floats of a result as one array."""
    if hasattr(result, "to_json"):
        result = json.loads(result.to_json())
    elif isinstance(result, verification.MeasureEstimate) and result.note:
        result = [x for x in (result.value, result.low, result.high) if x == x]
    elif dataclasses.is_dataclass(result):
        result = vars(result)
    if isinstance(result, Mapping):
        result = [part for key, part in result.items() if "label" not in str(key)]
    if isinstance(result, list | tuple):
        return np.concatenate([[], *map(numbers, result)])
    array = np.asarray(result)
    return array.ravel().astype(float) if array.dtype.kind in "fb" else np.empty(0)

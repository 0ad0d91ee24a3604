"""The models inside a RecalibratedClassifier, converted by skl2onnx."""

import warnings
from typing import Any

import numpy as np
from sklearn.compose import ColumnTransformer
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import OrdinalEncoder
from sklearn.svm import LinearSVC

from skcalib._meta._class_scores import UNSEEN_LOGIT_GAP
from skcalib._meta._parts import is_sampler, is_search, is_thresholded
from skcalib._meta._reach import chosen_by
from skcalib.export._converters import (
    convert_imputer,
    convert_ordinal_encoder,
    imputer_shape,
)
from skcalib.export._formulas import ROUNDING, calibrated
from skcalib.export._functions import softmax
from skcalib.export._graph import OPSETS, Tensor
from skcalib.export._inputs import Inputs

_CONVERTERS = {SimpleImputer: convert_imputer, OrdinalEncoder: convert_ordinal_encoder}
# ONNX defines these operators' parameters and results in single precision.
_SINGLE = ("TreeEnsemble", "SVM", "LinearClassifier")
_ROUNDING_TREES = (
    *("sklearn.tree", "sklearn.ensemble._forest", "sklearn.ensemble._gb", "xgboost"),
)


def recalibrated(steps: list[Any], inputs: Inputs) -> Tensor:
    """Return the probabilities of steps that end in a ``RecalibratedClassifier``."""
    *before, model = steps
    recalibrator, total = model.recalibrator_, None
    is_margin = model._response_method == "decision_function"
    for fold, fitted in enumerate(model._models):
        scores, rounding = _scores([*before, *steps_of(fitted)], inputs, is_margin)
        scores = _aligned(scores, fitted.classes_, model.classes_, is_margin)
        if model._drift is not None and hasattr(model, "estimators_"):
            logits = scores if is_margin else scores.at_least(1e-12).log()
            scores = logits - model._drift[fold]
            if not is_margin:
                scores = scores.graph.op("Round", softmax(scores) * 1e12) / 1e12
        if recalibrator.input_type == "logit" and not is_margin:
            clip = getattr(recalibrator, "clip", "auto")
            scores = scores.at_least(1e-12 if isinstance(clip, str) else clip).log()
        if recalibrator.n_features_in_ == 1:  # as a stored one may be
            scores = scores.columns([1])
        proba = calibrated(recalibrator, scores, rounding, is_exact=False)
        total = proba if total is None else total + proba
    assert total is not None
    return total / len(model._models)


def steps_of(model: Any, *, for_scores: bool = True) -> list[Any]:
    """Return the fitted transformers and the classifier, without their wrappers.

    A tuned threshold changes only the labels, so it is left out ``for_scores``.
    """
    if isinstance(model, Pipeline):
        steps = (step for _, step in model.steps if step not in (None, "passthrough"))
        parts = [step for step in steps if not is_sampler(step)]  # it acts only in fit
    elif isinstance(model, FrozenEstimator):
        parts = [model.estimator]
    elif for_scores and is_thresholded(model):
        parts = [getattr(model, "estimator_", model.estimator)]
    elif is_search(model):
        parts = [chosen_by(model)]
    else:
        return [model]
    return [step for part in parts for step in steps_of(part, for_scores=for_scores)]


def _scores(steps: list[Any], inputs: Inputs, is_margin: bool) -> tuple[Tensor, float]:
    """Return a column of scores for each of the model's classes, and their rounding."""
    tensors, types = inputs.for_model(isinstance(steps[0], ColumnTransformer))
    # skl2onnx doubles the log-odds of a binary discriminant's probabilities.
    is_raw = is_margin or isinstance(steps[-1], LinearDiscriminantAnalysis)
    converted = _converted(steps, types, is_raw)
    if converted is None:
        # Log-probabilities differ from the margins by a constant in each row.
        converted, is_raw = _converted(steps, types, False), False
    scores = tensors[0].graph.inline(converted, tensors).cast()
    if is_raw and len(steps[-1].classes_) == 2:
        margin = scores.columns([-1])
        scores = (margin - margin).beside(margin)
    if is_raw != is_margin:
        scores = softmax(scores) if is_raw else scores.at_least(1e-300).log()
    is_single = any(node.op_type.startswith(_SINGLE) for node in converted.graph.node)
    return scores, ROUNDING[np.float32 if is_single else inputs.precision]


def _converted(steps: list[Any], types: list[tuple[str, Any]], is_raw: bool) -> Any:
    """Return the steps as an ONNX model, or None if it cannot give raw scores."""
    from skl2onnx import convert_sklearn
    from skl2onnx.sklapi import CastTransformer

    # These trees round their input, which decides a row that lies on a split.
    if type(steps[-1]).__module__.startswith(_ROUNDING_TREES):
        steps = [*steps[:-1], CastTransformer(dtype=np.float32), steps[-1]]
    options = {"raw_scores": True} if is_raw else {}
    if not isinstance(steps[-1], LinearSVC):
        options["zipmap"] = False
    try:
        # skl2onnx reads deprecated attributes, which no user can mend.
        with warnings.catch_warnings(action="ignore", category=FutureWarning):
            return convert_sklearn(
                Pipeline([(f"step{i}", step) for i, step in enumerate(steps)]),
                initial_types=types,
                options={id(steps[-1]): options},
                target_opset=dict(OPSETS),
                custom_conversion_functions=_CONVERTERS,
                custom_shape_calculators={SimpleImputer: imputer_shape},
            )
    except Exception as error:  # skl2onnx raises many kinds
        if is_raw and "Option 'raw_scores'" in str(error):
            return None
        names = ", ".join(type(step).__name__ for step in steps)
        raise TypeError(
            f"skl2onnx cannot convert the model ({names}): {_cause(error, types)} Or "
            "export recalibrator_ alone, and give it the model's scores."
        ) from error


def _cause(error: Exception, types: list[tuple[str, Any]]) -> str:
    from skl2onnx.common.exceptions import MissingConverter, MissingShapeCalculator

    first_line = str(error).strip().partition("\n")[0][:500]
    if isinstance(error, MissingConverter | MissingShapeCalculator):
        return (
            f"{first_line} Register a converter with "
            "skl2onnx.update_registered_converter. The package onnxmltools has those "
            "of LightGBM and XGBoost."
        )
    if len(types) > 1 and "input(s)" in first_line:
        return (
            "it takes text or categories beside numbers. Encode them in a "
            "ColumnTransformer at the start of a Pipeline."
        )
    return f"{first_line} Replace the step that this concerns."


def _aligned(scores: Tensor, known: Any, classes: Any, is_margin: bool) -> Tensor:
    """Return scores for all classes, of which a fold's model may know fewer."""
    known, wanted = np.asarray(known).tolist(), classes.tolist()
    if known == wanted:
        return scores
    if is_margin:
        unseen = -(-scores).row_max() - UNSEEN_LOGIT_GAP
    else:
        unseen = scores.columns([0]) * 0
    positions = [known.index(c) if c in known else len(known) for c in wanted]
    return scores.beside(unseen).columns(positions)

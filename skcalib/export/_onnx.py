"""A recalibrator, or a classifier with its recalibrator, as one ONNX model."""

import warnings
from typing import Any

import numpy as np
from sklearn.utils import _safe_indexing
from sklearn.utils.validation import check_is_fitted

from skcalib._inputs._arrays import from_tensor
from skcalib._inputs._extras import require_extra
from skcalib._meta._model_input import in_order, model_input
from skcalib.export._formulas import ROUNDING, calibrated, check_convertible
from skcalib.export._graph import Graph
from skcalib.export._inputs import Inputs
from skcalib.export._models import recalibrated, steps_of
from skcalib.recalibration import RecalibratedClassifier

_CHECKED_ROWS = 1000
# Gaps in a probability: one that will do, one to warn of, and one to refuse
# if a tenth of the rows have it, which rows that lie on a tree's split do not explain.
_EXACT, _NOTICEABLE, _WRONG = 1e-5, 1e-4, 1e-2


def to_onnx(model: Any, X: Any) -> Any:
    """Convert a fitted recalibrator, or a classifier with its own, to ONNX.

    The recalibration is computed in float64. A classifier is converted by skl2onnx and
    then run on ``X``, with a warning if its probabilities differ from
    ``predict_proba`` by more than 1e-4. It needs the ``onnx`` extra. See
    :doc:`/guide/export`.

    Parameters
    ----------
    model : recalibrator or RecalibratedClassifier
        Platt, beta, temperature, vector or matrix scaling, isotonic calibration, either
        binning or the default recalibrator; or a
        :class:`~skcalib.recalibration.RecalibratedClassifier` with one of those, around
        a model that skl2onnx converts. A fitted search stands for its best model, and a
        ``RecalibratedClassifier`` may end a Pipeline.
    X : array-like or data frame
        Some rows like those to come, of which the first 1,000 are used. An array gives
        one input, ``"X"``, of its type and shape. A data frame gives an input of shape
        (n_samples, 1) for each column, under its name.

    Returns
    -------
    onnx.ModelProto
        Its outputs are ``"label"``, as from ``predict``, and ``"probabilities"``, as
        from ``predict_proba``.

    Raises
    ------
    TypeError
        If the model, or a part of it, cannot be converted, or converts wrongly.

    Examples
    --------
    >>> import numpy as np
    >>> from onnxruntime import InferenceSession
    >>> from skcalib.export import to_onnx
    >>> from skcalib.recalibration import PlattScaling
    >>> scores = np.array([0.1, 0.1, 0.1, 0.1, 0.9, 0.9])
    >>> platt = PlattScaling().fit(scores, [0, 0, 0, 1, 0, 1])
    >>> session = InferenceSession(to_onnx(platt, scores).SerializeToString())
    >>> session.run(["probabilities"], {"X": scores[:1]})[0].round(3)
    array([[0.75, 0.25]])
    """
    require_extra("onnx", "onnx", "onnxruntime", "skl2onnx")
    *before, last = steps = steps_of(model, for_scores=False)
    if type(last) is RecalibratedClassifier:
        check_is_fitted(last, "recalibrator_")
        check_convertible(last.recalibrator_)
        X = _first_rows(from_tensor(X))
        X = model_input(model, X) if before else in_order(X, last._columns)
        return _checked_classifier(steps, X, model.predict_proba(X))
    model = model if before else last
    check_convertible(model)
    check_is_fitted(model)
    X = model_input(model, _first_rows(from_tensor(X)))
    graph, name = Graph(), type(model).__name__
    inputs = Inputs(graph, X)
    if inputs.n_columns != model.n_features_in_:
        raise ValueError(
            f"X has {inputs.n_columns} columns, but {name} was fitted on "
            f"{model.n_features_in_}. Pass scores like those in fit."
        )
    proba = calibrated(model, inputs.matrix(), ROUNDING[inputs.precision], True)
    return graph.classifier(proba, model.classes_, name)


def _first_rows(X: Any) -> Any:
    if not hasattr(X, "__getitem__"):
        raise ValueError(f"X must hold some rows of input; got {X!r:.60}.")
    rows = _safe_indexing(X, slice(_CHECKED_ROWS))
    return rows.toarray() if hasattr(rows, "toarray") else rows


def _checked_classifier(steps: list[Any], X: Any, expected: np.ndarray) -> Any:
    """Convert a classifier in the precision in which it answers most as it does here.

    Some of skl2onnx's converters fail in float64, and others saturate in float32.
    """
    attempts: list[tuple[np.ndarray, Any]] = []
    for precision in np.float64, np.float32:
        try:
            result, found = _converted_and_run(steps, X, precision)
        except TypeError:
            if precision is np.float32 and not attempts:
                raise
            continue
        gaps = np.nan_to_num(np.abs(found - expected).max(axis=1), nan=1.0)
        if gaps.max() <= _EXACT:
            return result
        attempts.append((gaps, result))
    gaps, result = min(attempts, key=lambda attempt: attempt[0].mean())
    n_far = np.count_nonzero(gaps > _NOTICEABLE)
    finding = (
        f"In {n_far:,} of {len(gaps):,} rows the ONNX model differs from "
        f"predict_proba, by up to {gaps.max():.2g}: skl2onnx does not reproduce the "
        f"classifier's {steps[-1]._response_method}"
    )
    if np.quantile(gaps, 0.9) > _WRONG:
        raise TypeError(f"{finding}. Export recalibrator_ alone, or use another model.")
    if n_far:
        warnings.warn(
            f"{finding} exactly. It may treat missing values in another way, or "
            "round to float32, which a steep or stepped recalibrator magnifies.",
            stacklevel=3,
        )
    return result


def _converted_and_run(
    steps: list[Any], X: Any, precision: Any
) -> tuple[Any, np.ndarray]:
    from onnxruntime import InferenceSession, SessionOptions

    inputs = Inputs(graph := Graph(), X, precision)
    proba, model = recalibrated(steps, inputs), steps[-1]
    result = graph.classifier(proba, model.classes_, type(model).__name__)
    options = SessionOptions()
    options.log_severity_level, options.intra_op_num_threads = 4, 1
    try:
        content = result.SerializeToString()
        session = InferenceSession(content, options, ["CPUExecutionProvider"])
        return result, session.run(["probabilities"], inputs.feed)[0]
    except Exception as error:  # ONNX Runtime's errors share no base class
        raise TypeError(
            f"ONNX Runtime cannot run what skl2onnx made of the model: {error}"
        ) from error

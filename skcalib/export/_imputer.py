"""A converter of SimpleImputer, for skl2onnx.

Its own has no float64, no indicator columns and no NaN among text, and it keeps the
columns that the imputer drops.
"""

from typing import Any

import numpy as np

from skcalib._inputs._arrays import is_missing


def imputer_shape(operator: Any) -> None:
    """Declare the type and the width of the output."""
    given, width = (
        operator.inputs[0],
        len(operator.raw_operator.get_feature_names_out()),
    )
    operator.outputs[0].type = type(given.type)([given.get_first_dimension(), width])


def convert_imputer(scope: Any, operator: Any, container: Any) -> None:
    """Add the nodes of the imputer's ``transform``."""
    from onnx import TensorProto
    from skl2onnx.common.data_types import guess_proto_type

    imputer, kind = operator.raw_operator, guess_proto_type(operator.inputs[0].type)

    def node(op: str, *inputs: str, **attributes: Any) -> str:
        name = scope.get_unique_variable_name(op)
        container.add_node(op, list(inputs), name, **attributes)
        return name

    def constant(values: list[Any], kind: int) -> str:
        name = scope.get_unique_variable_name("constant")
        container.add_initializer(name, kind, [len(values)], values)
        return name

    def columns(x: str, positions: np.ndarray) -> str:
        return node(
            "Gather", x, constant(positions.tolist(), TensorProto.INT64), axis=1
        )

    x, marker = (
        node("Concat", *operator.input_full_names, axis=1),
        imputer.missing_values,
    )
    fill = imputer.statistics_.tolist()
    kept = np.flatnonzero(
        [imputer.keep_empty_features or not is_missing(v) for v in fill]
    )
    if kind == TensorProto.STRING:
        if imputer.add_indicator:
            raise NotImplementedError("add_indicator=True needs columns of numbers.")
        fill = [str(value).encode() for value in fill]
        codes = node(
            "LabelEncoder",
            x,
            keys_strings=[str(marker)],
            values_int64s=[1],
            default_int64=0,
            op_domain="ai.onnx.ml",
            op_version=2,
        )
        missing = node("Cast", codes, to=TensorProto.BOOL)
    elif is_missing(marker):
        missing = node("IsNaN", node("Cast", x, to=TensorProto.FLOAT))
    else:
        missing = node("Equal", x, constant([marker], kind))
    parts = [columns(node("Where", missing, constant(fill, kind), x), kept)]
    if imputer.add_indicator and len(flagged := imputer.indicator_.features_):
        parts.append(columns(node("Cast", missing, to=kind), flagged))
    container.add_node("Concat", parts, operator.output_full_names, axis=1)

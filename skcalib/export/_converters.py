"""Converters for skl2onnx, where its own mishandle missing values.

Its imputer has no float64, no indicator columns and no NaN among text, and keeps the
columns that are dropped. Its ordinal encoder gives NaN a code of its own.
"""

import warnings
from typing import Any

import numpy as np

from skcalib._inputs._arrays import are_missing, is_missing


class _Nodes:
    """Adds nodes and constants to a graph of skl2onnx's, and returns their names."""

    def __init__(self, scope: Any, container: Any) -> None:
        self._scope, self._container = scope, container

    def op(self, op: str, *inputs: str, **attributes: Any) -> str:
        name = self._scope.get_unique_variable_name(op)
        self._container.add_node(op, list(inputs), name, **attributes)
        return name

    def constant(self, values: list[Any], kind: int) -> str:
        name = self._scope.get_unique_variable_name("constant")
        self._container.add_initializer(name, kind, [len(values)], values)
        return name

    def columns(self, x: str, positions: list[int]) -> str:
        from onnx import TensorProto

        return self.op("Gather", x, self.constant(positions, TensorProto.INT64), axis=1)

    def lookup(self, x: str, **table: Any) -> str:
        return self.op("LabelEncoder", x, op_domain="ai.onnx.ml", op_version=2, **table)


def imputer_shape(operator: Any) -> None:
    """Declare the type and the width of the output."""
    given = operator.inputs[0]
    width = len(operator.raw_operator.get_feature_names_out())
    operator.outputs[0].type = type(given.type)([given.get_first_dimension(), width])


def convert_imputer(scope: Any, operator: Any, container: Any) -> None:
    """Add the nodes of a SimpleImputer's ``transform``."""
    from onnx import TensorProto
    from skl2onnx.common.data_types import guess_proto_type

    imputer, add = operator.raw_operator, _Nodes(scope, container)
    kind, marker = guess_proto_type(operator.inputs[0].type), imputer.missing_values
    x = add.op("Concat", *operator.input_full_names, axis=1)
    fill = imputer.statistics_.tolist()
    kept = np.flatnonzero(
        imputer.keep_empty_features | ~are_missing(imputer.statistics_)
    )
    if kind == TensorProto.STRING:
        if imputer.add_indicator:
            raise NotImplementedError("add_indicator=True needs columns of numbers.")
        fill = [str(value).encode() for value in fill]
        found = add.lookup(
            x, keys_strings=[str(marker)], values_int64s=[1], default_int64=0
        )
        missing = add.op("Cast", found, to=TensorProto.BOOL)
    elif is_missing(marker):
        missing = add.op("IsNaN", add.op("Cast", x, to=TensorProto.FLOAT))
    else:
        missing = add.op("Equal", x, add.constant([marker], kind))
    filled = add.op("Where", missing, add.constant(fill, kind), x)
    parts = [add.columns(filled, kept.tolist())]
    if imputer.add_indicator and (flagged := imputer.indicator_.features_.tolist()):
        parts.append(add.columns(add.op("Cast", missing, to=kind), flagged))
    container.add_node("Concat", parts, operator.output_full_names, axis=1)


def convert_ordinal_encoder(scope: Any, operator: Any, container: Any) -> None:
    """Add the nodes of an OrdinalEncoder's ``transform``."""
    from onnx import TensorProto
    from skl2onnx.common.data_types import guess_proto_type

    encoder, add, parts = operator.raw_operator, _Nodes(scope, container), []
    unknown = np.nan if encoder.handle_unknown == "error" else encoder.unknown_value
    columns = (
        (add.columns(given.full_name, [index]), guess_proto_type(given.type))
        for given in operator.inputs
        for index in range(given.get_second_dimension())
    )
    for (x, kind), levels, codes in zip(
        columns, encoder.categories_, _codes(encoder), strict=True
    ):
        table = {"values_floats": codes, "default_float": float(unknown)}
        if kind == TensorProto.STRING:
            parts.append(add.lookup(x, keys_strings=list(map(str, levels)), **table))
            continue
        # NaN equals no key, so infinity, which no encoder accepts, stands for it.
        x, keys = add.op("Cast", x, to=TensorProto.FLOAT), levels.astype(float)
        stand_in = add.constant([np.inf], TensorProto.FLOAT)
        x = add.op("Where", add.op("IsNaN", x), stand_in, x)
        keys[np.isnan(keys)] = np.inf
        parts.append(add.lookup(x, keys_floats=keys.tolist(), **table))
    joined, output = add.op("Concat", *parts, axis=1), operator.outputs[0]
    container.add_node(
        "Cast", joined, output.full_name, to=guess_proto_type(output.type)
    )


def _codes(encoder: Any) -> list[list[float]]:
    """Return the code of each column's categories, be they missing or infrequent."""
    sizes = list(map(len, encoder.categories_))
    table = [np.resize(own.astype(object), max(sizes)) for own in encoder.categories_]
    with warnings.catch_warnings(action="ignore"):  # that the columns have no names
        codes = np.asarray(encoder.transform(np.column_stack(table)), float)
    return [codes[:size, index].tolist() for index, size in enumerate(sizes)]

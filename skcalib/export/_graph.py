"""An ONNX graph that is written as arithmetic on float64 matrices."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

OPSETS = {"": 17, "ai.onnx.ml": 3}


class Graph:
    """Nodes and constants, in the order in which they were added."""

    def __init__(self) -> None:
        self.inputs: list[Any] = []
        self._nodes: list[Any] = []
        self._constants: list[Any] = []
        self._opsets = {"": OPSETS[""]}

    def input(self, name: str, dtype: Any, shape: Sequence[int]) -> "Tensor":
        """Declare an input with any number of rows, each of this shape."""
        self.inputs.append(_declared(name, dtype, shape))
        return Tensor(self, name)

    def constant(self, value: Any, dtype: Any = np.float64) -> "Tensor":
        """Store an array."""
        from onnx import numpy_helper

        name = f"skcalib/constant{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(np.array(value, dtype), name))
        return Tensor(self, name)

    def op(self, kind: str, *inputs: Any, out: str = "", **attributes: Any) -> "Tensor":
        """Apply an operator. What is no tensor becomes a float64 constant."""
        from onnx import helper

        names = [(x if type(x) is Tensor else self.constant(x)).name for x in inputs]
        out = out or f"skcalib/{kind}{len(self._nodes)}"
        self._nodes.append(helper.make_node(kind, names, [out], **attributes))
        return Tensor(self, out)

    def inline(self, model: Any, inputs: Sequence["Tensor"]) -> "Tensor":
        """Apply another ONNX model, and return its last output.

        The types that it declares are dropped: for trees on float64 they are wrong.
        """
        from onnx import compose

        graph = compose.add_prefix(model, f"model{len(self._nodes)}/").graph
        for tensor, declared in zip(inputs, graph.input, strict=True):
            self.op("Identity", tensor, out=declared.name)
        self._nodes += graph.node
        self._constants += graph.initializer
        for opset in model.opset_import:
            version = max(opset.version, self._opsets.get(opset.domain, 0))
            self._opsets[opset.domain] = version
        return Tensor(self, graph.output[-1].name)

    def classifier(self, proba: "Tensor", classes: np.ndarray, name: str) -> Any:
        """Return the model, with skl2onnx's outputs: label and probabilities."""
        from onnx import helper

        dtype = object if isinstance(classes[0], str) else np.int64
        likeliest = self.op("ArgMax", proba, axis=1, keepdims=0)
        self.op("Gather", self.constant(classes, dtype), likeliest, out="label")
        self.op("Identity", proba, out="probabilities")
        outputs = [
            _declared("label", dtype, ()),
            _declared("probabilities", np.float64, classes.shape),
        ]
        graph = helper.make_graph(
            self._nodes, name, self.inputs, outputs, self._constants
        )
        opsets = [helper.make_opsetid(*opset) for opset in self._opsets.items()]
        return helper.make_model(
            graph, opset_imports=opsets, ir_version=8, producer_name="skcalib"
        )


def _code(dtype: Any) -> int:
    from onnx import helper

    return helper.np_dtype_to_tensor_dtype(np.dtype(dtype))


def _declared(name: str, dtype: Any, shape: Sequence[int]) -> Any:
    from onnx import helper

    return helper.make_tensor_value_info(name, _code(dtype), [None, *shape])


def _operator(kind: str) -> Callable[..., "Tensor"]:
    return lambda self, *others: self.graph.op(kind, self, *others)


class Tensor:
    """A value in a graph. Unless said otherwise, it has a row for each input row."""

    def __init__(self, graph: Graph, name: str) -> None:
        self.graph, self.name = graph, name

    __add__, __sub__, __mul__ = _operator("Add"), _operator("Sub"), _operator("Mul")
    __truediv__, __matmul__ = _operator("Div"), _operator("MatMul")
    __lt__, __gt__ = _operator("Less"), _operator("Greater")
    __neg__, __abs__, log = _operator("Neg"), _operator("Abs"), _operator("Log")
    at_least, at_most, choose = _operator("Max"), _operator("Min"), _operator("Where")

    def __rsub__(self, other: float) -> "Tensor":
        return self.graph.op("Sub", other, self)

    def clip(self, low: Any, high: Any) -> "Tensor":
        """Keep the values between two bounds."""
        return self.at_least(low).at_most(high)

    def cast(self, dtype: Any = np.float64) -> "Tensor":
        """Convert the values."""
        return self.graph.op("Cast", self, to=_code(dtype))

    def exp(self) -> "Tensor":
        """Return the exponential, which is 0 below -600, as in the kernels."""
        return (self < -600).choose(0, self.graph.op("Exp", self))

    def row_max(self) -> "Tensor":
        """Return each row's largest value, as a column."""
        return self.graph.op("ReduceMax", self, axes=[1])

    def row_sum(self) -> "Tensor":
        """Return each row's sum, as a column."""
        return self.graph.op("ReduceSum", self, self.graph.constant([1], np.int64))

    def columns(self, positions: Any) -> "Tensor":
        """Return the columns at a list of positions."""
        indices = self.graph.constant(positions, np.int64)
        return self.graph.op("Gather", self, indices, axis=1)

    def beside(self, *others: "Tensor") -> "Tensor":
        """Return these columns, followed by the others'."""
        return self.graph.op("Concat", self, *others, axis=1)

    def as_matrix(self, n_columns: int) -> "Tensor":
        """Return the values in so many columns."""
        shape = self.graph.constant([-1, n_columns], np.int64)
        return self.graph.op("Reshape", self, shape)

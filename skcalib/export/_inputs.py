"""Example rows become the inputs of an ONNX graph."""

from typing import Any

import numpy as np

from skcalib._inputs._arrays import as_array, is_missing
from skcalib._inputs._column_names import column_names
from skcalib.export._graph import Graph, Tensor


class Inputs:
    """One input "X" like an array, or a column for each of a data frame's.

    A model is given numbers in ``precision``, which by default is that of X.
    """

    def __init__(self, graph: Graph, X: Any, precision: Any = None) -> None:
        names = column_names(X)
        if reserved := {"label", "probabilities"}.intersection(names):
            raise ValueError(
                f"X has a column {reserved.pop()!r}, which is the name of an output. "
                "Rename it, and fit again."
            )
        self.feed = {str(name): _typed(X[name]).reshape(-1, 1) for name in names}
        self.feed = self.feed or {"X": _typed(X)}
        arrays = self.feed.values()
        floats = {array.dtype.type for array in arrays if array.dtype.kind == "f"}
        own = np.float32 if floats == {np.float32} else np.float64
        self.precision = precision or own
        self.n_columns = sum(array[:1].size for array in arrays)
        self._tensors = [
            graph.input(name, array.dtype, array.shape[1:])
            for name, array in self.feed.items()
        ]

    def matrix(self) -> Tensor:
        """Return all columns as float64."""
        first, *others = (tensor.cast() for tensor in self._tensors)
        return first.beside(*others) if others else first.as_matrix(self.n_columns)

    def for_model(self, by_name: bool) -> tuple[list[Tensor], list[tuple[str, Any]]]:
        """Return what a model takes, and its types for skl2onnx.

        skl2onnx cannot join numbers of several types, and only a ColumnTransformer
        takes several inputs.
        """
        from skl2onnx.common import data_types

        tensors, types = [], []
        is_single = self.precision is np.float32
        number = (
            data_types.FloatTensorType if is_single else data_types.DoubleTensorType
        )
        for tensor, array in zip(self._tensors, self.feed.values(), strict=True):
            is_text = array.dtype == object
            kind = data_types.StringTensorType if is_text else number
            tensors.append(tensor if is_text else tensor.cast(self.precision))
            types.append((tensor.name, kind([None, *array.shape[1:]])))
        if by_name or len(tensors) == 1 or len({type(t) for _, t in types}) > 1:
            return tensors, types
        return [tensors[0].beside(*tensors[1:])], [("X", kind([None, len(tensors)]))]


def _typed(values: Any) -> np.ndarray:
    """Return an array in a type that ONNX has. Missing text is spelled, as "nan"."""
    array = as_array(values, "X")
    if array.dtype.kind in "fiub":
        return array
    entries = array.ravel().tolist()
    if any(isinstance(entry, str) for entry in entries):
        return np.array(list(map(str, entries)), object).reshape(array.shape)
    entries = [np.nan if is_missing(entry) else entry for entry in entries]
    return np.array(entries, np.float64).reshape(array.shape)

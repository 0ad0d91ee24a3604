"""Take a fitted recalibration out of Python: as ONNX, or as a table."""

from skcalib.export._onnx import to_onnx
from skcalib.export._table import to_table

__all__ = ["to_onnx", "to_table"]

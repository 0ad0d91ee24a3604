"""A validation report: one summary, rendered as HTML, JSON or text."""

from skcalib.report._functions import calibration_report, regression_report
from skcalib.report._report import CalibrationReport

__all__ = ["CalibrationReport", "calibration_report", "regression_report"]

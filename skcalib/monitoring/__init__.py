"""Watch the calibration of a model in use."""

from skcalib.monitoring._monitor import CalibrationMonitor
from skcalib.monitoring._results import Alarm, MonitorHistory

__all__ = ["Alarm", "CalibrationMonitor", "MonitorHistory"]

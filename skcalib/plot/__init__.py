"""Displays in scikit-learn's style. Drawing needs matplotlib, from the report extra."""

from skcalib.plot._decision import DecisionCurveDisplay
from skcalib.plot._reliability import ReliabilityDisplay
from skcalib.plot._subgroups import SubgroupDisplay

__all__ = ["DecisionCurveDisplay", "ReliabilityDisplay", "SubgroupDisplay"]

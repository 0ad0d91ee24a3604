"""Where pickles of the first release look for these classes."""

from skcalib._measures._subgroup_table import SubgroupCalibration, SubgroupError

__all__ = ["SubgroupCalibration", "SubgroupError"]

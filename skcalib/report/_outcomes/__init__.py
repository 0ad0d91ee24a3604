"""What a report holds for each kind of outcome."""

from skcalib.report._outcomes._binary import Binary
from skcalib.report._outcomes._multiclass import Multiclass
from skcalib.report._outcomes._regression import Regression

OUTCOMES = {"binary": Binary(), "multiclass": Multiclass(), "regression": Regression()}

"""What a report holds for each kind of outcome."""

from skcalib.report._outcome import Outcome
from skcalib.report._outcomes._binary import Binary
from skcalib.report._outcomes._censored import Censored
from skcalib.report._outcomes._multiclass import Multiclass
from skcalib.report._outcomes._regression import Regression
from skcalib.report._summary import Study

OUTCOMES = {"binary": Binary(), "multiclass": Multiclass(), "regression": Regression()}


def outcome_of(study: Study) -> Outcome:
    """Return the kind of outcome. A censored one has the measures of a binary one."""
    return OUTCOMES[study.task] if study.horizon is None else Censored()

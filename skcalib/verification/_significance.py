"""Tests of the hypothesis that a model is calibrated."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from skcalib._censoring._predictions import read_risks
from skcalib._inference._cautions import caution, with_caution
from skcalib._inference._design import count_groups, with_plain_design
from skcalib._inference._statistics import Statistic, Tester
from skcalib._inference._wording import p_equals, sample
from skcalib._inputs._arrays import plain
from skcalib._inputs._options import check_choice, check_count, check_flag
from skcalib._inputs._random import read_random_state
from skcalib._numerics._binning import read_binning

_METHODS = {
    "combined": Tester.combined,
    "score": Tester.score,
    "binned": Tester.binned,
    "kuiper": Tester.kuiper,
    "spiegelhalter": Tester.spiegelhalter,
    "hosmer-lemeshow": Tester.hosmer_lemeshow,
}
_UNNAMED = ("combined", "score", "binned")  # the others bear their authors' names
# So that a simulated p-value can still be small after the correction for the classes.
_LEAST_DRAWS_PER_CLASS = 200


@dataclass(frozen=True)
class CalibrationTest:
    """The result of a test of calibration. Prints as a sentence.

    Attributes
    ----------
    statistic : float
        The method's statistic; of the class with the smallest p-value, if marginal.
    pvalue : float
        The chance that a calibrated model would look at least this bad.
    method : str
        The test.
    simulated : bool
        Whether the p-value was simulated, because expected counts were small.
    df : int or None
        The degrees of freedom of the Hosmer-Lemeshow or score test, without groups.
    label : int, bool, str or None
        The class that the statistic belongs to, or None for the top label.
    n_rows, n_groups : int
        The rows of positive weight, and the groups that they come from.
    caution : str or None
        Why the level is only approximate on this sample, if it is.

    Examples
    --------
    >>> from skcalib.verification import calibration_test
    >>> print(calibration_test([0, 1] * 50, [0.2] * 100))
    The predictions differ from the outcomes by more than chance explains
    (binned test, p < 0.001; 100 rows).
    """

    statistic: float
    pvalue: float
    method: str
    simulated: bool
    df: int | None
    label: Any
    n_rows: int
    n_groups: int
    caution: str | None = None

    def __str__(self) -> str:
        name = self.method if self.method in _UNNAMED else self.method.title()
        basis = (
            f"({name} test, {p_equals(self.pvalue)}; "
            f"{sample(self.n_rows, self.n_groups)})"
        )
        if self.pvalue <= 0.05:
            text = (
                "The predictions differ from the outcomes by more than chance explains "
                f"{basis}."
            )
        else:
            text = (
                "Chance could explain how the predictions differ from the outcomes "
                f"{basis}, which does not prove that the model is calibrated."
            )
        return with_caution(text, self.caution)


def calibration_test(
    y_true: ArrayLike,
    y_proba: ArrayLike,
    *,
    method: str = "binned",
    kind: str = "auto",
    n_bins: int = 10,
    strategy: str = "quantile",
    in_sample: bool = False,
    n_simulations: int = 9999,
    random_state: Any = 0,
    groups: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    pos_label: Any = None,
    labels: ArrayLike | None = None,
) -> CalibrationTest:
    """Test the hypothesis that the predicted probabilities are the true ones.

    A small p-value shows that there is some error, not that it matters, and a large
    one proves nothing. :func:`certify` answers whether the error is small enough.

    Use ``method="combined"`` unless a protocol names another test.

    For independent, unweighted rows the classical tests have their textbook p-value,
    or a simulated one where expected counts are small. Weights may follow the outcome.
    Groups, from five up, are judged by the jackknife with Student's distribution. A
    marginal test is Bonferroni's over the classes.

    Parameters
    ----------
    y_true, y_proba : as in calibration_interval
    method : str, default="binned"
        The test:

        - "combined" shares the level among a shift (observed against expected), the
          slope, and as many bins as the events and groups can fill. Its statistic is
          the z-score of the part that is most significant.
        - "score" is Cox's chi-squared for intercept 0 and slope 1.
        - "binned" is the plug-in squared l2 error.
        - "kuiper" is the range of the cumulative residuals in standard deviations,
          and needs no bins.
        - "spiegelhalter" is the z-score of the Brier score, which sees over- and
          underconfidence but can miss a shift.
        - "hosmer-lemeshow" is the chi-squared of the bins, which weighs errors near 0
          and 1 most.
    kind : as in subgroup_calibration
    n_bins : int, default=10
        The number of bins, for "binned" and "hosmer-lemeshow"; the most, for
        "combined".
    strategy : as in subgroup_calibration
    in_sample : bool, default=False
        Whether the probabilities come from a logistic regression on these very rows,
        which costs the Hosmer-Lemeshow test two degrees of freedom.
    n_simulations : int, default=9999
        The most draws for a simulated p-value; a marginal test takes at least 200
        for each class. With 0 the p-value is never simulated.
    random_state : int, Generator, RandomState or None, default=0
        The seed of the simulation.
    groups, sample_weight, pos_label, labels : as in calibration_interval

    Returns
    -------
    CalibrationTest
        With ``statistic`` and ``pvalue``.

    Examples
    --------
    >>> from skcalib.datasets import make_binary_predictions
    >>> from skcalib.verification import calibration_test
    >>> data = make_binary_predictions(2000, slope=0.6, random_state=0)
    >>> calibration_test(data.y_true, data.y_proba, method="combined").pvalue < 0.001
    True
    """
    run = _METHODS[check_choice(method, "method", _METHODS)]
    n_bins, strategy = read_binning(n_bins, strategy)
    most_draws = check_count(n_simulations, "n_simulations", minimum=0)
    if check_flag(in_sample, "in_sample") and method != "hosmer-lemeshow":
        raise ValueError(
            f'in_sample=True needs method="hosmer-lemeshow"; got method={method!r}. '
            "The other tests need rows that the model was not fitted on."
        )
    given = y_true, y_proba, sample_weight, pos_label, labels, kind, groups
    predictions = with_plain_design(read_risks(*given))
    classes, n_rows = predictions.column_labels(), len(predictions)
    if most_draws and len(classes) > 1:
        most_draws = max(most_draws, _LEAST_DRAWS_PER_CLASS * len(classes))
    rng = read_random_state(random_state)
    tester = Tester(predictions.groups, n_bins, strategy, in_sample, most_draws, rng)
    found: list[Statistic] = []
    for column in predictions.columns():
        found.append(run(tester, column))
        if found[-1].simulated and found[-1].pvalue == 1 / (1 + most_draws):
            break  # no other simulation can go lower
    worst = int(np.argmin([one.pvalue for one in found]))
    statistic, pvalue, simulated, df = found[worst]
    return CalibrationTest(
        statistic=statistic,
        pvalue=min(pvalue * len(classes), 1.0),
        method=method,
        simulated=simulated,
        df=df,
        label=plain(classes[worst]),
        n_rows=n_rows,
        n_groups=count_groups(predictions.groups, n_rows),
        caution=caution(predictions, is_exact=True),
    )

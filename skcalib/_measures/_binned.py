"""The calibration error of binned columns."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np

from skcalib._inference._influence import Term, mean_term
from skcalib._inference._intervals import Estimate
from skcalib._inference._inversion import bound_binned_error
from skcalib._inputs._options import check_choice, check_flag
from skcalib._inputs._predictions import Predictions
from skcalib._measures._measure import Measure
from skcalib._numerics._binning import Bins, bin_column, cut_column
from skcalib._numerics._entropy import uncertainty_error, variation_error

NORMS = ("l1", "l2", "max")
NEEDS_TWO = "Undefined: telling error from noise takes two independent rows or groups."


def squared_error(bins: Bins, debias: bool) -> float:
    """Return the mean squared gap, which debiasing can make negative."""
    rate = bins.event_rate if debias else bins.event_rate.clip(0, 1)
    terms = (rate - bins.mean_score) ** 2
    if debias:
        spare = bins.effective_size - 1
        several = (bins.count > 1) & (spare > 1e-12)
        terms = np.where(several, terms - bins.noise, 0)
    return float((bins.mass * terms).sum())


@dataclass(frozen=True)
class ErrorNorm:
    """How the gaps of the bins, and then the columns, combine into one number."""

    norm: str
    debias: bool = False
    squared: bool = False

    @classmethod
    def read(cls, norm: Any, debias: Any, squared: Any) -> Self:
        """Check a user's options."""
        is_l2 = check_choice(norm, "norm", NORMS) == "l2"
        if isinstance(debias, str) and debias == "auto":
            debias = is_l2
        elif not isinstance(debias, bool | np.bool_):
            raise ValueError(f"debias must be 'auto', True or False; got {debias!r}.")
        if (check_flag(squared, "squared") or debias) and not is_l2:
            option = "squared" if squared else "debias"
            raise ValueError(f"{option}=True needs norm='l2'; got norm={norm!r}.")
        return cls(norm, bool(debias), bool(squared))

    def __call__(self, columns: Iterable[Bins]) -> float:
        """Return the error of one column, or the marginal error of several."""
        return self.combine([self.of_column(bins) for bins in columns])

    def combine(self, errors: Sequence[float]) -> float:
        """Return the error of several columns, given ``of_column`` for each."""
        if self.norm == "max":
            return max(errors)
        mean = sum(errors) / len(errors)
        return mean if self.norm == "l1" or self.squared else max(mean, 0.0) ** 0.5

    def of_column(self, bins: Bins) -> float:
        """Return one column's l1 or max error, or the square of its l2 error."""
        if self.norm == "l2":
            return squared_error(bins, self.debias)
        gaps = np.abs(bins.event_rate.clip(0, 1) - bins.mean_score)
        return float((bins.mass * gaps).sum() if self.norm == "l1" else gaps.max())


def _error(norm: ErrorNorm, strategy: str = "quantile", by_class: bool = False) -> Any:
    def value(rows: Predictions, n_bins: int) -> float:
        columns = rows.class_columns() if by_class else rows.columns()
        return norm(bin_column(column, n_bins, strategy) for column in columns)

    return value


def _squared_term(rows: Predictions, n_bins: int) -> Term:
    """Return the debiased squared error.

    The influences use the observed gaps, noise included, so near zero error they
    overstate the variance instead of vanishing.
    """
    bins, index = cut_column(column := rows.judged(), n_bins, "quantile")
    gap = (bins.event_rate - bins.mean_score)[index]
    residuals = np.subtract(column.events, column.scores, dtype=np.float64)
    plug_in = mean_term(gap * (2 * residuals - gap), column.weights)
    return Term(squared_error(bins, debias=True), plug_in.influence)


def _interval(assessment: Any, **changes: Any) -> Estimate:
    design, rows, note = assessment.design, replace(assessment.rows, **changes), None
    if design.n_units < 2:
        return Estimate(reason=NEEDS_TWO)
    found = bound_binned_error(rows, assessment.n_bins, "quantile", design.tail)
    if found.lone_mass > 0.25:
        note = (
            "Many bins hold a single row or group, whose error cannot be told from "
            "noise, so the estimate says little."
        )
    firm = found.low > 0 and found.pvalue < 2 * design.strict_tail
    return Estimate(found.value, found.low, found.high, note=note, firm=firm)


_define = partial(Measure, options=("n_bins",), better="lower", of_curve=True)
DEFINED = [
    _define(
        *("calibration_error", "Calibration error", _error(ErrorNorm("l2", True))),
        interval=_interval,
        ideal=0,
        tested=True,
        aspect="calibration",
        meaning="Ideal 0; typical gap between predicted and observed",
    ),
    _define(
        *("marginal_calibration_error", "Marginal calibration error"),
        _error(ErrorNorm("l2", True), by_class=True),
        interval=partial(_interval, kind="marginal"),
        tasks=("multiclass",),
        ideal=0,
        tested=True,
        better=None,
        aspect="overall",
        meaning="Ideal 0; the same gap, over all classes",
        variant_of="calibration_error",
        fixed={"kind": "marginal"},
    ),
    _define(
        *("squared_calibration_error", "Squared calibration error"),
        *(_error(ErrorNorm("l2", True, squared=True)), _squared_term),
        decimals=4,
        variant_of="calibration_error",
        fixed={"squared": True, "norm": "l2"},
    ),
    _define("expected_calibration_error", "ECE", _error(ErrorNorm("l1"), "uniform")),
    _define(
        "adaptive_calibration_error", "ACE", _error(ErrorNorm("l1"), by_class=True)
    ),
    _define(
        "uncertainty_calibration_error",
        "UCE",
        partial(uncertainty_error, scale=1),
        of_curve=False,
    ),
    _define(
        *("variation_calibration_error", "VCE"),
        partial(variation_error, variation="entropy"),
        of_curve=False,
    ),
]

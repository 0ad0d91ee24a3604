"""The calibration error of binned columns."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from skcalib._inputs._options import check_choice, check_flag
from skcalib._numerics._binning import Bins

NORMS = ("l1", "l2", "max")


def squared_error(bins: Bins, debias: bool) -> float:
    """Return the mean squared gap, which debiasing can make negative."""
    terms = (bins.event_rate - bins.mean_score) ** 2
    if debias:
        spare = bins.effective_size - 1
        several = (bins.count > 1) & (spare > 1e-12)
        noise = bins.event_rate * (1 - bins.event_rate) / np.where(several, spare, 1)
        terms = np.where(several, terms - noise, 0)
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
        gaps = np.abs(bins.event_rate - bins.mean_score)
        return float((bins.mass * gaps).sum() if self.norm == "l1" else gaps.max())

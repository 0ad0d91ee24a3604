"""From calibration scores to a threshold for each new row, at any level."""

import warnings
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from skcalib._inputs._arrays import check_same_length, first_offender, plain
from skcalib._inputs._levels import read_levels
from skcalib._inputs._regression import read_numbers
from skcalib._inputs._weights import take_rows
from skcalib._meta._rows import as_indexable, count_rows
from skcalib.conformal._held_out import POOLED, FitArguments, PassesPredictParams
from skcalib.conformal._predict_params import compare_with_calibration
from skcalib.conformal._quantile import (
    Ranked,
    needed_weight,
    rank_scores,
    rows_needed,
    score_at,
)


@dataclass
class Query:
    """New rows and the levels asked for. It notes where calibration falls short."""

    X: Any
    levels: np.ndarray
    is_one_level: bool
    subgroup_rows: list[tuple[int, np.ndarray]]
    subgroup_names: np.ndarray | None
    ratios: np.ndarray
    unit: str
    params: dict[str, Any] = field(default_factory=dict)  # of the model's predict
    shortfalls: list[str] = field(default_factory=list)

    def needed(self, ranked: list[Ranked], level: float, of: str = "") -> np.ndarray:
        """Return the weight of scores that each row's threshold must reach."""
        needed = np.empty(len(self.ratios))
        for subgroup, rows in self.subgroup_rows:
            cell = ranked[subgroup]
            needed[rows] = needed_weight(cell, level, self.ratios[rows])
            if (short := rows[needed[rows] > cell["cumulative"][-1]]).size:
                self.shortfalls.append(self._explain(cell, level, subgroup, of, short))
        return needed

    def thresholds(
        self, ranked: list[Ranked], level: float, of: str = ""
    ) -> np.ndarray:
        """Return each row's threshold. ``of`` names a class, for the warning."""
        needed = self.needed(ranked, level, of)
        for subgroup, rows in self.subgroup_rows:
            own = needed[rows]
            # Without a density ratio, one search serves all rows.
            is_shared = own.min() == own.max()
            needed[rows] = score_at(ranked[subgroup], own[:1] if is_shared else own)
        return needed

    def finish(self, by_level: list[np.ndarray], consequence: str) -> np.ndarray:
        """Warn of any shortfalls; put several levels on a last axis."""
        self.warn(consequence, "lower confidence_level", stacklevel=4)
        return by_level[0] if self.is_one_level else np.stack(by_level, axis=-1)

    def warn(self, consequence: str, remedy: str, stacklevel: int = 3) -> None:
        """Warn once of all shortfalls."""
        if shortfalls := list(dict.fromkeys(self.shortfalls)):
            more = len(shortfalls) - 3
            warnings.warn(
                f"{consequence}: {'; '.join(shortfalls[:3])}"
                f"{f'; and {more} more like these' if more > 0 else ''}. "
                f"Calibrate on more rows, or {remedy}.",
                stacklevel=stacklevel,
            )

    def _explain(
        self, cell: Ranked, level: float, subgroup: int, of: str, short: np.ndarray
    ) -> str:
        if self.subgroup_names is not None and subgroup != POOLED:
            of += f" in subgroup {plain(self.subgroup_names[subgroup])!r}"
        size, least = round(cell["size"], 6), rows_needed(level)
        if size < least:
            have = f"{size:g}" if size.is_integer() else f"an effective {size:.2f}"
            return (
                f"at level {level:g}, {least} {self.unit} are needed{of}, but "
                f"calibration has {have}"
            )
        return (
            f"at level {level:g}, the density_ratio of {len(short)} new rows (first "
            f"row {short[0]}) outweighs the {size:.0f} calibration {self.unit}{of}"
        )


class ConformalWrapper(PassesPredictParams):
    """Keeps ranked calibration scores, weighted by a density ratio if there is one."""

    confidence_level: Any
    density_ratio: Any
    unit: str = "group"  # which a pickle of the first release lacks

    def __sklearn_clone__(self) -> Self:
        twin = super().__sklearn_clone__()
        # It is a given function, which fit never refits, so a search must keep it.
        if self.density_ratio is not None:
            twin.density_ratio = self.density_ratio
        return twin

    def _rank(
        self,
        sample: FitArguments,
        rows: np.ndarray,
        scores: np.ndarray,
        masks: list[np.ndarray] | None = None,
        fold: np.ndarray | None = None,
        n_folds: int = 1,
    ) -> list[list[Ranked]]:
        """Rank each line of ``scores`` by subgroup, on the rows of its mask."""
        training = sample.training
        ratios = self._density_ratios(sample.given_X)[rows]
        if not ratios.any():
            raise ValueError(
                "density_ratio is 0 on every calibration row, so none of them stands "
                "for the new population. Check which way round the ratio is."
            )
        self._unit = "rows" if training.groups is None else "groups"
        subgroup_rows = self._subgroup_rows(sample, rows)

        def rank(line: int, members: np.ndarray) -> Ranked:
            if masks is not None:
                members = members[masks[line][members]]
            return rank_scores(
                scores[line][members],
                weights=take_rows(training.weights, rows[members]),
                groups=take_rows(training.groups, rows[members]),
                ratios=ratios[members],
                fold=take_rows(fold, members),
                n_folds=n_folds,
                per_row=self.unit == "row",
            )

        return [
            [rank(line, members) for members in subgroup_rows]
            for line in range(len(scores))
        ]

    def _read_query(
        self, X: Any, confidence_level: Any, subgroups: Any, given: dict[str, Any]
    ) -> Query:
        features, subgroup_rows = self._read_new_rows(X, subgroups)
        params = self._read_params(given)
        compare_with_calibration(params, self._predict_keys)
        ratios = self._density_ratios(as_indexable(self._in_fit_order(X)))
        return self._query(features, confidence_level, subgroup_rows, ratios, params)

    def _query_of_subgroups(self) -> Query:
        """Return a query with one row for each subgroup, to show their thresholds."""
        check_is_fitted(self)
        if self.density_ratio is not None:
            raise AttributeError(
                "With a density_ratio, each row has its own threshold."
            )
        codes = [POOLED] if self.subgroups_ is None else range(len(self.subgroups_))
        rows = [(code, np.array([row])) for row, code in enumerate(codes)]
        return self._query(None, None, rows, np.ones(len(rows)), {})

    def _by_subgroup(self, query: Query, by_level: Any) -> np.ndarray:
        """Return thresholds with the axes that subgroups and several levels need."""
        table = by_level[0] if query.is_one_level else np.stack(by_level, axis=-1)
        return table[0] if self.subgroups_ is None else table

    def _query(
        self,
        features: Any,
        confidence_level: Any,
        subgroup_rows: list[tuple[int, np.ndarray]],
        ratios: np.ndarray,
        params: dict[str, Any],
    ) -> Query:
        levels = read_levels(
            self.confidence_level if confidence_level is None else confidence_level
        )
        return Query(
            X=features,
            levels=np.atleast_1d(levels),
            is_one_level=levels.ndim == 0,
            subgroup_rows=subgroup_rows,
            subgroup_names=self.subgroups_,
            ratios=ratios,
            unit=self._unit,
            params=params,
        )

    def _density_ratios(self, X: Any) -> np.ndarray:
        n_rows = count_rows(X) or 0
        if self.density_ratio is None:
            return np.ones(n_rows)
        function = getattr(self.density_ratio, "predict", self.density_ratio)
        if not callable(function):
            raise TypeError(
                "density_ratio must be a function of X or a fitted "
                "skcalib.shift.DensityRatio, since new rows need a ratio too; got "
                f"{type(function).__name__}. Fixed weights go in sample_weight."
            )
        ratios = read_numbers(function(X), "density_ratio(X)")
        check_same_length(X=range(n_rows), **{"density_ratio(X)": ratios})
        if ratios.min() < 0:
            raise ValueError(
                "density_ratio(X) must not be negative, but has "
                f"{first_offender(ratios, ratios < 0)}. Return the ratio, not its log."
            )
        return ratios

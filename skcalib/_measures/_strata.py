"""The rows of each subgroup: levels or quantile bands of one or several features."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from skcalib._inputs._arrays import check_same_length
from skcalib._inputs._categories import Categories
from skcalib._inputs._options import check_count
from skcalib._inputs._subgroups import read_subgroups
from skcalib._inputs._weights import take_rows
from skcalib._numerics._binning import quantile_edges

_MOST_LEVELS = 10_000
_AUTO_BANDS, _AUTO_LEVELS = 4, 20


class Stratum(NamedTuple):
    """One subgroup, and its positions among the rows of positive weight."""

    feature: Any
    level: Any
    rows: np.ndarray


def read_features(
    subgroups: Any,
    n_bands: Any,
    n_rows: int,
    kept: np.ndarray | None,
    weights: np.ndarray | None,
) -> dict[Any, Categories]:
    """Return each feature's levels, and the codes of the ``kept`` among ``n_rows``."""
    if hasattr(subgroups, "columns"):
        columns = {name: subgroups[name] for name in subgroups.columns}
    elif isinstance(subgroups, Mapping):
        columns = dict(subgroups)
    else:
        columns = {getattr(subgroups, "name", None) or None: subgroups}
    if not columns:
        raise ValueError("subgroups has no features. Pass at least one.")
    if not isinstance(n_bands, Mapping):
        n_bands = dict.fromkeys(columns, n_bands)
    if unknown := [name for name in n_bands if name not in columns]:
        raise ValueError(
            f"n_bands names {unknown[0]!r}, but subgroups has {list(columns)!r:.200}."
        )
    features = {}
    for name, column in columns.items():
        argument = "subgroups" if len(columns) == 1 else f"subgroups[{name!r}]"
        levels, codes = read_subgroups(column, argument)
        check_same_length(y_true=range(n_rows), **{argument: codes})
        feature = Categories(levels, codes if kept is None else codes[kept])
        features[name] = _into_bands(feature, n_bands.get(name, "auto"), weights)
        if len(features[name].levels) > _MOST_LEVELS:
            raise ValueError(
                f"{argument} has {len(levels):,} levels, more than {_MOST_LEVELS:,}. "
                "Pass n_bands to cut numbers into bands; patients belong in groups."
            )
    return features


def strata_of(features: dict[Any, Categories]) -> Iterator[Stratum]:
    """Yield the subgroups that hold rows, feature after feature."""
    for name, (levels, codes) in features.items():
        order = np.argsort(codes, kind="stable")
        stops = np.cumsum(np.bincount(codes, minlength=len(levels)))
        for level, rows in zip(levels.tolist(), np.split(order, stops), strict=False):
            if len(rows):
                yield Stratum(name, level, rows)


def _into_bands(
    feature: Categories, n_bands: Any, weights: np.ndarray | None
) -> Categories:
    """Cut a numeric feature at its quantiles. Missing values stay a level apart."""
    is_auto = isinstance(n_bands, str) and n_bands == "auto"
    if n_bands is None:
        return feature
    n_bands = _AUTO_BANDS if is_auto else check_count(n_bands, "n_bands")
    levels, codes = feature
    has_missing = levels[-1] is None
    values = np.array(levels[: len(levels) - has_missing].tolist())
    if values.dtype.kind not in "fiu":
        return feature
    present = np.flatnonzero(codes < len(values))
    seen = values[np.bincount(codes[present], minlength=len(values)) > 0]
    whole = (seen == np.round(seen)).all()
    if len(seen) <= (_AUTO_LEVELS if is_auto else n_bands) or (is_auto and whole):
        return feature
    edges = quantile_edges(values[codes[present]], take_rows(weights, present), n_bands)
    band = np.searchsorted(edges, values)
    firsts = np.append(0, np.searchsorted(seen, edges, side="right"))
    ends = np.column_stack((seen[firsts], seen[np.append(firsts[1:], 0) - 1]))
    names = _band_names(ends) + [None] * has_missing
    return Categories(np.array(names, object), np.append(band, len(ends))[codes])


def _band_names(ends: np.ndarray) -> list[Any]:
    """Name bands by their smallest and largest values, in enough digits to differ."""
    for digits in range(4, 18):
        names = [[f"{end:.{digits}g}" for end in pair] for pair in ends]
        plain = all("e+" not in end for pair in names for end in pair) or digits > 9
        if plain and len({tuple(pair) for pair in names}) == len(names):
            break
    return [low if low == high else f"{low} to {high}" for low, high in names]

"""The rows of each subgroup: levels or bands of one or several features."""

from collections.abc import Iterator, Mapping
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from skcalib._inputs._arrays import check_same_length
from skcalib._inputs._categories import Categories
from skcalib._inputs._column_names import column_names
from skcalib._inputs._options import check_count, check_number
from skcalib._inputs._subgroups import read_subgroups
from skcalib._inputs._weights import take_rows
from skcalib._measures._subgroup_table import MANY_VALUES
from skcalib._meta._rows import rows_by_code
from skcalib._numerics._binning import quantile_edges

MOST_LEVELS = 10_000
_AUTO_BANDS = 4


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
        columns = {name: subgroups[name] for name in column_names(subgroups)}
    elif isinstance(subgroups, Mapping):
        columns = dict(subgroups)
    else:
        columns = {getattr(subgroups, "name", None) or None: subgroups}
    if not columns:
        raise ValueError("subgroups has no features. Pass at least one.")
    if not isinstance(n_bands, Mapping):
        if _are_cuts(n_bands) and len(columns) > 1:
            raise ValueError(
                "Cut points suit one feature, and subgroups has several. Name it, as "
                f"in n_bands={{{next(iter(columns))!r}: [45, 65]}}."
            )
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
        bands = n_bands.get(name, "auto")
        if _are_cuts(bands):
            features[name] = _at_cuts(feature, bands, argument)
        else:
            features[name] = _into_bands(feature, bands, weights)
        if len(features[name].levels) > MOST_LEVELS:
            raise ValueError(
                f"{argument} has {len(levels):,} levels, more than {MOST_LEVELS:,}. "
                "Pass n_bands to cut numbers into bands; patients belong in groups."
            )
    return features


def strata_of(features: dict[Any, Categories]) -> Iterator[Stratum]:
    """Yield the subgroups that hold rows, feature after feature."""
    for name, (levels, codes) in features.items():
        values = levels.tolist()
        for code, rows in rows_by_code(codes).items():
            yield Stratum(name, values[code], rows)


def _are_cuts(n_bands: Any) -> bool:
    return np.iterable(n_bands) and not isinstance(n_bands, str | bytes | Mapping)


def _amounts(feature: Categories) -> np.ndarray | None:
    """Return the levels that are not missing, if they are numbers."""
    values = np.array([v for v in feature.levels.tolist() if v is not None])
    return values if values.dtype.kind in "fiu" else None


def _banded(feature: Categories, band: np.ndarray, names: list[str]) -> Categories:
    """Put each level into its band. Missing values stay a level apart."""
    levels = names + [None] * (feature.levels[-1] is None)
    return Categories(
        np.array(levels, object), np.append(band, len(names))[feature.codes]
    )


def _at_cuts(feature: Categories, cuts: Any, argument: str) -> Categories:
    """Cut a numeric feature so that each cut point begins a band."""
    cuts = sorted({check_number(cut, "A cut point in n_bands") for cut in cuts})
    if not 0 < len(cuts) < MOST_LEVELS:
        raise ValueError(
            f"n_bands needs 1 to {MOST_LEVELS - 1:,} cut points for {argument}; got "
            f"{len(cuts):,}. None leaves a feature uncut."
        )
    if (values := _amounts(feature)) is None:
        raise ValueError(
            f"n_bands has cut points for {argument}, which does not hold numbers. "
            "Convert it to numbers, or leave it out of n_bands."
        )
    with np.errstate(over="ignore"):
        whole = all((x == np.round(x)).all() for x in (values, np.array(cuts)))
        # In single precision, 0.7 lies below the cut point 0.7.
        single = not whole and (values == values.astype(np.float32)).all()
        edges = np.array(cuts, np.float32 if single else np.float64)
    names = [f"under {cuts[0]:.15g}"]
    for low, high in pairwise(cuts):
        end = f"{high - 1:.15g}" if whole else f"under {high:.15g}"
        names.append(end if whole and high == low + 1 else f"{low:.15g} to {end}")
    names.append(f"{cuts[-1]:.15g} or over")
    return _banded(feature, np.searchsorted(edges, values, side="right"), names)


def _into_bands(
    feature: Categories, n_bands: Any, weights: np.ndarray | None
) -> Categories:
    """Cut a numeric feature at its quantiles."""
    is_auto = isinstance(n_bands, str) and n_bands == "auto"
    if n_bands is None:
        return feature
    n_bands = _AUTO_BANDS if is_auto else check_count(n_bands, "n_bands")
    if (values := _amounts(feature)) is None:
        return feature
    codes = feature.codes
    present = np.flatnonzero(codes < len(values))
    seen = values[np.bincount(codes[present], minlength=len(values)) > 0]
    whole = (seen == np.round(seen)).all()
    if len(seen) <= (MANY_VALUES if is_auto else n_bands) or (is_auto and whole):
        return feature
    edges = quantile_edges(values[codes[present]], take_rows(weights, present), n_bands)
    band = np.searchsorted(edges, values)
    firsts = np.append(0, np.searchsorted(seen, edges, side="right"))
    ends = np.column_stack((seen[firsts], seen[np.append(firsts[1:], 0) - 1]))
    return _banded(feature, band, _band_names(ends))


def _band_names(ends: np.ndarray) -> list[Any]:
    """Name bands by their smallest and largest values, in enough digits to differ."""
    for digits in range(4, 18):
        names = [[f"{end:.{digits}g}" for end in pair] for pair in ends]
        plain = all("e+" not in end for pair in names for end in pair) or digits > 9
        if plain and len({tuple(pair) for pair in names}) == len(names):
            break
    return [low if low == high else f"{low} to {high}" for low, high in names]

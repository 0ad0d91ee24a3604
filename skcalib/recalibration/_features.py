"""The columns of a table that a Multicalibrator uses."""

import numbers
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse

from skcalib._inputs._categories import listing
from skcalib._inputs._feature_table import Feature, read_table, split_columns

_MOST_SPARSE_COLUMNS = 1_000


def chosen_features(
    features: Any, columns: Any
) -> tuple[list[str], dict[str, Feature]]:
    """Return the names of all columns, and those that ``columns`` asks for."""
    if features is None:
        return [], {}
    names = (
        _counted(features) if sparse.issparse(features) else [*split_columns(features)]
    )
    if columns is None:
        return names, features_as_in_fit(features, names, names)
    chosen = []
    for key in np.atleast_1d(np.array(columns, dtype=object)).tolist():
        is_index = isinstance(key, numbers.Integral) and not isinstance(key, bool)
        if not (-len(names) <= key < len(names) if is_index else key in names):
            raise ValueError(
                f"columns has {key!r}, which is neither a name nor an index of the "
                f"{len(names)} features {listing(names)}."
            )
        chosen.append(names[key] if is_index else key)
    if not chosen:
        raise ValueError("columns is empty. Name a feature, or pass None for all.")
    return names, features_as_in_fit(features, names, list(dict.fromkeys(chosen)))


def features_as_in_fit(
    features: Any, offered: Sequence[str], used: Sequence[str]
) -> dict[str, Feature]:
    """Return the ``used`` columns of a table like the one that had the ``offered``."""
    if features is None and used:
        raise ValueError(
            "fit was given features, so predicting needs them too. Pass features, or "
            "use a RecalibratedClassifier, which also works under a scorer."
        )
    if features is not None and not used:
        raise ValueError(
            "features were given to predict but not to fit, so nothing was learned "
            "from them. Pass them to both, or to neither."
        )
    if sparse.issparse(features):
        if len(used) > _MOST_SPARSE_COLUMNS:
            raise ValueError(
                f"features is sparse, with {len(used):,} columns. Choose at most "
                f"{_MOST_SPARSE_COLUMNS:,} with the parameter columns."
            )
        if features.shape[-1] != len(offered):
            raise ValueError(
                f"features has {features.shape[-1]} columns, not fit's {len(offered)}."
            )
        place = {name: index for index, name in enumerate(offered)}
        dense = features.tocsc()[:, [place[name] for name in used]].toarray()
        features = dict(zip(used, dense.T, strict=True))
    return read_table(features, expected=offered, needed=used) if used else {}


def _counted(matrix: Any) -> list[str]:
    return [f"x{index}" for index in range(matrix.shape[-1])]

"""The ``input_features`` argument of ``get_feature_names_out``."""

from typing import Any

import numpy as np


def check_input_features(transformer: Any, input_features: Any) -> None:
    """Raise if the names contradict what a fitted transformer saw."""
    if input_features is None:
        return
    names = np.asarray(input_features, dtype=object)
    seen = getattr(transformer, "feature_names_in_", None)
    if seen is not None and not np.array_equal(seen, names):
        raise ValueError("input_features is not equal to feature_names_in_.")
    expected = getattr(transformer, "n_features_in_", len(names))
    if len(names) != expected:
        raise ValueError(
            "input_features should have length equal to number of features "
            f"({expected}), got {len(names)}."
        )

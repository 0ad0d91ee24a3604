"""The ``random_state`` argument."""

import numbers
from typing import Any

import numpy as np
from sklearn.utils import check_random_state


def read_random_state(random_state: Any) -> np.random.Generator:
    """Return a Generator. As in scikit-learn, None draws on NumPy's global state."""
    if isinstance(random_state, np.random.Generator | numbers.Integral):
        return np.random.default_rng(random_state)  # type: ignore[arg-type]
    seed = check_random_state(random_state).randint(2**31 - 1, size=4)
    return np.random.default_rng(seed)

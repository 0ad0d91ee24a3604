"""What tells an ensemble's members apart: their seeds and their rows."""

import pickle
from typing import Any

import joblib
import numpy as np
from sklearn.base import clone

from skcalib._meta._parts import library, parts
from skcalib._meta._rows import GroupIndex

_SEED_LIMIT = 2**31 - 1


def seed_names(estimator: Any) -> list[str]:
    """Return the estimator's own and nested ``random_state`` parameters."""
    params = estimator.get_params(deep=True)
    names = {name for name in params if name.split("__")[-1] == "random_state"}
    for path, part in {"": estimator, **params}.items():
        if library(part) == "catboost":  # it lists only the parameters that were set
            seed = (
                "random_seed" if "random_seed" in part.get_params() else "random_state"
            )
            names.add(f"{path}__{seed}" if path else seed)
    return sorted(names)


def seeded_clone(estimator: Any, rng: np.random.Generator) -> Any:
    """Return a clone with a new seed in every estimator and splitter inside it."""
    member = clone(estimator)
    if names := seed_names(member):
        member.set_params(**{name: int(rng.integers(_SEED_LIMIT)) for name in names})
    for value in member.get_params(deep=True).values():
        is_random_splitter = hasattr(value, "split") and hasattr(value, "random_state")
        if is_random_splitter and getattr(value, "shuffle", True):
            # Splitters have no set_params, and clone has copied this one.
            value.random_state = int(rng.integers(_SEED_LIMIT))
    return member


def bootstrap_rows(
    unit: np.ndarray, codes: np.ndarray | None, rng: np.random.Generator
) -> np.ndarray:
    """Return the rows of units drawn with replacement, in their original order.

    ``unit`` numbers each row's group from 0 up. For each class in ``codes`` that the
    draw misses, one unit that holds it is added.
    """
    index = GroupIndex.of(np.arange(len(unit)), unit)
    drawn = index.draw(rng)
    if codes is not None:
        for missed in np.setdiff1d(codes, codes[index.rows_of(drawn)]):
            holders = unit[codes == missed]
            if not np.isin(holders, drawn).any():
                drawn = np.append(drawn, rng.choice(holders))
    return np.sort(index.rows_of(drawn))


def have_same_state(members: list[Any]) -> bool:
    """Tell whether fitted members are the same in all but their seeds."""
    if any(library(part) == "catboost" for part in parts(members[0])):
        return False  # it takes no parameters once fitted
    names = seed_names(members[0])
    digests = set()
    for member in members:
        params = member.get_params(deep=True)
        member.set_params(**dict.fromkeys(names))
        try:
            digests.add(joblib.hash(member))
        except pickle.PicklingError:
            return not names
        finally:
            member.set_params(**{name: params[name] for name in names})
        if len(digests) > 1:
            return False
    return True

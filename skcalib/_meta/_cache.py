"""Fits that are kept on disk, together with the warnings that they gave."""

import os
import pickle
import sys
import threading
import warnings
from collections.abc import Callable
from contextlib import nullcontext
from functools import partial
from typing import Any, NamedTuple, Self, TypeVar

import joblib
from sklearn import get_config
from sklearn.base import clone
from sklearn.utils.validation import check_memory

from skcalib import __version__
from skcalib._meta._wrapper import Training

Result = TypeVar("Result")

_hash = partial(joblib.hash, coerce_mmap=True)
# Pickles a lambda, or a class from a notebook, by its code rather than its name.
_with_code = partial(joblib.wrap_non_picklable_objects, keep_wrapper=False)


class Cache(NamedTuple):
    """What was computed from one estimator and its training rows; or no cache."""

    memory: Any = None
    digest: str | None = None

    @classmethod
    def of(cls, memory: Any, estimator: Any, training: Training) -> Self:
        """Hash the data once, for all fits."""
        if memory is None:
            return cls()
        memory = os.fspath(memory) if isinstance(memory, os.PathLike) else memory
        code = _with_code((clone(estimator), training.routed.fit))
        inputs = code, training.X, training.target, get_config(), __version__
        return cls(check_memory(memory), _hash(inputs))

    def call(self, compute: Callable[[], Result], *key: Any) -> Result:
        """Return ``compute()``. ``key`` is whatever else that depends on."""
        if self.memory is None:
            return compute()
        stored = self.memory.cache(_recorded, ignore=["compute"])
        result, caught = stored(compute, self.digest, _hash(key))
        for warning in caught:
            warnings.warn_explicit(*warning)
        return pickle.loads(result)


NO_CACHE = Cache()


def _recorded(compute: Callable[[], Any], *key: Any) -> tuple[bytes, list[Any]]:
    # Threads share one recorder, and would leave it in place to swallow all warnings.
    is_alone = threading.current_thread() is threading.main_thread()
    recorder = warnings.catch_warnings(record=True, action="always")
    with recorder if is_alone else nullcontext([]) as caught:
        # joblib's own pickler takes ten times as long over the arrays of a forest.
        result = pickle.dumps(_with_code(compute()))
    return result, [
        (w.message, w.category, w.filename, w.lineno, _module_at(w.filename))
        for w in caught
    ]


def _module_at(filename: str) -> str:
    """Return the name by which filters know the source of a warning."""
    for name, module in sys.modules.copy().items():
        if getattr(module, "__dict__", {}).get("__file__") == filename:
            return name
    return filename

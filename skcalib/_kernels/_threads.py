"""How a kernel's work is cut into chunks, and how many threads share them."""

import functools
import os
import threading

import joblib

from skcalib._kernels._openmp import max_threads

_VALUES_PER_CHUNK = 1 << 15
_MAX_CHUNKS = 64

_importing_process = os.getpid()


def plan(n_rows: int, values_per_row: int = 1, min_rows: int = 1) -> tuple[int, int]:
    """Return the number of chunks, which depends on sizes only, and of threads."""
    n_chunks = min(
        n_rows * values_per_row // _VALUES_PER_CHUNK, n_rows // min_rows, _MAX_CHUNKS
    )
    if n_chunks < 2:
        return 1, 1
    return n_chunks, min(n_chunks, available_threads())


def available_threads() -> int:
    """Return how many threads a kernel may start from here."""
    # GNU OpenMP's thread pool does not survive a fork: using it would hang.
    if os.getpid() != _importing_process:
        return 1
    # A caller on a worker thread (joblib, Dask) is already using the other cores.
    if threading.current_thread() is not threading.main_thread():
        return 1
    if "OMP_NUM_THREADS" in os.environ:
        return max_threads()
    return min(max_threads(), _usable_cores())


@functools.cache
def _usable_cores() -> int:
    # Unlike OpenMP, joblib sees a container's CPU quota.
    return int(joblib.cpu_count())

"""How a kernel's work is cut into chunks, and how many threads share them."""

import functools
import os
import threading
from contextlib import AbstractContextManager
from pathlib import Path

import joblib

from skcalib._kernels._openmp import max_threads

_VALUES_PER_CHUNK = 1 << 15
_MAX_CHUNKS = 64
_FORKED_WITHOUT_EXEC = 0x40  # Linux's PF_FORKNOEXEC

_importing_process = os.getpid()
_locks: dict[tuple[str, int], AbstractContextManager] = {}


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
    if is_forked():
        return 1
    # A caller on a worker thread (joblib, Dask) is already using the other cores.
    if threading.current_thread() is not threading.main_thread():
        return 1
    if "OMP_NUM_THREADS" in os.environ:
        return max_threads()
    return min(max_threads(), _usable_cores())


def is_forked() -> bool:
    """Tell whether this is a forked child, which must keep to one OpenMP thread.

    GNU OpenMP's pool does not survive a fork, and any library may have started it.
    """
    return os.getpid() != _importing_process or _imported_after_fork()


def process_lock(name: str) -> AbstractContextManager:
    """Return the named lock. A forked child gets its own: the holder stays behind."""
    return _locks.setdefault((name, os.getpid()), threading.RLock())


@functools.cache
def _imported_after_fork() -> bool:
    try:
        status = Path("/proc/self/stat").read_bytes()
    except OSError:  # Windows cannot fork, and the OpenMP of macOS survives one
        return False
    flags = status.rpartition(b")")[2].split()[6]
    return bool(int(flags) & _FORKED_WITHOUT_EXEC)


@functools.cache
def _usable_cores() -> int:
    # Unlike OpenMP, joblib sees a container's CPU quota.
    return int(joblib.cpu_count())

"""One read of an array that yields all that its validation needs."""

import numpy as np

from cython cimport floating
from cython.parallel cimport prange
from libc.math cimport INFINITY, NAN

from skcalib._kernels._chunks cimport chunk_start
from skcalib._kernels._vector cimport (
    BLOCK, add_sum, find_extremes, inlined, vectorized
)

from skcalib._kernels._threads import plan


cdef vectorized _value_range(const floating* x, Py_ssize_t n, double* out) noexcept nogil:
    cdef Py_ssize_t block, size
    cdef floating low, high
    cdef double total = 0
    out[0], out[1] = INFINITY, -INFINITY
    for block in range((n + 4 * BLOCK - 1) // (4 * BLOCK)):
        size = min(4 * BLOCK, n - block * 4 * BLOCK)
        find_extremes(x, size, &low, &high)
        add_sum(x, size, &total)
        out[0], out[1] = min(out[0], <double>low), max(out[1], <double>high)
        x += size
    if total != total:
        out[0] = out[1] = NAN


def value_range(const floating[::1] values):
    """Return the smallest and the largest value. Both are NaN if the sum is."""
    cdef Py_ssize_t chunk, start, n_chunks, n = values.shape[0]
    cdef int n_threads
    n_chunks, n_threads = plan(n)
    cdef double[:, ::1] ranges = np.empty((n_chunks, 2))
    for chunk in prange(n_chunks, nogil=True, num_threads=n_threads, schedule="dynamic"):
        start = chunk_start(chunk, n_chunks, n)
        _value_range(
            &values[start], chunk_start(chunk + 1, n_chunks, n) - start, &ranges[chunk, 0]
        )
    cdef double low = INFINITY, high = -INFINITY
    for chunk in range(n_chunks):
        if ranges[chunk, 0] != ranges[chunk, 0]:
            return NAN, NAN
        low, high = min(low, ranges[chunk, 0]), max(high, ranges[chunk, 1])
    return low, high


cdef inline inlined _find_first(
    const floating* x, Py_ssize_t n, floating wanted, int* position
) noexcept nogil:
    # A minimum of integers vectorizes, where a loop that stops early would not.
    cdef int i, candidate, last = <int>n - 1, first = last
    for i in range(<int>n):
        candidate = i if x[i] == wanted else last
        first = candidate if candidate < first else first
    position[0] = first


cdef vectorized _scan_rows(
    const floating* row, Py_ssize_t n_rows, Py_ssize_t n_columns,
    floating* maxima, int* positions, double* sums, double* lowest,
) noexcept nogil:
    cdef Py_ssize_t i
    cdef floating low, high, overall = row[0]
    cdef double total
    for i in range(n_rows):
        total = 0
        add_sum(row, n_columns, &total)
        find_extremes(row, n_columns, &low, &high)
        _find_first(row, n_columns, high, &positions[i])
        maxima[i], sums[i] = high, total
        overall = low if low < overall else overall
        row += n_columns
    lowest[0] = overall


def scan_rows(const floating[:, ::1] matrix):
    """Return each row's maximum, its first column, the row's sum, and the least entry."""
    cdef Py_ssize_t chunk, start, n_chunks, n = matrix.shape[0], width = matrix.shape[1]
    cdef int n_threads
    n_chunks, n_threads = plan(n, width)
    results = (
        np.empty(n, np.float32 if floating is float else np.float64),
        np.empty(n, np.intc),
        np.empty(n),
        np.empty(n_chunks),
    )
    cdef floating[::1] maxima = results[0]
    cdef int[::1] positions = results[1]
    cdef double[::1] sums = results[2], lowest = results[3]
    for chunk in prange(n_chunks, nogil=True, num_threads=n_threads, schedule="dynamic"):
        start = chunk_start(chunk, n_chunks, n)
        _scan_rows(
            &matrix[start, 0], chunk_start(chunk + 1, n_chunks, n) - start, width,
            &maxima[start], &positions[start], &sums[start], &lowest[chunk],
        )
    return *results[:3], float(results[3].min())

"""Sums over bins, and functions that are tabulated on sorted edges.

Bins are closed on the right: a value's bin is the number of edges below it.
"""

import numpy as np

from cython cimport floating
from cython.parallel cimport prange

from skcalib._kernels._chunks cimport advance, chunk_start, first_or_null
from skcalib._kernels._grid cimport Grid, build_grid, count_edges_below

from skcalib._kernels._threads import plan

cdef enum:
    COUNT, VALUE, EVENT, WEIGHT, SQUARED_WEIGHT, N_SUMS
    # Spare bins between chunks, so that two threads never write to one cache line.
    PADDING = 4


cdef void _add_rows(
    Grid grid, const floating* values, const unsigned char* events,
    const double* weights, Py_ssize_t n, double* sums,
) noexcept nogil:
    cdef Py_ssize_t i
    cdef double value, weight
    cdef double* row
    for i in range(n):
        value = values[i]
        weight = weights[i] if weights else 1.0
        row = sums + N_SUMS * count_edges_below(&grid, value)
        row[<int>COUNT] += 1
        row[<int>VALUE] += weight * value
        row[<int>EVENT] += weight * events[i]
        if weights:
            row[<int>WEIGHT] += weight
            row[<int>SQUARED_WEIGHT] += weight * weight


def binned_sums(
    const floating[::1] values,
    const unsigned char[::1] events,
    const double[::1] weights,
    const double[::1] edges,
):
    """Return five rows of sums per bin: of 1, w * value, w * event, w and w * w."""
    cdef Py_ssize_t chunk, start, n_chunks, n = values.shape[0]
    cdef Py_ssize_t n_bins = edges.shape[0] + 1
    cdef int n_threads
    cdef Grid grid
    memory = build_grid(&grid, edges, n)
    n_chunks, n_threads = plan(n, 1, 8 * n_bins)
    partial = np.zeros((n_chunks, n_bins + PADDING, N_SUMS))
    cdef double[:, :, ::1] sums = partial
    cdef const double* weight = first_or_null(weights)
    for chunk in prange(n_chunks, nogil=True, num_threads=n_threads, schedule="dynamic"):
        start = chunk_start(chunk, n_chunks, n)
        _add_rows(
            grid, &values[start], &events[start], advance(weight, start),
            chunk_start(chunk + 1, n_chunks, n) - start, &sums[chunk, 0, 0],
        )
    total = partial.sum(axis=0)[:n_bins].T
    if weights is None:
        total[WEIGHT] = total[SQUARED_WEIGHT] = total[COUNT]
    return total


def assign_bins(const floating[::1] values, const double[::1] edges):
    """Return each value's bin, as ``numpy.searchsorted(edges, values)`` does."""
    cdef Py_ssize_t i, n = values.shape[0]
    cdef int n_threads = plan(n)[1]
    cdef Grid grid
    memory = build_grid(&grid, edges, n)
    result = np.empty(n, np.intp)
    cdef Py_ssize_t[::1] bins = result
    for i in prange(n, nogil=True, num_threads=n_threads, schedule="static"):
        bins[i] = count_edges_below(&grid, values[i])
    return result


def step_function(
    const floating[::1] values, const double[::1] edges, const double[::1] heights
):
    """Return the height of each value's bin. There is one more height than edges."""
    cdef Py_ssize_t i, n = values.shape[0]
    cdef int n_threads = plan(n)[1]
    cdef Grid grid
    memory = build_grid(&grid, edges, n)
    result = np.empty(n)
    cdef double[::1] out = result
    for i in prange(n, nogil=True, num_threads=n_threads, schedule="static"):
        out[i] = heights[count_edges_below(&grid, values[i])]
    return result


cdef inline double _interpolate(
    const Grid* grid, const double* heights, Py_ssize_t n_knots, double value
) noexcept nogil:
    cdef Py_ssize_t right = count_edges_below(grid, value)
    if right == 0:
        return heights[0]
    if right == n_knots:
        return heights[n_knots - 1]
    cdef double low = heights[right - 1], high = heights[right]
    cdef double share = (
        (grid.edges[right] - value) / (grid.edges[right] - grid.edges[right - 1])
    )
    # Exact at the right knot; the bound keeps rounding from breaking monotonicity.
    return max(high - share * (high - low), min(low, high))


def interpolate(
    const floating[::1] values, const double[::1] knots, const double[::1] heights
):
    """Interpolate linearly between knots, and hold the end heights beyond them."""
    cdef Py_ssize_t i, n = values.shape[0]
    cdef int n_threads = plan(n)[1]
    cdef Grid grid
    memory = build_grid(&grid, knots, n)
    result = np.empty(n)
    cdef double[::1] out = result
    for i in prange(n, nogil=True, num_threads=n_threads, schedule="static"):
        out[i] = _interpolate(&grid, &heights[0], knots.shape[0], values[i])
    return result

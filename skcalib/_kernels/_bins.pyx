"""Sums over bins, and functions that are tabulated on sorted edges.

Bins are closed on the right: a value's bin is the number of edges below it.
"""

import numpy as np

from cython cimport floating
from cython.parallel cimport prange

from skcalib._kernels._chunks cimport advance, chunk_start, first_or_null
from skcalib._kernels._grid cimport (
    Grid, build_grid, cell, count_edges_below, search_cell
)
from skcalib._kernels._vector cimport inlined, vectorized

from skcalib._kernels._threads import plan

cdef enum:
    # Each bin keeps its sums twice, for rows without and with the event. A row then
    # changes only neighbouring sums, and the events need no sum of their own.
    COUNT, VALUE, WEIGHT, SQUARED_WEIGHT, N_SUMS
    # Spare bins between chunks, so that two threads never write to one cache line.
    PADDING = 2
    # Short enough that the next block is being fetched while this one is summed.
    SHORT_BLOCK = 64


cdef inline inlined _add_row(double* sums, double value) noexcept nogil:
    sums[<int>COUNT] += 1
    sums[<int>VALUE] += value


cdef inline inlined _uniform_bins(
    const floating* values, Py_ssize_t n, double n_bins, unsigned int* out
) noexcept nogil:
    # The product can round up onto an edge but never down past one, so one exact
    # comparison settles the bin. `first` is 1, but a literal would compile to branches.
    cdef Py_ssize_t i
    cdef double edge, last = n_bins - 1, first = n_bins - last
    for i in range(n):
        edge = values[i] * n_bins
        edge = edge if edge > first else first
        edge = <int>(edge if edge < last else last)
        out[i] = <int>(edge - (first if values[i] <= edge / n_bins else 0.0))


cdef bint _are_uniform(const double[::1] edges) noexcept nogil:
    cdef Py_ssize_t i, n_bins = edges.shape[0] + 1
    for i in range(n_bins - 1):
        if edges[i] != <double>(i + 1) / n_bins:
            return False
    return True


cdef vectorized _add_rows(
    Grid grid, double n_uniform, const floating* values, const unsigned char* events,
    const double* weights, Py_ssize_t n, double* sums,
) noexcept nogil:
    # With n_uniform > 1 the bins are that many equal parts of [0, 1]: no search is needed.
    cdef unsigned int slots[SHORT_BLOCK]
    cdef double* first
    cdef double* second
    cdef double* third
    cdef double* fourth
    cdef Py_ssize_t i, size
    while n > 0:
        size = min(<Py_ssize_t>SHORT_BLOCK, n)
        if n_uniform > 1:
            _uniform_bins(values, size, n_uniform, slots)
        else:
            for i in range(size):
                slots[i] = cell(&grid, values[i])
            for i in range(size):
                slots[i] = <unsigned int>search_cell(&grid, slots[i], values[i])
        for i in range(size):
            slots[i] += slots[i] + (events[i] != 0)
        if weights:
            for i in range(size):
                first = sums + N_SUMS * <size_t>slots[i]
                _add_row(first, weights[i] * values[i])
                first[<int>WEIGHT] += weights[i]
                first[<int>SQUARED_WEIGHT] += weights[i] * weights[i]
            weights += size
        else:
            # A load may have to wait for the address of every store before it, so four
            # addresses are fetched ahead of their stores.
            for i in range(0, size - 3, 4):
                first = sums + N_SUMS * <size_t>slots[i]
                second = sums + N_SUMS * <size_t>slots[i + 1]
                third = sums + N_SUMS * <size_t>slots[i + 2]
                fourth = sums + N_SUMS * <size_t>slots[i + 3]
                _add_row(first, values[i])
                _add_row(second, values[i + 1])
                _add_row(third, values[i + 2])
                _add_row(fourth, values[i + 3])
            for i in range(size - size % 4, size):
                _add_row(sums + N_SUMS * <size_t>slots[i], values[i])
        values += size
        events += size
        n -= size


def binned_sums(
    const floating[::1] values,
    const unsigned char[::1] events,
    const double[::1] weights,
    const double[::1] edges,
):
    """Return seven rows of sums per bin: of 1, w * value, w * event, w and w * w.

    The last two are w * w again, over the rows without and with the event.
    """
    cdef Py_ssize_t chunk, start, index, n_chunks, n = values.shape[0]
    cdef Py_ssize_t n_bins = edges.shape[0] + 1
    cdef int n_threads
    cdef Grid grid
    memory = build_grid(&grid, edges, n)
    cdef double n_uniform = n_bins if _are_uniform(edges) else 0
    n_chunks, n_threads = plan(n, 1, 16 * n_bins)
    cdef double[:, :, :, ::1] sums = np.zeros((n_chunks, n_bins + PADDING, 2, N_SUMS))
    cdef const double* weight = first_or_null(weights)
    for chunk in prange(n_chunks, nogil=True, num_threads=n_threads, schedule="dynamic"):
        start = chunk_start(chunk, n_chunks, n)
        _add_rows(
            grid, n_uniform, &values[start], &events[start], advance(weight, start),
            chunk_start(chunk + 1, n_chunks, n) - start, &sums[chunk, 0, 0, 0],
        )

    result = np.zeros((7, n_bins))
    cdef double[:, ::1] total = result
    cdef int linear = WEIGHT if weight else COUNT
    cdef int squared = SQUARED_WEIGHT if weight else COUNT
    cdef double* absent
    cdef double* present
    with nogil:
        for chunk in range(n_chunks):
            for index in range(n_bins):
                absent, present = &sums[chunk, index, 0, 0], &sums[chunk, index, 1, 0]
                total[0, index] += absent[<int>COUNT] + present[<int>COUNT]
                total[1, index] += absent[<int>VALUE] + present[<int>VALUE]
                total[2, index] += present[linear]
                total[3, index] += absent[linear] + present[linear]
                total[4, index] += absent[squared] + present[squared]
                total[5, index] += absent[squared]
                total[6, index] += present[squared]
    return result


def bin_extremes(const floating[::1] values, const double[::1] edges):
    """Return each bin's smallest and largest value; inf and -inf if it is empty."""
    cdef Py_ssize_t i, index, n = values.shape[0]
    cdef Grid grid
    memory = build_grid(&grid, edges, n)
    result = np.tile([np.inf, -np.inf], (edges.shape[0] + 1, 1))
    cdef double[:, ::1] extremes = result
    with nogil:
        for i in range(n):
            index = count_edges_below(&grid, values[i])
            # A new extreme is soon rare, so branches beat unconditional stores.
            if values[i] < extremes[index, 0]:
                extremes[index, 0] = values[i]
            if values[i] > extremes[index, 1]:
                extremes[index, 1] = values[i]
    return result.T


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
    if heights.shape[0] != edges.shape[0] + 1:
        raise ValueError("The fitted edges and values differ in length. Fit again.")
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
    if not 0 < heights.shape[0] == knots.shape[0]:
        raise ValueError("The fitted knots and values differ in length. Fit again.")
    cdef Py_ssize_t i, n = values.shape[0]
    cdef int n_threads = plan(n)[1]
    cdef Grid grid
    memory = build_grid(&grid, knots, n)
    result = np.empty(n)
    cdef double[::1] out = result
    for i in prange(n, nogil=True, num_threads=n_threads, schedule="static"):
        out[i] = _interpolate(&grid, &heights[0], knots.shape[0], values[i])
    return result

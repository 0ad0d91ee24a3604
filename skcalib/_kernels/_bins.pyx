"""Sums over bins, and functions that are tabulated on sorted edges.

Bins are closed on the right: a value's bin is the number of edges below it.
"""

import numpy as np

from cython cimport floating
from cython.parallel cimport prange
from libc.math cimport INFINITY

from skcalib._kernels._chunks cimport advance, chunk_start, first_or_null
from skcalib._kernels._grid cimport Grid, build_grid, cell, search_cell
from skcalib._kernels._vector cimport AHEAD, add_pair, inlined, prefetch, vectorized

from skcalib._kernels._threads import plan

cdef enum:
    # Each bin keeps its sums twice, for rows without and with the event. A row then
    # changes only neighbouring sums, and the events need no sum of their own.
    COUNT, VALUE, WEIGHT, SQUARED_WEIGHT, N_SUMS
    # Spare bins between chunks, so that two threads never write to one cache line.
    PADDING = 2
    # Short enough that the next block is being fetched while this one is summed.
    SHORT_BLOCK = 128
    # Up to this many edges, comparing with each beats a search, however they crowd.
    FEW_EDGES = 24
    EDGES_AT_ONCE = 8
    # More edges do not fit the cache, so what a block needs is requested beforehand.
    MANY_EDGES = 1 << 14
    FRACTION_BITS = 16  # of a position among uniform bins
    MOST_UNIFORM_BINS = 1 << (30 - FRACTION_BITS)


cdef vectorized _find_bins(
    const Grid* shared, const floating* values, int n, unsigned int* out
) noexcept nogil:
    # Needs n <= SHORT_BLOCK.
    cdef Grid grid = shared[0]  # a copy, which the stores below cannot change
    cdef double edges[EDGES_AT_ONCE]
    cdef long long below[SHORT_BLOCK]  # as wide as the values, which spares conversions
    cdef long long count
    cdef int i, k, first = 0
    if grid.n_edges > FEW_EDGES:
        for i in range(n):
            out[i] = cell(&grid, values[i])
        for i in range(n if grid.n_edges > MANY_EDGES else 0):
            prefetch(grid.edges + grid.edges_before[out[i]])
        for i in range(n):
            out[i] = <unsigned int>search_cell(&grid, out[i], values[i])
        return
    for i in range(SHORT_BLOCK):
        below[i] = 0
    while first < grid.n_edges:
        for k in range(EDGES_AT_ONCE):
            edges[k] = grid.edges[first + k] if first + k < grid.n_edges else INFINITY
        for i in range(n):
            count = below[i]
            for k in range(EDGES_AT_ONCE):
                count += edges[k] < values[i]
            below[i] = count
        first += EDGES_AT_ONCE
    for i in range(n):
        out[i] = <unsigned int>below[i]


cdef vectorized _find_uniform_bins(
    const double* edges, int n_bins, const floating* values, int n, unsigned int* out
) noexcept nogil:
    # The product can round up onto an edge but never down past one, so only a position
    # without a fraction needs a comparison.
    cdef int i, position, whole = 1 << FRACTION_BITS, least_fraction = whole
    cdef double scaled, scale = n_bins * whole, last = scale - 1
    cdef double first = scale - last  # 1, but a literal would compile to branches
    for i in range(n):
        scaled = values[i] * scale
        scaled = scaled if scaled > first else first
        position = <int>(scaled if scaled < last else last)
        least_fraction = min(least_fraction, position & (whole - 1))
        out[i] = position >> FRACTION_BITS
    if least_fraction == 0:
        for i in range(n):
            out[i] -= (out[i] > 0) & (values[i] <= edges[out[i] - (out[i] > 0)])


cdef bint _are_uniform(const double[::1] edges) noexcept nogil:
    cdef Py_ssize_t i, n_bins = edges.shape[0] + 1
    for i in range(n_bins - 1):
        if edges[i] != <double>(i + 1) / n_bins:
            return False
    return True


cdef inline inlined _add_row(
    double* sums, const floating* values, const double* weights, Py_ssize_t row
) noexcept nogil:
    cdef double weight = weights[row] if weights else 1
    add_pair(sums + COUNT, 1, weight * values[row])
    if weights:
        add_pair(sums + WEIGHT, weight, weight * weight)


cdef void _add_rows(
    const Grid* grid, int n_uniform, const floating* values, const unsigned char* events,
    const double* weights, Py_ssize_t n, double* sums,
) noexcept nogil:
    # With n_uniform > 1 the bins are that many equal parts of [0, 1]: no search is needed.
    cdef unsigned int slots[SHORT_BLOCK]
    cdef double* found[AHEAD]
    cdef Py_ssize_t i, size, start
    while n > 0:
        size = min(<Py_ssize_t>SHORT_BLOCK, n)
        if n_uniform > 1:
            _find_uniform_bins(grid.edges, n_uniform, values, size, slots)
        else:
            _find_bins(grid, values, size, slots)
        for i in range(size):
            slots[i] += slots[i] + (events[i] != 0)
        for i in range(size if grid.n_edges > MANY_EDGES else 0):
            prefetch(sums + N_SUMS * <size_t>slots[i])
        start = 0
        while start + AHEAD <= size:
            prefetch(values + start + 2 * SHORT_BLOCK)
            for i in range(AHEAD):
                found[i] = sums + N_SUMS * <size_t>slots[start + i]
            for i in range(AHEAD):
                _add_row(found[i], values, weights, start + i)
            start += AHEAD
        for i in range(start, size):
            _add_row(sums + N_SUMS * <size_t>slots[i], values, weights, i)
        values += size
        events += size
        weights = advance(weights, size)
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
    cdef int n_uniform = n_bins if n_bins <= MOST_UNIFORM_BINS and _are_uniform(edges) else 0
    n_chunks, n_threads = plan(n, 1, 16 * n_bins)
    cdef double[:, :, :, ::1] sums = np.zeros((n_chunks, n_bins + PADDING, 2, N_SUMS))
    cdef const double* weight = first_or_null(weights)
    for chunk in prange(n_chunks, nogil=True, num_threads=n_threads, schedule="dynamic"):
        start = chunk_start(chunk, n_chunks, n)
        _add_rows(
            &grid, n_uniform, &values[start], &events[start], advance(weight, start),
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
            index = search_cell(&grid, cell(&grid, values[i]), values[i])
            # A new extreme is soon rare, so branches beat unconditional stores.
            if values[i] < extremes[index, 0]:
                extremes[index, 0] = values[i]
            if values[i] > extremes[index, 1]:
                extremes[index, 1] = values[i]
    return result.T


cdef enum Lookup:
    BIN, STEP, LINE


cdef inline double _on_line(
    const double* knots, const double* heights, Py_ssize_t n_knots, Py_ssize_t right,
    double value,
) noexcept nogil:
    if right == 0:
        return heights[0]
    if right == n_knots:
        return heights[n_knots - 1]
    cdef double low = heights[right - 1], high = heights[right]
    cdef double share = (knots[right] - value) / (knots[right] - knots[right - 1])
    # Exact at the right knot; the bound keeps rounding from breaking monotonicity.
    return max(high - share * (high - low), min(low, high))


cdef void _look_up_block(
    Lookup lookup, const Grid* grid, const double* heights, const floating* values,
    Py_ssize_t start, int n, void* out,
) noexcept nogil:
    cdef unsigned int bins[SHORT_BLOCK]
    cdef int i
    _find_bins(grid, values + start, n, bins)
    if lookup == BIN:
        for i in range(n):
            (<Py_ssize_t*>out)[start + i] = bins[i]
    elif lookup == STEP:
        for i in range(n):
            (<double*>out)[start + i] = heights[bins[i]]
    else:
        for i in range(n):
            (<double*>out)[start + i] = _on_line(
                grid.edges, heights, grid.n_edges, bins[i], values[start + i]
            )


def _look_up(
    const floating[::1] values,
    const double[::1] edges,
    const double[::1] heights,
    Lookup lookup,
):
    cdef Py_ssize_t start, n = values.shape[0]
    cdef int n_threads = plan(n)[1]
    cdef Grid grid
    memory = build_grid(&grid, edges, n)
    result = np.empty(n, np.intp if lookup == BIN else np.float64)
    cdef unsigned char[::1] out = result.view(np.uint8)
    cdef const double* height = first_or_null(heights)
    for start in prange(
        0, n, <Py_ssize_t>SHORT_BLOCK, nogil=True, num_threads=n_threads, schedule="static"
    ):
        _look_up_block(
            lookup, &grid, height, &values[0], start,
            min(<Py_ssize_t>SHORT_BLOCK, n - start), &out[0],
        )
    return result


def assign_bins(values, edges):
    """Return each value's bin, as ``numpy.searchsorted(edges, values)`` does."""
    return _look_up(values, edges, None, BIN)


def step_function(values, edges, heights):
    """Return the height of each value's bin. There is one more height than edges."""
    if len(heights) != len(edges) + 1:
        raise ValueError("The fitted edges and values differ in length. Fit again.")
    return _look_up(values, edges, heights, STEP)


def interpolate(values, knots, heights):
    """Interpolate linearly between knots, and hold the end heights beyond them."""
    if not 0 < len(heights) == len(knots):
        raise ValueError("The fitted knots and values differ in length. Fit again.")
    return _look_up(values, knots, heights, LINE)

"""A stable bucket sort, and the pooling of rows in its order."""

import numpy as np

from cython.parallel cimport prange, threadid
from libc.stdint cimport uint16_t
from libc.string cimport memcpy, memset

from skcalib._kernels._cells cimport find_cells, fit_scale
from skcalib._kernels._chunks cimport advance, first_or_null
from skcalib._kernels._vector cimport AHEAD, inlined, prefetch, vectorized

from skcalib._kernels._threads import plan

cdef enum:
    FEW_ROWS = 24  # are left to the insertion sort
    MOST_CELLS = 8192
    # Rows that do not fit the cache are first dealt into cells that do.
    ROWS_PER_FIRST_CELL = 1024
    MOST_FIRST_CELLS = 2048
    MOST_LEVELS = 12
    FAR_AHEAD = 32  # rows between the request for a scattered value and its use


cdef struct Rows:
    double* values
    Py_ssize_t* positions


cdef inline Rows _from(Rows rows, Py_ssize_t start) noexcept nogil:
    rows.values += start
    rows.positions += start
    return rows


cdef inline inlined _count(const uint16_t* cells, int n, Py_ssize_t* sizes) noexcept nogil:
    cdef Py_ssize_t fetched[AHEAD]
    cdef int i
    for i in range(n):
        fetched[i] = cells[i]
    for i in range(n):
        sizes[fetched[i]] += 1


cdef inline inlined _move(
    const double* values, const Py_ssize_t* positions, const uint16_t* cells,
    Py_ssize_t start, int n, Py_ssize_t* ends, Rows out,
) noexcept nogil:
    cdef Py_ssize_t places[AHEAD]
    cdef Py_ssize_t cell
    cdef int i
    for i in range(n):
        places[i] = cells[start + i]
    for i in range(n):
        cell = places[i]
        places[i] = ends[cell]
        ends[cell] += 1
    for i in range(n):
        out.values[places[i]] = values[start + i]
        out.positions[places[i]] = positions[start + i] if positions else start + i
        if not positions:  # the first deal, whose cells are not in the cache
            prefetch(out.values + places[i] + 8)
            prefetch(out.positions + places[i] + 8)


cdef vectorized _find_cells(
    const double* values, Py_ssize_t n, int n_cells, uint16_t* cells
) noexcept nogil:
    find_cells(fit_scale(values, n, n_cells), values, n, cells)


cdef Py_ssize_t _deal(
    const double* values, const Py_ssize_t* positions, Py_ssize_t n, int n_cells,
    uint16_t* cells, Py_ssize_t* ends, Rows out,
) noexcept nogil:
    # Copies the rows cell by cell, and leaves in `ends` where each cell stops.
    # Returns the size of the largest cell.
    cdef Py_ssize_t i, size, most = 0, start = 0, rest = n % AHEAD
    _find_cells(values, n, n_cells, cells)
    memset(ends, 0, n_cells * sizeof(Py_ssize_t))
    for i in range(n // AHEAD):
        _count(cells + i * AHEAD, AHEAD, ends)
    _count(cells + n - rest, rest, ends)
    for i in range(n_cells):
        size = ends[i]
        ends[i] = start
        start += size
        most = max(most, size)
    for i in range(n // AHEAD):
        _move(values, positions, cells, i * AHEAD, AHEAD, ends, out)
    _move(values, positions, cells, n - rest, rest, ends, out)
    return most


cdef inline void _insertion_sort(Rows rows, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t i, j, position
    cdef double value
    cdef double held = rows.values[0]
    cdef Py_ssize_t held_position = rows.positions[0], swap
    # Most rows are one place off at most. A pass without branches settles those.
    for i in range(1, n):
        value, position = rows.values[i], rows.positions[i]
        swap = (position ^ held_position) & -<Py_ssize_t>(value < held)
        rows.values[i - 1], rows.positions[i - 1] = min(held, value), held_position ^ swap
        held, held_position = max(value, held), position ^ swap
    rows.values[n - 1], rows.positions[n - 1] = held, held_position
    for i in range(1, n):
        if rows.values[i] < rows.values[i - 1]:
            j, value, position = i, rows.values[i], rows.positions[i]
            while j and value < rows.values[j - 1]:
                rows.values[j], rows.positions[j] = rows.values[j - 1], rows.positions[j - 1]
                j -= 1
            rows.values[j], rows.positions[j] = value, position


cdef bint _sort(
    Rows rows, Py_ssize_t n, Rows spare, uint16_t* cells, Py_ssize_t* ends, int levels
) noexcept nogil:
    # Returns false if the levels run out.
    cdef Py_ssize_t i = 1, start = 0, largest
    cdef int n_cells = min(n + n // 2, <Py_ssize_t>MOST_CELLS)
    while i < n and rows.values[i - 1] <= rows.values[i]:
        i += 1
    if i >= n:
        return True
    if n > FEW_ROWS:
        if levels == 0:
            return False
        memcpy(spare.values, rows.values, n * sizeof(double))
        memcpy(spare.positions, rows.positions, n * sizeof(Py_ssize_t))
        largest = _deal(spare.values, spare.positions, n, n_cells, cells, ends, rows)
        for i in range(n_cells if largest > FEW_ROWS else 0):
            if ends[i] - start > FEW_ROWS and not _sort(
                _from(rows, start), ends[i] - start, spare, cells, ends + n_cells, levels - 1
            ):
                return False
            start = ends[i]
    _insertion_sort(rows, n)
    return True


def bucket_sort(const double[::1] values):
    """Return the sorted values, and the stable order. There is no NaN."""
    cdef Py_ssize_t cell, thread, n = values.shape[0], n_failed = 0
    cdef int n_cells = 1
    if n > MOST_CELLS:
        n_cells = min(n // ROWS_PER_FIRST_CELL, <Py_ssize_t>MOST_FIRST_CELLS)
    result = np.empty(n), np.empty(n, np.intp)
    if n == 0:
        return result
    cdef double[::1] rising = result[0]
    cdef Py_ssize_t[::1] order = result[1], starts = np.zeros(n_cells + 1, np.intp)
    cdef uint16_t[::1] cells = np.empty(n, np.uint16)
    cdef Rows rows = Rows(&rising[0], &order[0])
    cdef Py_ssize_t largest = n
    with nogil:
        if n_cells > 1:
            largest = _deal(&values[0], NULL, n, n_cells, &cells[0], &starts[1], rows)
        else:
            starts[1] = n
            for cell in range(n):
                rising[cell], order[cell] = values[cell], cell

    cdef int n_threads = min(plan(n)[1], n // largest)
    cdef double[:, ::1] spare_values = np.empty((n_threads, largest))
    cdef Py_ssize_t[:, ::1] spare_positions = np.empty((n_threads, largest), np.intp)
    cdef Py_ssize_t[:, ::1] ends = np.empty(
        (n_threads, MOST_LEVELS * min(2 * largest, <Py_ssize_t>MOST_CELLS)), np.intp
    )
    for cell in prange(n_cells, nogil=True, num_threads=n_threads, schedule="dynamic"):
        thread = threadid()
        n_failed += not _sort(
            _from(rows, starts[cell]), starts[cell + 1] - starts[cell],
            Rows(&spare_values[thread, 0], &spare_positions[thread, 0]),
            &cells[thread * largest], &ends[thread, 0], MOST_LEVELS,
        )
    if n_failed:  # clusters within clusters, on more scales than there are levels
        rest = result[0].argsort(kind="stable")
        return result[0][rest], result[1][rest]
    return result


def pool_sorted(
    const double[::1] rising,
    const Py_ssize_t[::1] order,
    const unsigned char[::1] events,
    const double[::1] weights,
    bint pool_violators,
):
    """Return each block's first and last value, its weight and its event rate.

    ``rising`` and ``order`` come from ``bucket_sort``; the rest is in the rows' order.
    Equal values share a block. With ``pool_violators`` the blocks are those of the
    isotonic fit. Rates are compared as quotients of sums, so that counts tie exactly.
    """
    cdef Py_ssize_t i, n = rising.shape[0], size = 0
    cdef double first, weight, total = 0, happened = 0
    cdef const double* given = first_or_null(weights)
    # Pages that no block reaches are never touched, and cost nothing.
    result = np.empty((4, n))
    cdef double[:, ::1] out = result
    with nogil:
        for i in range(n):
            if i + FAR_AHEAD < n:
                prefetch(&events[order[i + FAR_AHEAD]])
                prefetch(advance(given, order[i + FAR_AHEAD]))
            weight = given[order[i]] if given else 1
            total += weight
            happened += weight * events[order[i]]
            if i < n - 1 and rising[i] == rising[i + 1]:
                continue
            first = rising[i]
            while pool_violators and size and (
                happened / total <= out[3, size - 1] / out[2, size - 1]
            ):
                size -= 1
                first = out[0, size]
                total += out[2, size]
                happened += out[3, size]
            out[0, size], out[1, size] = first, rising[i]
            out[2, size], out[3, size] = total, happened
            size, total, happened = size + 1, 0, 0
        for i in range(size):
            out[3, i] /= out[2, i]
    return result if size == n else result[:, :size].copy()

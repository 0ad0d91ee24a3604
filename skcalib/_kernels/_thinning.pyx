"""A histogram in fine cells, and the rows of only those cells that need an order."""

import numpy as np

from cython cimport floating
from cython.parallel cimport prange
from libc.math cimport NAN, isnan
from libc.stdint cimport uint16_t

from skcalib._kernels._cells cimport Scale, find_cells, fit_scale
from skcalib._kernels._chunks cimport advance, chunk_start, first_or_null
from skcalib._kernels._vector cimport AHEAD, BLOCK, inlined, prefetch, vectorized

from skcalib._kernels._threads import plan

MOST_CELLS = 1 << 16


cdef inline inlined _add(
    const uint16_t* cells, const unsigned char* events, const double* weights, int n,
    double* sums,
) noexcept nogil:
    cdef Py_ssize_t slots[AHEAD]
    cdef int i
    for i in range(n):
        slots[i] = 2 * cells[i] + (events[i] != 0)
    for i in range(n):
        sums[slots[i]] += weights[i] if weights else 1


cdef vectorized _find_cells(
    Scale scale, const floating* values, Py_ssize_t n, uint16_t* cells
) noexcept nogil:
    find_cells(scale, values, n, cells)


cdef void _add_rows(
    const uint16_t* cells, const unsigned char* events, const double* weights,
    Py_ssize_t n, double* sums,
) noexcept nogil:
    cdef Py_ssize_t i = 0
    while i + AHEAD <= n:
        _add(cells + i, events + i, advance(weights, i), AHEAD, sums)
        i += AHEAD
    _add(cells + i, events + i, advance(weights, i), n - i, sums)


def histogram(
    const floating[::1] values,
    const unsigned char[::1] events,
    const double[::1] weights,
    int n_cells,
):
    """Return each row's cell, and each cell's weight without and with the event.

    There are from 3 to ``MOST_CELLS`` cells, and they never decrease with the value.
    """
    cdef Py_ssize_t chunk, start, size, n_chunks, n = values.shape[0]
    cdef int n_threads
    n_chunks, n_threads = plan(n, 1, max(6 * n_cells, n // 8))
    all_cells, by_chunk = np.empty(n, np.uint16), np.zeros((n_chunks, n_cells, 2))
    cdef uint16_t[::1] cells = all_cells
    cdef double[:, :, ::1] sums = by_chunk
    cdef const double* weight = first_or_null(weights)
    cdef Scale scale = fit_scale(&values[0], n, n_cells)
    for chunk in prange(n_chunks, nogil=True, num_threads=n_threads, schedule="static"):
        start = chunk_start(chunk, n_chunks, n)
        size = chunk_start(chunk + 1, n_chunks, n) - start
        _find_cells(scale, &values[start], size, &cells[start])
        _add_rows(&cells[start], &events[start], advance(weight, start), size, &sums[chunk, 0, 0])
    return all_cells, by_chunk.sum(axis=0)


cdef inline Py_ssize_t _find_wanted(
    const uint16_t* cells, const unsigned char* wanted, Py_ssize_t row, Py_ssize_t stop,
    Py_ssize_t* found,
) noexcept nogil:
    cdef Py_ssize_t i, n_found = 0
    cdef Py_ssize_t marks[AHEAD]
    cdef Py_ssize_t any_marked
    while row + AHEAD <= stop:
        any_marked = 0
        for i in range(AHEAD):
            marks[i] = wanted[cells[row + i]]
            any_marked |= marks[i]
        if any_marked:
            for i in range(AHEAD):
                found[n_found] = row + i  # kept only if wanted, which spares a branch
                n_found += marks[i] != 0
        row += AHEAD
    for i in range(row, stop):
        found[n_found] = i
        n_found += wanted[cells[i]] != 0
    return n_found


cdef struct Tie:
    double value, weight  # the value is NaN before the first row


cdef struct Output:
    double* values
    unsigned char* events
    double* weights
    Py_ssize_t size


cdef inline void _append(Output* out, Tie tie, unsigned char event) noexcept nogil:
    if not isnan(tie.value):
        out.values[out.size], out.weights[out.size] = tie.value, tie.weight
        out.events[out.size] = event
        out.size += 1


def gather(
    const floating[::1] values,
    const unsigned char[::1] events,
    const double[::1] weights,
    const uint16_t[::1] cells,
    const double[:, ::1] sums,
    const unsigned char[::1] wanted,
):
    """Return the values, events and weights of the rows in the wanted cells.

    ``cells`` and ``sums`` are the ``histogram`` of these rows. The other cells' weight
    goes to the lowest value of the next wanted cell, which must hold a row. Equal rows
    that follow each other within a cell become one.
    """
    cdef Py_ssize_t i, block, cell, row, n_found, event
    cdef Py_ssize_t n = values.shape[0], n_cells = sums.shape[0]
    cdef Py_ssize_t found[BLOCK]
    cdef Py_ssize_t slots[BLOCK]
    cdef double skipped[2]
    cdef const double* weight = first_or_null(weights)
    # Weights do not tell the number of rows, but pages that none reaches cost nothing.
    cdef Py_ssize_t room = n if weight else 0
    for cell in range(n_cells):
        if wanted[cell]:
            room += 2 if weight else 2 + <Py_ssize_t>(sums[cell, 0] + sums[cell, 1])
    result = [np.empty(room, dtype) for dtype in (float, np.uint8, float)]
    cdef double[::1] out_values = result[0], out_weights = result[2]
    cdef unsigned char[::1] out_events = result[1]
    cdef Output out = Output(&out_values[0], &out_events[0], &out_weights[0], 0)
    cdef double[::1] lowest = np.empty(n_cells), memory = np.empty(4 * n_cells)
    cdef Tie* latest = <Tie*>&memory[0]  # for each cell, without and with the event
    with nogil:
        for cell in range(n_cells):
            if wanted[cell]:
                lowest[cell] = latest[2 * cell].value = latest[2 * cell + 1].value = NAN
        for block in range((n + BLOCK - 1) // BLOCK):
            n_found = _find_wanted(
                &cells[0], &wanted[0], block * BLOCK, min(n, (block + 1) * BLOCK), found
            )
            for i in range(n_found):
                row = found[i]
                prefetch(&values[row])
                prefetch(advance(weight, row))
                slots[i] = 2 * cells[row] + (events[row] != 0)
            for i in range(n_found):
                row, cell = found[i], slots[i] >> 1
                if latest[slots[i]].value != values[row]:
                    _append(&out, latest[slots[i]], slots[i] & 1)
                    latest[slots[i]] = Tie(values[row], 0)
                    lowest[cell] = lowest[cell] if lowest[cell] < values[row] else values[row]
                latest[slots[i]].weight += weight[row] if weight else 1
        skipped[0] = skipped[1] = 0
        for cell in range(n_cells):
            for event in range(2):
                if not wanted[cell]:
                    skipped[event] += sums[cell, event]
                    continue
                _append(&out, latest[2 * cell + event], event)
                if skipped[event]:
                    _append(&out, Tie(lowest[cell], skipped[event]), event)
                    skipped[event] = 0
    return [array[:out.size] for array in result]

"""An order statistic of several sorted runs, each shifted and scaled for each row."""

import numpy as np

from cython.parallel cimport prange
from libc.math cimport INFINITY
from libc.stdint cimport uint32_t, uint64_t

from skcalib._kernels._chunks cimport chunk_start

from skcalib._kernels._threads import plan

# Pivots are guessed from the weights this often, and then halve a window, which bounds
# the time when the guesses are bad.
cdef enum:
    GUESSES = 8

# A run's undecided values are scores[low:high]. A search narrows the place of the pivot
# among them to [cut, cut + size].
ctypedef struct Window:
    Py_ssize_t low, high, cut, size
    double shift, scale


cdef inline void _cut_all(
    const double* scores, Window* windows, Py_ssize_t n_open, Py_ssize_t widest,
    double pivot, Py_ssize_t chosen,
) noexcept nogil:
    # The binary searches go in step and without branches, so the processor overlaps them.
    cdef Py_ssize_t i, half
    cdef Window* window
    cdef double value
    cdef bint is_below
    while widest:
        for i in range(n_open):
            window = &windows[i]
            half = window.size >> 1
            value = window.shift + window.scale * scores[
                window.cut + half - (window.cut == window.high)
            ]
            is_below = (value < pivot) | ((i < chosen) & (value == pivot))
            window.cut += (window.size - half) & -<Py_ssize_t>is_below
            window.size = half
        widest >>= 1


# Values are ordered by (value, run, position), so that none tie. Those left of a window
# lie below the answer and weigh `settled` in all; none right of one is below `best`.
cdef double _select(
    const double* scores, const double* cumulative, const Py_ssize_t* starts,
    Py_ssize_t n_runs, const double* shifts, const double* scales, double needed,
    Window* windows,
) noexcept nogil:
    cdef Py_ssize_t i, kept, chosen, widest, position, n_open = 0, n_pivots = 0
    cdef double pivot, weight, share, settled = 0, best = INFINITY
    cdef double ceiling = cumulative[starts[n_runs]]
    cdef uint32_t draw = 1
    cdef Window* window
    for i in range(n_runs):
        windows[n_open] = Window(
            starts[i], starts[i + 1], starts[i], starts[i + 1] - starts[i],
            shifts[i], scales[i],
        )
        n_open += starts[i] < starts[i + 1]
    while n_open:
        # The widest window, and any of several: runs of one value may come in order.
        draw = draw * 1664525u + 1013904223u
        chosen = <Py_ssize_t>((<uint64_t>draw * <uint64_t>n_open) >> 32)
        widest = windows[chosen].size
        for i in range(n_open):
            chosen = i if windows[i].size > widest else chosen
            widest = max(widest, windows[i].size)
        share = 0.5
        if n_pivots < GUESSES and settled < needed < ceiling:
            share = (needed - settled) / (ceiling - settled)
        n_pivots += 1
        window = &windows[chosen]
        position = window.low + min(<Py_ssize_t>(share * widest), widest - 1)
        pivot = window.shift + window.scale * scores[position]
        window.cut, window.size = position + 1, 0
        _cut_all(scores, windows, n_open, widest, pivot, chosen)

        weight = settled
        for i in range(n_open):
            weight += cumulative[windows[i].cut] - cumulative[windows[i].low]
        if weight >= needed:
            best, ceiling, window.cut = pivot, weight, position
            for i in range(n_open):
                windows[i].high = windows[i].cut
        else:
            settled = weight
            for i in range(n_open):
                windows[i].low = windows[i].cut
        kept = 0
        for i in range(n_open):
            window = &windows[kept]
            window[0] = windows[i]
            window.cut, window.size = window.low, window.high - window.low
            kept += window.size > 0
        n_open = kept
    return best


def select_from_runs(
    const double[::1] scores,
    const double[::1] cumulative,
    const Py_ssize_t[::1] starts,
    const double[:, ::1] shifts,
    const double[:, ::1] scales,
    const double[::1] needed,
):
    """Return each row's least value at which the weight so far reaches `needed`.

    Run k is scores[starts[k]:starts[k + 1]], sorted, and cumulative[j] is the weight
    of scores[:j]. Row i sees it as shifts[i, k] + scales[i, k] * run, with positive
    scales. The result is infinite where all the weight is not enough.
    """
    cdef Py_ssize_t chunk, n_chunks, i, n = shifts.shape[0], n_runs = shifts.shape[1]
    cdef int n_threads
    result = np.full(n, np.inf)
    if scores.shape[0] == 0:
        return result
    n_chunks, n_threads = plan(n, 16 * n_runs)
    cdef double[::1] selected = result
    # The spare windows keep the threads' scratch space on separate cache lines.
    cdef double[:, ::1] scratch = np.empty((n_chunks, sizeof(Window) * (n_runs + 4) // 8))
    for chunk in prange(n_chunks, nogil=True, num_threads=n_threads, schedule="dynamic"):
        for i in range(chunk_start(chunk, n_chunks, n), chunk_start(chunk + 1, n_chunks, n)):
            selected[i] = _select(
                &scores[0], &cumulative[0], &starts[0], n_runs, &shifts[i, 0],
                &scales[i, 0], needed[i], <Window*>&scratch[chunk, 0],
            )
    return result

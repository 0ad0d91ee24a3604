"""Order unweighted rows without an argsort.

NumPy sorts values several times faster than it sorts indices. So the scores of events
and of non-events are sorted apart, and merged here.
"""

import numpy as np

from cython cimport floating
from libc.math cimport INFINITY


def split_by_event(const floating[::1] scores, const unsigned char[::1] events):
    """Return new arrays of the scores without, and with, the event."""
    cdef Py_ssize_t i, n = scores.shape[0], front = 0, back = n - 1
    result = np.empty(n, np.float32 if floating is float else np.float64)
    cdef floating[::1] out = result
    with nogil:
        for i in range(n):
            # Writing to both ends and moving one avoids a branch that cannot be predicted.
            out[front] = out[back] = scores[i]
            front += events[i] == 0
            back -= events[i] != 0
    return result[:front], result[front:]


def merge_into_blocks(
    const floating[::1] absent, const floating[::1] present, bint pool_violators
):
    """Return each block's first and last score, its rows and its events.

    The arguments are the sorted, finite scores without and with the event. Equal scores
    share a block. With ``pool_violators`` a score also joins the block before it unless
    its event rate is higher, which leaves the isotonic fit as it is.
    """
    cdef Py_ssize_t i = 0, j = 0, i_before, j_before, block = -1
    cdef Py_ssize_t n_absent = absent.shape[0], n_present = present.shape[0]
    cdef double score, rows, events
    # Pages that no block reaches are never touched, and cost nothing.
    result = np.empty((n_absent + n_present, 4))
    cdef double[:, ::1] out = result
    with nogil:
        while i < n_absent or j < n_present:
            score = min(
                <double>absent[i] if i < n_absent else INFINITY,
                <double>present[j] if j < n_present else INFINITY,
            )
            i_before, j_before = i, j
            # Unlike ==, this also moves past a NaN, so the blocks cannot outrun the rows.
            while i < n_absent and not absent[i] > score:
                i += 1
            while j < n_present and not present[j] > score:
                j += 1
            events = j - j_before
            rows = events + (i - i_before)
            if block < 0 or not pool_violators or events * out[block, 2] > out[block, 3] * rows:
                block += 1
                out[block, 0], out[block, 2], out[block, 3] = score, 0, 0
            out[block, 1] = score
            out[block, 2] += rows
            out[block, 3] += events
    return result[:block + 1].T

"""The entropy of each row, and sums over rows that are sorted by probability."""

import numpy as np

from cython cimport floating
from cython.parallel cimport prange

from skcalib._kernels._chunks cimport chunk_start, first_or_null
from skcalib._kernels._vector cimport BLOCK, add_sum, inlined, log_positive, vectorized

from skcalib._kernels._threads import plan


cdef inline inlined _terms(const floating* proba, Py_ssize_t n, double* out) noexcept nogil:
    cdef Py_ssize_t i
    cdef double p
    for i in range(n):
        p = proba[i]
        out[i] = -p * log_positive(max(p, 1e-300))


cdef vectorized _row_entropy(
    const floating* proba, Py_ssize_t n_rows, Py_ssize_t width, double* out
) noexcept nogil:
    # A block is several whole rows or a part of one, so no row depends on its position.
    cdef double terms[BLOCK]
    cdef Py_ssize_t i, size, done, rows_per_block = BLOCK // width
    if rows_per_block:
        while n_rows > 0:
            size = min(rows_per_block, n_rows)
            _terms(proba, size * width, &terms[0])
            for i in range(size):
                add_sum(&terms[i * width], width, &out[i])
            proba, out, n_rows = proba + size * width, out + size, n_rows - size
    else:
        for i in range(n_rows):
            done = 0
            while done < width:
                size = min(<Py_ssize_t>BLOCK, width - done)
                _terms(proba + i * width + done, size, &terms[0])
                add_sum(&terms[0], size, &out[i])
                done += size


def row_entropy(const floating[:, ::1] proba):
    """Return -sum(p * log(p)) of each row, in float64."""
    cdef Py_ssize_t chunk, start, n_chunks, n = proba.shape[0], width = proba.shape[1]
    cdef int n_threads
    n_chunks, n_threads = plan(n, width)
    result = np.zeros(n)
    cdef double[::1] out = result
    for chunk in prange(n_chunks, nogil=True, num_threads=n_threads, schedule="static"):
        start = chunk_start(chunk, n_chunks, n)
        _row_entropy(
            &proba[start, 0], chunk_start(chunk + 1, n_chunks, n) - start, width, &out[start]
        )
    return result


def add_ranked_rows(
    const floating[:, ::1] proba,
    const floating[:, ::1] rising,
    const int[::1] labels,
    const double[::1] weights,
    const Py_ssize_t[::1] bins,
    double[:, ::1] predicted,
    double[:, ::1] observed,
):
    """Add each row to its bin: its falling probabilities, and its label's rank.

    ``rising`` holds the rows of ``proba``, each sorted. Ties rank in column order.
    """
    cdef Py_ssize_t i, k, rank, row_bin, label, width = proba.shape[1]
    cdef const double* row_weights = first_or_null(weights)
    cdef double weight
    cdef floating own
    with nogil:
        for i in range(proba.shape[0]):
            weight = row_weights[i] if row_weights else 1.0
            row_bin, label, rank = bins[i], labels[i], 0
            own = proba[i, label]
            for k in range(width):
                rank += (proba[i, k] > own) | ((proba[i, k] == own) & (k < label))
            observed[row_bin, rank] += weight
            for k in range(width):
                predicted[row_bin, k] += weight * rising[i, width - 1 - k]

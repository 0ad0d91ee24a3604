"""A matrix product whose sums run in one order, which a threaded BLAS's do not."""

import numpy as np

from cython.parallel cimport prange

from skcalib._kernels._chunks cimport chunk_start
from skcalib._kernels._vector cimport inlined, vectorized

from skcalib._kernels._threads import plan

cdef enum:
    # Rows of b that are used for all rows of a before the next, and so stay in cache.
    DEPTH = 32


cdef inline inlined _add_to_two_rows(
    const double* a, Py_ssize_t row_step, Py_ssize_t step, const double* b,
    Py_ssize_t width, double* first, double* second,
) noexcept nogil:
    # Adds four terms of each sum, so that every value that is loaded is used again.
    cdef Py_ssize_t k
    cdef const double* c = a + row_step
    cdef double a0 = a[0], a1 = a[step], a2 = a[2 * step], a3 = a[3 * step]
    cdef double c0 = c[0], c1 = c[step], c2 = c[2 * step], c3 = c[3 * step]
    cdef double b0, b1, b2, b3
    for k in range(width):
        b0, b1, b2, b3 = b[k], b[width + k], b[2 * width + k], b[3 * width + k]
        first[k] = first[k] + a0 * b0 + a1 * b1 + a2 * b2 + a3 * b3
        second[k] = second[k] + c0 * b0 + c1 * b1 + c2 * b2 + c3 * b3


cdef vectorized _add_products(
    const double* a, Py_ssize_t row_step, Py_ssize_t step, Py_ssize_t n,
    const double* b, Py_ssize_t inner, Py_ssize_t width, double* out,
) noexcept nogil:
    cdef Py_ssize_t i, j, k, start = 0, paired = n - n % 2, whole = inner - inner % 4
    cdef double value
    while start < whole:
        for i in range(0, paired, 2):
            for j in range(start, min(start + DEPTH, whole), 4):
                _add_to_two_rows(
                    a + i * row_step + j * step, row_step, step, b + j * width, width,
                    out + i * width, out + (i + 1) * width,
                )
        start += DEPTH
    for i in range(n):
        for j in range(whole if i < paired else 0, inner):
            value = a[i * row_step + j * step]
            for k in range(width):
                out[i * width + k] += value * b[j * width + k]


def product(const double[:, :] a, const double[:, ::1] b):
    """Return ``a @ b``. ``a`` may be a transposed array."""
    cdef Py_ssize_t chunk, start, n_chunks, n = a.shape[0], width = b.shape[1]
    cdef Py_ssize_t row_step = a.strides[0] // 8, step = a.strides[1] // 8
    cdef int n_threads
    n_chunks, n_threads = plan(n, b.shape[0] * width // 16, 16)
    result = np.zeros((n, width))
    cdef double[:, ::1] out = result
    for chunk in prange(n_chunks, nogil=True, num_threads=n_threads, schedule="dynamic"):
        start = chunk_start(chunk, n_chunks, n)
        _add_products(
            &a[start, 0], row_step, step, chunk_start(chunk + 1, n_chunks, n) - start,
            &b[0, 0], b.shape[0], width, &out[start, 0],
        )
    return result

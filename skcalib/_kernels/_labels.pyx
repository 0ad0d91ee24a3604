"""Binary labels become 0 and 1 in one read."""

import numpy as np

from cython.parallel cimport prange
from libc.stdint cimport int32_t, int64_t

from skcalib._kernels._chunks cimport chunk_start
from skcalib._kernels._vector cimport vectorized

from skcalib._kernels._threads import plan

ctypedef fused label:
    int64_t
    int32_t
    double
    float

TYPES = frozenset(map(np.dtype, (np.int64, np.int32, np.float64, np.float32)))


cdef vectorized _mark(
    const label* labels, Py_ssize_t n, label low, label high,
    unsigned char* out, Py_ssize_t* has_other,
) noexcept nogil:
    cdef Py_ssize_t i
    cdef unsigned char other = 0
    for i in range(n):
        out[i] = labels[i] == high
        other |= (labels[i] != high) & (labels[i] != low)
    has_other[0] = other


def mark_greater_of_two(const label[::1] labels):
    """Return the lesser label, the greater one, and 1 where a row has the greater.

    Returns None unless there are exactly two labels, and neither is NaN.
    """
    cdef Py_ssize_t chunk, start, n_chunks, second = 1, n = labels.shape[0]
    cdef int n_threads
    with nogil:
        while second < n and labels[second] == labels[0]:
            second += 1
    if second == n:
        return None
    cdef label low = min(labels[0], labels[second]), high = max(labels[0], labels[second])
    n_chunks, n_threads = plan(n)
    result, others = np.empty(n, np.uint8), np.empty(n_chunks, np.intp)
    cdef unsigned char[::1] out = result
    cdef Py_ssize_t[::1] has_other = others
    for chunk in prange(n_chunks, nogil=True, num_threads=n_threads, schedule="static"):
        start = chunk_start(chunk, n_chunks, n)
        _mark(
            &labels[start], chunk_start(chunk + 1, n_chunks, n) - start, low, high,
            &out[start], &has_other[chunk],
        )
    for chunk in range(n_chunks):
        if has_other[chunk]:
            return None
    return low, high, result

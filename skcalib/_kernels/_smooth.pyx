"""The passes of the two smoothers: linear binning on a grid, and lowess."""

import numpy as np

from cython cimport floating
from cython.parallel cimport prange
from libc.math cimport fabs

from skcalib._kernels._chunks cimport advance, chunk_start, first_or_null

from skcalib._kernels._threads import plan

cdef enum:
    WEIGHT, EVENT, RESIDUAL, N_SUMS


cdef void _share_rows(
    const floating* proba, const unsigned char* events, const double* weights,
    Py_ssize_t n, Py_ssize_t n_cells, double* sums,
) noexcept nogil:
    # A row splits its weight between the two nodes around it, which keeps its mean.
    cdef Py_ssize_t i, cell
    cdef double position, weight, left, right, event, residual
    cdef double* node
    for i in range(n):
        position = <double>proba[i] * n_cells
        cell = max(min(<Py_ssize_t>position, n_cells - 1), 0)
        weight = weights[i] if weights else 1.0
        right = weight * (position - cell)
        left = weight - right
        event = events[i]
        residual = event - proba[i]
        node = sums + N_SUMS * cell
        node[<int>WEIGHT] += left
        node[<int>EVENT] += left * event
        node[<int>RESIDUAL] += left * residual
        node += <int>N_SUMS
        node[<int>WEIGHT] += right
        node[<int>EVENT] += right * event
        node[<int>RESIDUAL] += right * residual


def linear_binning(
    const floating[::1] proba,
    const unsigned char[::1] events,
    const double[::1] weights,
    Py_ssize_t n_cells,
):
    """Return three rows of sums at the nodes j / n_cells: of w, w * e and w * (e - p)."""
    cdef Py_ssize_t chunk, start, n_chunks, n = proba.shape[0]
    cdef int n_threads
    n_chunks, n_threads = plan(n, 1, 24 * n_cells)
    partial = np.zeros((n_chunks, n_cells + 1, N_SUMS))
    cdef double[:, :, ::1] sums = partial
    cdef const double* weight = first_or_null(weights)
    for chunk in prange(n_chunks, nogil=True, num_threads=n_threads, schedule="dynamic"):
        start = chunk_start(chunk, n_chunks, n)
        _share_rows(
            &proba[start], &events[start], advance(weight, start),
            chunk_start(chunk + 1, n_chunks, n) - start, n_cells, &sums[chunk, 0, 0],
        )
    return (partial.sum(axis=0) if n_chunks > 1 else partial[0]).T


cdef double _local_line(
    const double* x, const double* y, const double* mass, Py_ssize_t n,
    double center, double radius,
) noexcept nogil:
    # The height at the center of a least-squares line with tricube weights.
    cdef Py_ssize_t i
    cdef double u, w, spread, w_sum = 0, u_sum = 0, uu_sum = 0, y_sum = 0, uy_sum = 0
    cdef double scale = 1 / max(radius, 1e-300)
    for i in range(n):
        u = (x[i] - center) * scale
        w = 1 - fabs(u) * u * u
        w = w * w * w * mass[i]
        w_sum += w
        y_sum += w * y[i]
        w *= u
        u_sum += w
        uu_sum += w * u
        uy_sum += w * y[i]
    u = u_sum / w_sum
    spread = uu_sum / w_sum - u * u
    if spread <= 1e-12:
        return y_sum / w_sum
    return (y_sum - u * (uy_sum - u * y_sum) / spread) / w_sum


def lowess(
    const double[::1] x,
    const double[::1] y,
    const double[::1] mass,
    const double[::1] centers,
    double span,
):
    """Return the local linear fit at rising ``centers``, which are among the rising x.

    Each fit reaches just far enough to hold ``span`` of the mass, which sums to 1.
    """
    cdef Py_ssize_t i, window = 0, n = x.shape[0]
    cdef double center, radius
    # The window that starts at point i is complete at point ends[i].
    reached = np.cumsum(mass)
    cdef const Py_ssize_t[::1] ends = reached.searchsorted(reached - mass + (span - 1e-10))
    result = np.empty(centers.shape[0])
    cdef double[::1] out = result
    cdef Py_ssize_t first, last
    with nogil:
        for i in range(centers.shape[0]):
            center = centers[i]
            while (
                window + 1 < n and ends[window + 1] < n
                and x[ends[window + 1]] - center <= center - x[window]
            ):
                window += 1
            first, last = window, min(max(ends[window], window), n - 1)
            radius = max(center - x[first], x[last] - center)
            while last + 1 < n and x[last + 1] - center <= radius:
                last += 1
            out[i] = _local_line(
                &x[first], &y[first], &mass[first], last + 1 - first, center, radius
            )
    return result

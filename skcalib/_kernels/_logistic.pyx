"""The logit, the logistic function, and the pass of a small logistic regression."""

import numpy as np

from cython cimport floating
from cython.parallel cimport prange
from libc.math cimport fabs

from skcalib._kernels._chunks cimport advance, chunk_start, first_or_null
from skcalib._kernels._vector cimport (
    BLOCK, LANES, add_dot, add_sum, exp_nonpositive, log_positive, vectorized
)

from skcalib._kernels._threads import plan


cdef vectorized _logit(
    const floating* proba, Py_ssize_t n, double clip, double* out
) noexcept nogil:
    cdef Py_ssize_t i
    cdef double p, q, ceiling = 1 - clip
    for i in range(n):
        p = proba[i]
        q = 1 - p
        # Clipping each side on its own keeps the floor exact next to 1.
        out[i] = log_positive(min(max(p, clip), ceiling) / min(max(q, clip), ceiling))


def logit(const floating[::1] proba, double clip):
    """Return log(p / (1 - p)) in float64, with p kept ``clip`` > 0 away from 0 and 1."""
    cdef Py_ssize_t chunk, start, n_chunks, n = proba.shape[0]
    cdef int n_threads
    n_chunks, n_threads = plan(n)
    result = np.empty(n)
    cdef double[::1] out = result
    for chunk in prange(n_chunks, nogil=True, num_threads=n_threads, schedule="static"):
        start = chunk_start(chunk, n_chunks, n)
        _logit(&proba[start], chunk_start(chunk + 1, n_chunks, n) - start, clip, &out[start])
    return result


cdef vectorized _sigmoid(
    const floating* x, Py_ssize_t n, double slope, double intercept, double* out
) noexcept nogil:
    cdef Py_ssize_t i
    cdef double eta, odds
    for i in range(n):
        eta = slope * x[i] + intercept
        odds = exp_nonpositive(-fabs(eta))
        out[i] = (1.0 if eta >= 0 else odds) / (1 + odds)


def sigmoid(const floating[::1] x, double slope=1.0, double intercept=0.0):
    """Return 1 / (1 + exp(-(slope * x + intercept))) in float64."""
    cdef Py_ssize_t chunk, start, n_chunks, n = x.shape[0]
    cdef int n_threads
    n_chunks, n_threads = plan(n)
    result = np.empty(n)
    cdef double[::1] out = result
    for chunk in prange(n_chunks, nogil=True, num_threads=n_threads, schedule="static"):
        start = chunk_start(chunk, n_chunks, n)
        _sigmoid(
            &x[start], chunk_start(chunk + 1, n_chunks, n) - start,
            slope, intercept, &out[start],
        )
    return result


# Called, not inlined, so that each is compiled once.
cdef vectorized _add_sum(const double* x, Py_ssize_t n, double* total) noexcept nogil:
    add_sum(x, n, total)


cdef vectorized _add_dot(
    const double* x, const double* y, Py_ssize_t n, double* total
) noexcept nogil:
    add_dot(x, y, n, total)


cdef vectorized _add_block(
    const double* features, Py_ssize_t stride, Py_ssize_t d, const unsigned char* events,
    const double* weights, Py_ssize_t n, const double* coef,
    double* loss, double* gradient, double* hessian,
) noexcept nogil:
    # Adds n <= BLOCK rows. Only the Hessian's upper triangle is written.
    cdef double eta[BLOCK]
    cdef double signs[BLOCK]
    cdef double odds[BLOCK]
    cdef double losses[BLOCK]
    cdef double residuals[BLOCK]
    cdef double curvatures[BLOCK]
    cdef Py_ssize_t i, j, k, n_logs = n
    cdef double margin, larger, smaller
    cdef const double* feature
    for i in range(n):
        eta[i] = coef[d]
    for i in range(n):
        signs[i] = 1 - 2 * <int>events[i]
    for j in range(d):
        feature = features + j * stride
        for i in range(n):
            eta[i] += coef[j] * feature[i]
    for i in range(n):
        odds[i] = exp_nonpositive(-fabs(eta[i]))
    for i in range(n):
        # The margin is positive on the wrong side. Nothing below cancels.
        margin = signs[i] * eta[i]
        larger = 1 / (1 + odds[i])
        smaller = odds[i] * larger
        residuals[i] = signs[i] * (larger if margin > 0 else smaller)
        curvatures[i] = larger * smaller
        losses[i] = max(margin, 0.0)
    # Rows of equal weight share a logarithm, since (1 + a)(1 + b) = 1 + (a + b + ab).
    while not weights and n_logs > LANES and n_logs % 2 == 0:
        n_logs //= 2
        for i in range(n_logs):
            odds[i] += odds[n_logs + i] * (1 + odds[i])
    for i in range(n_logs):
        # The second term is what 1 + odds rounds away, which a huge weight magnifies.
        larger = 1 + odds[i]
        losses[i] += log_positive(larger) + (odds[i] - (larger - 1)) / larger
    if weights:
        for i in range(n):
            losses[i] *= weights[i]
            residuals[i] *= weights[i]
            curvatures[i] *= weights[i]
    _add_sum(losses, n, loss)
    _add_sum(residuals, n, &gradient[d])
    _add_sum(curvatures, n, &hessian[d * (d + 1) + d])
    for j in range(d):
        feature = features + j * stride
        _add_dot(residuals, feature, n, &gradient[j])
        for i in range(n):
            eta[i] = curvatures[i] * feature[i]
        _add_sum(eta, n, &hessian[j * (d + 1) + d])
        for k in range(j, d):
            _add_dot(eta, features + k * stride, n, &hessian[j * (d + 1) + k])


def logistic_pass(
    const double[:, ::1] features,
    const unsigned char[::1] events,
    const double[::1] weights,
    const double[::1] coef,
):
    """Return the summed log loss, its gradient and its Hessian.

    ``features`` is (d, n) with a small d. ``coef`` holds d slopes, then the intercept.
    """
    cdef Py_ssize_t chunk, start, stop, j, k, n_chunks
    cdef Py_ssize_t d = features.shape[0], n = features.shape[1], size = d + 1
    cdef int n_threads
    n_chunks, n_threads = plan(n, 4)
    # The spare cache line keeps two threads from writing to the same one.
    partial = np.zeros((n_chunks, 1 + size + size * size + 8))
    cdef double[:, ::1] sums = partial
    cdef const double* weight = first_or_null(weights)
    for chunk in prange(n_chunks, nogil=True, num_threads=n_threads, schedule="dynamic"):
        start = chunk_start(chunk, n_chunks, n)
        stop = chunk_start(chunk + 1, n_chunks, n)
        while start < stop:
            _add_block(
                &features[0, start], n, d, &events[start],
                advance(weight, start), min(<Py_ssize_t>BLOCK, stop - start),
                &coef[0], &sums[chunk, 0], &sums[chunk, 1], &sums[chunk, 1 + size],
            )
            start = start + BLOCK
    total = partial.sum(axis=0)
    square = total[1 + size:1 + size + size * size].reshape(size, size)
    cdef double[:, ::1] hessian = square
    for j in range(size):
        for k in range(j):
            hessian[j, k] = hessian[k, j]
    return float(total[0]), total[1:1 + size], square

"""The softmax of an affine map of logits, and the pass that fits the map.

``clip`` means what it does in ``_softmax``. Each row is worked on alone, in float64,
so its result does not depend on the rows around it.
"""

import numpy as np

from cython cimport floating
from cython.parallel cimport prange

from skcalib._kernels._chunks cimport advance, chunk_start, first_or_null
from skcalib._kernels._vector cimport (
    add_sum, exp_nonpositive, find_extremes, inlined, log_positive, vectorized
)

from skcalib._kernels._threads import plan

cdef enum:
    # Per class: sums of the residual r and the variance v, times powers of the score x.
    R, R_X, V, V_X, V_XX, N_SUMS
    # Spare values between chunks, so that two threads never write to one cache line.
    PADDING = 8


cdef object _scratch(Py_ssize_t n_chunks, Py_ssize_t width):
    return np.empty((n_chunks, 2 * width + PADDING))


cdef inline inlined _exponentiate(
    const double* logits, Py_ssize_t width, double* terms, double* top, double* total
) noexcept nogil:
    # Leaves the largest logit in top, terms = exp(logits - top), and the terms' sum.
    cdef Py_ssize_t k
    cdef double low, high
    find_extremes(logits, width, &low, &high)
    for k in range(width):
        terms[k] = exp_nonpositive(logits[k] - high)
    top[0], total[0] = high, 0
    add_sum(terms, width, total)


cdef vectorized _center_rows(
    const floating* scores, Py_ssize_t n, Py_ssize_t width, double clip,
    double* logits, floating* out,
) noexcept nogil:
    cdef Py_ssize_t i, k
    cdef double total
    for i in range(n):
        if clip > 0:
            for k in range(width):
                logits[k] = log_positive(max(<double>scores[k], clip))
        else:
            for k in range(width):
                logits[k] = scores[k]
        total = 0
        add_sum(logits, width, &total)
        for k in range(width):
            out[k] = <floating>(logits[k] - total / width)
        scores += width
        out += width


def centered_logits(const floating[:, ::1] scores, double clip):
    """Return the logits less their row's mean, in the type of ``scores``."""
    cdef Py_ssize_t chunk, start, n_chunks, n = scores.shape[0], width = scores.shape[1]
    cdef int n_threads
    n_chunks, n_threads = plan(n, width)
    result = np.empty((n, width), np.float32 if floating is float else np.float64)
    cdef floating[:, ::1] out = result
    cdef double[:, ::1] scratch = _scratch(n_chunks, width)
    for chunk in prange(n_chunks, nogil=True, num_threads=n_threads, schedule="dynamic"):
        start = chunk_start(chunk, n_chunks, n)
        _center_rows(
            &scores[start, 0], chunk_start(chunk + 1, n_chunks, n) - start, width, clip,
            &scratch[chunk, 0], &out[start, 0],
        )
    return result


cdef vectorized _add_rows(
    const floating* x, Py_ssize_t n, Py_ssize_t width, const int* labels,
    const double* weights, const double* slope, const double* bias, double* mixed,
    bint curvature, double* logits, double* sums,
) noexcept nogil:
    # The loss goes after the N_SUMS rows of sums.
    cdef Py_ssize_t i, k
    cdef double top, total, weight, scale, variance, residual
    cdef double* terms = logits + width
    for i in range(n):
        weight = weights[i] if weights else 1.0
        for k in range(width):
            logits[k] = slope[k] * x[k] + bias[k]
        if mixed:
            for k in range(width):
                logits[k] += mixed[k]
        _exponentiate(logits, width, terms, &top, &total)
        sums[N_SUMS * width] += weight * (log_positive(total) + (top - logits[labels[i]]))
        scale = 1 / total
        if curvature:
            for k in range(width):
                logits[k] = weight * terms[k] * scale * max(1 - terms[k] * scale, 0.0)
            for k in range(width):
                variance = logits[k]
                sums[V * width + k] += variance
                sums[V_X * width + k] += variance * x[k]
                sums[V_XX * width + k] += variance * x[k] * x[k]
        terms[labels[i]] -= total
        scale *= weight
        for k in range(width):
            residual = terms[k] * scale
            sums[R * width + k] += residual
            sums[R_X * width + k] += residual * x[k]
        if mixed:
            for k in range(width):
                mixed[k] = terms[k] * scale
            mixed += width
        x += width


def scaling_pass(
    const floating[:, ::1] x,
    const int[::1] labels,
    const double[::1] weights,
    const double[::1] slope,
    const double[::1] bias,
    double[:, ::1] mixed=None,
    bint curvature=False,
):
    """Return the summed log loss of q = softmax(slope * x + bias + mixed), and sums.

    With r = w (q - y) and v = w q (1 - q), the sums are five rows with a column per
    class: of r and r x, and with ``curvature`` of v, v x and v x x. ``mixed`` is
    overwritten with r.
    """
    cdef Py_ssize_t chunk, start, n_chunks, n = x.shape[0], width = x.shape[1]
    cdef int n_threads
    n_chunks, n_threads = plan(n, width, 64)
    partial = np.zeros((n_chunks, N_SUMS * width + 1 + PADDING))
    cdef double[:, ::1] sums = partial
    cdef double[:, ::1] scratch = _scratch(n_chunks, width)
    cdef const double* weight = first_or_null(weights)
    cdef double* extra = NULL
    if mixed is not None:
        extra = &mixed[0, 0]
    for chunk in prange(n_chunks, nogil=True, num_threads=n_threads, schedule="dynamic"):
        start = chunk_start(chunk, n_chunks, n)
        _add_rows(
            &x[start, 0], chunk_start(chunk + 1, n_chunks, n) - start, width,
            &labels[start], advance(weight, start), &slope[0], &bias[0],
            <double*>advance(extra, start * width), curvature,
            &scratch[chunk, 0], &sums[chunk, 0],
        )
    total = partial.sum(axis=0)
    return float(total[N_SUMS * width]), total[:N_SUMS * width].reshape(N_SUMS, width)


cdef vectorized _softmax_rows(
    floating* x, Py_ssize_t n, Py_ssize_t width, const double* coef, bint is_matrix,
    const double* bias, double* logits,
) noexcept nogil:
    cdef Py_ssize_t i, j, k
    cdef double top, total, value
    cdef double* terms = logits + width
    for i in range(n):
        if is_matrix:
            for k in range(width):
                logits[k] = bias[k]
            for j in range(width):
                value = x[j]
                for k in range(width):
                    logits[k] += value * coef[j * width + k]
        else:
            for k in range(width):
                logits[k] = coef[k] * x[k] + bias[k]
        _exponentiate(logits, width, terms, &top, &total)
        for k in range(width):
            x[k] = <floating>(terms[k] / total)
        x += width


def affine_softmax(floating[:, ::1] x, const double[:, ::1] coef, const double[::1] bias):
    """Overwrite x with softmax(x @ coef + bias). A coef of one row is a diagonal."""
    if not coef.shape[1] == bias.shape[0] == x.shape[1] or coef.shape[0] not in (1, x.shape[1]):
        raise ValueError("The fitted coefficients do not match the columns. Fit again.")
    cdef Py_ssize_t chunk, start, n_chunks, n = x.shape[0], width = x.shape[1]
    cdef int n_threads
    n_chunks, n_threads = plan(n, width)
    cdef double[:, ::1] scratch = _scratch(n_chunks, width)
    for chunk in prange(n_chunks, nogil=True, num_threads=n_threads, schedule="dynamic"):
        start = chunk_start(chunk, n_chunks, n)
        _softmax_rows(
            &x[start, 0], chunk_start(chunk + 1, n_chunks, n) - start, width,
            &coef[0, 0], coef.shape[0] > 1, &bias[0], &scratch[chunk, 0],
        )

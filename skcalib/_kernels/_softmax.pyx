"""The softmax of a matrix of scores, and the pass of a temperature fit.

A positive ``clip`` says that the scores are probabilities, whose logarithm is taken
after flooring them there. With ``clip`` = 0 they are logits. Rows are widened to
float64 one block at a time, never as a whole matrix.
"""

import numpy as np

from cython cimport floating
from cython.parallel cimport prange
from libc.math cimport INFINITY

from skcalib._kernels._chunks cimport advance, chunk_start, first_or_null
from skcalib._kernels._vector cimport (
    BLOCK, LANES, add_sum, exp_nonpositive, find_extremes, fold_lanes, inlined,
    log_positive, vectorized,
)

from skcalib._kernels._threads import plan

cdef enum:
    N_POWERS = 6


cdef inline Py_ssize_t _rows_per_block(Py_ssize_t width) noexcept nogil:
    # Short rows are taken several at a time, so that exp and log fill whole vectors.
    return max(1, BLOCK // width)


cdef object _scratch(Py_ssize_t n_chunks, Py_ssize_t width):
    return np.empty((n_chunks, 2, _rows_per_block(width) * width))


cdef inline inlined _exponentiate(
    const floating* scores, Py_ssize_t n_rows, Py_ssize_t width, double clip,
    double slope, double* logits, double* terms,
) noexcept nogil:
    # Leaves the logits less their row's maximum, and terms = exp(slope * logits).
    cdef Py_ssize_t i, k
    cdef double top
    cdef floating low, high
    cdef double* row
    if clip > 0:
        for k in range(n_rows * width):
            logits[k] = log_positive(max(<double>scores[k], clip))
    for i in range(n_rows):
        find_extremes(scores + i * width, width, &low, &high)
        row = logits + i * width
        if clip > 0:
            top = log_positive(max(<double>high, clip))
            for k in range(width):
                row[k] -= top
        else:
            top = high
            for k in range(width):
                row[k] = (scores + i * width)[k] - top
    for k in range(n_rows * width):
        terms[k] = exp_nonpositive(slope * logits[k])


cdef inline inlined _sum_powers(
    const double* terms, const double* logits, Py_ssize_t n, double* sums
) noexcept nogil:
    # sums[k] becomes the sum of terms * logits ** k.
    cdef Py_ssize_t i, k, lane, whole = n // LANES
    cdef double lanes[N_POWERS][LANES]
    cdef double power
    for k in range(N_POWERS):
        sums[k] = 0
    if whole:
        for k in range(N_POWERS):
            for lane in range(LANES):
                lanes[k][lane] = 0
        for i in range(whole):
            for lane in range(LANES):
                power = terms[lane]
                for k in range(N_POWERS):
                    lanes[k][lane] += power
                    power *= logits[lane]
            terms += LANES
            logits += LANES
        for k in range(N_POWERS):
            fold_lanes(lanes[k], &sums[k])
    for i in range(n - whole * LANES):
        power = terms[i]
        for k in range(N_POWERS):
            sums[k] += power
            power *= logits[i]


cdef vectorized _add_temperature_rows(
    const floating* scores, Py_ssize_t n, Py_ssize_t width, const int* labels,
    const double* weights, double clip, double slope,
    double* logits, double* terms, double* out,
) noexcept nogil:
    # The derivatives of log-sum-exp are the cumulants of the logits under the softmax.
    cdef Py_ssize_t i, k, n_rows, done = 0
    cdef double sums[N_POWERS]
    cdef double totals[N_POWERS]
    cdef double true_logit, weight, share, m1, m2, m3, m4, m5, c2, c3, c4
    for k in range(N_POWERS):
        totals[k] = 0
    while done < n:
        n_rows = min(_rows_per_block(width), n - done)
        _exponentiate(scores + done * width, n_rows, width, clip, slope, logits, terms)
        for i in range(n_rows):
            _sum_powers(terms + i * width, logits + i * width, width, sums)
            share = 1 / sums[0]
            m1, m2, m3 = sums[1] * share, sums[2] * share, sums[3] * share
            m4, m5 = sums[4] * share, sums[5] * share
            c2 = m2 - m1 * m1
            c3 = m3 - m1 * m2 - 2 * c2 * m1
            c4 = m4 - m1 * m3 - 3 * c2 * m2 - 3 * c3 * m1
            true_logit = logits[i * width + labels[done + i]]
            weight = weights[done + i] if weights else 1.0
            totals[0] += weight * (log_positive(sums[0]) - slope * true_logit)
            totals[1] += weight * (m1 - true_logit)
            totals[2] += weight * c2
            totals[3] += weight * c3
            totals[4] += weight * c4
            totals[5] += weight * (m5 - m1 * m4 - 4 * c2 * m3 - 6 * c3 * m2 - 4 * c4 * m1)
        done += n_rows
    for k in range(N_POWERS):
        out[k] = totals[k]


def temperature_pass(
    const floating[:, ::1] scores,
    const int[::1] labels,
    const double[::1] weights,
    double slope,
    double clip,
):
    """Return the summed log loss of softmax(slope * logits) and five derivatives in slope.

    The slope is the inverse of the temperature, and must not be negative. The higher
    derivatives cost little beside the exponentials, and save whole passes.
    """
    cdef Py_ssize_t chunk, start, n_chunks, n = scores.shape[0], width = scores.shape[1]
    cdef int n_threads
    n_chunks, n_threads = plan(n, width)
    partial = np.empty((n_chunks, N_POWERS))
    cdef double[:, ::1] sums = partial
    cdef double[:, :, ::1] scratch = _scratch(n_chunks, width)
    cdef const double* weight = first_or_null(weights)
    for chunk in prange(n_chunks, nogil=True, num_threads=n_threads, schedule="dynamic"):
        start = chunk_start(chunk, n_chunks, n)
        _add_temperature_rows(
            &scores[start, 0], chunk_start(chunk + 1, n_chunks, n) - start, width,
            &labels[start], advance(weight, start), clip, slope,
            &scratch[chunk, 0, 0], &scratch[chunk, 1, 0], &sums[chunk, 0],
        )
    return partial.sum(axis=0)


cdef vectorized _softmax_rows(
    const floating* scores, Py_ssize_t n, Py_ssize_t width, double clip, double slope,
    double* logits, double* terms, floating* out,
) noexcept nogil:
    cdef Py_ssize_t i, k, n_rows, done = 0
    cdef double total
    cdef double* term
    while done < n:
        n_rows = min(_rows_per_block(width), n - done)
        _exponentiate(scores + done * width, n_rows, width, clip, slope, logits, terms)
        for i in range(n_rows):
            term = terms + i * width
            total = 0
            add_sum(term, width, &total)
            for k in range(width):
                out[k] = <floating>(term[k] / total)
            out += width
        done += n_rows


def softmax(const floating[:, ::1] scores, double slope, double clip):
    """Return softmax(slope * logits) in the type of ``scores``, for a slope >= 0."""
    cdef Py_ssize_t chunk, start, n_chunks, n = scores.shape[0], width = scores.shape[1]
    cdef int n_threads
    n_chunks, n_threads = plan(n, width)
    result = np.empty((n, width), np.float32 if floating is float else np.float64)
    cdef floating[:, ::1] out = result
    cdef double[:, :, ::1] scratch = _scratch(n_chunks, width)
    for chunk in prange(n_chunks, nogil=True, num_threads=n_threads, schedule="dynamic"):
        start = chunk_start(chunk, n_chunks, n)
        _softmax_rows(
            &scores[start, 0], chunk_start(chunk + 1, n_chunks, n) - start, width, clip,
            slope, &scratch[chunk, 0, 0], &scratch[chunk, 1, 0], &out[start, 0],
        )
    return result


cdef vectorized _log_odds_rows(
    const floating* row, Py_ssize_t n, Py_ssize_t width, double* terms, floating* out
) noexcept nogil:
    # The classes below the winner are summed relative to the runner-up, so the winner's
    # odds stay exact where its softmax would round to 1.
    cdef Py_ssize_t i, k, winner
    cdef double top, runner_up, rest, drop
    for i in range(n):
        winner, top, runner_up = 0, row[0], -INFINITY
        for k in range(1, width):
            if row[k] > top:
                winner, top, runner_up = k, row[k], top
            elif row[k] > runner_up:
                runner_up = row[k]
        for k in range(width):
            terms[k] = exp_nonpositive(min(row[k] - runner_up, 0.0))
        terms[winner] = rest = 0
        add_sum(terms, width, &rest)
        drop = exp_nonpositive(runner_up - top)
        for k in range(width):
            out[k] = <floating>(row[k] - top - log_positive(1 + drop * (rest - terms[k])))
        out[winner] = <floating>(top - runner_up - log_positive(rest))
        row += width
        out += width


def one_vs_rest_log_odds(const floating[:, ::1] logits):
    """Return logit(softmax(logits)) in the type of ``logits``, without saturating."""
    cdef Py_ssize_t chunk, start, n_chunks, n = logits.shape[0], width = logits.shape[1]
    cdef int n_threads
    n_chunks, n_threads = plan(n, width)
    result = np.empty((n, width), np.float32 if floating is float else np.float64)
    cdef floating[:, ::1] out = result
    cdef double[:, :, ::1] scratch = _scratch(n_chunks, width)
    for chunk in prange(n_chunks, nogil=True, num_threads=n_threads, schedule="dynamic"):
        start = chunk_start(chunk, n_chunks, n)
        _log_odds_rows(
            &logits[start, 0], chunk_start(chunk + 1, n_chunks, n) - start, width,
            &scratch[chunk, 0, 0], &out[start, 0],
        )
    return result

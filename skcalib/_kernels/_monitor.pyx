"""Likelihood ratios of a grid of alternatives, summed over the rows they may start at."""

from libc.math cimport fabs
from libc.stdint cimport int64_t

from skcalib._kernels._vector cimport (
    LANES, exp_nonpositive, fold_lanes, log_positive, vectorized
)


cdef vectorized _ratios(
    double p, double event, const double* alternatives, double tolerance, double* out
) noexcept nogil:
    # Each alternative moves the log odds on from the edge of the tolerance that it
    # faces, so its ratio has a mean of at most 1 for any risk inside. Clipping only
    # limits that move: the ratio is exact for p = 0 and p = 1 too.
    cdef Py_ssize_t k
    cdef double q = 1 - p, logit = log_positive(max(p, 1e-4) / max(q, 1e-4))
    cdef double high = p * tolerance / (p * tolerance + q)
    cdef double low = q * tolerance / (q * tolerance + p)
    cdef double move, odds, favoured, sign = 2 * event - 1
    for k in range(LANES):
        move = alternatives[k] + alternatives[LANES + k] * logit
        odds = exp_nonpositive(-fabs(move))
        favoured = high if move > 0 else low
        out[k] = (1.0 if move * sign > 0 else odds) / (favoured + (1 - favoured) * odds)


cdef vectorized _advance(
    const double* ratios, const double* prior, double stake, double row, double p,
    double event, double* state, double* total,
) noexcept nogil:
    # The ceiling prevents overflow. Lowering a supermartingale leaves it one.
    cdef Py_ssize_t k
    cdef double kept, ceiling = 1e100
    for k in range(LANES):
        state[k] = min((state[k] + stake * prior[k]) * ratios[k], ceiling)
    for k in range(LANES):
        kept = 1.0 if state[LANES + k] > 1 else 0.0
        state[LANES + k] = min(max(state[LANES + k], 1.0) * ratios[k], ceiling)
        state[2 * LANES + k] = kept * state[2 * LANES + k] + (1 - kept) * row
        state[3 * LANES + k] = kept * state[3 * LANES + k] + event
        state[4 * LANES + k] = kept * state[4 * LANES + k] + p
        state[5 * LANES + k] = kept * state[5 * LANES + k] + 1
    fold_lanes(state, total)


def watch(
    const double[::1] proba,
    const unsigned char[::1] events,
    const int64_t[::1] rows,
    const double[::1] stakes,
    const double[::1] unspent,
    const int[:, ::1] streams,
    const double[::1] shares,
    const double[:, ::1] alternatives,
    double tolerance,
    double[:, :, ::1] state,
    const double[::1] limits,
    double[:, ::1] peaks,
    int window_bits,
):
    """Add rows to their streams, and return the first at which one reaches its limit.

    That is ``len(proba)`` if none does. ``alternatives`` is (3, 32): the move at logit
    0, its slope, and a prior weight. Each stream's ``state`` is (6, 32): the weighted sum
    of the ratios from all starts, the largest ratio, its start, and the events,
    predictions and rows since. ``peaks`` has a stream's most evidence in each window.
    """
    cdef Py_ssize_t i, j, stream, window, n = proba.shape[0], stop = n
    cdef double ratios[LANES]
    cdef double evidence
    with nogil:
        for i in range(n):
            _ratios(proba[i], events[i], &alternatives[0, 0], tolerance, ratios)
            window = rows[i] >> window_bits
            for j in range(streams.shape[1]):
                stream, evidence = streams[i, j], unspent[i]
                _advance(
                    ratios, &alternatives[2, 0], stakes[i] * shares[j], rows[i],
                    proba[i], events[i], &state[stream, 0, 0], &evidence,
                )
                peaks[stream, window] = max(peaks[stream, window], evidence)
                if evidence >= limits[stream]:
                    stop = i
            if stop < n:
                break
    return stop

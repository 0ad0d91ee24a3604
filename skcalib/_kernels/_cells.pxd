# Cells that never decrease with the value, and share the rows about evenly.
#
# A float's bits rise like its logarithm, so bits(value - low) - bits(high - value) is a
# cheap logit of the range, which spreads values that crowd at either end. `low` and
# `high` come from a sample, which can change the speed of a caller but not its result.

from cython cimport floating
from libc.math cimport INFINITY
from libc.stdint cimport uint16_t, uint64_t

from skcalib._kernels._vector cimport bits, inlined


cdef struct Scale:
    double low, high  # the first and the last cell hold what lies beyond these
    double near_low, near_high  # within these distances of the ends, cells are even
    uint64_t origin
    int shift, last
    double factor


cdef inline uint64_t _key(const Scale* scale, double value) noexcept nogil:
    return (
        bits(value - scale.low + scale.near_low)
        - bits(scale.high - value + scale.near_high)
    )


cdef inline Scale fit_scale(const floating* x, Py_ssize_t n, int n_cells) noexcept nogil:
    # Needs n >= 1 and n_cells >= 3.
    cdef Scale scale
    # From 32 to about 1,024 rows. An odd step does not fall in with alternating values.
    cdef Py_ssize_t step = max(n // 1024, min(n // 32, 32)) | 1
    cdef Py_ssize_t i, rank, n_sampled = (n - 1) // step + 1
    cdef double value, low, high
    cdef double lows[3]
    cdef double highs[3]
    for rank in range(3):
        low, high = INFINITY, -INFINITY
        for i in range(n_sampled):
            value = x[i * step]
            low = min(low, value if rank == 0 or value > lows[rank - 1] else INFINITY)
            high = max(high, value if rank == 0 or value < highs[rank - 1] else -INFINITY)
        lows[rank], highs[rank] = low, high
    # The outermost values are left out, since they may be infinities or masks.
    low, high = lows[1], highs[1]
    scale.last, scale.shift, scale.factor = n_cells - 1, 0, 0
    if not low < high:
        scale.low = scale.high = x[n_sampled // 2 * step]
        scale.near_low = scale.near_high = scale.origin = 0
        return scale
    scale.low, scale.high = low, high
    scale.near_low = min((lows[2] - low) * n_sampled / 8, high - low)
    scale.near_high = min((high - highs[2]) * n_sampled / 8, high - low)
    scale.origin = _key(&scale, low)
    cdef uint64_t span = _key(&scale, high) - scale.origin
    while span >> scale.shift >> 30:
        scale.shift += 1
    scale.factor = (n_cells - 2) / ((span >> scale.shift) + 1.0)
    return scale


cdef inline inlined find_cells(
    Scale scale, const floating* x, Py_ssize_t n, uint16_t* out
) noexcept nogil:
    cdef Py_ssize_t i
    cdef double value, position, last = scale.last
    for i in range(n):
        value = x[i] if x[i] > scale.low else scale.low
        value = value if value < scale.high else scale.high
        position = <int>((_key(&scale, value) - scale.origin) >> scale.shift)
        position = position * scale.factor if x[i] <= scale.high else last - 1
        out[i] = <int>(-1.0 if x[i] < scale.low else position) + 1

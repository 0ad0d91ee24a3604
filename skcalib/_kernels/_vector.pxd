# Building blocks for loops that the C compiler vectorizes.

from cython cimport floating
from libc.stdint cimport uint64_t

cdef extern from "_vector.h" nogil:
    # Return types that carry a C attribute. A `vectorized` function is compiled once
    # per instruction set, and the `inlined` ones that it calls are compiled into it.
    ctypedef void vectorized "SKCALIB_CLONES void"
    ctypedef void inlined "SKCALIB_INLINE void"

    void prefetch "SKCALIB_PREFETCH"(const void* address)
    void add_pair "skcalib_add_pair"(double* sums, double a, double b)
    uint64_t bits "skcalib_bits"(double x)
    double exp_nonpositive "skcalib_exp"(double x)
    double log_positive "skcalib_log"(double x)

cdef enum:
    # A compiler may not reorder a floating-point sum, so reductions keep this many
    # running values, which it can hold in vector registers.
    LANES = 32
    # Values that are worked on at a time, so that scratch arrays stay in the L1 cache.
    BLOCK = 512
    # A load may have to wait for the address of every store before it, so loops that
    # scatter fetch this many addresses ahead of their stores.
    AHEAD = 8


cdef inline inlined fold_lanes(double* lanes, double* total) noexcept nogil:
    cdef Py_ssize_t lane
    cdef double quarter[8]
    for lane in range(8):
        quarter[lane] = (lanes[lane] + lanes[lane + 8]) + (lanes[lane + 16] + lanes[lane + 24])
    total[0] += (
        ((quarter[0] + quarter[4]) + (quarter[1] + quarter[5]))
        + ((quarter[2] + quarter[6]) + (quarter[3] + quarter[7]))
    )


cdef inline inlined add_sum(const floating* x, Py_ssize_t n, double* total) noexcept nogil:
    cdef Py_ssize_t i, lane, whole = n // LANES
    cdef double lanes[LANES]
    cdef double tail = 0
    if whole:
        for lane in range(LANES):
            lanes[lane] = 0
        for i in range(whole):
            for lane in range(LANES):
                lanes[lane] += x[lane]
            x += LANES
        fold_lanes(lanes, total)
    for i in range(n - whole * LANES):
        tail += x[i]
    total[0] += tail


cdef inline inlined add_dot(
    const double* x, const double* y, Py_ssize_t n, double* total
) noexcept nogil:
    cdef Py_ssize_t i, lane, whole = n // LANES
    cdef double lanes[LANES]
    cdef double tail = 0
    if whole:
        for lane in range(LANES):
            lanes[lane] = 0
        for i in range(whole):
            for lane in range(LANES):
                lanes[lane] += x[lane] * y[lane]
            x += LANES
            y += LANES
        fold_lanes(lanes, total)
    for i in range(n - whole * LANES):
        tail += x[i] * y[i]
    total[0] += tail


cdef inline inlined find_extremes(
    const floating* x, Py_ssize_t n, floating* lowest, floating* highest
) noexcept nogil:
    # Needs n >= 1. A NaN may be missed: callers find it in the sum.
    cdef Py_ssize_t i, lane
    cdef floating low = x[0], high = x[0]
    cdef floating lows[LANES]
    cdef floating highs[LANES]
    cdef const floating* rest = x
    if n >= 2 * LANES:
        # Starting from the last values covers the tail; seeing some twice is harmless.
        for lane in range(LANES):
            lows[lane] = highs[lane] = (x + n - LANES)[lane]
        for i in range(n // LANES):
            for lane in range(LANES):
                lows[lane] = rest[lane] if rest[lane] < lows[lane] else lows[lane]
                highs[lane] = rest[lane] if rest[lane] > highs[lane] else highs[lane]
            rest += LANES
        for lane in range(LANES):
            low = lows[lane] if lows[lane] < low else low
            high = highs[lane] if highs[lane] > high else high
    else:
        for i in range(1, n):
            low = x[i] if x[i] < low else low
            high = x[i] if x[i] > high else high
    lowest[0] = low
    highest[0] = high

/* Run-time choice of vector instructions, and an exp and a log that vectorize.
 * libm's versions are opaque calls, which keep a loop scalar. */
#ifndef SKCALIB_VECTOR_H
#define SKCALIB_VECTOR_H

#include <stdint.h>
#include <string.h>

/* Clones are dispatched through ifunc, which needs glibc. */
#if defined(__x86_64__) && defined(__GLIBC__) && defined(__GNUC__) && !defined(__clang__)
#if __GNUC__ >= 12
#define SKCALIB_CLONES \
    __attribute__((target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")))
#else
#define SKCALIB_CLONES __attribute__((target_clones("avx2", "default")))
#endif
#else
#define SKCALIB_CLONES
#endif

#if defined(__GNUC__)
#define SKCALIB_INLINE __attribute__((always_inline))
#define SKCALIB_PREFETCH(address) __builtin_prefetch(address)
#else
#define SKCALIB_INLINE
#define SKCALIB_PREFETCH(address)
#endif

/* Adds to two neighbouring sums with one load and one store. */
static inline SKCALIB_INLINE void skcalib_add_pair(double *sums, double a, double b) {
#if defined(__GNUC__)
    typedef double pair __attribute__((vector_size(16), aligned(8)));
    *(pair *)sums += (pair){a, b};
#else
    sums[0] += a;
    sums[1] += b;
#endif
}

/* ln 2 in two parts. The first has 32 bits, so its product with an exponent is exact. */
#define SKCALIB_LN2_HIGH 0x1.62e42feep-1
#define SKCALIB_LN2_LOW 0x1.a39ef35793c76p-33

static inline SKCALIB_INLINE uint64_t skcalib_bits(double x) {
    uint64_t bits;
    memcpy(&bits, &x, sizeof bits);
    return bits;
}

static inline SKCALIB_INLINE double skcalib_from_bits(uint64_t bits) {
    double x;
    memcpy(&x, &bits, sizeof x);
    return x;
}

/* exp(x) for x <= 0, as 2^k exp(r) with |r| <= ln(2)/2. It is 0 below x = -600,
 * so that later products stay clear of subnormal numbers, which are slow. */
static inline SKCALIB_INLINE double skcalib_exp(double x) {
    const double rounder = 0x1.8p52; /* adding it leaves k in the lowest bits */
    double shifted = x * 1.4426950408889634 + rounder;
    double k = shifted - rounder;
    double r = x - k * SKCALIB_LN2_HIGH - k * SKCALIB_LN2_LOW;
    double r2 = r * r;
    /* The Taylor series as two short chains, which run side by side. */
    double even = 1.0 / 479001600, odd = 1.0 / 39916800;
    even = even * r2 + 1.0 / 3628800;
    odd = odd * r2 + 1.0 / 362880;
    even = even * r2 + 1.0 / 40320;
    odd = odd * r2 + 1.0 / 5040;
    even = even * r2 + 1.0 / 720;
    odd = odd * r2 + 1.0 / 120;
    even = even * r2 + 1.0 / 24;
    odd = odd * r2 + 1.0 / 6;
    even = even * r2 + 0.5;
    double series = 1.0 + (r + r2 * (even + r * odd));
    double result = skcalib_from_bits(skcalib_bits(series) + (skcalib_bits(shifted) << 52));
    return x > -600.0 ? result : 0.0;
}

/* log(x) for a positive normal x = 2^k m, with m within a factor sqrt(2) of 1,
 * from log(m) = 2 atanh((m - 1) / (m + 1)). */
static inline SKCALIB_INLINE double skcalib_log(double x) {
    const uint64_t root_half = skcalib_bits(0.7071067811865476);
    uint64_t moved = skcalib_bits(x) + (skcalib_bits(1.0) - root_half);
    double k = skcalib_from_bits((moved >> 52) | skcalib_bits(0x1p52)) - (0x1p52 + 1023);
    double m = skcalib_from_bits((moved & 0xfffffffffffffULL) + root_half);
    double s = (m - 1.0) / (m + 1.0);
    double s2 = s * s, s4 = s2 * s2;
    double even = 2.0 / 19, odd = 2.0 / 21;
    even = even * s4 + 2.0 / 15;
    odd = odd * s4 + 2.0 / 17;
    even = even * s4 + 2.0 / 11;
    odd = odd * s4 + 2.0 / 13;
    even = even * s4 + 2.0 / 7;
    odd = odd * s4 + 2.0 / 9;
    even = even * s4 + 2.0 / 3;
    odd = odd * s4 + 2.0 / 5;
    return k * 0.6931471805599453 + s * (2.0 + s2 * (even + s2 * odd));
}

#endif

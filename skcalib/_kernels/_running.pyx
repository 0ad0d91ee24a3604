"""Running sums that each stratum keeps for itself."""

import numpy as np


def running_sums(const double[:] values, const int[:] strata, double[::1] totals):
    """Return for each row its stratum's total so far, before the row is added to it.

    ``strata`` are positions in ``totals``, which holds the sums to start from and is
    updated in place. Reversed views give the sums of what follows.
    """
    cdef Py_ssize_t i, n = values.shape[0]
    result = np.empty(n)
    cdef double[::1] out = result
    with nogil:
        for i in range(n):
            out[i] = totals[strata[i]]
            totals[strata[i]] += values[i]
    return result

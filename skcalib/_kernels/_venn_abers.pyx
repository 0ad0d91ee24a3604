"""The isotonic fit at one added event, for every place that it could be added."""

import numpy as np


cdef inline bint _not_above(
    const double* x, const double* y, double x0, double y0,
    Py_ssize_t point, Py_ssize_t other,
) noexcept nogil:
    # Whether `point` lies on or below the line from (x0, y0) through `other`.
    return (y[point] - y0) * (x[other] - x0) <= (y[other] - y0) * (x[point] - x0)


def upper_probabilities(const double[::1] weight, const double[::1] events):
    """Return the fit at an event of weight 1, put before each score and after the last.

    ``weight`` and ``events`` are running sums over the distinct scores in rising order,
    from 0. An isotonic fit is the slope of the lower convex hull of these points.
    """
    cdef Py_ssize_t i, n = weight.shape[0], size = 0, right = 0
    cdef const double* x = &weight[0]
    cdef const double* y = &events[0]
    cdef double left_x = -1, left_y = -1, slope = 0
    cdef Py_ssize_t[::1] hull = np.empty(n, np.intp)
    result = np.ones(n)
    cdef double[::1] out = result
    with nogil:
        for i in range(n):
            while size > 1 and _not_above(
                x, y, x[hull[size - 2]], y[hull[size - 2]], i, hull[size - 1]
            ):
                size -= 1
            hull[size] = i
            size += 1
        # The added event moves the points before it by (-1, -1). The fit is the slope
        # of the bridge from those to the hull of the rest. Its ends only move right.
        for i in range(n - 1):
            if hull[right] <= i or y[i] - 1 - left_y <= slope * (x[i] - 1 - left_x):
                left_x, left_y = x[i] - 1, y[i] - 1
                while right + 1 < size and (
                    hull[right] <= i
                    or _not_above(x, y, left_x, left_y, hull[right + 1], hull[right])
                ):
                    right += 1
                slope = max(slope, (y[hull[right]] - left_y) / (x[hull[right]] - left_x))
            out[i] = min(slope, 1.0)
    return result

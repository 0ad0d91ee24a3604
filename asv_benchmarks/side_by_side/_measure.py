"""Time and memory of one call."""

import gc
import time
import tracemalloc
import warnings


def best_seconds(call, budget=2.0, least=2):
    """Repeat until the budget is spent, and return the fastest run."""
    times = []
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        while len(times) < least or sum(times) < budget:
            start = time.perf_counter()
            call()
            times.append(time.perf_counter() - start)
            if times[0] > 10 * budget:
                break
    return min(times)


def peak_megabytes(call):
    """Return the most memory held at once, beyond what was there before the call.

    The kernels allocate through NumPy, so tracemalloc sees their arrays too.
    """
    gc.collect()
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1] / 1e6
    finally:
        tracemalloc.stop()

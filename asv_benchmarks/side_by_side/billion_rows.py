"""Stream 10^9 rows through CalibrationAccumulator, and print the peak memory."""

import resource
import sys
import time

import numpy as np

from skcalib.metrics import CalibrationAccumulator

N_BATCHES, BATCH = 1_000, 1_000_000
LIMIT_MB = 300


def main():
    rng, total, seconds = np.random.default_rng(0), CalibrationAccumulator(), 0.0
    for _ in range(N_BATCHES):
        # The true risk is p + 0.3 * (0.5 - p), so the l1 error is 0.075.
        proba = rng.random(BATCH)
        y = rng.random(BATCH) < 0.15 + 0.7 * proba
        start = time.perf_counter()
        total.update(y, proba)
        seconds += time.perf_counter() - start
    unit = 1e6 if sys.platform == "darwin" else 1e6 / 1024
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / unit
    print(
        f"{total.n_rows:,} rows in {seconds:.1f} s; peak of the process {peak:.0f} MB"
    )
    print(f"ECE {total.result('expected_calibration_error'):.5f}")
    print(
        "l2 error {:.5f}, within {:.5f} to {:.5f}".format(
            total.result(), *total.bounds()
        )
    )
    return 0 if peak < LIMIT_MB else 1


if __name__ == "__main__":
    raise SystemExit(main())

"""Stream 10^9 rows through CalibrationAccumulator, and print the peak memory."""

import resource
import sys
import time

import numpy as np

from asv_benchmarks.side_by_side._table import MISSED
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
    low, high = total.bounds()
    print(
        f"{total.n_rows:,} rows take {seconds:.1f} s, and the process peaks at "
        f"{peak:.0f} MB. The ECE is {total.result('expected_calibration_error'):.4f}. "
        f"The l2 error is {total.result():.4f}, within {low:.4f} to {high:.4f}."
    )
    return 0 if peak < LIMIT_MB else MISSED


if __name__ == "__main__":
    raise SystemExit(main())

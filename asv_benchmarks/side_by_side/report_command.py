"""Time `skcalib report`: python -m asv_benchmarks.side_by_side.report_command.

Each figure is a whole process, from its start to the page on disk. The yardstick is a
process that only imports scikit-learn and matplotlib.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from asv_benchmarks.side_by_side._table import Table

# The first is the yardstick, and the second is ready to draw.
IMPORTS = "import sklearn, matplotlib", "import sklearn, matplotlib.pyplot"
PLAIN = "--outcome died --prediction risk"
JOBS = {
    "one model": PLAIN,
    "by sex, with patients": f"{PLAIN} --subgroup sex --group id",
}
SMALL, LARGE = 10_000, 1_000_000
SMALL_RATIO, LARGE_RATIO, MEGABYTES = 3, 10, 1000


def write_cohort(path, n_rows):
    import numpy as np
    import polars as pl

    rng = np.random.default_rng(0)
    patient = np.arange(n_rows) // 3
    log_odds = rng.normal(-1, 1, n_rows)
    columns = {
        "id": pl.Series(patient).cast(pl.String).str.zfill(7),
        "sex": np.where(patient % 2, "female", "male"),
        "age": rng.integers(18, 95, n_rows),
        "risk": 1 / (1 + np.exp(-1.3 * log_odds)),
        "died": (rng.random(n_rows) < 1 / (1 + np.exp(-log_odds))).astype(int),
    }
    pl.DataFrame(columns).write_csv(path)


def measure(arguments, repeats):
    """Return the least seconds and the most megabytes of a Python process."""
    seconds, megabytes = [], []
    for _ in range(repeats):
        start = time.perf_counter()
        with subprocess.Popen(
            [sys.executable, *arguments], stdout=subprocess.DEVNULL
        ) as process:
            _, status, usage = os.wait4(process.pid, 0)
        seconds.append(time.perf_counter() - start)
        if status:
            raise SystemExit(f"This failed: {' '.join(arguments)}")
        megabytes.append(usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024))
    return min(seconds), max(megabytes) / 1e6


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--write", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.write:
        return write_cohort(options.write[0], int(options.write[1]))

    table = Table(
        {"Process": "<40", "Seconds": ">7", "MB": ">5", "Ratio": ">5", "At most": ">7"}
    )
    imports = []
    for code in IMPORTS:
        seconds, peak = measure(["-c", code], options.repeats + 2)
        table.row(code, f"{seconds:.2f}", f"{peak:.0f}", "", "")
        imports.append(seconds)
    with tempfile.TemporaryDirectory() as folder:
        files = {
            n_rows: str(Path(folder, f"{n_rows}.csv")) for n_rows in (SMALL, LARGE)
        }
        # In a process of its own, as a child's peak memory starts at its parent's.
        for n_rows, path in files.items():
            measure(["-m", __spec__.name, "--write", path, str(n_rows)], 1)
        page = str(Path(folder, "report.html"))
        for title, columns in JOBS.items():
            base = imports[0]
            for n_rows, target in (SMALL, SMALL_RATIO), (LARGE, LARGE_RATIO):
                command = ["-m", "skcalib", "report", files[n_rows], "-q", "-o", page]
                seconds, peak = measure([*command, *columns.split()], options.repeats)
                table.row(
                    f"{n_rows:,} rows, {title}",
                    *(f"{seconds:.2f}", f"{peak:.0f}", f"{seconds / base:.1f}", target),
                    met=seconds < target * base and peak < MEGABYTES,
                )
                base = seconds
    print(
        f"A ratio is to the first import for {SMALL:,} rows, and to that report for "
        f"{LARGE:,}. Memory must stay under {MEGABYTES} MB."
    )
    return table.status


if __name__ == "__main__":
    raise SystemExit(main())

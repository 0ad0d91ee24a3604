"""Time `skcalib fit` and `skcalib apply` on a million rows in each format.

Each figure is a whole process. MB is its peak resident size.
"""

import sys
import tempfile
from pathlib import Path

from asv_benchmarks.side_by_side._table import Table
from asv_benchmarks.side_by_side.report_command import (
    LARGE,
    PLAIN,
    measure,
    write_cohort,
)

# A command, its input's ending, and its output's.
JOBS = [
    *(("fit", "csv", "json"), ("fit", "xlsx", "json"), ("apply", "csv", "csv")),
    *(("apply", "parquet", "parquet"), ("apply", "sav", "parquet")),
]


def write_cohorts(stem):
    import polars as pl
    import pyreadstat

    write_cohort(f"{stem}.csv", LARGE)
    cohort = pl.read_csv(f"{stem}.csv", schema_overrides={"id": pl.String})
    cohort.write_parquet(f"{stem}.parquet")
    cohort.write_excel(f"{stem}.xlsx")
    pyreadstat.write_sav(cohort.to_pandas(), f"{stem}.sav")


def main():
    if sys.argv[1:]:
        return write_cohorts(sys.argv[1])
    table = Table({"Process": "<26", "Seconds": ">7", "MB": ">5"})
    with tempfile.TemporaryDirectory() as folder:
        cohort, output = (str(Path(folder, name)) for name in ("cohort", "output"))
        # In a process of its own, as a child's peak memory starts at its parent's.
        measure(["-m", __spec__.name, cohort], 1)
        for command, source, target in JOBS:
            options = PLAIN.split() if command == "fit" else [f"{output}.json"]
            files = f"{cohort}.{source}", "-q", "-o", f"{output}.{target}"
            seconds, peak = measure(["-m", "skcalib", command, *options, *files], 1)
            table.row(
                f"{command}, {source} to {target}", f"{seconds:.1f}", f"{peak:.0f}"
            )
    return table.status


if __name__ == "__main__":
    raise SystemExit(main())

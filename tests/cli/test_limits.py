"""Each stated limit, at its real size, in a process with caps on memory and time."""

import gzip
import io
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

from skcalib.cli import _limits
from tests.cli.files import as_statistical, as_xlsx

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's rlimits")

MEMORY_BYTES, CPU_SECONDS = 1_000_000_000, 60
CAPPED = f"""
import os, resource, sys
os.environ.update(POLARS_MAX_THREADS="2", OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
resource.setrlimit(resource.RLIMIT_DATA, ({MEMORY_BYTES}, {MEMORY_BYTES}))
resource.setrlimit(resource.RLIMIT_CPU, ({CPU_SECONDS}, {CPU_SECONDS}))
from skcalib.cli._main import main
sys.exit(main())
"""
BINARY = "--outcome y --prediction p"
CLASSES = [f"c{i}" for i in range(11)]


def parquet(frame):
    content = io.BytesIO()
    frame.write_parquet(content)
    return content.getvalue()


def constant(n_rows, names):
    return parquet(pl.select(pl.repeat(True, n_rows).alias(name) for name in names))


def wide(n_columns):
    return (
        "y,p" + ",x" * (n_columns - 2) + "\n1,0.5" + ",1" * (n_columns - 2)
    ).encode()


def with_note(length):
    return b"y,p,s\n1,0.5,a\n0,0.5," + b"x" * length + b"\n"


def with_levels(count):
    return "".join(["y,p,s\n", *(f"1,0.5,s{i}\n" for i in range(count))]).encode()


def packed_gzip():
    member = gzip.compress((b"1,0.5," + b"x" * 9993 + b"\n") * 1000)
    return gzip.compress(b"y,p,s\n") + member * (_limits.UNPACKED_BYTES // 10**7)


def packed_workbook():
    content = io.BytesIO(as_xlsx())
    with zipfile.ZipFile(content, "a") as archive:
        archive.writestr("xl/media/image1.png", b"")
        archive.filelist[-1].file_size = _limits.UNPACKED_BYTES
    return content.getvalue()


def stata(**columns):
    content = io.BytesIO()
    frame = pd.DataFrame({"y": np.int8(1), "p": np.int8(1), **columns})
    strings = ["s"] if "s" in columns else []
    frame.to_stata(content, write_index=False, version=118, convert_strl=strings)
    return content.getvalue()


def spss(n_rows, **columns):
    """Return a compressed file whose header claims a number of rows."""
    content = as_statistical("zsav", pd.DataFrame({"y": [1], "p": 1, **columns}))
    return content[:80] + n_rows.to_bytes(4, sys.byteorder) + content[84:]


def stray_cell(book):
    book["data"]["XFD1048576"] = "x"


PAST = {
    "rows": (lambda: b"y,p\n" + b"1,1\n" * (_limits.ROWS + 1), "10,000,000 rows"),
    "rows of Parquet": (lambda: constant(_limits.ROWS + 1, "yps"), "10,000,000 rows"),
    "columns": (lambda: wide(_limits.COLUMNS + 1), "16,384 columns"),
    "cell": (
        lambda: with_note(_limits.CELL_CHARACTERS + 1),
        "1,000,000 characters in a cell",
    ),
    "line": (
        lambda: with_note(_limits.LINE_CHARACTERS),
        "10,000,000 characters in a line",
    ),
    "gzip": (packed_gzip, "2,000,000,000 bytes"),
    "zip": (packed_workbook, "2,000,000,000 bytes"),
    "sheet": (lambda: as_xlsx(edit=stray_cell), "25,000,000 cells in a sheet"),
    "cells": (lambda: constant(_limits.ROWS, ["y", *CLASSES]), "100,000,000 cells"),
    "rows of Stata": (
        lambda: stata(y=np.ones(_limits.ROWS + 1, np.int8)),
        "10,000,000 rows",
    ),
    "bytes of SPSS": (lambda: spss(_limits.ROWS, s="x" * 250), "2,000,000,000 bytes"),
    "levels": (lambda: with_levels(_limits.SUBGROUP_LEVELS + 1), "1,000 subgroup"),
}
OPTIONS = {
    "cells": f"--outcome y --probabilities {' '.join(CLASSES)}",
    "levels": f"{BINARY} --subgroup s",
}
OPTIONS["bytes of SPSS"] = OPTIONS["levels"]


@pytest.mark.parametrize("limit", PAST)
def test_past_a_limit_is_refused_under_caps(limit):
    make, message = PAST[limit]
    Path("data").write_bytes(make())
    line = f"report data {OPTIONS.get(limit, BINARY)} -o report.html"
    result = subprocess.run(
        [sys.executable, "-c", CAPPED, *line.split()], capture_output=True, text=True
    )
    assert result.returncode == 2, result.stderr
    assert f"past the limit of {message}" in result.stderr
    assert [path.name for path in Path().iterdir()] == ["data"]
    Path("data").unlink()


def test_other_limits_of_statistical_files(read, monkeypatch):
    with pytest.raises(ValueError, match="1,000,000 characters in a cell"):
        read(stata(s=["x" * (_limits.CELL_CHARACTERS + 1)]), OPTIONS["levels"])
    many_cells = spss(_limits.ROWS, **dict.fromkeys(CLASSES, 1))
    with pytest.raises(ValueError, match="100,000,000 cells"):
        read(many_cells, OPTIONS["cells"])
    monkeypatch.setattr(_limits, "COLUMNS", 12)  # 16,385 take seconds to write
    with pytest.raises(ValueError, match="12 columns"):
        read(many_cells)


def test_at_a_limit_is_read(read):
    assert read(wide(_limits.COLUMNS)).outcome == [1]
    cohort = read(with_note(_limits.CELL_CHARACTERS), f"{BINARY} --group s")
    assert cohort.groups.tolist() == [0, 1]
    cohort = read(with_levels(_limits.SUBGROUP_LEVELS), f"{BINARY} --subgroup s")
    assert len(set(cohort.subgroups["s"])) == _limits.SUBGROUP_LEVELS
    assert read("title\n" * _limits.TITLE_ROWS + "y,p\n1,0.5\n").outcome == [1]

"""Open a file or standard input, and tell its format by its first bytes."""

import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any, BinaryIO

from skcalib.cli import _limits
from skcalib.cli._tables._delimited import Delimited
from skcalib.cli._tables._parquet import Parquet
from skcalib.cli._tables._readstat import Readstat, readstat_kind
from skcalib.cli._tables._source import Source
from skcalib.cli._tables._workbook import Workbook


@contextmanager
def open_source(
    path: str,
    names: Sequence[str],
    *,
    sheet: str | None = None,
    encoding: str | None = None,
    catalog: str | None = None,
) -> Iterator[Source]:
    """Yield the table that holds the columns ``names``. "-" is standard input."""
    name = "standard input" if path == "-" else path
    with ExitStack() as stack:
        file: Any = _stdin() if path == "-" else stack.enter_context(open(path, "rb"))
        if path == "-" or not file.seekable():
            file = _copy(file, stack.enter_context(tempfile.TemporaryFile()), name)
        file.seek(0)
        start = file.read(256)
        kind = readstat_kind(start)
        if catalog is not None and kind not in ("sas7bdat", "xport"):
            raise ValueError(f"{name} is not a SAS file. Leave --catalog out.")
        if start.startswith(b"PK\x03\x04"):
            yield Workbook(file, name, names, sheet)
        elif start.startswith(b"\xd0\xcf\x11\xe0"):
            raise ValueError(
                f"{name} is an old .xls workbook, or is locked with a password. Save "
                "it as xlsx without a password, or as CSV."
            )
        elif sheet is not None:
            raise ValueError(f"{name} is not an xlsx workbook. Leave --sheet out.")
        elif (
            start.startswith(b"PAR1") and not start[:8].decode("latin-1").isprintable()
        ):
            yield Parquet(file, name)
        elif kind:
            yield Readstat(file, name, kind, encoding, catalog)
        else:
            yield Delimited(file, name, names, encoding)


def _stdin() -> BinaryIO:
    if sys.stdin is None or sys.stdin.isatty():
        raise ValueError(
            "Nothing is piped to standard input. Name a file instead of -."
        )
    return sys.stdin.buffer


def _copy(stream: BinaryIO, copy: Any, name: str) -> BinaryIO:
    """Keep what a pipe gives in a file without a name, as it is read more than once."""
    while piece := stream.read(1 << 20):
        copy.write(piece)
        _limits.check_size(name, copy.tell())
    return copy

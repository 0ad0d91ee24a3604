"""Bytes become text."""

import gzip
import zlib
from typing import Any, BinaryIO

from charset_normalizer import from_bytes

from skcalib.cli import _limits
from skcalib.cli._console import note

# Of those that fit, the first is taken: valid UTF-8 may look messier than its mojibake.
_ENCODINGS = ["utf_32", "utf_16", "utf_8", "cp1252"]
_ENCODINGS += ["utf_32_le", "utf_32_be", "utf_16_le", "utf_16_be"]
# A table is no prose: it may look messy, and has no language or declaration.
_OPTIONS: Any = {
    "threshold": 0.6,
    "language_threshold": 2,
    "preemptive_behaviour": False,
}


def read_text(file: BinaryIO, name: str, given: str | None) -> tuple[str, bool]:
    """Return the whole text of a file, and whether it is UTF-8 without a mark."""
    data = _unpack(file, name)
    if given:
        try:
            return data.decode(given).removeprefix("\ufeff"), given == "utf-8"
        except UnicodeError:
            raise _not_text(name, data, given) from None
    if not (matches := from_bytes(data, cp_isolation=_ENCODINGS, **_OPTIONS)):
        raise _not_text(name, data, "utf-8")
    match = min(matches, key=lambda match: _ENCODINGS.index(match.encoding))
    if match.encoding == "cp1252":
        note(
            f"{name} is read as Windows-1252, not as UTF-8. If words look wrong, pass "
            "--encoding."
        )
    is_plain_utf8 = match.encoding == "utf_8" and not match.bom
    return str(match).removeprefix("\ufeff"), is_plain_utf8


def _not_text(name: str, data: bytes, encoding: str) -> ValueError:
    line = data.decode(encoding, "replace").partition("\ufffd")[0].count("\n") + 1
    return ValueError(
        f"{name}, line {line}: this is not text in {encoding}. Name its encoding, as "
        "in --encoding cp1252, or save the table as CSV (UTF-8), xlsx or Parquet."
    )


def _unpack(file: BinaryIO, name: str) -> bytes:
    file.seek(0)
    is_packed = file.read(2) == b"\x1f\x8b"
    file.seek(0)
    stream: Any = gzip.GzipFile(fileobj=file, mode="rb") if is_packed else file
    feeds = returns = 0
    try:
        while piece := stream.read(1 << 20):
            feeds, returns = feeds + piece.count(b"\n"), returns + piece.count(b"\r")
            _limits.check_size(name, stream.tell())
            _limits.check_rows(name, max(feeds, returns) - 1)
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise ValueError(
            f"{name} is a damaged or incomplete gzip file ({error}). Copy it again."
        ) from error
    stream.seek(0)
    return stream.read()

"""Bytes become text."""

import gzip
import zlib
from typing import Any, BinaryIO

import chardet

from skcalib.cli import _limits
from skcalib.cli._console import note

_WIDE = [f"utf-{bits}{order}" for bits in (16, 32) for order in ("", "-le", "-be")]
_ENCODINGS = ["ascii", "utf-8", "utf-8-sig", *_WIDE, "cp1252"]


def read_text(file: BinaryIO, name: str, given: str | None) -> tuple[str, str]:
    """Return the whole text of a file, and its encoding."""
    data = _unpack(file, name)
    options: Any = {"include_encodings": _ENCODINGS, "max_bytes": len(data) + 1}
    encoding = (given or chardet.detect(data, **options)["encoding"] or "utf-8").lower()
    try:
        if encoding == "windows-1252" and not given:
            _refuse_stray_bytes(data)
            note(
                f"{name} is not UTF-8, so it is read as Windows-1252. If words look "
                "wrong, pass --encoding."
            )
        return data.decode(encoding).removeprefix("\ufeff"), encoding
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise ValueError(
            f"{name}, line {line}: this is not text in {given or error.encoding}. Name "
            "its encoding with --encoding, or save it as CSV (UTF-8), xlsx or Parquet."
        ) from None


def _refuse_stray_bytes(data: bytes) -> None:
    """Raise if most letters are UTF-8, as one stray byte would turn each ü into Ã¼."""
    valid = data.decode(errors="ignore")
    n_letters = len(valid) - len(valid.encode("ascii", "ignore"))
    if n_letters >= len(data) - len(valid.encode()):
        data.decode()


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

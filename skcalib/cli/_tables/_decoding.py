"""Bytes become text: unpacked, measured and decoded, a piece at a time."""

import codecs
import gzip
import io
import json
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO, TextIO

import numpy as np

from skcalib.cli import _limits

_PIECE_BYTES = 1 << 20


def find_encoding(file: BinaryIO, name: str, given: str | None) -> str:
    """Check the size of a text file, and return the encoding that reads all of it."""
    try:
        _check_size(file, name)
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise ValueError(
            f"{name} is a damaged or incomplete gzip file ({error}). Copy it again."
        ) from error
    # The JSON rule tells UTF-8, UTF-16 and UTF-32 apart, with or without a mark.
    encoding = given or json.detect_encoding(_unpacked(file).read(4))
    line = _first_undecodable_line(file, encoding)
    if line is None:
        return encoding
    may_be_windows = given is None and encoding == "utf-8"
    if may_be_windows and _first_undecodable_line(file, "cp1252") is None:
        return "cp1252"
    raise ValueError(
        f"{name}, line {line}: this is not text in {encoding}. Name its encoding with "
        "--encoding, or save the table as CSV (UTF-8), xlsx or Parquet."
    )


@contextmanager
def open_text(file: BinaryIO, encoding: str) -> Iterator[TextIO]:
    """Yield the text from its start, with its line ends as they are."""
    text = io.TextIOWrapper(_unpacked(file), encoding, newline="")
    try:
        yield text
    finally:
        if not text.closed:
            text.detach()


def _unpacked(file: BinaryIO) -> Any:
    file.seek(0)
    packed = file.read(2) == b"\x1f\x8b"
    file.seek(0)
    return gzip.GzipFile(fileobj=file, mode="rb") if packed else file


def _pieces(file: BinaryIO) -> Iterator[bytes]:
    stream = _unpacked(file)
    while piece := stream.read(_PIECE_BYTES):
        yield piece


def _check_size(file: BinaryIO, name: str) -> None:
    _limits.check_size(name, file.seek(0, io.SEEK_END))
    size = feeds = returns = 0
    for piece in _pieces(file):
        size += len(piece)
        codes = np.frombuffer(piece, np.uint8)
        feeds += int(np.count_nonzero(codes == ord("\n")))
        returns += int(np.count_nonzero(codes == ord("\r")))
        _limits.check_size(name, size)
        _limits.check_rows(name, max(feeds, returns) - 1)


def _first_undecodable_line(file: BinaryIO, encoding: str) -> int | None:
    decoder, line = codecs.getincrementaldecoder(encoding)(), 1
    try:
        for piece in _pieces(file):
            line += decoder.decode(piece).count("\n")
        decoder.decode(b"", final=True)
    except UnicodeDecodeError as error:
        return line + error.object[: error.start].count(b"\n")
    except UnicodeError:  # UTF-16 was named, but the file has no mark
        return line
    return None

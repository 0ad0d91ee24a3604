"""Refuse a bad place for the output before the work starts."""

import os
import sys
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from skcalib._files import replacing

# A name with one of these endings promises its format. Other endings are free.
_FORMATS = (
    *(".csv", ".docx", ".gz", ".htm", ".html", ".json", ".ods", ".parquet", ".pdf"),
    *(".png", ".svg", ".tsv", ".txt", ".xls", ".xlsx", ".zip"),
)


class _Rehearsed(Exception):
    """Leaves the output as it was."""


def check_output(
    path: str, endings: Collection[str], *inputs: str | None, option: str = "-o"
) -> None:
    """Raise unless ``path`` is no input, and can be written in its ending's format."""
    if any(_is_same_file(path, other) for other in inputs if other):
        raise ValueError(f"{option} {path} would replace the input. Name another file.")
    ending = Path(path).suffix.lower()
    if ending in _FORMATS and ending not in endings:
        writer = "this command" if option == "-o" else "this option"
        raise ValueError(
            f"{option} {path}: {writer} does not write {ending} files. End the name "
            f"with {' or '.join(endings)}."
        )
    if path == "-":
        raise ValueError(f"{option} needs the name of a file here, not -.")
    if os.path.exists(path) and not os.access(path, os.W_OK):
        raise ValueError(f"{option} {path} is read-only. Name another file.")
    try:
        with suppress(_Rehearsed), replacing(path):
            raise _Rehearsed
    except OSError as error:
        cause = f"Cannot write {path}: {error.strerror}." if error.strerror else error
        raise ValueError(cause) from error


def check_folder(path: str, option: str) -> None:
    """Raise unless ``path`` is a folder to write in, or can become one."""
    folder = Path(path).absolute()
    nearest = next(p for p in (folder, *folder.parents) if os.path.lexists(p))
    if path == "-" or not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise ValueError(f"{option} {path} is no folder to write in. Name another.")
    if not folder.exists() and folder.suffix.lower() in _FORMATS:
        raise ValueError(f"{option} takes a folder, and {path} is named like a file.")


def _is_same_file(path: str, other: str) -> bool:
    try:
        theirs = os.fstat(sys.stdin.fileno()) if other == "-" else os.stat(other)
        return os.path.samestat(os.stat(path), theirs)
    except (OSError, AttributeError):
        return False

"""Run one command, and turn what stops it into a message and an exit status."""

import gc
import io
import os
import signal
import sys
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from typing import Any

from skcalib._inputs._extras import require_extra
from skcalib.cli._arguments import make_parser
from skcalib.cli._console import note, showing_progress

_FAILED, _REFUSED, _INTERRUPTED, _PIPE_CLOSED = 1, 2, 130, 141
_PATHS = {"file", "fix", "output", "catalog", "tables", "figures"}
_BAD_PATH = FileNotFoundError, IsADirectoryError, NotADirectoryError, PermissionError


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit status."""
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper):
            # ASCII is what a locale says when none is set.
            encoding = "utf-8" if stream.encoding == "ascii" else stream.encoding
            stream.reconfigure(encoding=encoding, errors="backslashreplace")
    parser = make_parser()
    words = sys.argv[1:] if argv is None else argv
    if not words:
        parser.print_help(sys.stderr)
        return _REFUSED
    arguments = parser.parse_args(words)
    for name in vars(arguments).keys() - _PATHS:
        setattr(arguments, name, _as_typed(getattr(arguments, name)))
    try:
        with _unwinding_on_signals(), warnings.catch_warnings():
            warnings.simplefilter("default", UserWarning)
            warnings.showwarning = _show_warning
            _run(arguments)
            sys.stdout.flush()
    except KeyboardInterrupt:
        note("interrupted")
        return _INTERRUPTED
    except BrokenPipeError:
        # Or Python would complain again as it flushes on its way out.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _PIPE_CLOSED
    except (ValueError, ImportError) as error:
        note(f"error: {error}")
        return _REFUSED
    except OSError as error:
        cause = error.strerror or str(error)
        note(
            f"error: {error.filename}: {cause}."
            if error.filename
            else f"error: {cause}"
        )
        return _REFUSED if isinstance(error, _BAD_PATH) else _FAILED
    except MemoryError:
        note("error: out of memory. Use fewer rows or columns.")
        return _FAILED
    return 0


def _run(arguments: Any) -> None:
    # Each command is imported only now, so that --help waits for nothing.
    if arguments.command == "demo":
        from skcalib.cli._demo import run_demo

        run_demo(arguments.output)
        return
    require_extra("report", "polars", "charset_normalizer", "python_calamine")
    # Most of a small job is imports, whose objects the collector would scan in vain.
    gc.disable()
    try:
        command = import_module(f"skcalib.cli._{arguments.command}")
        with showing_progress(arguments.quiet) as progress:
            command.run(arguments, progress)
    finally:
        gc.enable()


def _as_typed(value: Any) -> Any:
    """Read names and labels as UTF-8 where the locale could not decode them."""
    if isinstance(value, list):
        return [_as_typed(entry) for entry in value]
    if isinstance(value, str):
        return value.encode(errors="surrogateescape").decode(errors="replace")
    return value


def _show_warning(message: Any, *_: Any, **__: Any) -> None:
    note(f"warning: {str(message).replace('pos_label', '--positive')}")


@contextmanager
def _unwinding_on_signals() -> Iterator[None]:
    """Let a request to stop raise SystemExit, so that temporary files are removed."""

    def stop(number: int, _: Any) -> None:
        raise SystemExit(128 + number)

    in_main_thread = threading.current_thread() is threading.main_thread()
    numbers = [
        number
        for number in (signal.SIGTERM, getattr(signal, "SIGHUP", None))
        if in_main_thread and number and signal.getsignal(number) == signal.SIG_DFL
    ]
    for number in numbers:
        signal.signal(number, stop)
    try:
        yield
    finally:
        for number in numbers:
            signal.signal(number, signal.SIG_DFL)

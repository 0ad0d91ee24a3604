"""Results go to standard output; notes, warnings and progress to standard error."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

# Work that ends sooner than this shows no progress.
_PATIENCE_SECONDS = 2.0


def note(message: str) -> None:
    """Tell the user something that is not the result."""
    sys.stderr.write(f"skcalib: {message}\n")
    sys.stderr.flush()


class Cautions(list[str]):
    """Warnings that go to standard error now, and into the report later."""

    def add(self, message: str) -> None:
        """Warn, once for each message."""
        if message not in self:
            self.append(message)
            note(f"warning: {message}")


@contextmanager
def showing_progress(quiet: bool) -> Iterator[Callable[[str], None]]:
    """Yield a function that takes the name of each stage as it starts."""
    waiting: list[str] = []
    lock, is_long = threading.Lock(), threading.Event()

    def show_waiting() -> None:
        with lock:
            is_long.set()
            if waiting:
                note(f"{waiting.pop()} ...")

    def start_stage(stage: str) -> None:
        with lock:
            waiting[:] = [stage]
        if is_long.is_set():
            show_waiting()

    timer = threading.Timer(_PATIENCE_SECONDS, show_waiting)
    if not quiet:
        timer.start()
    try:
        yield start_stage
    finally:
        timer.cancel()

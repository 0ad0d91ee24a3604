"""PyTorch's global state, borrowed for one fit or prediction and then given back."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch

from skcalib._inputs._options import check_count

# Layers draw from the global generator, so threads have to take turns with it.
_TURN = threading.RLock()


def read_device(device: Any) -> torch.device:
    """Return a device that can hold tensors, with its index."""
    if isinstance(device, str) and device == "auto":
        device = "cuda" if torch.cuda.is_available() else "cpu"
    try:
        return torch.zeros(1, device=torch.device(device)).device
    except (AssertionError, ImportError, RuntimeError, TypeError) as error:
        raise ValueError(
            f"device={device!r} cannot be used: {str(error).splitlines()[0]:.200}. "
            'Pass "cpu", or "auto" for a GPU where there is one.'
        ) from error


@contextmanager
def borrowed_state(device: torch.device, n_threads: int | None) -> Iterator[None]:
    """Restore the generators and the number of threads on leaving."""
    on_cpu = device.type == "cpu"
    with (
        _TURN,
        torch.random.fork_rng(
            devices=[] if on_cpu else [device],
            device_type="cuda" if on_cpu else device.type,
        ),
    ):
        before = torch.get_num_threads()
        wanted = before if n_threads is None else check_count(n_threads, "n_threads")
        if wanted != before:
            torch.set_num_threads(wanted)
        try:
            yield
        finally:
            if wanted != before:
                torch.set_num_threads(before)


def seed_layers(seed: int, device: torch.device) -> None:
    """Seed the CPU and ``device``; ``torch.manual_seed`` would seed all devices."""
    torch.default_generator.manual_seed(seed)
    if device.type == "cuda":
        torch.cuda.default_generators[device.index].manual_seed(seed)
    elif device.type != "cpu":
        getattr(torch, device.type).manual_seed(seed)

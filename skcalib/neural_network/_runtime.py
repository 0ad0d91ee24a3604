"""PyTorch's global state, borrowed for one fit or prediction and then given back."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

import torch

from skcalib._inputs._options import check_count
from skcalib._kernels._threads import is_forked, process_lock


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
def borrowed_state(
    device: torch.device,
    n_threads: int | None,
    default_dtype: torch.dtype | None = None,
) -> Iterator[None]:
    """Restore the generators, the threads and the default type on leaving."""
    on_cpu = device.type == "cpu"
    with (
        # Layers draw from the global generator, so threads have to take turns with it.
        process_lock("torch"),
        torch.random.fork_rng(
            devices=[] if on_cpu else [device],
            device_type="cuda" if on_cpu else device.type,
        ),
        limited_threads(n_threads),
        _setting(torch.get_default_dtype, torch.set_default_dtype, default_dtype),
    ):
        yield


def limited_threads(n_threads: int | None = None) -> AbstractContextManager:
    """Use so many threads, or PyTorch's own number; but one in a forked child."""
    wanted = None if n_threads is None else check_count(n_threads, "n_threads")
    return _setting(
        torch.get_num_threads, torch.set_num_threads, 1 if is_forked() else wanted
    )


@contextmanager
def _setting(read: Callable, write: Callable, wanted: Any) -> Iterator[None]:
    before = read()
    if differs := wanted not in (None, before):
        write(wanted)
    try:
        yield
    finally:
        if differs:
            write(before)


def seed_layers(seed: int, device: torch.device) -> None:
    """Seed the CPU and ``device``; ``torch.manual_seed`` would seed all devices."""
    torch.default_generator.manual_seed(seed)
    if device.type == "cuda":
        torch.cuda.default_generators[device.index].manual_seed(seed)
    elif device.type != "cpu":
        getattr(torch, device.type).manual_seed(seed)

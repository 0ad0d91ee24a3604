"""A fitted network's members, each one fixed function of a row.

A member is one draw of the weights, or one dropout mask that all rows share, made from
its own seed. Batches are padded to one size, since matrix products round differently
for different sizes.
"""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

import numpy as np
import torch
from torch import nn

from skcalib.neural_network._features import Features
from skcalib.neural_network._modules import forward
from skcalib.neural_network._runtime import seed_layers

_MASKS = (nn.Dropout, nn.Dropout1d, nn.Dropout2d, nn.Dropout3d)
# Batch and spectral normalization, which change with each pass in training mode.
_ADAPTING = ("track_running_stats", "n_power_iterations", "weight_u")
_BATCHES_PER_BLOCK = 16
_VALUES_PER_BLOCK = 1 << 24
_PROBE_SEEDS = (1, 2, 3)


def padded_blocks(
    features: Features, batch_size: int
) -> Iterator[tuple[list[torch.Tensor], int]]:
    """Yield a few full batches at a time, and how many of their rows are real."""
    values_per_batch = batch_size * int(np.prod(features.X.shape[1:]))
    n_batches = np.clip(_VALUES_PER_BLOCK // values_per_batch, 1, _BATCHES_PER_BLOCK)
    step = int(n_batches) * batch_size
    for start in range(0, len(features), step):
        rows = np.arange(start, min(start + step, len(features)))
        padded = np.pad(rows, (0, -len(rows) % batch_size), mode="edge")
        yield [features.take(row) for row in padded.reshape(-1, batch_size)], len(rows)


def weight_setter(
    network: nn.Module, std: dict[str, np.ndarray]
) -> Callable[[int], None]:
    """Return a function that writes a seed's draw of the weights into ``network``."""
    parameters = [network.get_parameter(name).detach() for name in std]
    means = [parameter.clone() for parameter in parameters]
    spreads = [torch.tensor(values) for values in std.values()]

    def set_weights(seed: int) -> None:
        # Drawn on the CPU, so that the members are the same on every device.
        generator = torch.Generator().manual_seed(seed)
        for parameter, mean, spread in zip(parameters, means, spreads, strict=True):
            offset = torch.randn(spread.shape, generator=generator) * spread
            torch.add(mean, offset.to(mean), out=parameter)

    return set_weights


@contextmanager
def sampling_mode(network: nn.Module, dropout: bool, *, shared: bool) -> Iterator[None]:
    """Set the layers for prediction; with ``shared``, rows get the same mask."""
    network.train(dropout)
    with ExitStack() as hooks:
        for layer in network.modules() if dropout else ():
            if any(hasattr(layer, name) for name in _ADAPTING):
                layer.eval()
            elif shared and isinstance(layer, _MASKS):
                layer.eval()
                hooks.enter_context(layer.register_forward_hook(_mask_all_rows))
        yield
    network.eval()


def _mask_all_rows(layer: nn.Module, _: tuple, output: torch.Tensor) -> torch.Tensor:
    layer.train()
    mask = layer.forward(torch.ones_like(output[:1]))
    layer.eval()
    return output * mask


@torch.no_grad()
def run_member(
    network: nn.Module, batches: list[torch.Tensor], seed: int
) -> torch.Tensor:
    """Return one member's outputs. Every batch meets the same random numbers."""
    outputs = []
    for batch in batches:
        seed_layers(seed, batch.device)
        outputs.append(forward(network, batch.clone()))
    return torch.cat(outputs)


def has_dropout(network: nn.Module, batch: torch.Tensor) -> bool:
    """Tell whether the network draws random numbers with its dropout switched on."""
    if any(isinstance(layer, _MASKS) and layer.p > 0 for layer in network.modules()):
        return True
    with sampling_mode(network, True, shared=False):
        first, *others = (run_member(network, [batch], seed) for seed in _PROBE_SEEDS)
    return not all(torch.equal(first, other) for other in others)


def can_batch(network: nn.Module, batch: torch.Tensor, dropout: bool) -> bool:
    """Tell whether rows give together what they give alone.

    They do not if dropout is inside a recurrent or an attention layer, or comes from
    ``torch.nn.functional``, since no mask can then be shared.
    """
    for seed in _PROBE_SEEDS if dropout else _PROBE_SEEDS[:1]:
        with sampling_mode(network, dropout, shared=True):
            together = run_member(network, [batch], seed)
        with sampling_mode(network, dropout, shared=False):
            alone = run_member(network, list(batch.split(1)), seed)
        # Convolutions on a GPU keep only about three digits.
        rounding = 1e-4 if batch.device.type == "cpu" else 3e-3
        if (together - alone).abs().max() > rounding * alone.abs().max():
            return False
    return True

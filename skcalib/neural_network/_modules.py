"""Building a network, and finding one's way around a user's."""

import copy
import inspect
import itertools
from collections.abc import Sequence
from typing import Any

import torch
from torch import nn

from skcalib.neural_network._runtime import limited_threads, seed_layers

EMBEDDINGS = (nn.Embedding, nn.EmbeddingBag)
_BATCH_NORMS = (nn.BatchNorm1d, nn.BatchNorm2d, nn.BatchNorm3d, nn.SyncBatchNorm)


def make_mlp(widths: Sequence[int], dropout_rate: float) -> nn.Sequential:
    """Return a perceptron with the given input, hidden and output widths."""
    layers: list[nn.Module] = []
    for n_in, n_out in itertools.pairwise(widths[:-1]):
        layers += [nn.Linear(n_in, n_out), nn.ReLU()]
        if dropout_rate:
            layers.append(nn.Dropout(dropout_rate))
    return nn.Sequential(*layers, nn.Linear(widths[-2], widths[-1]))


def own_copy(module: Any) -> nn.Module:
    """Return a network that ``fit`` may change, from a module or what builds one."""
    built = module
    if callable(module) and not isinstance(module, nn.Module):
        try:
            inspect.signature(module).bind()
        except TypeError as error:
            raise TypeError(
                f"module is called without arguments, but {module!r} needs some "
                f"({error}). Pass an instance, or use functools.partial."
            ) from error
        built = module()
    if not isinstance(built, nn.Module):
        raise TypeError(
            "module must be a torch.nn.Module, or a class or function that returns "
            f"one; got {built!r:.100}."
        )
    # A function may well return layers that the user still holds.
    return copy_network(built)


def copy_network(network: nn.Module) -> nn.Module:
    """Return a deep copy, also of the tensors that ``deepcopy`` refuses."""
    copies: dict[int, Any] = {}
    with limited_threads():
        for layer in network.modules():
            for value in (*vars(layer).values(), *layer.buffers(recurse=False)):
                if isinstance(value, nn.UninitializedBuffer):  # lazy normalization
                    like: Any = {"device": value.device, "dtype": value.dtype}
                    copies[id(value)] = nn.UninitializedBuffer(**like)
                elif isinstance(value, torch.Tensor) and not value.is_leaf:
                    copies[id(value)] = value.detach().clone()  # as weight_norm leaves
        return copy.deepcopy(network, copies)


def check_initialized(network: nn.Module) -> None:
    """Raise if a first pass has left a lazy layer without a shape."""
    for name, parameter in network.named_parameters():
        if nn.parameter.is_lazy(parameter):
            raise ValueError(
                f"module has a lazy layer that its forward does not reach: {name} has "
                "no shape. Remove the layer, or give it its sizes."
            )


def track_statistics(network: nn.Module, device: torch.device) -> None:
    """Give every batch normalization running statistics to predict with.

    Training is the same, and a row's prediction no longer depends on its batch.
    """
    for name, layer in network.named_modules():
        if not isinstance(layer, _BATCH_NORMS) or layer.running_mean is not None:
            continue
        if layer.affine and not trainable(layer):
            raise ValueError(
                f"The batch normalization {name!r} is frozen and has no running "
                "statistics, so a row's output would depend on its batch. Unfreeze it, "
                "or use track_running_stats=True."
            )
        # A lazy layer without parameters never learns its width.
        if not layer.num_features:
            raise ValueError(
                f"The batch normalization {name!r} has neither a size nor running "
                "statistics. Build it with track_running_stats=True."
            )
        zeros = torch.zeros(
            layer.num_features, dtype=float_type(network), device=device
        )
        layer.track_running_stats = True
        layer.running_mean, layer.running_var = zeros, zeros + 1
        layer.num_batches_tracked = torch.tensor(0, device=device)


def trainable(network: nn.Module) -> dict[str, nn.Parameter]:
    """Return the parameters that are not frozen, by name."""
    return {name: p for name, p in network.named_parameters() if p.requires_grad}


def float_type(network: nn.Module) -> torch.dtype:
    """Return the type of the network's weights."""
    return next(p.dtype for p in network.parameters() if p.is_floating_point())


@torch.no_grad()
def redraw_weights(network: nn.Module) -> None:
    """Give the trainable parameters new starting values, and keep the frozen ones."""
    before = [(p, p.clone()) for p in network.parameters()]
    # Inner layers first, so that a parent's own scheme has the last word.
    for layer in reversed(list(network.modules())):
        if hasattr(layer, "reset_parameters") and trainable(layer):
            layer.reset_parameters()  # type: ignore[operator]
    reached = {
        id(p)
        for layer in network.modules()
        if hasattr(layer, "reset_parameters")
        for p in layer.parameters(recurse=False)
    }
    for parameter, old in before:
        if not parameter.requires_grad:
            parameter.copy_(old)
            continue
        # Under weight_norm, a layer's reset misses the parameters behind its weight.
        is_missed = id(parameter) not in reached or torch.equal(parameter, old)
        if is_missed and _looks_drawn(old):
            # Its distribution is unknown, but a shuffle is another draw from it.
            order = torch.randperm(old.numel()).to(old.device)
            parameter.copy_(old.flatten()[order].view_as(old))


def _looks_drawn(values: torch.Tensor) -> bool:
    """Tell random values from a pattern, such as an identity matrix."""
    return 2 * len(values.unique()) > values.numel()


def forward(network: nn.Module, batch: torch.Tensor) -> torch.Tensor:
    """Return the network's output as (rows, outputs)."""
    output = network(batch)
    if not isinstance(output, torch.Tensor):
        raise TypeError(
            f"module must return one tensor, got {type(output).__name__}. For a "
            "recurrent layer, write a forward that passes its last state to a Linear."
        )
    if len(batch) > 1 and output.shape[:1] != batch.shape[:1]:
        raise ValueError(
            f"module gave shape {tuple(output.shape)} for {len(batch)} rows. The rows "
            "must stay on the first axis: set batch_first=True in recurrent layers."
        )
    return output.reshape(len(batch), -1)


def check_width(network: nn.Module, batch: torch.Tensor, widths: dict[int, str]) -> int:
    """Return the number of outputs, which must be one of ``widths``."""
    try:
        width = forward(network.eval(), batch).shape[1]
    except (IndexError, RuntimeError) as error:
        raise ValueError(
            f"module failed on a batch of shape {tuple(batch.shape)} and type "
            f"{batch.dtype}: {error}\nShape X as the module expects it, or set "
            "input_dtype."
        ) from error
    if width not in widths:
        wanted = " or ".join(f"{n} ({meaning})" for n, meaning in widths.items())
        raise ValueError(
            f"module gives {width} outputs for each row, but must give {wanted}. "
            "Change its last layer."
        )
    return width


def check_single_row(network: nn.Module, batch: torch.Tensor) -> None:
    """Raise if the network needs other rows to give one row's output."""
    try:
        forward(network.eval(), batch[:1])
    except (IndexError, RuntimeError, ValueError) as error:
        raise ValueError(
            f"module failed on a single row: {error}\nA row's output must not depend "
            "on its batch. Normalize with running statistics or with LayerNorm, and "
            "give squeeze an axis."
        ) from error


@torch.no_grad()
def find_last_layer(network: nn.Module, batch: torch.Tensor) -> str:
    """Return the name of the Linear that gives the network's output."""
    calls: list[tuple[str, torch.Tensor]] = []
    hooks = [
        layer.register_forward_hook(
            lambda _, __, output, name=name: calls.append((name, output.clone()))
        )
        for name, layer in network.named_modules()
        if isinstance(layer, nn.Linear)
    ]
    output = forward(network.eval(), batch)
    for hook in hooks:
        hook.remove()
    if calls and calls[-1][1].numel() == output.numel():
        name, last = calls[-1][0], calls[-1][1].reshape(output.shape)
        forms = last, last.log_softmax(dim=1)
        gives_output = any(torch.allclose(form, output, atol=1e-5) for form in forms)
        if gives_output and trainable(network.get_submodule(name)):
            return name
    raise ValueError(
        "last_layer=True needs a module whose output comes straight from a trainable "
        "torch.nn.Linear. End it with one, or set last_layer=False."
    )


@torch.no_grad()
def layer_input(
    network: nn.Module, name: str, batch: torch.Tensor, seed: int
) -> torch.Tensor:
    """Return what the named layer receives in its last call, as (rows, features)."""
    seen: list[torch.Tensor] = []
    layer = network.get_submodule(name)
    with layer.register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0])):
        seed_layers(seed, batch.device)
        network(batch)
    return seen[-1].reshape(len(batch), -1)

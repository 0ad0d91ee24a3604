"""Ways to learn a network's weights, or a normal distribution for each of them.

The two variational learners write a draw into the network and read the gradient at it.
They replace no layer, and so work with any.
"""

import math
from collections.abc import Iterable

import torch
from torch import nn

from skcalib.neural_network._modules import EMBEDDINGS, trainable

# The starting spread of a weight, as a share of its prior's.
_INITIAL_SPREAD = 0.05
# How far the logarithm of a spread can travel in one fit.
_SPREAD_TRAVEL = 30.0
_LEAST_KL_WEIGHT = 0.3


class PointEstimate:
    """Adam on the weights themselves."""

    def __init__(self, network: nn.Module, rate: float, weight_decay: float) -> None:
        self.parameters = list(trainable(network).values())
        self.adam = ScheduledAdam([(self.parameters, rate)], weight_decay)

    def draw(self) -> None:
        """Set the weights at which the next gradient is taken."""

    def step(self, pace: float) -> None:
        """Follow the gradient, at the given share of the learning rate."""
        for parameter in self.parameters:
            if parameter.grad is not None and parameter.grad.is_sparse:
                parameter.grad = parameter.grad.to_dense()
        self.adam.step(pace)

    def settle(self) -> dict[str, torch.Tensor]:
        """Leave the means in the network, and return the standard deviations."""
        return {}


class ScheduledAdam:
    """Adam with a rate for each list of tensors, which one pace scales."""

    def __init__(
        self, groups: list[tuple[list, float]], weight_decay: float = 0.0
    ) -> None:
        self.rates = [rate for _, rate in groups]
        self.adam = torch.optim.Adam(
            [{"params": tensors} for tensors, _ in groups],
            weight_decay=weight_decay,
            fused=groups[0][0][0].device.type in ("cpu", "cuda"),
        )

    def step(self, pace: float) -> None:
        """Take one step, and forget the gradients."""
        for group, rate in zip(self.adam.param_groups, self.rates, strict=True):
            group["lr"] = rate * pace
        self.adam.step()
        for group in self.adam.param_groups:
            for tensor in group["params"]:
                tensor.grad = None


class _Variational:
    """Independent normal weights, kept as flat vectors.

    Losses are means over rows, so the prior's precision is divided by ``size``, the
    number of rows that the posterior rests on.
    """

    def __init__(
        self, network: nn.Module, prior_std: float | None, size: float
    ) -> None:
        self.named, self.size = trainable(network), size
        self.mean = _flatten(p.detach() for p in self.named.values())
        self.prior_std = _flatten(
            torch.full_like(p, prior_std or _default_prior_std(network, name))
            for name, p in self.named.items()
        )
        self.decay = 1 / (size * self.prior_std.square())
        self.offset = torch.zeros_like(self.mean)

    def std(self) -> torch.Tensor:
        raise NotImplementedError

    def draw(self) -> None:
        """Set the weights at which the next gradient is taken."""
        self.offset.normal_().mul_(self.std())
        self._write(self.mean + self.offset)

    def settle(self) -> dict[str, torch.Tensor]:
        """Leave the means in the network, and return the standard deviations."""
        self._write(self.mean)
        return self._by_name(self.std())

    def _take_gradient(self) -> torch.Tensor:
        gradient = _flatten(
            torch.zeros_like(p) if p.grad is None else p.grad.to_dense()
            for p in self.named.values()
        )
        for parameter in self.named.values():
            parameter.grad = None
        return gradient

    def _write(self, flat: torch.Tensor) -> None:
        for name, values in self._by_name(flat).items():
            self.named[name].detach().copy_(values)

    def _by_name(self, flat: torch.Tensor) -> dict[str, torch.Tensor]:
        parts = flat.split([p.numel() for p in self.named.values()])
        return {
            name: part.view(p.shape)
            for (name, p), part in zip(self.named.items(), parts, strict=True)
        }


class MeanField(_Variational):
    """Adam on the evidence lower bound, by reparameterization."""

    def __init__(
        self,
        network: nn.Module,
        prior_std: float | None,
        size: float,
        rate: float,
        n_steps: int,
    ) -> None:
        super().__init__(network, prior_std, size)
        self.log_std = (_INITIAL_SPREAD * self.prior_std.clamp(max=1)).log()
        spread_rate = min(_SPREAD_TRAVEL / n_steps, 0.1)
        self.adam = ScheduledAdam([([self.mean], rate), ([self.log_std], spread_rate)])

    def std(self) -> torch.Tensor:
        """Return each weight's standard deviation."""
        return self.log_std.exp()

    def step(self, pace: float) -> None:
        """Follow the gradient, at the given share of the learning rate."""
        gradient = self._take_gradient()
        divergence = self.std().square_().mul_(self.decay).sub_(1 / self.size)
        self.log_std.grad = divergence.addcmul_(gradient, self.offset)
        self.mean.grad = gradient.addcmul_(self.decay, self.mean)
        self.adam.step(pace)


class Ivon(_Variational):
    """Improved variational online Newton (Shen et al., 2024)."""

    _MOMENTUM = 0.9
    _MAX_STEP = 0.3
    _INITIAL_CURVATURE = 1.0
    # How many times over one fit the running curvature is renewed.
    _RENEWALS = 5.0

    def __init__(
        self,
        network: nn.Module,
        prior_std: float | None,
        size: float,
        rate: float,
        n_steps: int,
    ) -> None:
        super().__init__(network, prior_std, size)
        self.rate, self.steps_taken = rate, 0
        self.renewal = min(self._RENEWALS / n_steps, 0.005)
        self.momentum = torch.zeros_like(self.mean)
        # The running curvature of the loss, plus that of the prior.
        self.curvature = self._INITIAL_CURVATURE + self.decay

    def std(self) -> torch.Tensor:
        """Return each weight's standard deviation."""
        return (self.size * self.curvature).rsqrt_()

    def step(self, pace: float) -> None:
        """Follow the gradient, at the given share of the learning rate."""
        gradient = self._take_gradient()
        self.steps_taken += 1
        self.momentum.lerp_(gradient, 1 - self._MOMENTUM)
        # By Stein's lemma, gradient * offset / variance estimates the curvature.
        change = (gradient * self.offset).mul_(self.size)
        change.addcdiv_(self.decay, self.curvature).sub_(1).mul_(self.renewal)
        # The second-order term keeps the curvature positive.
        self.curvature.mul_(change.addcmul(change, change, value=0.5).add_(1))
        direction = self.momentum / (1 - self._MOMENTUM**self.steps_taken)
        direction.addcmul_(self.decay, self.mean).div_(self.curvature)
        self.mean.sub_(
            direction.clamp_(-self._MAX_STEP, self._MAX_STEP), alpha=self.rate * pace
        )


Learner = PointEstimate | MeanField | Ivon


def default_kl_weight(network: nn.Module, n_rows: float) -> float:
    """Return 1, or less where the noise of too many weights would drown the rows."""
    n_weights = sum(p.numel() for p in trainable(network).values())
    return min(max(n_rows / n_weights, _LEAST_KL_WEIGHT), 1.0)


def _default_prior_std(network: nn.Module, name: str) -> float:
    """Return a spread under which a layer's output is on the scale of its input."""
    parameter = network.get_parameter(name)
    layer = network.get_submodule(name.rpartition(".")[0])
    if parameter.ndim < 2 or isinstance(layer, EMBEDDINGS):
        return 1.0
    return math.sqrt(2 / parameter[0].numel())


def _flatten(tensors: Iterable[torch.Tensor]) -> torch.Tensor:
    return torch.cat([tensor.reshape(-1) for tensor in tensors])

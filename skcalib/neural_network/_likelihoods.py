"""What a network's outputs mean, and the loss that trains them.

Each loss is a negative log-likelihood per row, up to a constant. ``log_scale`` is one
learned number beside the network, for the likelihoods that need a scale.
"""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
import torch
from torch.nn import functional

# In standard deviations of the target. It keeps the likelihood bounded.
MIN_SCALE = 1e-3


class Likelihood(Protocol):
    """The link between a network's outputs and the target."""

    @property
    def widths(self) -> dict[int, str]:
        """The numbers of outputs that can be read, the default first."""

    def loss(
        self, output: torch.Tensor, target: torch.Tensor, log_scale: torch.Tensor
    ) -> torch.Tensor:
        """Return each row's loss."""


@dataclass(frozen=True)
class Categorical:
    """Outputs are logits."""

    n_classes: int

    @property
    def widths(self) -> dict[int, str]:
        """The numbers of outputs that can be read, the default first."""
        single = {1: "the logit of the second class"} if self.n_classes == 2 else {}
        return {self.n_classes: "a logit for each class"} | single

    def loss(
        self, output: torch.Tensor, target: torch.Tensor, log_scale: torch.Tensor
    ) -> torch.Tensor:
        """Return each row's loss."""
        return functional.cross_entropy(self.logits(output), target, reduction="none")

    def logits(self, output: torch.Tensor) -> torch.Tensor:
        """Return a logit for each class."""
        return functional.pad(output, (1, 0)) if output.shape[-1] == 1 else output


@dataclass(frozen=True)
class Gaussian:
    """Outputs are a mean and, before a softplus, perhaps a standard deviation."""

    known_std: float | None

    @property
    def widths(self) -> dict[int, str]:
        """The numbers of outputs that can be read, the default first."""
        if self.known_std is not None:
            return {1: "the mean, as noise_std is given"}
        return {2: "the mean and the spread", 1: "the mean"}

    def loss(
        self, output: torch.Tensor, target: torch.Tensor, log_scale: torch.Tensor
    ) -> torch.Tensor:
        """Return each row's loss."""
        mean, std = self.moments(output, log_scale)
        return ((target - mean) / std).square() / 2 + std.log()

    def moments(
        self, output: torch.Tensor, log_scale: torch.Tensor
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """Return the means and the standard deviations."""
        mean = output[..., 0]
        if self.known_std is not None:
            return mean, torch.full_like(mean, self.known_std)
        if output.shape[-1] == 1:
            return mean, (log_scale.exp() + MIN_SCALE).expand_as(mean)
        return mean, functional.softplus(output[..., 1]) + MIN_SCALE


@dataclass(frozen=True, eq=False)
class Quantiles:
    """Outputs are the middle quantile and, before a softplus, the gaps to the rest."""

    levels: np.ndarray

    @property
    def widths(self) -> dict[int, str]:
        """The numbers of outputs that can be read, the default first."""
        return {len(self.levels): "one for each of quantiles"}

    def loss(
        self, output: torch.Tensor, target: torch.Tensor, log_scale: torch.Tensor
    ) -> torch.Tensor:
        """Return each row's pinball loss, as an asymmetric Laplace likelihood."""
        error = target[:, None] - self.knots(output)
        pinball = error * (output.new_tensor(self.levels) - (error < 0).to(error.dtype))
        # A quarter is about the pinball loss of a standard normal target.
        scale = (log_scale.exp() + MIN_SCALE) / 4
        return pinball.mean(dim=1) / scale + scale.log()

    def knots(self, output: torch.Tensor) -> torch.Tensor:
        """Return quantiles that cannot cross."""
        middle = int(np.abs(self.levels - 0.5).argmin())
        gaps = functional.softplus(output[..., 1:]) * (4 / len(self.levels))
        ladder = functional.pad(gaps.cumsum(dim=-1), (1, 0))
        return output[..., :1] + (ladder - ladder[..., middle : middle + 1])

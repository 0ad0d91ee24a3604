"""The training loop, with early stopping and a progress bar."""

import copy
import math
import warnings
from dataclasses import dataclass, field

import numpy as np
import torch
from sklearn.exceptions import ConvergenceWarning
from torch import nn
from tqdm.auto import tqdm

from skcalib.neural_network._features import Features
from skcalib.neural_network._learners import Learner, ScheduledAdam
from skcalib.neural_network._likelihoods import Likelihood
from skcalib.neural_network._modules import forward

_DEFAULT_STEPS = 2_000
_DEFAULT_EPOCHS = (10, 500)
_WARM_UP = 0.02
_SCALE_RATE = 0.03


@dataclass(frozen=True)
class Task:
    """What a network learns from. The weights have a mean of 1."""

    features: Features
    target: torch.Tensor
    weights: torch.Tensor
    likelihood: Likelihood
    train: np.ndarray
    validation: np.ndarray

    def loss(
        self, network: nn.Module, rows: np.ndarray, log_scale: torch.Tensor
    ) -> torch.Tensor:
        """Return the weighted sum of the rows' losses."""
        index = torch.from_numpy(rows).to(self.target.device)
        output = forward(network, self.features.take(rows))
        losses = self.likelihood.loss(output, self.target[index], log_scale)
        return losses @ self.weights[index]


@dataclass(frozen=True)
class Schedule:
    """How long training goes on."""

    n_epochs: int
    n_batches: int
    patience: int
    verbose: bool

    @property
    def n_steps(self) -> int:
        """The number of steps, unless training stops early."""
        return self.n_epochs * self.n_batches

    def pace(self, step: int) -> float:
        """Return the share of the learning rate: a short rise, then a cosine to 0."""
        rise = min((step + 1) / (_WARM_UP * self.n_steps), 1.0)
        return rise * (1 + math.cos(math.pi * step / self.n_steps)) / 2


@dataclass
class TrainingResult:
    """What training leaves, beside the weights in the network."""

    std: dict[str, torch.Tensor] = field(default_factory=dict)
    log_scale: float = 0.0
    losses: list[float] = field(default_factory=list)
    validation_losses: list[float] = field(default_factory=list)


def plan(
    n_rows: int, batch_size: int, max_epochs: int | None, patience: int, verbose: bool
) -> Schedule:
    """Return a schedule whose batches are of one size, give or take a row."""
    n_batches = math.ceil(n_rows / batch_size)
    if batch_size > 1:  # batch normalization cannot train on a single row
        n_batches = max(min(n_batches, n_rows // 2), 1)
    if max_epochs is None:
        max_epochs = int(np.clip(_DEFAULT_STEPS // n_batches, *_DEFAULT_EPOCHS))
    return Schedule(max_epochs, n_batches, patience, verbose)


def train(
    network: nn.Module,
    learner: Learner,
    task: Task,
    schedule: Schedule,
    rng: np.random.Generator,
) -> TrainingResult:
    """Train in place. With validation rows, keep the epoch that is best on them."""
    log_scale = task.weights.new_zeros((), requires_grad=True)
    scale_adam = ScheduledAdam([([log_scale], _SCALE_RATE)])
    trained, best_state, best_epoch = TrainingResult(), None, 0
    epochs = range(schedule.n_epochs)
    with tqdm(epochs, unit="epoch", disable=not schedule.verbose) as progress:
        for epoch in progress:
            _start_training(network)
            total = task.weights.new_zeros(())
            batches = np.array_split(rng.permutation(task.train), schedule.n_batches)
            for step, rows in enumerate(batches, epoch * schedule.n_batches):
                learner.draw()
                with torch.enable_grad():
                    loss = task.loss(network, rows, log_scale)
                    (loss / len(rows)).backward()
                learner.step(schedule.pace(step))
                if log_scale.grad is not None:
                    scale_adam.step(schedule.pace(step))
                total += loss.detach()
            trained.losses.append(_finite(float(total) / len(task.train), epoch))
            std, shown = learner.settle(), {"loss": trained.losses[-1]}
            if len(task.validation):
                rows_per_batch = 4 * len(batches[0])
                held_out = _validate(network, task, log_scale, rows_per_batch)
                shown["validation"] = held_out
                if held_out < min(trained.validation_losses, default=math.inf):
                    best_state, best_epoch = copy.deepcopy(network.state_dict()), epoch
                trained.validation_losses.append(_finite(held_out, epoch))
            else:
                best_epoch = epoch
            if best_epoch == epoch:
                trained.std, trained.log_scale = std, log_scale.item()
            progress.set_postfix(shown, refresh=False)
            if epoch - best_epoch >= schedule.patience:
                break
    if best_state is not None:
        network.load_state_dict(best_state)
    network.eval()
    if best_epoch == epochs[-1]:
        _warn_if_still_falling(trained.losses)
    return trained


def _start_training(network: nn.Module) -> None:
    network.train()
    for layer in network.modules():
        own = list(layer.parameters(recurse=False))
        is_frozen = own and not any(p.requires_grad for p in own)
        if is_frozen and getattr(layer, "track_running_stats", False):
            layer.eval()


@torch.no_grad()
def _validate(
    network: nn.Module, task: Task, log_scale: torch.Tensor, rows_per_batch: int
) -> float:
    network.eval()
    rows = task.validation
    batches = np.array_split(rows, math.ceil(len(rows) / rows_per_batch))
    total = sum(float(task.loss(network, batch, log_scale)) for batch in batches)
    return total / len(rows)


def _finite(loss: float, epoch: int) -> float:
    if not math.isfinite(loss):
        raise ValueError(
            f"Training diverged: the loss is {loss} in epoch {epoch + 1}. Lower "
            "learning_rate, or scale X, which a user's module receives as it is."
        )
    return loss


def _warn_if_still_falling(losses: list[float]) -> None:
    """Warn if the second half, though the rate fades, brought much of the gain."""
    late_gain = losses[len(losses) // 2] - losses[-1]
    if late_gain > max(0.05, (losses[0] - losses[-1]) / 4):
        warnings.warn(
            f"The loss was still falling after {len(losses)} epochs, so the network "
            "has not converged. Raise max_epochs or learning_rate.",
            ConvergenceWarning,
            stacklevel=6,
        )

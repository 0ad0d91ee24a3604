"""What the neural classifier and regressor share: input, training and members."""

import copy
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
import torch
from sklearn.base import BaseEstimator, clone
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted
from torch import nn

from skcalib._inputs._arrays import check_same_length, first_row
from skcalib._inputs._features import read_features
from skcalib._inputs._options import check_count
from skcalib._inputs._random import read_random_state
from skcalib._inputs._weights import (
    effective_size,
    read_groups,
    read_weights,
    rows_with_weight,
    take_rows,
)
from skcalib.neural_network import _modules, _sampling
from skcalib.neural_network._features import (
    Features,
    check_tokens,
    fit_scaler,
)
from skcalib.neural_network._holdout import hold_out
from skcalib.neural_network._learners import (
    Ivon,
    Learner,
    MeanField,
    PointEstimate,
    default_kl_weight,
)
from skcalib.neural_network._likelihoods import Likelihood
from skcalib.neural_network._options import check_options
from skcalib.neural_network._runtime import (
    borrowed_state,
    limited_threads,
    read_device,
    seed_layers,
)
from skcalib.neural_network._training import Task, TrainingResult, plan, train

_DEFAULT_RATES = {"map": 3e-3, "dropout": 3e-3, "svi": 1e-2, "ivon": 0.1}
_PROBE_ROWS = 6

Rows = tuple[Any, np.ndarray, np.ndarray | None, np.ndarray | None]


class BaseNetwork(BaseEstimator):
    """Trains a network under a likelihood, and yields its members' outputs."""

    __metadata_request__fit: ClassVar = {"groups": True}

    module_: nn.Module
    last_layer_: nn.Module | None
    _default_dtype: torch.dtype | None = None  # during fit; old pickles lack it

    def __init__(
        self,
        module: Any = None,
        *,
        inference: str = "map",
        last_layer: bool = False,
        n_members: int = 30,
        hidden_layer_sizes: Sequence[int] = (128, 128),
        dropout_rate: float = 0.2,
        prior_std: float | None = None,
        kl_weight: float | None = None,
        weight_decay: float = 1e-4,
        learning_rate: float | None = None,
        max_epochs: int | None = None,
        batch_size: int = 64,
        early_stopping: bool | str = "auto",
        validation_fraction: float = 0.1,
        patience: int = 20,
        reset_weights: bool = True,
        input_dtype: str = "auto",
        predict_batch_size: int = 256,
        device: Any = "cpu",
        n_threads: int | None = 1,
        verbose: bool = False,
        random_state: Any = None,
    ) -> None:
        self.module = module
        self.inference = inference
        self.last_layer = last_layer
        self.n_members = n_members
        self.hidden_layer_sizes = hidden_layer_sizes
        self.dropout_rate = dropout_rate
        self.prior_std = prior_std
        self.kl_weight = kl_weight
        self.weight_decay = weight_decay
        self.learning_rate = learning_rate
        self.max_epochs = max_epochs
        self.batch_size = batch_size
        self.early_stopping = early_stopping
        self.validation_fraction = validation_fraction
        self.patience = patience
        self.reset_weights = reset_weights
        self.input_dtype = input_dtype
        self.predict_batch_size = predict_batch_size
        self.device = device
        self.n_threads = n_threads
        self.verbose = verbose
        self.random_state = random_state

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.three_d_array = True
        return tags

    def __sklearn_clone__(self) -> Self:
        if not isinstance(self.module, nn.Module):
            return super().__sklearn_clone__()
        bare = copy.copy(self)
        bare.module = None  # scikit-learn's deep copy fails on some layers
        return clone(bare).set_params(module=_modules.copy_network(self.module))

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "module_")

    def _read_features(self, X: Any, *, reset: bool) -> Any:
        X = read_features(self, X, reset=reset, allow_nd=True)
        if reset:
            self.input_shape_ = X.shape[1:]
        elif X.shape[1:] != self.input_shape_:
            raise ValueError(
                f"X has rows of shape {X.shape[1:]}, but {type(self).__name__} was "
                f"fitted on {self.input_shape_}. Reshape or pad them."
            )
        return X

    def _read_rows(
        self, X: Any, y: np.ndarray, sample_weight: Any, groups: Any
    ) -> Rows:
        """Return X, y, weights and groups, without the rows of weight 0."""
        check_options(self)
        if hasattr(self, "module_"):
            del self.module_  # a refit that fails must not leave half of two models
        X = self._read_features(X, reset=True)
        weights, groups = read_weights(sample_weight), read_groups(groups)
        check_same_length(
            X=range(X.shape[0]), y=y, sample_weight=weights, groups=groups
        )
        if (kept := rows_with_weight(weights)) is None:
            return X, y, weights, groups
        groups = read_groups(take_rows(groups, kept))
        return X[kept], y[kept], take_rows(weights, kept), groups

    def _fit_network(self, rows: Rows, likelihood: Likelihood) -> float:
        """Set the fitted attributes, and return the likelihood's learned log scale."""
        device, rng = read_device(self.device), read_random_state(self.random_state)
        self._seed = int(rng.integers(2**62))
        X, _, weights, _ = rows
        with borrowed_state(device, self.n_threads):
            self._default_dtype = torch.get_default_dtype()
            seed_layers(self._seed, device)
            network = self._new_network(X, weights, likelihood).to(device)
            features = self._as_features(X, network, device)
            probe = features.take(
                np.linspace(0, len(features) - 1, _PROBE_ROWS, dtype=int)
            )
            self._prepare(network, probe.clone(), likelihood)
            seed_layers(self._seed + 1, device)
            task = self._make_task(rows, features, network, likelihood, rng)
            first = "map" if self.last_layer else self.inference
            trained = self._train(network, task, first, rng)
            self.loss_curve_ = np.array(trained.losses)
            self.validation_loss_curve_ = np.array(trained.validation_losses)
            self.n_iter_ = len(trained.losses)
            self._dropout = self.inference == "dropout"
            self._batches = _sampling.can_batch(network, probe, first == "dropout")
            self.last_layer_ = None
            if self._last_name is not None:
                trained = self._train_last_layer(network, self._last_name, task, rng)
        self.weight_std_ = {
            name: std.cpu().numpy() for name, std in trained.std.items()
        }
        self.module_ = network.cpu()
        return trained.log_scale

    def _new_network(
        self, X: Any, weights: np.ndarray | None, likelihood: Likelihood
    ) -> nn.Module:
        self.scaler_ = None
        if self.module is None:
            self.scaler_ = fit_scaler(X, weights)
            n_outputs = next(iter(likelihood.widths))
            widths = [math.prod(X.shape[1:]), *self.hidden_layer_sizes, n_outputs]
            drops = self.inference == "dropout" and not self.last_layer
            self._tokens = False
            return _modules.make_mlp(widths, self.dropout_rate if drops else 0).float()
        network = _modules.own_copy(self.module)
        if not _modules.trainable(network):
            raise ValueError("module has no trainable parameters. Unfreeze some.")
        embeds = any(isinstance(m, _modules.EMBEDDINGS) for m in network.modules())
        self._tokens = self.input_dtype == "integer" or (
            self.input_dtype == "auto" and embeds and X.dtype.kind != "f"
        )
        return network

    def _as_features(
        self, X: Any, network: nn.Module, device: torch.device
    ) -> Features:
        if self._tokens:
            check_tokens(X)
        dtype = torch.int64 if self._tokens else _modules.float_type(network)
        return Features(X, dtype, device, self.scaler_)

    @torch.no_grad()
    def _prepare(
        self, network: nn.Module, probe: torch.Tensor, likelihood: Likelihood
    ) -> None:
        """Refuse a network that cannot do the job, and give it its starting weights."""
        # This first pass also gives lazy layers their shapes.
        self.n_outputs_ = _modules.check_width(network, probe, likelihood.widths)
        _modules.check_initialized(network)
        _modules.track_statistics(network, probe.device)
        if isinstance(self.module, nn.Module) and self.reset_weights:
            _modules.redraw_weights(network)
        _modules.check_single_row(network, probe.clone())
        self._last_name = None
        if self.last_layer:
            self._last_name = _modules.find_last_layer(network, probe)
        elif self.inference == "dropout" and not _sampling.has_dropout(network, probe):
            raise ValueError(
                'inference="dropout" needs a network with dropout. Add '
                "torch.nn.Dropout layers, or set last_layer=True to have one put "
                "before the last layer."
            )

    def _make_task(
        self,
        rows: Rows,
        features: Features,
        network: nn.Module,
        likelihood: Likelihood,
        rng: np.random.Generator,
    ) -> Task:
        _, y, weights, groups = rows
        codes = None if y.dtype.kind == "f" else y
        early_stopping = self.early_stopping
        is_variational = self.inference in ("svi", "ivon") and not self.last_layer
        if early_stopping == "auto" and is_variational:
            early_stopping = False
        unit = np.arange(len(y)) if groups is None else groups
        held_out = hold_out(early_stopping, self.validation_fraction, unit, codes, rng)
        scaled = np.ones(len(y)) if weights is None else weights.copy()
        for part in (held_out, ~held_out) if held_out.any() else (~held_out,):
            scaled[part] /= scaled[part].mean()
        dtype, device = _modules.float_type(network), features.device
        return Task(
            features,
            torch.tensor(y, dtype=dtype if codes is None else torch.int64).to(device),
            torch.tensor(scaled, dtype=dtype).to(device),
            likelihood,
            np.flatnonzero(~held_out),
            np.flatnonzero(held_out),
        )

    def _train(
        self, network: nn.Module, task: Task, inference: str, rng: np.random.Generator
    ) -> TrainingResult:
        schedule = plan(
            len(task.train),
            self.batch_size,
            self.max_epochs,
            self.patience,
            self.verbose,
        )
        rate = self.learning_rate or _DEFAULT_RATES[inference]
        learner: Learner
        if inference in ("map", "dropout"):
            learner = PointEstimate(network, rate, self.weight_decay)
        else:
            weights = task.weights.cpu().double().numpy()[task.train]
            size = effective_size(weights, len(weights))
            size /= self.kl_weight or default_kl_weight(network, size)
            method = MeanField if inference == "svi" else Ivon
            learner = method(network, self.prior_std, size, rate, schedule.n_steps)
        return train(network, learner, task, schedule, rng)

    def _train_last_layer(
        self, network: nn.Module, name: str, task: Task, rng: np.random.Generator
    ) -> TrainingResult:
        """Train a copy of the last layer further, on the fixed output of the rest."""
        last = _modules.copy_network(network.get_submodule(name))
        if self._dropout:
            last = nn.Sequential(nn.Dropout(self.dropout_rate), last)
        hidden = [
            torch.cat(batches)[:n_rows].cpu().numpy()
            for batches, n_rows in self._blocks(network, task.features)
        ]
        features = task.features.holding(np.concatenate(hidden), task.weights.dtype)
        task = replace(task, features=features)
        if self.inference == "svi":
            # Spreads settle late, and a layer under a prior has little room to overfit.
            task = replace(task, validation=task.validation[:0])
        trained = self._train(last, task, self.inference, rng)
        self.last_layer_ = last.cpu()
        return trained

    def _blocks(
        self, network: nn.Module, features: Features
    ) -> Iterator[tuple[list[torch.Tensor], int]]:
        """Yield the input of the part of the network that differs between members."""
        size = check_count(self.predict_batch_size, "predict_batch_size")
        name = self._last_name
        for batches, n_rows in _sampling.padded_blocks(
            features, size if self._batches else 1
        ):
            if name is not None:
                batches = [
                    _modules.layer_input(network, name, b, self._seed) for b in batches
                ]
            yield batches, n_rows

    def _member_outputs(
        self, X: Any, read: Callable[[torch.Tensor], torch.Tensor]
    ) -> Iterator[np.ndarray]:
        """Yield ``read`` of float64 outputs (members, rows, outputs), in blocks."""
        check_is_fitted(self)
        X, device = self._read_features(X, reset=False), read_device(self.device)
        is_random = self._dropout or self.weight_std_
        n_members = check_count(self.n_members, "n_members") if is_random else 1
        seeds = np.random.default_rng(self._seed).integers(2**62, size=n_members)
        default_dtype = self._default_dtype
        if default_dtype is None and _modules.float_type(self.module_) == torch.float32:
            default_dtype = torch.float32
        with limited_threads():
            # Copies, so that predicting changes nothing that another thread could see.
            network = varying = _modules.copy_network(self.module_).to(device)
            if self.last_layer_ is not None:
                varying = _modules.copy_network(self.last_layer_).to(device)
            set_weights = _sampling.weight_setter(varying, self.weight_std_)
        blocks, done = self._blocks(network, self._as_features(X, network, device)), 0
        while done < X.shape[0]:
            with (
                borrowed_state(device, self.n_threads, default_dtype),
                _sampling.sampling_mode(varying, self._dropout, shared=self._batches),
            ):
                batches, n_rows = next(blocks)
                members = []
                for seed in seeds.tolist():
                    set_weights(seed)
                    members.append(_sampling.run_member(varying, batches, seed))
                outputs = torch.stack(members)[:, :n_rows].cpu().double()
                if not (finite := outputs.isfinite().all(dim=2).all(dim=0)).all():
                    raise ValueError(
                        "The network's output is not finite for row "
                        f"{done + first_row(~finite.numpy())} of X. Is it extreme?"
                    )
                block = read(outputs).contiguous().numpy()
            done += n_rows
            yield block

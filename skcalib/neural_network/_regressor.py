"""A PyTorch network as a regressor."""

from collections.abc import Iterator, Sequence
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import ArrayLike
from scipy.special import ndtri

from skcalib._inputs._lazy import compute_together
from skcalib._inputs._levels import read_quantiles
from skcalib._inputs._options import check_choice, check_flag, check_number
from skcalib._inputs._regression import read_regression_target
from skcalib._meta._member_mixins import MemberRegressorMixin
from skcalib._numerics._mixture import knot_moments, mixture_quantiles
from skcalib.neural_network._base import BaseNetwork
from skcalib.neural_network._features import fit_scaler
from skcalib.neural_network._likelihoods import MIN_SCALE, Gaussian, Quantiles

_QUANTILES = (0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 0.75, 0.9, 0.95, 0.975, 0.99)


class NeuralRegressor(MemberRegressorMixin, BaseNetwork):
    """Train a PyTorch network to predict each row's distribution.

    Each member predicts a normal distribution or a set of quantiles, and the prediction
    is their mixture. It is the same in every call and every batch.

    Parameters
    ----------
    module : torch.nn.Module or callable, default=None
        Maps a batch of X to the head's outputs. It is copied and never changed. A class
        or function is called without arguments to build it. By default a perceptron on
        the standardized, flattened rows.
    inference : as in NeuralClassifier
    last_layer : bool, default=False
        Apply "dropout" or "svi" to the last ``Linear`` only.
    head : {"gaussian", "quantile"}, default="gaussian"
        "gaussian" reads two outputs as the mean and the spread, or one as the mean,
        with one learned spread for all rows. "quantile" needs an output for each of
        ``quantiles``, assumes no shape, and gives quantiles that never cross.
    quantiles : sequence of float, default=(0.01, 0.025, 0.05, 0.1, 0.25, ..., 0.99)
        The levels that the quantile head learns: at least two, by default eleven.
    noise_std : float, default=None
        For the Gaussian head, the noise of the target if it is known. The network then
        has one output.
    standardize_target : bool, default=True
        Train on the target in standard deviations from its mean. ``prior_std``,
        ``module_`` and ``weight_std_`` are then in those units.
    n_members, hidden_layer_sizes, dropout_rate, prior_std, kl_weight : optional
        The network and its posterior, as in :class:`NeuralClassifier`.
    weight_decay, learning_rate, max_epochs, batch_size : optional
        Training, as in :class:`NeuralClassifier`.
    early_stopping, validation_fraction, patience : optional
        When training ends, as in :class:`NeuralClassifier`.
    reset_weights, input_dtype : optional
        How a user's module is treated, as in :class:`NeuralClassifier`.
    predict_batch_size, device, n_threads, verbose, random_state : optional
        As in :class:`NeuralClassifier`.

    Attributes
    ----------
    quantiles_ : ndarray or None
        The levels of the quantile head, sorted.
    noise_std_ : float or None
        The noise, if it is the same for all rows.
    target_mean_, target_scale_ : float
        The network predicts ``(y - target_mean_) / target_scale_``.
    module_, last_layer_, weight_std_, scaler_, input_shape_ : as in NeuralClassifier
    n_outputs_, n_iter_ : as in NeuralClassifier
    loss_curve_, validation_loss_curve_ : ndarray of shape (`n_iter_`,)
        Each epoch's mean loss. The second is empty if no rows were held out.

    See Also
    --------
    skcalib.ensemble.EnsembleRegressor : Makes a deep ensemble of this network.

    Examples
    --------
    The noise grows with x, and the network learns that:

    >>> import numpy as np
    >>> from skcalib.neural_network import NeuralRegressor
    >>> rng = np.random.default_rng(0)
    >>> X = rng.uniform(0, 4, size=(1000, 1))
    >>> y = rng.normal(10 * X[:, 0], X[:, 0])
    >>> model = NeuralRegressor(max_epochs=30, random_state=0).fit(X, y)
    >>> mean, std = model.predict([[1.0], [3.0]], return_std=True)
    >>> mean.round(-1), std.round()
    (array([10., 30.]), array([1., 3.]))
    """

    quantiles_: np.ndarray | None
    noise_std_: float | None

    def __init__(
        self,
        module: Any = None,
        *,
        inference: str = "map",
        last_layer: bool = False,
        head: str = "gaussian",
        quantiles: Sequence[float] = _QUANTILES,
        noise_std: float | None = None,
        standardize_target: bool = True,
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
        super().__init__(
            module,
            inference=inference,
            last_layer=last_layer,
            n_members=n_members,
            hidden_layer_sizes=hidden_layer_sizes,
            dropout_rate=dropout_rate,
            prior_std=prior_std,
            kl_weight=kl_weight,
            weight_decay=weight_decay,
            learning_rate=learning_rate,
            max_epochs=max_epochs,
            batch_size=batch_size,
            early_stopping=early_stopping,
            validation_fraction=validation_fraction,
            patience=patience,
            reset_weights=reset_weights,
            input_dtype=input_dtype,
            predict_batch_size=predict_batch_size,
            device=device,
            n_threads=n_threads,
            verbose=verbose,
            random_state=random_state,
        )
        self.head = head
        self.quantiles = quantiles
        self.noise_std = noise_std
        self.standardize_target = standardize_target

    def fit(
        self,
        X: Any,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Train a copy of the network.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, ...)
            Finite numbers, with two or more dimensions.
        y : array-like of shape (n_samples,)
            The targets.
        sample_weight : array-like of shape (n_samples,), default=None
            Sampling weights: only their ratios matter, and a posterior rests on their
            effective size.
        groups : array-like of shape (n_samples,), default=None
            Rows that depend on each other, such as a patient's visits. Early stopping
            holds out whole groups.

        Returns
        -------
        self : object
            The fitted network.
        """
        X, y, sample_weight, groups = compute_together(X, y, sample_weight, groups)
        y = read_regression_target(y)
        X, y, weights, groups = self._read_rows(X, y, sample_weight, groups)
        self._read_head()
        self.target_mean_, self.target_scale_ = 0.0, 1.0
        if check_flag(self.standardize_target, "standardize_target"):
            scaler = fit_scaler(y[:, np.newaxis], weights)
            self.target_mean_ = float(scaler.mean_[0])
            self.target_scale_ = float(scaler.scale_[0])
        target = (y - self.target_mean_) / self.target_scale_
        head = (
            self._gaussian() if self.quantiles_ is None else Quantiles(self.quantiles_)
        )
        log_scale = self._fit_network((X, target, weights, groups), head)
        if self.n_outputs_ == 1 and self.noise_std_ is None:
            self.noise_std_ = (np.exp(log_scale) + MIN_SCALE) * self.target_scale_
        return self

    def predict_quantiles(self, X: Any, quantiles: ArrayLike) -> np.ndarray:
        """Return quantiles of the members' mixture, with either head.

        Levels that the quantile head has not learned are interpolated, or extrapolated
        with normal tails.

        Parameters
        ----------
        X : array-like of shape (n_samples, ...)
            The rows, in the form that ``fit`` took.
        quantiles : array-like of shape (n_quantiles,)
            The levels, in (0, 1).

        Returns
        -------
        ndarray of shape (n_samples, n_quantiles)
            The quantiles.
        """
        levels = read_quantiles(quantiles)
        return np.concatenate(
            [mixture_quantiles(*block, levels) for block in self._member_knots(X)]
        )

    def _read_head(self) -> None:
        self.quantiles_ = self.noise_std_ = None
        if check_choice(self.head, "head", ("gaussian", "quantile")) == "gaussian":
            if self.noise_std is not None:
                self.noise_std_ = check_number(self.noise_std, "noise_std", 0)
            return
        if self.noise_std is not None:
            raise ValueError('noise_std goes with head="gaussian". Leave it None.')
        levels = np.sort(read_quantiles(self.quantiles))
        if len(levels) < 2 or not np.diff(levels).all():
            raise ValueError(
                "quantiles must hold at least two levels, each once; got "
                f"{self.quantiles!r}."
            )
        self.quantiles_ = levels

    def _gaussian(self) -> Gaussian:
        return Gaussian(self.noise_std_ and self.noise_std_ / self.target_scale_)

    def _member_knots(self, X: Any) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield each member's quantiles, and the normal scores of their levels."""
        for knots in self._member_outputs(X, self._knots):
            levels = self.quantiles_
            scores = np.array([-1, 1]) if levels is None else ndtri(levels)
            yield self.target_mean_ + self.target_scale_ * knots, scores

    def _knots(self, outputs: torch.Tensor) -> torch.Tensor:
        if self.quantiles_ is not None:
            return Quantiles(self.quantiles_).knots(outputs)
        mean, std = self._gaussian().moments(outputs, outputs.new_zeros(()))
        return torch.stack((mean - std, mean + std), -1)

    def _member_moments(self, X: Any) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        return (knot_moments(*block) for block in self._member_knots(X))

"""A PyTorch network as a classifier."""

from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import softmax

from skcalib._inputs._categories import listing
from skcalib._inputs._labels import read_labels, warn_of_column_target
from skcalib._inputs._lazy import compute_together
from skcalib._inputs._weights import read_weights
from skcalib._meta._member_mixins import MemberClassifierMixin
from skcalib.neural_network._base import BaseNetwork
from skcalib.neural_network._likelihoods import Categorical


class NeuralClassifier(MemberClassifierMixin, BaseNetwork):
    """Train a PyTorch network, as a point estimate or with a posterior.

    A member is one draw from the posterior, fixed by the fit. So a row's prediction is
    the same in every call and every batch.

    Parameters
    ----------
    module : torch.nn.Module or callable, default=None
        Maps a batch of X to a logit for each class, or to one logit for two classes.
        It is copied and never changed. A class or function is called without arguments
        to build it. By default a perceptron on the standardized, flattened rows.
    inference : {"map", "dropout", "svi", "ivon"}, default="map"
        A point estimate, Monte Carlo dropout, mean-field stochastic variational
        inference, or the improved variational online Newton method.
    last_layer : bool, default=False
        Train a point estimate, and then only its last ``Linear`` with "dropout" or
        "svi". All members then share one pass through the other layers.
    n_members : int, default=30
        How many draws a prediction averages. A point estimate has one member.
    hidden_layer_sizes : sequence of int, default=(128, 128)
        The widths of the default network.
    dropout_rate : float, default=0.2
        For "dropout" in the default network or on the last layer. The dropout layers of
        a user's module keep their own rates.
    prior_std : float, default=None
        For "svi" and "ivon", the standard deviation of each weight's normal prior. By
        default ``sqrt(2 / fan_in)``, and 1 for biases and embeddings.
    kl_weight : float, default=None
        For "svi" and "ivon", the weight of the prior's term: 1 is Bayes' rule, and
        less gives a narrower posterior. By default the number of rows over that of
        weights, kept between 0.3 and 1, as a wide network otherwise underfits.
    weight_decay : float, default=1e-4
        The L2 penalty for "map" and "dropout".
    learning_rate : float, default=None
        The highest rate, from which a cosine falls to 0 at ``max_epochs``. By default
        0.003, or 0.01 for "svi" and 0.1 for "ivon".
    max_epochs : int, default=None
        By default as many as make 2,000 steps, but from 10 to 500.
    batch_size : int, default=64
        Rows in one step of training.
    early_stopping : bool or "auto", default="auto"
        Hold out rows, and keep the epoch with the lowest loss on them. "auto" does so
        if that gives at least 10 rows, except for "svi" and "ivon" on all layers.
    validation_fraction : float, default=0.1
        The share of rows or groups to hold out.
    patience : int, default=20
        Stop after this many epochs without a lower validation loss.
    reset_weights : bool, default=True
        Draw new starting weights for a module that is passed as an instance, so that
        an ensemble's members differ. Frozen parameters are kept. Set False to
        fine-tune.
    input_dtype : {"auto", "float", "integer"}, default="auto"
        What a user's module receives. "auto" gives integers if X has an integer type
        and the module has an embedding.
    predict_batch_size : int, default=256
        Rows in one pass of prediction. Smaller batches are padded to this size.
    device : str or torch.device, default="cpu"
        Where to train and predict; "auto" takes a CUDA GPU if there is one.
    n_threads : int or None, default=1
        PyTorch's CPU threads; None leaves its setting. Rounding depends on the number,
        so only a fixed one gives the same fit under any ``n_jobs``.
    verbose : bool, default=False
        Show a progress bar.
    random_state : int, RandomState or Generator, default=None
        Draws the starting weights, the batches and the members. PyTorch's global
        random state is neither used nor changed.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels, sorted.
    module_ : torch.nn.Module
        The trained network, on the CPU. After "svi" or "ivon" it holds the means.
    last_layer_ : torch.nn.Module or None
        With ``last_layer=True``, what takes the place of the last layer.
    weight_std_ : dict of ndarray
        After "svi" or "ivon", the posterior standard deviations, by parameter name.
    scaler_ : StandardScaler or None
        The means and scales that standardize the default network's input.
    input_shape_ : tuple of int
        The shape of one row.
    n_outputs_ : int
        How many numbers the network gives for a row.
    n_iter_ : int
        How many epochs the whole network was trained for.
    loss_curve_, validation_loss_curve_ : ndarray of shape (`n_iter_`,)
        Each epoch's mean loss. The second is empty if no rows were held out.

    See Also
    --------
    skcalib.ensemble.EnsembleClassifier : Makes a deep ensemble of this network.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from skcalib.neural_network import NeuralClassifier
    >>> X, y = load_wine(return_X_y=True)
    >>> model = NeuralClassifier(inference="dropout", max_epochs=30, random_state=0)
    >>> model.fit(X[::2], y[::2]).score(X[1::2], y[1::2]) > 0.9
    True
    >>> model.predict_members(X[:4]).shape
    (30, 4, 3)
    """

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
            The labels.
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
        warn_of_column_target(y)
        classes, codes = read_labels(y, "y", read_weights(sample_weight))
        rows = self._read_rows(X, codes.astype(np.int64), sample_weight, groups)
        if len(present := np.unique(rows[1])) < 2:
            raise ValueError(
                f"y has only one class with any weight, {listing(classes[present])}. "
                "A classifier needs rows of at least two."
            )
        self.classes_ = classes
        self._fit_network(rows, Categorical(len(classes)))
        return self

    def _member_proba(self, X: Any) -> Iterator[np.ndarray]:
        for logits in self._member_outputs(X, self._logits):
            yield softmax(logits, axis=-1)

    def _logits(self, outputs: Any) -> Any:
        return Categorical(len(self.classes_)).logits(outputs)

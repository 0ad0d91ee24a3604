"""Histograms of predictive entropy."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np

from skcalib._inputs._models import by_name, side_by_side
from skcalib._inputs._options import check_count, check_flag
from skcalib._inputs._regression import read_numbers, weigh_rows
from skcalib._meta._responses import Responses
from skcalib.metrics import predictive_entropy
from skcalib.plot._base import Display, for_each
from skcalib.plot._canvas import (
    draw_band,
    draw_legend,
    draw_series,
    label_axes,
    start_at_zero,
)


class EntropyDisplay(Display):
    """Histograms of how uncertain the predictions are.

    On rows unlike those it was fitted on, a model that knows its limits moves to the
    right. The sets of rows need no labels, and may differ in size.

    Parameters
    ----------
    entropy : array-like of shape (n_samples,), or dict of them
        In nats, from :func:`~skcalib.metrics.predictive_entropy` or a part of
        :func:`~skcalib.metrics.decompose_uncertainty`. The keys of a dict name its
        models or its sets of rows.
    sample_weight : array-like of shape (n_samples,), or dict of them, default=None
        Weights of the rows.
    n_classes : int, default=None
        The axis ends at the largest entropy that so many classes allow. By default it
        ends at the largest one given.
    name : str, default=None
        The name of a single histogram.

    Attributes
    ----------
    lines_ : list of matplotlib Line2D
        The outline of each histogram: the bins' edges, and their shares of the rows.
    areas_ : list of matplotlib Collection
        The shading below each.
    legend_, ax_, figure_ : as in RiskCoverageDisplay

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> from skcalib.plot import EntropyDisplay
    >>> y_proba = {"familiar": [0.01, 0.99, 0.98, 0.5], "foreign": [0.4, 0.5]}
    >>> display = EntropyDisplay.from_predictions(
    ...     y_proba, n_bins=2, ax=Figure().add_subplot()
    ... )
    >>> [line.get_ydata()[:2] for line in display.lines_]
    [array([0.75, 0.25]), array([0., 1.])]
    """

    def __init__(
        self,
        entropy: Any,
        *,
        sample_weight: Any = None,
        n_classes: int | None = None,
        name: str | None = None,
    ) -> None:
        self.entropy = entropy
        self.sample_weight = sample_weight
        self.n_classes = n_classes
        self.name = name

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: Any,
        *,
        predict_params: dict[str, Any] | None = None,
        name: str | None = None,
        ax: Any = None,
        **kwargs: Any,
    ) -> Self:
        """Draw the entropy of what a fitted classifier predicts for ``X``.

        Parameters
        ----------
        estimator : classifier, or dict of them
            Fitted, with ``predict_proba``. The keys of a dict name its models.
        X : array-like of shape (n_samples, n_features), or dict of them
            The rows. The keys of a dict name its sets, such as "test" and "foreign".
        predict_params : dict, default=None
            Keywords for ``predict_proba``.
        name : str, default=None
            The name of a single histogram. By default that of the model's class.
        ax : as in RiskCoverageDisplay.from_predictions
        **kwargs : dict
            Options of :meth:`from_predictions`.

        Returns
        -------
        EntropyDisplay
            The Display, drawn.
        """

        def predict(pair: tuple) -> Any:
            return Responses(pair[0], pair[1], params=predict_params).y_proba

        if isinstance(estimator, Mapping) and isinstance(X, Mapping):
            pairs = {
                f"{model}, {rows}": (estimator[model], X[rows])
                for model in estimator
                for rows in X
            }
        else:
            pairs = side_by_side(estimator=estimator, X=X)
        if name is None and not isinstance(pairs, Mapping):
            name = type(estimator).__name__
        y_proba = for_each(pairs, "predictions", predict)
        return cls.from_predictions(y_proba, name=name, ax=ax, **kwargs)

    @classmethod
    def from_predictions(
        cls,
        y_proba: Any,
        *,
        sample_weight: Any = None,
        name: str | None = None,
        ax: Any = None,
        **kwargs: Any,
    ) -> Self:
        """Draw the entropy of predicted probabilities.

        Parameters
        ----------
        y_proba : array-like of shape (n_samples,) or (n_samples, n_classes), or dict
            The predicted probabilities. The keys of a dict name its models or sets.
        sample_weight : array-like of shape (n_samples,), or dict of them, default=None
            Weights of the rows.
        name : str, default=None
            The name of a single histogram.
        ax : as in RiskCoverageDisplay.from_predictions
        **kwargs : dict
            Options of :meth:`plot`.

        Returns
        -------
        EntropyDisplay
            The Display, drawn.
        """
        entropy = for_each(y_proba, "y_proba", predictive_entropy)
        shapes = map(np.shape, by_name(y_proba, name, "y_proba").values())
        n_classes = max(max((2, *shape[1:])) for shape in shapes)
        display = cls(
            entropy, sample_weight=sample_weight, n_classes=n_classes, name=name
        )
        return display.plot(ax, **kwargs)

    def plot(
        self,
        ax: Any = None,
        *,
        n_bins: int = 30,
        log: bool = False,
        legend: bool | str = True,
        **line_kwargs: Any,
    ) -> Self:
        """Draw the histograms.

        Parameters
        ----------
        ax : as in RiskCoverageDisplay.from_predictions
        n_bins : int, default=30
            The number of bins, which all histograms share.
        log : bool, default=False
            Whether the shares are on a logarithmic axis, which shows the tails.
        legend : bool or str, default=True
            Whether to draw a legend, or its place, such as "lower right".
        **line_kwargs : dict
            Properties of the outlines, such as ``color``.

        Returns
        -------
        EntropyDisplay
            This Display.
        """
        n_bins, log = check_count(n_bins, "n_bins"), check_flag(log, "log")

        def read(pair: tuple) -> tuple[np.ndarray, np.ndarray | None]:
            return weigh_rows(read_numbers(pair[0], "entropy"), "entropy", pair[1])

        pairs = side_by_side(entropy=self.entropy, sample_weight=self.sample_weight)
        samples = by_name(for_each(pairs, "entropy", read), self.name, "entropy")
        start = min(min(float(values.min()) for values, _ in samples.values()), 0)
        end = max(float(values.max()) for values, _ in samples.values())
        if self.n_classes is not None:
            end = max(end, np.log(check_count(self.n_classes, "n_classes", 2)))
        ends = start, end if end > start else start + 1

        ax = self._start(ax)
        self.lines_, self.areas_ = [], []
        for name, (values, weights) in samples.items():
            totals, edges = np.histogram(
                values.astype(float), n_bins, ends, weights=weights
            )
            shares = np.append(totals, totals[-1]) / totals.sum()
            line = draw_series(
                ax, edges, shares, name, line_kwargs, drawstyle="steps-post"
            )
            self.lines_.append(line)
            alpha = 0.3 / max(len(samples), 2)
            self.areas_.append(
                draw_band(ax, edges, 0, shares, line, step="post", alpha=alpha)
            )
        ax.margins(x=0)
        if log:
            ax.set_yscale("log")
        else:
            start_at_zero(ax)
        label_axes(ax, "Entropy (nats)", "Share of rows")
        self.legend_ = draw_legend(ax, legend)
        return self

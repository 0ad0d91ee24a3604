"""A scorer that scikit-learn's searches can call, pickle and route weights to."""

from collections.abc import Callable
from typing import Any, Self

from numpy.typing import ArrayLike
from sklearn import get_config
from sklearn.utils.metadata_routing import MetadataRequest

# Called as loss(estimator, X, y_true, subgroups, sample_weight=..., **metric_params).
EstimatorLoss = Callable[..., float]


class Scorer:
    """The negative of a loss, so that greater is better."""

    def __init__(self, name: str, loss: EstimatorLoss, params: dict[str, Any]) -> None:
        self._name = name
        self._loss = loss
        self._params = params
        self._weight_request: bool | str | None = None

    def __call__(
        self,
        estimator: Any,
        X: Any,
        y_true: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        subgroups: ArrayLike | None = None,
    ) -> float:
        """Score a fitted estimator on the given rows."""
        return -self._loss(
            estimator, X, y_true, subgroups, sample_weight=sample_weight, **self._params
        )

    def __repr__(self) -> str:
        params = "".join(f", {key}={value!r}" for key, value in self._params.items())
        return f"get_scorer({self._name!r}{params})"

    def set_score_request(self, *, sample_weight: bool | str | None) -> Self:
        """Say whether, or under which name, routed weights are passed to the scorer."""
        if not get_config()["enable_metadata_routing"]:
            raise RuntimeError(
                "set_score_request needs metadata routing. Turn it on with "
                "sklearn.set_config(enable_metadata_routing=True)."
            )
        self._weight_request = sample_weight
        return self

    def get_metadata_routing(self) -> MetadataRequest:
        """Return the metadata that the scorer asks for."""
        request = MetadataRequest(owner=repr(self))
        request.score.add_request(param="sample_weight", alias=self._weight_request)
        request.score.add_request(param="subgroups", alias=True)
        return request

    def _accept_sample_weight(self) -> bool:
        # A weighted multi-metric search calls this when routing is off.
        return True

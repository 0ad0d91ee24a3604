"""A model's development data, and the refits of the model on parts of it."""

import sys
from collections.abc import Iterable, Iterator
from typing import Any, Self

import numpy as np
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.utils.parallel import Parallel

from skcalib._censoring._predictions import check_event_labels, read_risks
from skcalib._inputs._categories import factorize, listing
from skcalib._inputs._horizon import HorizonOutcome
from skcalib._inputs._labels import find_pos_label
from skcalib._inputs._weights import read_groups, take_rows
from skcalib._measures._line_fit import has_both
from skcalib._meta._class_scores import aligned_scores
from skcalib._meta._rows import select_features, select_params
from skcalib._meta._wrapper import EstimatorWrapper
from skcalib.model_selection._resamples import keep_copies_together


class Development(EstimatorWrapper):
    """The checked arguments of a fit. It is a wrapper so that metadata is routed."""

    def __init__(self, estimator: Any, cv: Any, pos_label: Any) -> None:
        self.estimator = estimator
        self.cv = cv
        self.pos_label = pos_label

    def fit(
        self, X: Any, y: Any, sample_weight: Any, groups: Any, **params: Any
    ) -> Self:
        """Read the data, and fit nothing yet."""
        if isinstance(self.estimator, FrozenEstimator):
            raise TypeError(
                "A FrozenEstimator is not refitted, so it would show no optimism. "
                "Pass the estimator itself, or judge new rows with estimate_measures."
            )
        self.training = self._read_class_training(X, y, sample_weight, groups, params)
        weights, self.groups = self.training.weights, read_groups(groups)
        n_rows = len(self.training.y)
        self.rows = np.arange(n_rows) if weights is None else np.flatnonzero(weights)
        if isinstance(y, HorizonOutcome) or self.training.follow_up is not None:
            check_event_labels(self.pos_label, None, (), "y")
        self.classes = factorize(self.training.y[self.rows], "y").levels
        if len(self.classes) < 2:
            raise ValueError("y has the same outcome in every row. A model needs both.")
        if self.pos_label is None and len(self.classes) > 2:
            raise ValueError(
                f"y has the classes {listing(self.classes)}. Pass pos_label to judge "
                "one against the rest."
            )
        label = self.classes[1] if self.pos_label is None else self.pos_label
        self.positive = find_pos_label(self.classes, label)
        self.events = (self.training.y == self.classes[self.positive]).view(np.uint8)
        return self

    def has_both(self, rows: np.ndarray) -> bool:
        """Tell whether a model could learn from these rows."""
        return has_both(self.events[rows])

    def risks(
        self, train: np.ndarray, test: np.ndarray, is_drawn: bool = False
    ) -> np.ndarray:
        """Predict ``test`` by a clone fitted on ``train``, which may be a resample."""
        model, data = clone(self.estimator), self.training
        if is_drawn:
            keep_copies_together(model, train)
        params = select_params(data.routed.fit, train, len(data.y))
        X, new_X = (select_features(model, data.X, own, train) for own in (train, test))
        model.fit(X, data.target[train], **params)
        if not hasattr(model, "predict_proba"):  # a stack knows only once fitted
            raise TypeError(
                f"{type(model).__name__} has no predict_proba. Wrap a "
                "classifier in RecalibratedClassifier, or a survival model in "
                "HorizonClassifier."
            )
        both = aligned_scores(
            model, new_X, method="predict_proba", classes=self.classes
        )
        return both[:, self.positive].astype(np.float64)

    def sample(self, rows: np.ndarray) -> tuple[Any, dict[str, Any]]:
        """Return some rows' outcome, and the keywords for their weights and groups."""
        follow_up = self.training.follow_up
        design = {
            "sample_weight": take_rows(self.training.weights, rows),
            "groups": take_rows(self.groups, rows),
        }
        return (self.events if follow_up is None else follow_up)[rows], design

    def judged(self, rows: np.ndarray, risks: np.ndarray) -> Any:
        """Return some rows beside their predictions, as measures take them."""
        y, design = self.sample(rows)
        return read_risks(y, risks, labels=[0, 1], **design)


def refit(
    tasks: Iterable[Any], n_tasks: int, n_jobs: int | None, verbose: bool
) -> Iterator[Any]:
    """Yield the tasks' results in order, so that few predictions are held at once."""
    done = 0
    try:
        for result in Parallel(n_jobs=n_jobs, return_as="generator")(tasks):
            done += 1
            if verbose:
                end = "\n" if done == n_tasks else ""
                line = f"\rRefitted {done:,} of {n_tasks:,}"
                print(line, end=end, file=sys.stderr, flush=True)
            yield result
    except Exception as error:
        error.add_note(
            "The model was fitted on all rows, but failed on a resample of them. That "
            "can lack a rare category or outcome, which each step must allow for."
        )
        raise

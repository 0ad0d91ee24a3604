"""Every estimator that wraps another, and every function that asks a fitted one."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from skcalib import conformal, ensemble, recalibration


class Wrapper(NamedTuple):
    name: str
    classifies: bool
    build: Callable
    method: str

    def answers(self, model, X):
        """Return all that a fitted wrapper says of the rows, side by side."""
        names = {self.method, "predict", "predict_proba"}
        found = [getattr(model, n)(X) for n in sorted(names) if hasattr(model, n)]
        assert all(type(answer) is np.ndarray for answer in found)
        return np.column_stack(found).astype(float)


def _recalibrated(model, **options):
    scaling = recalibration.PlattScaling()
    return recalibration.RecalibratedClassifier(model, scaling, cv=2, **options)


def _recalibrated_ensemble(model):
    return recalibration.RecalibratedRegressor(_members(model), cv=2)


_seeded = partial(partial, random_state=0)
_bootstrapped = partial(_seeded, n_members=2, bootstrap=True)
_members = _bootstrapped(ensemble.EnsembleRegressor)
_sets = _seeded(conformal.ConformalClassifier, confidence_level=0.8)
_intervals = _seeded(conformal.ConformalRegressor, confidence_level=0.8)
_abstaining = partial(_seeded, risk=0.45, confidence_level=0.5)

CLASSIFIERS = [
    Wrapper(name, True, build, method)
    for name, build, method in [
        ("recalibrated", _recalibrated, "predict_proba"),
        ("folds", partial(_recalibrated, ensemble=True), "predict_proba"),
        ("scores", partial(recalibration.ClassifierScores, cv=2), "transform"),
        ("sets", _sets, "predict_set"),
        ("selective", _abstaining(conformal.SelectiveClassifier), "accept"),
        ("ensemble", _bootstrapped(ensemble.EnsembleClassifier), "predict_proba"),
    ]
]
REGRESSORS = [
    Wrapper(name, False, build, method)
    for name, build, method in [
        ("recalibrated-std", _recalibrated_ensemble, "predict_interval"),
        (
            "spread",
            partial(recalibration.RecalibratedRegressor, cv=2),
            "predict_interval",
        ),
        ("intervals", _intervals, "predict_interval"),
        ("cv+", partial(_intervals, method="cv+", cv=2), "predict_interval"),
        ("tolerant", _abstaining(conformal.SelectiveRegressor, tolerance=2), "accept"),
        ("mixture", _members, "predict"),
    ]
]
WRAPPERS = CLASSIFIERS + REGRESSORS


def name_of(wrapper):
    return wrapper.name

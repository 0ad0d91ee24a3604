"""Calibration within each subgroup."""

import warnings
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from skcalib._censoring._predictions import CensoredPredictions
from skcalib._inference._design import read_tail
from skcalib._inputs._categories import Categories
from skcalib._inputs._lazy import compute_together
from skcalib._inputs._options import check_flag
from skcalib._inputs._predictions import Predictions
from skcalib._measures._strata import read_features
from skcalib._measures._subgroup_table import SubgroupCalibration
from skcalib._measures._subgroups import SubgroupJudge, repeating_the_labels
from skcalib._numerics._binning import read_binning
from skcalib.verification._forecasts import (
    read_forecasts,
    read_interval_level,
)


def subgroup_calibration(
    y_true: ArrayLike,
    y_proba: ArrayLike | None = None,
    subgroups: Any = "class",
    *,
    y_pred: ArrayLike | None = None,
    y_std: ArrayLike | None = None,
    y_interval: ArrayLike | None = None,
    interval_level: float | None = None,
    n_bands: Any = "auto",
    confidence_level: float = 0.9,
    simultaneous: bool = True,
    kind: str = "auto",
    n_bins: int = 15,
    strategy: str = "quantile",
    groups: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    pos_label: Any = None,
    labels: ArrayLike | None = None,
) -> SubgroupCalibration:
    """Estimate the calibration error of each subgroup, and name the worst.

    Errors in opposite directions cancel, so a model can be calibrated overall and
    wrong for everyone. A classifier's subgroups each get :func:`calibration_interval`,
    on bins of their own, and the combined :func:`calibration_test`, which lifts its
    lower end from 0 and says in which direction the model errs. A regressor's are
    judged by how far the coverage of its intervals is from their level, which assumes
    nothing about the residuals.

    Parameters
    ----------
    y_true : array-like of shape (n_samples,)
        The observed labels or targets.
    y_proba : array-like of shape (n_samples,) or (n_samples, n_classes), default=None
        A classifier's probabilities. With ``y_std``, this place can hold ``y_pred``.
    subgroups : array-like, dict, data frame or {"class", "predicted"}, default="class"
        Each row's subgroup, or several such features by name. Missing values form a
        level. "class" judges each class's column against the rest, and "predicted"
        the rows predicted as each class. Never pass the true label: rows selected by
        their outcome make a perfect model look miscalibrated.
    y_pred, y_std : array-like of shape (n_samples,), default=None
        A regressor's means and standard deviations, whose central normal intervals
        are judged.
    y_interval : array-like of shape (n_samples, 2), default=None
        A regressor's intervals, instead.
    interval_level : float, default=None
        The coverage that those intervals claim. ``y_interval`` needs it; for
        ``y_std`` the default is 0.9.
    n_bands : int, list of float, "auto", None or dict of those, default="auto"
        Cut a numeric feature with more values than this into so many quantile bands.
        "auto" takes quartiles of a feature with over 20 values, unless all are whole
        numbers, which may be codes. None never cuts. A list holds cut points, each of
        which begins a band. A dict sets it by feature, as in ``{"age": [45, 65]}``.
    confidence_level : float, default=0.9
        The level of the intervals.
    simultaneous : bool, default=True
        Whether the level holds for all subgroups together, by Bonferroni's correction
        over the features, and then over each one's levels. Without it, the worst of
        many calibrated subgroups often looks miscalibrated.
    kind : as in calibration_interval
    n_bins : int, default=15
        The most bins in a subgroup. A small one gets one bin for every 10 rows.
    strategy : {"quantile", "uniform", "distinct"}, default="quantile"
        Bins of equal weight, bins of equal width, or one bin for each distinct value.
    groups, sample_weight, pos_label, labels : as in calibration_interval

    Returns
    -------
    SubgroupCalibration
        With ``subgroups``, ``worst`` and ``overall``.

    Examples
    --------
    A regressor that states the same uncertainty for everyone:

    >>> import numpy as np
    >>> from skcalib.verification import subgroup_calibration
    >>> age = np.arange(20, 80).repeat(50)
    >>> y_true = np.random.default_rng(0).normal(120, age / 4)
    >>> result = subgroup_calibration(
    ...     y_true,
    ...     y_pred=np.full(3000, 120),
    ...     y_std=np.full(3000, 13),
    ...     subgroups={"age": age},
    ...     n_bands=3,
    ... )
    >>> result.worst.name, result.worst.observed < 0.85
    ('age: 60 to 79', True)
    """
    read_tail(confidence_level)
    simultaneous = check_flag(simultaneous, "simultaneous")
    n_bins, strategy = read_binning(n_bins, strategy)
    subgroups, *arrays = compute_together(
        subgroups, y_true, y_proba, y_pred, y_std, y_interval, groups, sample_weight
    )
    rows = read_forecasts(arrays, pos_label, labels, kind)
    level = read_interval_level(interval_level, rows)
    judge = SubgroupJudge(confidence_level, n_bins, level, strategy, simultaneous)
    if not isinstance(subgroups, str):
        n_rows = np.shape(arrays[0])[0]
        features = read_features(subgroups, n_bands, n_rows, rows.rows, rows.weights)
        for name in repeating_the_labels(rows, features):
            warnings.warn(
                f"subgroups{'' if name is None else f'[{name!r}]'} repeats y_true. "
                "Rows selected by their outcome make even a perfect model look "
                'miscalibrated. Pass subgroups="class" or "predicted" instead.',
                stacklevel=2,
            )
        return judge.by_feature(rows, features).result
    if isinstance(rows, CensoredPredictions):
        raise ValueError(
            f"subgroups={subgroups!r} is not for a censored outcome, which has one "
            "event. Pass each row's subgroup, or use calibration_interval for all rows."
        )
    if subgroups not in ("class", "predicted") or not isinstance(rows, Predictions):
        raise ValueError(
            "subgroups must hold each row's subgroup, or for a classifier be 'class' "
            f"or 'predicted'; got {subgroups!r}. Pass the column itself, not its name."
        )
    if subgroups == "class":
        return judge.by_class(rows, rows.classes.tolist()).result
    predicted = Categories(rows.classes, rows.matrix().argmax(axis=1))
    return judge.by_feature(rows, {"predicted": predicted}).result

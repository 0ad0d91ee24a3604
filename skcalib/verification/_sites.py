"""A model's performance in each site, pooled as in a meta-analysis."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import ArrayLike

from skcalib._censoring._predictions import Risks, read_risks
from skcalib._censoring._strata import NotFollowedError
from skcalib._inference._cautions import with_caution
from skcalib._inference._design import read_tail
from skcalib._inference._intervals import LEAST_UNITS, Estimate
from skcalib._inference._wording import count, percent
from skcalib._inputs._arrays import check_same_length
from skcalib._inputs._horizon import had_event
from skcalib._inputs._lazy import compute_together
from skcalib._inputs._predictions import Predictions
from skcalib._inputs._subgroups import read_subgroups
from skcalib._measures._assessment import Assessment
from skcalib._meta._rows import rows_by_code
from skcalib.verification._estimates import MeasureEstimate, MeasureEstimates
from skcalib.verification._random_effects import fit_random_effects, predictive_bounds
from skcalib.verification._site_effects import OWN_SCALE, Effect, site_effect

_FEW_EVENTS = 10
_ENDS = ["value", "low", "high", "prediction_low", "prediction_high"]
_ENDS += ["cautious_low", "cautious_high"]


@dataclass(frozen=True)
class SiteEstimate:
    """One measure in one site.

    Attributes
    ----------
    site : object
        The site's name; None for the rows that have none.
    n_rows, n_events : int
        Its rows, and the events that were seen in them.
    value, low, high : float
        As from :func:`estimate_measures` on its rows; NaN where they allow none.
    standard_error : float
        On the pooled scale: the log of the ratio, and the logit of the AUC.
    weight : float
        Its share in the pooled estimate; 0 if it was left out.
    note : str or None
        Why it was left out or corrected, or why a number is NaN.

    Examples
    --------
    >>> from skcalib.verification import pool_sites
    >>> pooled = pool_sites([0] * 20 + [0, 1] * 10, [0.3] * 40, ["a"] * 20 + ["b"] * 20)
    >>> pooled["observed_expected_ratio"].sites[0].note
    'Pooled with half an event and half a non-event added: no events.'
    """

    site: Any
    n_rows: int
    n_events: int
    value: float
    low: float
    high: float
    standard_error: float
    weight: float
    note: str | None


@dataclass(frozen=True)
class PooledEstimate(MeasureEstimate):
    """A measure in the average site, and its range in a new one. Prints as a sentence.

    Attributes
    ----------
    name, confidence_level, note : str, float, str or None
        As in :class:`MeasureEstimate`.
    value, low, high : float
        The pooled estimate and its confidence interval, which needs two sites.
    prediction_low, prediction_high : float
        The usual interval for the true value in a new site, which needs three. It is
        too narrow on average unless the sites clearly differ.
    cautious_low, cautious_high : float
        The same, allowing for the uncertainty of ``tau2``. It errs on the wide side.
    tau2 : float
        The variance of the sites' true values, on the pooled scale.
    i2 : float
        The share, from 0 to 1, of the estimates' variance that is not chance.
    n_sites : int
        The number of sites that were pooled.
    sites : tuple of SiteEstimate
        Each site's own estimate. ``pandas.DataFrame`` takes it.

    Examples
    --------
    >>> from skcalib.verification import pool_sites
    >>> y_true, site = [0, 1] * 20 + [0, 0, 0, 1] * 5, [1] * 20 + [2] * 20 + [3] * 20
    >>> pool_sites(y_true, [0.4] * 60, site)["observed_expected_ratio"].n_sites
    3
    """

    prediction_low: float
    prediction_high: float
    cautious_low: float
    cautious_high: float
    tau2: float
    i2: float
    n_sites: int
    sites: tuple[SiteEstimate, ...] = field(repr=False)

    def __str__(self) -> str:
        text = MeasureEstimate.__str__(replace(self, note=None))
        usual, cautious = self._new_site()
        if usual:
            text += f" In a new site: {usual}, or cautiously {cautious}."
        return with_caution(text, self.note)

    def _new_site(self) -> list[str]:
        usual = replace(self, low=self.prediction_low, high=self.prediction_high)
        cautious = replace(self, low=self.cautious_low, high=self.cautious_high)
        return [usual._texts()[1], cautious._texts()[1]]


class PooledSites(MeasureEstimates):
    """A read-only mapping of :class:`PooledEstimate` by name. Prints as a table.

    Parameters
    ----------
    estimates : iterable of PooledEstimate
        The rows of the table.
    caption : str
        The sentence above it.
    caution : str, default=None
        Why the level is only approximate for these sites. Also an attribute.

    Examples
    --------
    >>> from skcalib.verification import pool_sites
    >>> list(pool_sites([0, 1], [0.4, 0.7], ["a", "b"], measures="roc_auc_score"))
    ['roc_auc_score']
    """

    def __getitem__(self, name: str) -> PooledEstimate:
        return cast(PooledEstimate, super().__getitem__(name))

    def _cells(self) -> list[list[str]]:
        cells = [["", "pooled", "interval", "new site", "cautious", "I2"]]
        for name in self:
            own = self[name]
            i2 = "" if math.isnan(own.i2) else f"{own.i2:.0%}"
            cells.append([name, *own._texts(), *own._new_site(), i2])
        return cells


def pool_sites(
    y_true: ArrayLike,
    y_proba: ArrayLike,
    sites: ArrayLike,
    *,
    measures: str | Sequence[str] | None = None,
    confidence_level: float = 0.9,
    groups: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    pos_label: Any = None,
    labels: ArrayLike | None = None,
) -> PooledSites:
    """Pool each site's calibration and AUC, and predict those of a new site.

    The intercept, the slope, the log of observed over expected and the logit of the
    AUC each get a random-effects model, fitted by REML. The confidence interval is
    Hartung and Knapp's. The prediction interval of k sites has k - 2 degrees of
    freedom, and takes the variance between them as known. Beside it stands a cautious
    one, which integrates over that variance, with a flat prior on its root.

    Parameters
    ----------
    y_true : array-like of shape (n_samples,)
        The observed labels, or those of :func:`~skcalib.survival.at_horizon`. Each
        site has its own estimate of the censoring.
    y_proba : array-like of shape (n_samples,) or (n_samples, n_classes)
        The predicted risks.
    sites : array-like of shape (n_samples,)
        Each row's hospital, region or study.
    measures : str or sequence of str, default=None
        By default all of ``"observed_expected_ratio"``, ``"calibration_intercept"``,
        ``"calibration_slope"`` and ``"roc_auc_score"``.
    confidence_level : float, default=0.9
        The level of the confidence and prediction intervals.
    groups : array-like of shape (n_samples,), default=None
        Rows that depend on each other within a site, such as a patient's visits.
    sample_weight : as in calibration_interval
    pos_label, labels : as in estimate_measures

    Returns
    -------
    PooledSites
        For each name a ``value``, ``low`` and ``high``, ``prediction_low`` and
        ``prediction_high``, ``tau2``, ``i2``, and the ``sites``' own estimates.

    Notes
    -----
    A site with no events, or only events, enters the ratio and the intercept with half
    a row of each outcome added. It has no slope or AUC. A site of fewer than 10 rows,
    or whose estimate or standard error does not exist, is listed but not pooled. Each
    ``note`` counts such sites.

    A site's standard errors are the binomial one for the ratio, the logistic fit's,
    and DeLong's. With weights, groups or censoring they come from the rows' influences.

    Examples
    --------
    >>> import numpy as np
    >>> from skcalib.datasets import make_binary_predictions
    >>> from skcalib.verification import pool_sites
    >>> data = make_binary_predictions(6000, slope=0.8, random_state=0)
    >>> pooled = pool_sites(data.y_true, data.y_proba, np.arange(6000) % 12)
    >>> slope = pooled["calibration_slope"]
    >>> slope.prediction_low < 0.8 < slope.prediction_high
    True
    """
    read_tail(confidence_level)
    names = list(OWN_SCALE) if measures is None else np.atleast_1d(measures).tolist()
    if not names or not set(names) <= set(OWN_SCALE):
        raise ValueError(f"measures must name some of {list(OWN_SCALE)}; got {names}.")
    y_true, y_proba, sites, groups, sample_weight = compute_together(
        y_true, y_proba, sites, groups, sample_weight
    )
    rows = read_risks(
        y_true, y_proba, sample_weight, pos_label, labels, "binary", groups
    ).numbered()
    levels, codes = read_subgroups(sites, "sites")
    check_same_length(y_true=cast(Any, y_true), sites=codes)
    codes = codes if rows.rows is None else codes[rows.rows]
    members = rows_by_code(codes)
    if rows.groups is not None and not any(
        np.ptp(rows.groups[own]) for own in members.values()
    ):
        rows = replace(rows, groups=None)  # the sites' own effects allow for these
    level, site_names = float(confidence_level), levels.tolist()
    found = [
        _assess(site_names[code], rows.take(own), names, level)
        for code, own in members.items()
    ]
    caption = (
        f"Pooled over {count(len(found), 'site')} ({count(len(rows), 'row')}), with "
        f"{percent(level)} confidence and prediction intervals."
    )
    pooled = [_pool(name, found, level) for name in names]
    return PooledSites(pooled, caption, _caution(found))


class _Site(NamedTuple):
    name: Any
    n_rows: int
    n_events: int
    estimates: dict[str, Estimate]
    effects: dict[str, Effect]


def _assess(site: Any, rows: Risks, names: list[str], level: float) -> _Site:
    happened = rows.codes if isinstance(rows, Predictions) else had_event(rows.outcome)
    found, left_out = Assessment(rows, level), "no name" if site is None else None
    try:
        estimates = {name: found.estimate(name) for name in names}
    except NotFollowedError:
        estimates = dict.fromkeys(names, Estimate())
        left_out = "nobody followed to the horizon"
    effects = {
        name: Effect(remark=left_out) if left_out else site_effect(found, name)
        for name in names
    }
    return _Site(site, len(rows), int(np.count_nonzero(happened)), estimates, effects)


def _pool(name: str, sites: list[_Site], level: float) -> PooledEstimate:
    effects = [site.effects[name] for site in sites]
    values, variances = np.array([effect[:2] for effect in effects]).T
    used = ~np.isnan(values)
    n_used, shares = int(used.sum()), used.astype(float)
    ends, tau2, i2 = np.full(len(_ENDS), np.nan), math.nan, math.nan
    values, variances, tail = values[used], variances[used], read_tail(level)
    if n_used == 1:
        ends[0] = values[0]
    if n_used > 1:
        fit = fit_random_effects(values, variances)
        mean, error, tau2, i2, shares[used] = fit
        ends[:3] = mean + error.margin(tail) * np.array([0, -1, 1])
    if n_used > 2:
        ends[3:5] = mean + fit.new_effect().margin(tail) * np.array([-1, 1])
        ends[5:] = predictive_bounds(values, variances, tail)
    with np.errstate(over="ignore"):
        own_ends = OWN_SCALE[name](ends).tolist()
    counts = Counter((_action(one), one.remark) for one in effects if one.remark)
    cases = defaultdict(list)
    for (action, remark), number in sorted(counts.items()):
        cases[action].append(f"{count(number, 'site')} with {remark}")
    notes = [f"{action}: {', '.join(own)}." for action, own in cases.items()]
    if 0 < n_used < 3:
        notes.append("An interval needs 2 sites, and a prediction interval 3.")
    return PooledEstimate(
        name=name,
        confidence_level=level,
        note=" ".join(notes) or None,
        tau2=float(tau2),
        i2=i2,
        n_sites=n_used,
        sites=tuple(map(partial(_site_estimate, name), sites, shares.tolist())),
        **dict(zip(_ENDS, own_ends, strict=True)),
    )


def _action(effect: Effect) -> str:
    if math.isnan(effect.value):
        return "Left out"
    return "Pooled with half an event and half a non-event added"


def _site_estimate(name: str, site: _Site, share: float) -> SiteEstimate:
    own, effect = site.estimates[name], site.effects[name]
    note = f"{_action(effect)}: {effect.remark}." if effect.remark else own.remarks()
    error = math.sqrt(effect.variance)
    return SiteEstimate(*site[:3], *own.as_floats(), error, share, note)


def _caution(sites: list[_Site]) -> str | None:
    """Warn where estimates and their variances move together, which biases the pool."""
    rarer = [
        min(site.n_events, site.n_rows - site.n_events)
        for site in sites
        if site.n_rows >= LEAST_UNITS
    ]
    n_small = sum(number < _FEW_EVENTS for number in rarer)
    if 4 * n_small <= len(rarer):
        return None
    return (
        f"An outcome has fewer than {_FEW_EVENTS} rows in {count(n_small, 'site')}. "
        "Such sites weigh more where chance gave them more events, which biases the "
        "pooled values. Join small sites."
    )

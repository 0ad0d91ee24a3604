"""What reports on an event and on many classes have in common."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from skcalib._censoring._predictions import Risks, as_target
from skcalib._inference._combined import combined_test
from skcalib._inference._unbinned import cutoff_bounds, l2_bounds
from skcalib._inference._wording import percent
from skcalib._inputs._arrays import as_floats
from skcalib._inputs._labels import name_columns, read_labels
from skcalib._inputs._predictions import (
    METRIC_NAMES,
    proba_of_label,
    read_predictions,
)
from skcalib._measures._assessment import Assessment
from skcalib._measures._measure import Measure
from skcalib._measures._subgroups import alarm_level, lifted
from skcalib._measures._table import paired_measures
from skcalib._numerics._averages import weighted_mean
from skcalib.metrics import reliability_curve
from skcalib.plot import ReliabilityDisplay
from skcalib.recalibration import AutoRecalibrator, PlattScaling
from skcalib.report._analysis._cohort import CohortReader, Entry, Models
from skcalib.report._outcome import Outcome
from skcalib.report._render._figures import Figure, Painter, Panel
from skcalib.report._render._methods import decision_rule
from skcalib.report._render._phrases import label_text, share
from skcalib.report._summary import Measures, ModelSummary, Settings, Summary
from skcalib.verification import reliability_band

_HISTOGRAM_BINS = 10_000
_ERROR = "calibration_error"
SMOOTHED = "smoothed by a Gaussian kernel"
SQUARE, SMALL = (4.5, 4.9), (3.1, 3.4)


def read_classifiers(
    reader: CohortReader, y_proba: Any, pos_label: Any, labels: Any
) -> Models:
    """Read one model's probabilities, or a dict of them."""
    described: list[tuple[str, tuple, Any]] = []

    def read(values: Any) -> Entry:
        proba = as_floats(values, "y_proba")
        absent = np.isnan(proba).reshape(len(proba), -1).any(axis=1)
        proba = reader.filled(proba, absent, 1 / max(proba[0].size, 2), "y_proba")
        kind = "auto" if pos_label is None else "binary"
        y, weights = reader.y, reader.weights
        # Only the caller's own containers tell of the columns' names and order.
        given = read_labels(y, "y_true", weights), reader.y_true, values, proba[0].size
        named = name_columns(*given, labels, weights, METRIC_NAMES)[1]
        rows = read_predictions(y, proba, weights, pos_label, named, kind)
        classes = tuple(rows.classes.tolist())
        is_binary = rows.kind == "binary"
        event = classes[rows.positive] if is_binary else None
        described.append((rows.task, () if is_binary else classes, event))
        return reader.entry(rows.numbered(), absent)

    entries = reader.read_each(y_proba, "y_proba", y_proba, read)
    for name, other in zip(entries, described, strict=True):
        if other != described[0]:
            raise ValueError(
                f"The models {next(iter(entries))!r} and {name!r} in y_proba describe "
                "different classes. Give both a column for each class, and pass labels."
            )
    return Models(entries, *described[0])


class Classifier(Outcome):
    """Probabilities, of an event or of the likeliest class."""

    subgroup_measures = (
        *("observed_expected_ratio", "calibration_slope"),
        *("roc_auc_score", "accuracy_score"),
    )
    losses = ("brier_score_loss", "log_loss")
    unused_setting, subgroup_error = "interval_level", "the calibration error"
    axes: str  # what the reliability diagram shows
    discrimination: str  # how that was measured
    brier_score: str  # and the overall performance
    utility: tuple[str, ...] = ()

    def compared(self, task: str) -> list[Measure]:
        """Put the scores first, and then the measures that have an ideal."""
        return sorted(paired_measures(task), key=lambda m: (not m.better, not m.aspect))

    def describe(
        self, model: ModelSummary, found: Assessment, settings: Settings
    ) -> Any:
        rows, seen = found.rows, found.known().rows
        scores, events, weights = column = rows.judged()
        counts = replace(
            model.counts,
            n_events=int(np.count_nonzero(column.happened)),
            observed=min(weighted_mean(events, weights), 1.0),
            expected=weighted_mean(scores, weights),
            n_certain=int(np.count_nonzero((scores == 0) | (scores == 1))),
            n_certain_and_wrong=int(
                (proba_of_label(seen.proba, seen.codes) == 0).sum()
            ),
        )
        bounds = []
        if settings.tolerance is not None:
            bounds = [l2_bounds(rows, settings.n_bins, found.design.tail)]
            if bounds[0].decide(settings.tolerance) == "undecided":
                bounds.append(cutoff_bounds(rows, found.design.tail))
        curves = reliability(rows, settings)
        model = replace(model, counts=counts, curves=curves, certificates=tuple(bounds))
        return replace(model, measures=_tested(model.measures, found))

    def recalibrated(
        self, rows: Any, splits: Iterable[tuple[Any, np.ndarray]], update: str | None
    ) -> Any:
        proba = np.empty_like(rows.proba)
        for train, test in splits:
            given = train.proba, train.codes, train.weights, rows.classes
            if update is None:
                fit = AutoRecalibrator().fit(*given, train.groups)
            else:
                fit = PlattScaling(fit_slope=update != "intercept").fit(*given)
            proba[test] = fit.transform(rows.proba[test])
        return replace(rows, proba=proba, maxima=None)

    def means(self, observed: float, expected: float) -> list[str]:
        return [share(observed), share(expected)]

    def methods(self, summary: Summary) -> list[str]:
        settings = summary.settings
        smoother = "local logistic fits" if summary.revision > 2 else "local means"
        found = [
            self.discrimination,
            "Calibration was assessed with calibration curves, both binned and "
            f"smoothed ({smoother} under a Gaussian kernel of adaptive width), the "
            "ratio of observed to expected events, the calibration intercept (with the "
            "slope fixed at 1) and slope from logistic regression on the log-odds of "
            "the predictions, and the debiased root mean squared calibration error in "
            f"up to {settings.n_bins} quantile bins (Kumar, Liang and Ma, 2019), which "
            "estimates a lower bound on the true error.",
        ]
        if "e90" in summary.models[0].measures:
            found.append(
                "The distances from the predictions to a lowess curve were summarized "
                "by their mean (ICI), median (E50) and 90th percentile (E90), with "
                "conservative intervals."
            )
        if any(model.counts.n_certain for model in summary.models):
            found.append(
                "Predictions of exactly 0 or 1 were excluded from the intercept and "
                "slope only."
            )
        found += [
            f"Overall performance was measured by the log loss and {self.brier_score}, "
            "which was decomposed by isotonic regression (Dimitriadis, Gneiting and "
            "Jordan, 2021).",
            *self.utility,
            "Confidence intervals (CI) are two-sided at "
            f"{percent(settings.confidence_level)}. They are "
            f"{self.line_intervals(summary)}, Clopper-Pearson intervals for "
            "proportions, and inverted noncentral chi-squared tests for the "
            "calibration error. Other intervals "
            "use influence-function standard errors (for the AUC, DeLong's method) "
            "with Satterthwaite degrees of freedom, on the log or logit scale for "
            "bounded measures. Lower limits for the parts of the Brier score are "
            "cross-validated.",
            _rule(summary),
        ]
        if settings.tolerance is not None:
            found.append(
                f"A tolerance of {settings.tolerance:g} was tested against confidence "
                "bounds on the unbinned root mean squared error and, where those were "
                "inconclusive, on the largest net error over any range of predictions."
            )
        return found

    def line_intervals(self, summary: Summary) -> str:
        """Name the intervals of the logistic fit."""
        return (
            "Wald intervals for the slope and the intercept (with a sandwich variance "
            "if the slope differed from 1)"
        )

    def extras(self, painter: Painter, method: str) -> dict[str, Any]:
        """Return what else a panel of overlaid curves shows."""
        return {}

    def figures(self, painter: Painter) -> dict[str, list[Figure]]:
        forests = painter.forests("error", "Calibration error")
        curves = {model.name: model.curves for model in painter.models}
        if painter.overlaid:
            titles = {
                "smooth": "A. Gaussian kernel smoother",
                "binned": "B. In quantile bins",
            }
            layout, how = "pair", f"with pointwise {painter.level} confidence limits"
            panels = [
                Panel(
                    title,
                    SQUARE,
                    partial(
                        draw_reliability, curves, method, **self.extras(painter, method)
                    ),
                )
                for method, title in titles.items()
            ]
        else:
            layout, how = "grid", f"{SMOOTHED}, with pointwise {painter.level} bands"
            draw = partial(draw_reliability, legend=False)
            panels = [
                Panel(label_text(name), SMALL, partial(draw, {name: own}, "smooth"))
                for name, own in curves.items()
            ]
        caption = (
            f"{self.axes}, {how}. A calibrated model follows the diagonal; above it, "
            "predictions are too low. The histograms show where the predictions lie."
        )
        return {"subgroups": forests, "calibration": [Figure(caption, layout, panels)]}


def _tested(given: Measures, found: Assessment) -> Measures:
    """Let the combined test say which measures are firmly off."""
    test, measures = combined_test(found.rows, found.n_bins), dict(given)
    n_tests = 1 + ("marginal_calibration_error" in measures)
    level, error = alarm_level(found.confidence_level) / n_tests, given[_ERROR]
    if error.value is not None and error.low is not None:
        value, low = lifted(error.value, error.low, test, level)
        firm = error.firm or test.pvalue < level
        measures[_ERROR] = replace(error, value=value, low=low, firm=firm)
    parts = {"observed_expected_ratio": test.ratio, "calibration_slope": test.slope}
    for key, part in parts.items():
        firm = part.adjusted() < level and measures[key].excludes(1)
        measures[key] = replace(measures[key], firm=firm)
    return measures


def _rule(summary: Summary) -> str:
    if summary.revision < 2:
        tested = "observed/expected ratio, slope or calibration error"
        return decision_rule(tested, summary)
    level = percent(alarm_level(summary.settings.confidence_level))
    classes = ", and with the marginal error" if summary.study.classes else ""
    return (
        f"Miscalibration was declared by a combined test at the {level} level, which "
        "it shares among score tests of the observed/expected ratio, the slope, the "
        f"two together and the gaps in a few bins{classes}. Where it rejected, its "
        "bound on the gaps kept the lower limit of the calibration error above 0."
    )


def reliability(rows: Risks, settings: Settings) -> dict[str, Any]:
    """Return the smooth and the binned curve, and the distribution beneath them."""
    given = as_target(rows), rows.proba
    shared: dict[str, Any] = {"labels": rows.classes, "sample_weight": rows.weights}
    level = settings.confidence_level
    band = partial(reliability_band, confidence_level=level, groups=rows.groups)
    return {
        "smooth": band(*given, **shared, method="smooth"),
        "binned": settings.binned(partial(band, *given, **shared), len(rows)),
        "distribution": reliability_curve(
            *given, **shared, n_bins=_HISTOGRAM_BINS, strategy="uniform"
        ),
    }


def draw_reliability(
    curves: dict, method: str, ax: Any, statistics: Any = None, **options: Any
) -> Any:
    """Draw each model's curve of one method."""
    return ReliabilityDisplay(
        {name: own[method] for name, own in curves.items()},
        distribution={name: own["distribution"] for name, own in curves.items()},
        statistics=statistics,
    ).plot(ax, **options)

"""The report on predicted means and standard deviations."""

from collections.abc import Iterable
from dataclasses import astuple, replace
from functools import partial
from typing import Any

import numpy as np

from skcalib._inference._intervals import UndefinedError
from skcalib._inference._unbinned import ErrorBounds
from skcalib._inference._wording import percent, points
from skcalib._inputs._arrays import as_column, as_floats
from skcalib._inputs._models import side_by_side
from skcalib._inputs._regression import read_gaussian
from skcalib._measures._assessment import Assessment
from skcalib._measures._format import numbers
from skcalib._measures._regression import require_spread
from skcalib._numerics._averages import weighted_mean
from skcalib.metrics import coverage_curve, local_variance_curve
from skcalib.plot import CoverageDisplay, VarianceCalibrationDisplay
from skcalib.recalibration import VarianceScaling
from skcalib.report._analysis._cohort import CohortReader, Entry, Models
from skcalib.report._outcome import Outcome
from skcalib.report._render._figures import Figure, Painter, Panel
from skcalib.report._render._methods import decision_rule
from skcalib.report._render._phrases import share
from skcalib.report._render._verdict import Writer, are
from skcalib.report._summary import ModelSummary, Settings, Study, Summary

_GAPS = {
    "coverage_calibration_error": "Over all levels, coverages {} off (mean gap {}).",
    "expected_normalized_calibration_error": (
        "Within bins of their own size, the standard deviations {} off (ENCE {})."
    ),
}

_PANELS: dict[str, tuple[str, Any]] = {
    "coverage": ("A. Coverage at each level", CoverageDisplay),
    "variance": (
        "B. Error in bins of the standard deviation",
        VarianceCalibrationDisplay,
    ),
}


def read_regressors(reader: CohortReader, y_pred: Any, y_std: Any) -> Models:
    """Read one model's means and deviations, or dicts of them."""

    def read(pair: Any) -> Entry:
        mean = as_column(as_floats(pair[0], "y_pred"), "y_pred")
        std = as_column(as_floats(pair[1], "y_std"), "y_std")
        rows = read_gaussian(
            reader.y,
            reader.filled(mean, np.isnan(mean), 0, "y_pred"),
            reader.filled(std, np.isnan(std), 1, "y_std"),
            sample_weight=reader.weights,
            allow_zero_std=True,
        )
        return reader.entry(rows, np.isnan(mean) | np.isnan(std))

    pairs = side_by_side(y_pred=y_pred, y_std=y_std)
    return Models(reader.read_each(pairs, "y_pred", y_pred, read), "regression")


class RegressorWriter(Writer):
    """Judges means and standard deviations."""

    tolerated = "error in coverage"

    def headline(self, finding: str) -> str:
        if finding != "miscalibrated":
            return super().headline(finding)
        coverage, bias = self.measures["interval_coverage"], self.measures["mean_error"]
        said = (
            f"Miscalibrated: the {percent(self.settings.interval_level)} prediction "
            f"intervals hold {share(coverage.value or 0.0)} of the outcomes"
        )
        if bias.firm and bias.value:
            size = numbers("mean_error", abs(bias.value))[0]
            side = "low" if bias.value > 0 else "high"
            return f"{said}, and the predicted means are {size} too {side}."
        return said + ("." if coverage.firm else ", but other checks of them fail.")

    def details(self) -> list[str]:
        coverage, level = (
            self.measures["interval_coverage"],
            self.settings.interval_level,
        )
        value, low, high = (
            share(x or 0.0) for x in (coverage.value, coverage.low, coverage.high)
        )
        opening = f"The {percent(level)} prediction intervals"
        if coverage.excludes(level):
            verb = "hold" if coverage.firm else "may hold"
            side = "few" if (coverage.value or 0.0) < level else "many"
            opening += f" {verb} too {side} outcomes: they"
            if share(level) in (low, high):
                ends = (100 * (x or 0.0) for x in astuple(coverage)[:3])
                value, low, high = (f"{x:.3f}%" for x in ends)
        found = [f"{opening} held {value} ({self.level} CI {low} to {high})."]
        squared_z = self.measures["mean_squared_z_score"]
        if squared_z.value is not None:
            opening = "Errors"
            if squared_z.excludes(1):
                side = "small" if squared_z.value > 1 else "large"
                opening = f"The standard deviations {are(squared_z)} too {side}: errors"
            found.append(
                f"{opening} are {squared_z.value**0.5:.2f} times as large as stated "
                f"(mean squared z-score {self.cite('mean_squared_z_score')})."
            )
        bias = self.measures["mean_error"]
        if bias.value is not None and bias.excludes(0):
            found.append(
                f"On average the predicted means {are(bias)} too "
                f"{'low' if bias.value > 0 else 'high'} "
                f"(mean error {self.cite('mean_error')})."
            )
        return found + [
            sentence.format(are(self.measures[key]), self.cite(key))
            for key, sentence in _GAPS.items()
            if self.measures[key].excludes(0)
        ]

    def on_tolerance(self) -> tuple[str | None, list[str]]:
        coverage, tolerance = (
            self.measures["interval_coverage"],
            self.settings.tolerance,
        )
        if tolerance is None or coverage.low is None or coverage.high is None:
            return None, []
        level = self.settings.interval_level
        least = max(coverage.low - level, level - coverage.high, 0.0)
        most = max(coverage.high - level, level - coverage.low)
        return ErrorBounds(least, least, most).decide(tolerance), [
            f"The coverage is between {points(least)} and {points(most)} percentage "
            f"points away from {percent(level)}, with {self.level} confidence."
        ]


class Regression(Outcome):
    """A number, predicted as a normal distribution."""

    sections = (
        ("means", "Predicted means"),
        ("calibration", "Calibration of the uncertainty"),
        ("overall", "Overall"),
    )
    subgroup_measures = (
        "mean_error",
        "root_mean_squared_error",
        "mean_squared_z_score",
    )
    losses = ("gaussian_crps", "gaussian_nll")
    writer, count_headings = RegressorWriter, ("", "Mean outcome", "Mean prediction")
    unused_setting, subgroup_error = "thresholds", "coverage"
    recalibrator = "one factor on all standard deviations"

    def describe(
        self, model: ModelSummary, found: Assessment, settings: Settings
    ) -> Any:
        rows, weights = found.rows, found.rows.weights
        given = rows.y, rows.mean, rows.std
        model.curves["coverage"] = coverage_curve(*given, sample_weight=weights)
        if rows.std.min() > 0:
            curve = partial(local_variance_curve, *given, sample_weight=weights)
            model.curves["variance"] = settings.binned(curve, len(rows))
        observed, expected = (weighted_mean(values, weights) for values in given[:2])
        counts = replace(model.counts, observed=observed, expected=expected)
        return replace(model, counts=counts)

    def recalibrated(
        self, rows: Any, splits: Iterable[tuple[Any, np.ndarray]], update: str | None
    ) -> Any:
        std = require_spread(rows).std.copy()
        for train, test in splits:
            if not train.residuals().any():
                raise UndefinedError("Not estimated: the errors are nearly all 0.")
            X = np.column_stack((train.mean, train.std))
            fit = VarianceScaling().fit(X, train.y, sample_weight=train.weights)
            std[test] *= fit.scale_
        return replace(rows, std=std)

    def subtitle(self, study: Study, outcome: str) -> str:
        return f"Predicted means and standard deviations of {outcome}"

    def means(self, observed: float, expected: float) -> list[str]:
        return numbers("mean_error", observed, expected)

    def methods(self, summary: Summary) -> list[str]:
        settings = summary.settings
        found = [
            "Each prediction was read as a normal distribution with the stated mean "
            "and standard deviation. The means were assessed by the root mean squared, "
            "mean absolute and mean error (outcome minus prediction).",
            "Calibration of the uncertainty was assessed by the coverage of central "
            f"{percent(settings.interval_level)} prediction intervals, the mean "
            "squared z-score, the mean absolute gap between coverage and level over "
            "the levels 1% to 99%, and the expected normalized calibration error "
            f"(ENCE; Levi et al., 2022) in up to {settings.n_bins} quantile bins of "
            "the standard deviation. Noise biases the last two upward, which their "
            "intervals allow for.",
            "Overall performance was measured by the continuous ranked probability "
            "score (CRPS) and the negative log-likelihood.",
            "Confidence intervals (CI) are two-sided at "
            f"{percent(settings.confidence_level)}. They are Clopper-Pearson intervals "
            "for coverage, and otherwise use influence-function standard errors with "
            "Satterthwaite degrees of freedom, on the log scale for positive means.",
            decision_rule(
                "mean error or any of those four measures of calibration", summary
            ),
        ]
        if settings.tolerance is not None:
            found.append(
                f"A tolerance of {settings.tolerance:g} was tested against confidence "
                "bounds on the distance of the coverage from its level."
            )
        return found

    def figures(self, painter: Painter) -> dict[str, list[Figure]]:
        forests, figures = painter.forests("bias", "Coverage minus its level"), []
        for models in painter.batches():
            panels = []
            for key, (title, display) in _PANELS.items():
                curves = {m.name: m.curves[key] for m in models if key in m.curves}
                if curves:
                    panels.append(Panel(title, (4.5, 4.2), display(curves).plot))
            caption = (
                f"Calibration of the uncertainty{painter.of(models)}. A calibrated "
                "model follows the diagonal. Standard deviations that are too small "
                "put the coverage below it, and the error above it."
            )
            figures.append(Figure(caption, "pair", panels))
        return {"subgroups": forests, "calibration": figures}

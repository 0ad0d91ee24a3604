"""The verdict on a regressor."""

from skcalib.report._phrases import share
from skcalib.report._verdict._writer import Writer, are
from skcalib.verification._wording import percent, points

_GAPS = {
    "coverage_calibration_error": "Over all levels, coverages {} off (mean gap {}).",
    "expected_normalized_calibration_error": (
        "Within bins of their own size, the standard deviations {} off (ENCE {})."
    ),
}


class RegressorWriter(Writer):
    """Judges means and standard deviations."""

    loss, tolerated = "gaussian_crps", "error in coverage"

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
        decision = "certified" if most <= tolerance else "undecided"
        return "refuted" if least > tolerance else decision, [
            f"The coverage is between {points(least)} and {points(most)} percentage "
            f"points away from {percent(level)}, with {self.level} confidence."
        ]

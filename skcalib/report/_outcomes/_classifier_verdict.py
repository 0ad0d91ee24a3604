"""The verdict on a classifier."""

import numpy as np

from skcalib._inference._intervals import LEAST_UNITS
from skcalib._inference._unbinned import ErrorBounds
from skcalib._inference._wording import (
    CLIPPED,
    count,
    is_just_above_zero,
    points,
    size_in_points,
)
from skcalib.report._render._phrases import in_points, share
from skcalib.report._render._verdict import Writer, are

_USUAL_EVENTS = 100
# From which an error is moderate, and severe: as such, or as a share of the rarer rate.
_SIZES, _RELATIVE_SIZES = (0.04, 0.1), (0.2, 0.5)


class ClassifierWriter(Writer):
    """Judges probabilities."""

    tolerated = "error"
    rates: str  # states the observed and the expected rate
    consequence: str  # states the expected and the observed count in 1,000 rows
    outcomes: tuple[str, str]  # of a row without the event, and with it
    if_reversed = ""

    def too_few(self) -> bool:
        return super().too_few() or self.n_rarer() < LEAST_UNITS

    def n_rarer(self) -> int:
        n_events = self.counts.n_events or 0
        return min(n_events, self.counts.n - n_events)

    def headline(self, finding: str) -> str:
        error = self.measures["calibration_error"]
        if error.value is None or error.low is None or error.high is None:
            return super().headline(finding)
        if finding in ("not shown", "doubtful") and error.high < 1:
            limit = f"An error of up to {points(error.high)} percentage points"
            return f"{super().headline(finding)} {limit} remains possible."
        if finding != "miscalibrated":
            return super().headline(finding)
        if not error.low:
            marginal = self.measures.get("marginal_calibration_error")
            if marginal and marginal.excludes(0):
                size = size_in_points(marginal.value or 0, marginal.high or 0)
                return f"Miscalibrated over all classes, by {size}."
            return super().headline(finding)
        size = self.on_size(error.value, error.low, error.high)
        if self.flawed and self.flawed.worst.low > error.high:
            size += f" overall, but {self.flawed.at_worst()}"
        return f"{size}. {self.on_consequence()}".rstrip()

    def on_size(self, *error: float) -> str:
        """Grade an error, unless its interval reaches from slight to severe."""
        rates = self.counts.observed or 0.0, self.counts.expected or 0.0
        rarer = max(min(rate, 1 - rate) for rate in rates)
        limits = np.minimum(_SIZES, np.multiply(_RELATIVE_SIZES, rarer))
        grade, least, most = limits.searchsorted(error, side="right")
        value, low, high = map(points, error)
        if is_just_above_zero(error[0]):
            return f"Miscalibrated, by up to {high} percentage points"
        if most - least > 1 or value == low != high:
            return f"Miscalibrated, by anything from {low} to {high} percentage points"
        word = ("Slightly", "Moderately", "Severely")[grade]
        text = f"{word} miscalibrated, by about {value} percentage points"
        if grade > np.searchsorted(_SIZES, error[0], side="right"):
            text += f" on a rate of {share(rates[0])}"
        return text

    def on_consequence(self) -> str:
        """Say what the main fault does to the numbers that a user would see."""
        observed, expected = self.counts.observed or 0.0, self.counts.expected or 0.0
        # The outer fifths are fixed in advance: the worst bin would overstate the gap.
        bins = self.model.curves["binned"]
        below = bins.mass.cumsum() - bins.mass
        ends = [
            np.average(rate[end], weights=bins.mass[end])
            for end in (below + bins.mass > 0.81, below < 0.19)
            for rate in (bins.mean_proba, bins.event_rate)
        ]
        tilt = abs(ends[0] - ends[1] - ends[2] + ends[3]) / 2
        shifted = self.measures["observed_expected_ratio"].firm
        gap = abs(observed - expected)
        if self.measures["calibration_slope"].firm and not (shifted and gap > tilt):
            return (
                "Where predictions are highest, {} was predicted and {} observed; "
                "where lowest, {} and {}.".format(*map(share, ends))
            )
        if not shifted:
            return ""
        decimals = int(np.ceil(-np.log10(np.clip(200 * gap, 1e-6, 1))))
        both = (f"{1000 * rate:,.{decimals}f}" for rate in (expected, observed))
        return self.consequence.format(*both)

    def details(self) -> list[str]:
        found = [self.on_level(), self.on_spread(), self.on_error()]
        if n_wrong := self.counts.n_certain_and_wrong:
            found.append(
                f"In {count(n_wrong, 'row')}, what happened had been given a "
                "probability of exactly 0."
            )
        return [sentence for sentence in found if sentence]

    def on_level(self) -> str:
        observed = share(self.counts.observed or 0.0)
        expected = share(self.counts.expected or 0.0)
        ratio = self.measures["observed_expected_ratio"]
        fact = self.rates.format(observed, expected)
        if ratio.value is None:
            return f"Overall, {fact}."
        opening = "Overall,"
        if ratio.excludes(1):
            side = "low" if ratio.value > 1 else "high"
            opening = f"On average the predictions {are(ratio)} too {side}:"
        cited = self.cite("observed_expected_ratio")
        return f"{opening} {fact} (observed/expected {cited})."

    def on_spread(self) -> str:
        slope = self.measures["calibration_slope"]
        if slope.value is None or not slope.excludes(1):
            return ""
        if (slope.high or 0) < 0:
            fault = "reversed: the higher they are, the rarer the event"
            fault += self.if_reversed
        elif slope.value < 1:
            fault = "too extreme: they vary more than the observed rates do"
        else:
            fault = "too moderate: they vary less than the observed rates do"
        cited = self.cite("calibration_slope")
        return f"The predictions {are(slope)} {fault} (slope {cited})."

    def on_error(self) -> str:
        error = self.measures["calibration_error"]
        if error.value is None or error.low is None or error.high is None:
            return ""
        opening = "Among rows with similar predictions,"
        if error.low == 0:
            clipped = f" Its estimate was {CLIPPED}." if error.value == 0 else ""
            return (
                f"{opening} the typical gap between predicted and observed rates could "
                f"be anything from 0 to {points(error.high)} percentage points "
                f"({self.level} CI).{clipped}"
            )
        size = in_points(error.value, error.low, error.high, self.level)
        said = f"{opening} predicted and observed rates typically differ by {size}."
        return f"{said} {error.note}" if error.note else said

    def on_tolerance(self) -> tuple[str | None, list[str]]:
        if (tolerance := self.settings.tolerance) is None:
            return None, []
        # A report of the first release holds certificates, which have these ends too.
        l2, *weaker = (
            ErrorBounds(c.value, c.low, c.high) for c in self.model.certificates
        )
        unit = f"percentage points, with {self.level} confidence"
        error = "The true calibration error"
        if l2.decide(tolerance) == "refuted":
            return "refuted", [f"{error} is at least {points(l2.low)} {unit}."]
        if l2.decide(tolerance) == "certified":
            return "certified", [f"{error} is at most {points(l2.high)} {unit}."]
        text = f"{error} lies between {points(l2.low)} and {points(l2.high)} {unit}."
        if l2.high >= 1:
            text = (
                "The true error has no upper bound here: few rows share a predicted "
                "value, and error can hide between close values."
            )
        cutoff = weaker[0]
        net = "the net error over any range of predictions, on which decisions depend,"
        text += {
            "certified": f" A weaker claim is shown: {net} is at most "
            f"{points(cutoff.high)} {unit}.",
            "refuted": " But the net error in the worst range of predictions, which "
            f"never exceeds it, is at least {points(cutoff.low)} {unit}.",
            "undecided": " The net error in the worst range of predictions lies "
            f"between {points(cutoff.low)} and {points(cutoff.high)} {unit}.",
        }[cutoff.decide(tolerance)]
        return "refuted" if cutoff.low > tolerance else "undecided", [text]

    def cautions(self) -> list[str]:
        found = super().cautions()
        if (n_rarer := self.n_rarer()) < _USUAL_EVENTS:
            what = self.outcomes[n_rarer >= (self.counts.n_events or 0)]
            found.append(
                f"The sample has {count(n_rarer, 'row')} {what}. A validation "
                f"usually needs at least {_USUAL_EVENTS} with each outcome."
            )
        return found

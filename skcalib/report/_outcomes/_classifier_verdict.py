"""The verdict on a classifier."""

from skcalib._inference._intervals import LEAST_UNITS
from skcalib._inference._unbinned import ErrorBounds
from skcalib._inference._wording import count, points
from skcalib.report._render._phrases import share
from skcalib.report._render._verdict import Writer, are

_USUAL_EVENTS = 100


class ClassifierWriter(Writer):
    """Judges probabilities."""

    tolerated, part_is = "error", "which is"
    rates: str  # states the observed and the expected rate
    outcomes: tuple[str, str]  # of a row without the event, and with it
    if_reversed = ""

    def too_few(self) -> bool:
        return super().too_few() or self.n_rarer() < LEAST_UNITS

    def n_rarer(self) -> int:
        n_events = self.counts.n_events or 0
        return min(n_events, self.counts.n - n_events)

    def headline(self, finding: str) -> str:
        error = self.measures["calibration_error"]
        if finding == "miscalibrated" and error.value and error.excludes(0):
            return (
                f"The predictions are miscalibrated, by about {points(error.value)} "
                "percentage points."
            )
        return super().headline(finding)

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
            return (
                f"{opening} the typical gap between predicted and observed rates could "
                f"be anything from 0 to {points(error.high)} percentage points "
                f"({self.level} CI)."
            )
        return (
            f"{opening} predicted and observed rates typically differ by "
            f"{self.in_points(error.value, error.low, error.high)}."
        )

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

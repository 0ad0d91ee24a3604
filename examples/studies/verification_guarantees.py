"""Do the intervals, tests and certificates keep their word? Prints rst tables.

python examples/studies/verification_guarantees.py [--runs 1000] [part ...]
"""

import argparse
import warnings
import zlib

import numpy as np
from _populations import (
    Design,
    binary,
    multiclass,
    one_bad_value,
    with_extremes,
)

from skcalib.metrics import reliability_curve
from skcalib.verification import (
    bootstrap_interval,
    calibration_interval,
    calibration_test,
    certify,
    reliability_band,
    required_sample_size,
    small_scale_reliability,
    subgroup_calibration,
)

PLAIN, PATIENTS, REPEATS = Design(), Design(-5, 0.8), Design(5, 1)
HEAVY = Design(weight_spread=1.5)
BOTH, LONG_STAYS = Design(-5, 0.8, 0.8), Design(50, 0.5)
TESTS = ["binned", "kuiper", "spiegelhalter", "hosmer-lemeshow"]
MODELS = {
    "50% events": binary,
    "2% events, too low": lambda error: binary(error, 0.02, "low"),
    "2% events, too high": lambda error: binary(error, 0.02, "high"),
    "10 classes, top": multiclass,
    "10 classes, marginal": lambda error: multiclass(error, "marginal"),
    "exact 0 and 1": with_extremes,
    "10 values": lambda error: binary(error, n_values=10),
    "10 values, 2% events": lambda error: binary(error, 0.02, "high", 10),
    "one bad value": lambda error: one_bad_value(error, 0.005),
}
HALF, LOW, HIGH, TOP, MARGINAL, EXTREMES, TEN, TEN_RARE, BAD_VALUE = MODELS
SETTING = ["model", "error", "rows", "sampling"]


def average(measure, setting, runs):
    """Return a setting's cells, and the mean of ``measure`` over its samples."""
    model, error, n_rows, design = setting
    population = MODELS[model](error)
    cells = [model, f"{error:.3g}", f"{n_rows:,}", str(design)]
    rng = np.random.default_rng(zlib.crc32(repr(cells).encode()))
    results = [
        measure(population, *population.sample(n_rows, design, rng), rng)
        for _ in range(runs)
    ]
    return cells, np.mean(results, axis=0)


def shares(*values):
    return [f"{100 * value:.1f}" for value in values]


def edges_of(population, arrays, keywords, n_bins):
    keywords = {name: value for name, value in keywords.items() if name != "groups"}
    curve = reliability_curve(*arrays, n_bins=n_bins, **keywords)
    if population.kind != "marginal":
        return [curve.bin_high[:-1]]
    return [curve.bin_high[curve.label == label][:-1] for label in keywords["labels"]]


def intervals(runs):
    def measure(population, arrays, keywords, rng):
        truth = population.binned_error(edges_of(population, arrays, keywords, 10))
        result = calibration_interval(*arrays, n_bins=10, **keywords)
        return result.low > truth + 1e-12, result.high < truth, result.high - result.low

    errors = (0, 0.02, 0.05, 0.1)
    settings = [(HALF, e, n, PLAIN) for n in (200, 5000, 20_000) for e in errors]
    settings += [(TOP, e, 5000, PLAIN) for e in errors]
    for model, error in ((LOW, 0), (LOW, 0.02), (HIGH, 0.1)):
        settings += [(model, error, n, PLAIN) for n in (200, 1000, 5000)]
    for model, error in ((TOP, 0.1), (MARGINAL, 0), (MARGINAL, 0.05), (EXTREMES, 0.05)):
        settings += [(model, error, 200, PLAIN), (model, error, 2000, BOTH)]
    settings += [(MARGINAL, 0.02, 5000, PLAIN), (LOW, 0.02, 20_000, BOTH)]
    for design in (PATIENTS, REPEATS, HEAVY):
        settings += [(HALF, e, n, design) for e in (0, 0.1) for n in (200, 5000)]
        settings += [(LOW, 0, 1000, design), (HIGH, 0.05, 5000, design)]
    settings += [(HALF, 0, 1000, LONG_STAYS), (HALF, 0.1, 5000, LONG_STAYS)]
    yield [*SETTING, "covered", "too high", "too low", "width"]
    for setting in settings:
        cells, (above, below, width) = average(measure, setting, runs)
        yield [*cells, *shares(1 - above - below, above, below), f"{width:.4f}"]


def rejections(settings, runs):
    def measure(population, arrays, keywords, rng):
        keywords |= {"random_state": rng, "n_simulations": 999}
        return [
            calibration_test(*arrays, method=method, **keywords).pvalue <= 0.05
            for method in TESTS
        ]

    yield [*SETTING, *TESTS]
    for setting in settings:
        cells, rejected = average(measure, setting, runs)
        yield [*cells, *shares(*rejected)]


def level(runs):
    settings = [(m, 0, n, PLAIN) for m in (HALF, LOW) for n in (200, 2000, 20_000)]
    settings += [(TOP, 0, 200, PLAIN), (TOP, 0, 2000, BOTH), (EXTREMES, 0, 500, PLAIN)]
    settings += [(MARGINAL, 0, 500, PLAIN), (MARGINAL, 0, 1000, PATIENTS)]
    for design in (PATIENTS, REPEATS, HEAVY):
        settings += [(HALF, 0, 200, design), (HALF, 0, 5000, design)]
        settings += [(LOW, 0, 2000, design)]
    settings += [(HALF, 0, 2000, LONG_STAYS)]
    return rejections(settings, runs)


def certificates(runs):
    # Without a tolerance, it is set to the true error: either verdict is then wrong.
    cases = [((TEN, 0, 8000, PLAIN), "l2", 0.04)]
    cases += [((HALF, 0, 50_000, PLAIN), "cutoff", 0.05)]
    for design in (PLAIN, REPEATS, BOTH):
        cases += [((TEN, 0.04, 8000, design), "l2", None)]
        cases += [((HALF, 0.1, 5000, design), "cutoff", None)]
    cases += [((TEN, 0.1, n, PLAIN), "l2", None) for n in (200, 20_000)]
    cases += [((TEN_RARE, 0.03, 8000, PLAIN), "l2", None)]
    cases += [((BAD_VALUE, 0.07, n, PLAIN), "l2", None) for n in (400, 4000)]
    cases += [((HALF, 0.05, 5000, PLAIN), "l2", None)]
    cases += [((LOW, 0.02, 2000, PLAIN), "cutoff", None)]
    cases += [((TOP, 0.1, 2000, HEAVY), "cutoff", None)]
    yield [*SETTING, "measure", "tolerance", "certified", "refuted"]
    for setting, name, tolerance in cases:
        truth = MODELS[setting[0]](setting[1])
        options = {
            "measure": name,
            "tolerance": tolerance
            or (truth.l2_error() if name == "l2" else truth.cutoff_error()),
        }

        def measure(population, arrays, keywords, rng, options=options):
            verdict = certify(*arrays, **options, **keywords).verdict
            return verdict == "certified", verdict == "refuted"

        cells, verdicts = average(measure, setting, runs)
        yield [*cells, name, str(tolerance or "the truth"), *shares(*verdicts)]


def sample_sizes(runs):
    cases = [(TEN, 0, PLAIN, "l2", 0.04, wanted) for wanted in (0.8, 0.9, 0.95)]
    cases += [(TEN, 0.02, PLAIN, "l2", 0.05, 0.9), (TEN, 0, PLAIN, "l2", 0.15, 0.9)]
    cases += [(TEN_RARE, 0, PLAIN, "l2", 0.02, 0.9)]
    cases += [(TEN, 0, design, "l2", 0.08, 0.9) for design in (REPEATS, BOTH, HEAVY)]
    cases += [(HALF, 0, design, "cutoff", 0.05, 0.9) for design in (PLAIN, REPEATS)]
    yield [*SETTING, "measure", "tolerance", "promised", "certified"]
    for model, error, design, name, tolerance, wanted in cases:
        pilot_rng = np.random.default_rng(0)
        (_, y_proba), pilot = MODELS[model](error).sample(20_000, design, pilot_rng)
        options = {"tolerance": tolerance, "measure": name}
        n_rows = required_sample_size(
            **options, power=wanted, true_error=error, y_proba=y_proba, **pilot
        )

        def measure(population, arrays, keywords, rng, options=options):
            return certify(*arrays, **options, **keywords).verdict == "certified"

        cells, reached = average(measure, (model, error, n_rows, design), runs)
        yield [*cells, name, str(tolerance), *shares(wanted, reached)]


def bands(runs):
    def measure(population, arrays, keywords, rng):
        covered = []
        for method in ("binned", "smooth", "isotonic"):
            band = reliability_band(*arrays, method=method, **keywords)
            truth = np.interp(band.mean_proba, population.proba, population.truth)
            covered.append(np.mean((band.low <= truth) & (truth <= band.high)))
        return covered

    settings = [(HALF, 0.1, n, PLAIN) for n in (200, 20_000)]
    settings += [(LOW, 0.02, 1000, PLAIN)]
    settings += [(HALF, 0.1, 2000, design) for design in (LONG_STAYS, HEAVY)]
    yield [*SETTING, "binned", "smooth", "isotonic"]
    for setting in settings:
        cells, covered = average(measure, setting, runs)
        yield [*cells, *shares(*covered)]


def others(runs):
    def mean_residual(y_true, y_proba, sample_weight=None):
        return np.average(y_true - y_proba, weights=sample_weight)

    def measure(population, arrays, keywords, rng):
        sites = rng.integers(5, size=len(arrays[0]))
        flagged = [
            subgroup_calibration(
                *arrays, sites, simultaneous=together, **keywords
            ).worst.miscalibrated
            for together in (True, False)
        ]
        keywords |= {"random_state": rng}
        drawn = bootstrap_interval(mean_residual, *arrays, n_resamples=199, **keywords)
        few = small_scale_reliability(*arrays, sizes=[5], n_simulations=39, **keywords)
        inside = few.chance_low[0] <= few.observed[0] <= few.chance_high[0]
        return *flagged, drawn.low <= 0 <= drawn.high, inside

    yield [*SETTING, "false alarm", "uncorrected", "bootstrap", "small scale"]
    for design in (PLAIN, BOTH):
        cells, found = average(measure, (HALF, 0, 400, design), runs)
        yield [*cells, *shares(*found)]


def print_table(title, rows):
    print(f".. csv-table:: {title}\n   :header-rows: 1\n   :delim: |\n")
    for row in rows:
        print("   " + " | ".join(row), flush=True)
    print()


PARTS = {
    part.__name__: part
    for part in (intervals, level, certificates, sample_sizes, bands, others)
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}")
    parser.add_argument("--runs", type=int, default=1000)
    arguments = parser.parse_args()
    warnings.filterwarnings("ignore", "The tolerance of")
    for name in arguments.parts or PARTS:
        print_table(name, PARTS[name](arguments.runs))

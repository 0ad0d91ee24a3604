"""The monitor's false alarms and delays, beside a risk-adjusted CUSUM.

Prints the tables of doc/results/monitoring.rst.
"""

import argparse
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from skcalib.monitoring import CalibrationMonitor

N_ROWS, CHANGE = 20_000, 10_000
EDGE = np.log(1.1)
# The changes of the log odds that the CUSUMs are tuned to, in both directions.
TUNINGS = np.log(2), 0.5


class Design(NamedTuple):
    """The truth's log odds are ``shift + slope * logit`` from row ``start`` on."""

    shift: float = 0.0
    slope: float = 1.0
    start: int = CHANGE
    tolerance: float = 1.0
    planned_rows: int = N_ROWS
    mean: float = -1.5
    tilt: float = 0.0  # added to the log odds above their mean, and taken off below
    n_sites: int = 0  # only the first of them changes
    late: bool = False  # whether the sites open one after the other
    n_patients: int = 0  # each of whose rows have one latent outcome
    adjacent: bool = False
    use_groups: bool = True
    unknown: float = 0.0


NULLS = {
    "calibrated": Design(),
    "rare events (logits around -4)": Design(mean=-4),
    "tolerance 1.1; odds 1.1 times too low": Design(EDGE, start=0, tolerance=1.1),
    "tolerance 1.1; odds 1.1 times too high": Design(-EDGE, start=0, tolerance=1.1),
    "tolerance 1.1; off by that in both tails": Design(tilt=EDGE, tolerance=1.1),
    "8 subgroups": Design(n_sites=8),
    "200 subgroups that open one by one": Design(n_sites=200, late=True),
    "8 subgroups at the edge of the tolerance": Design(
        tilt=EDGE, tolerance=1.1, n_sites=8
    ),
    "30% of the outcomes unknown": Design(unknown=0.3),
    "2,000 patients seen in random order": Design(n_patients=2000),
    "the same without groups": Design(n_patients=2000, use_groups=False),
    "5,000 patients with 4 rows in a run": Design(n_patients=5000, adjacent=True),
}
CHANGES = {
    "shift 0.5": Design(0.5),
    "shift -0.5": Design(-0.5),
    "shift 0.25": Design(0.25),
    "shift 1": Design(1.0),
    "slope 0.7": Design(slope=0.7),
    "slope 1.4": Design(slope=1.4),
    "slope 0.7 with the mean risk kept": Design(-0.31, 0.7),
    "shift 0.5 from the first row": Design(0.5, start=0),
    "slope 0.7 from the first row": Design(slope=0.7, start=0),
    "shift 0.5; planned_rows=100,000": Design(0.5, planned_rows=100_000),
    "shift 0.5; tolerance 1.1": Design(0.5, tolerance=1.1),
    "shift 0.5; 2,000 patients": Design(0.5, n_patients=2000),
    "shift 1 in one of 8 subgroups": Design(1.0, n_sites=8),
}
OFF_GRID = {
    "shift 0.27": Design(0.27),
    "shift -0.6": Design(-0.6),
    "shift 2": Design(2.0),
    "slope 0.8": Design(slope=0.8),
    "slope 1.3": Design(slope=1.3),
    "shift 0.4; logits around -3.5": Design(0.4, mean=-3.5),
    "shift -0.65; logits around 0.5": Design(-0.65, mean=0.5),
    "slope 0.6; logits around 0.5": Design(slope=0.6, mean=0.5),
}


def draw(design, rng):
    """Return outcomes, predictions, and the keywords of ``update``."""
    row, keywords = np.arange(N_ROWS), {}
    logit, luck = rng.normal(design.mean, 1.2, N_ROWS), rng.random(N_ROWS)
    changed = row >= design.start
    if design.n_sites:
        n_open = 1 + row * design.n_sites // N_ROWS if design.late else design.n_sites
        keywords["subgroups"] = rng.integers(n_open, size=N_ROWS)
        changed &= keywords["subgroups"] == 0
    if design.n_patients:
        patients = row * design.n_patients // N_ROWS
        patients = patients if design.adjacent else rng.permutation(patients)
        logit, luck = logit[patients], luck[patients]
        keywords["groups"] = patients if design.use_groups else None
    truth = np.where(changed, design.shift + design.slope * logit, logit)
    y = luck < expit(truth + design.tilt * np.sign(logit - design.mean))
    if design.unknown:
        y = np.where(rng.random(N_ROWS) < design.unknown, np.nan, y)
    return y, expit(logit), keywords


def watch(design, y, proba, keywords):
    """Return the monitor's first alarm."""
    options = {"tolerance": design.tolerance, "planned_rows": design.planned_rows}
    return CalibrationMonitor(**options).update(y, proba, **keywords).alarm


def cusum(y, proba, tuning):
    """Return the higher of the two risk-adjusted CUSUMs at each row."""
    moves = np.array([[tuning], [-tuning]])
    walk = np.cumsum(moves * y - np.log1p(proba * np.expm1(moves)), axis=1)
    return (walk - np.minimum.accumulate(np.minimum(walk, 0), axis=1)).max(axis=0)


def median_delay(rows, start):
    """Return the median among the runs without an earlier alarm."""
    delay = np.median([row - start for row in rows if row >= start])
    return f"{delay:.0f}" if np.isfinite(delay) else "never"


def false_alarms(n_runs, rng):
    """Print the rates, and return the CUSUMs' limits for that of the first design."""
    print("Design,False alarms")
    for name, design in NULLS.items():
        alarms, highest = [], []
        for _ in range(n_runs):
            y, proba, keywords = draw(design, rng)
            alarms.append(watch(design, y, proba, keywords) is not None)
            if design == Design():
                highest.append([cusum(y, proba, tuning).max() for tuning in TUNINGS])
        if highest:
            limits = np.quantile(highest, 1 - np.mean(alarms), axis=0)
        print(f'"{name}",{100 * np.mean(alarms):.1f}', flush=True)
    return limits


def delays(changes, n_runs, rng, limits):
    """Print the delays, and how well the alarms describe the change."""
    print("\nChange,Monitor,CUSUM 2,CUSUM 1.65,Start's error,Most often said")
    for name, design in changes.items():
        rows, found = [], []
        # The CUSUMs' limits hold only for the rows that they were set on.
        is_plain = (
            design._replace(shift=0, slope=1, start=CHANGE, n_sites=0) == Design()
        )
        for _ in range(n_runs):
            y, proba, keywords = draw(design, rng)
            alarm = watch(design, y, proba, keywords)
            rows.append([alarm.row if alarm else np.inf])
            found += [alarm] if alarm and alarm.row >= design.start else []
            for tuning, limit in zip(TUNINGS, limits, strict=True) if is_plain else ():
                above = cusum(y, proba, tuning) > limit
                rows[-1].append(above.argmax() if above.any() else np.inf)
        medians = [median_delay(own, design.start) for own in zip(*rows, strict=True)]
        error = np.median([abs(alarm.change_row - design.start) for alarm in found])
        said = [
            a.direction + ("" if a.subgroup is None else f" in {a.subgroup}")
            for a in found
        ]
        most = max(sorted(set(said)), key=said.count)
        share = f"{most} ({said.count(most) / len(said):.0%})"
        print(f'"{name}"', *[*medians, "", ""][:3], f"{error:.0f}", share, sep=",")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=1000)
    n_runs, rng = parser.parse_args().runs, np.random.default_rng(0)
    limits = false_alarms(n_runs, rng)
    print("The CUSUMs' limits:", limits.round(2))
    for seed, changes in enumerate((OFF_GRID, CHANGES), start=1):
        delays(changes, n_runs, np.random.default_rng(seed), limits)

"""False alarms and power of the search for segments, beside two alternatives.

Prints the tables of doc/results/segment_search.rst.
"""

import argparse
from typing import NamedTuple

import numpy as np
from scipy import stats
from scipy.special import expit, ndtr
from sklearn.tree import DecisionTreeRegressor

from skcalib.survival import at_horizon
from skcalib.verification import find_miscalibrated_segments, subgroup_calibration

LEVEL = 0.05


class Design(NamedTuple):
    """A cohort with nine features, and a fault of the model."""

    n_rows: int = 8000
    intercept: float = -0.8  # of the logit
    visits: int = 1  # of a patient, who keeps the features and most of the luck
    sites: int = 0  # if they are the groups, each with some luck of its own
    kept: tuple[float, float] = (1.0, 1.0)  # the chances of a non-event and an event
    censored: bool = False  # sooner on ward C and among the old
    fault: str = "none"
    gap: float = 0.0


CALIBRATED = {
    "2,000 rows": Design(2000),
    "300 rows": Design(300),
    "500 patients, 4 visits each": Design(2000, visits=4),
    "30 sites as groups": Design(2000, sites=30),
    "30 events in 3,000 rows": Design(3000, intercept=-4.9),
    "1 non-event in 10 kept": Design(10_000, intercept=-2.5, kept=(0.1, 1)),
    "1 event in 10 kept": Design(2500, kept=(1, 0.1)),
    "censoring that follows features": Design(2000, censored=True),
}
FLAWED = {
    "18 points in a tenth": Design(fault="pair", gap=0.18),
    "10 points in a tenth": Design(fault="pair", gap=0.1),
    "the same 18, at 2,000 rows": Design(2000, fault="pair", gap=0.18),
    "18, with 4 visits each": Design(visits=4, fault="pair", gap=0.18),
    "18, censored": Design(censored=True, fault="pair", gap=0.18),
    "18, unseen in any one feature": Design(fault="hidden", gap=0.18),
    "15 points up or down on a XOR b": Design(2000, fault="xor", gap=0.15),
    "8 points in one sex": Design(2000, fault="one", gap=0.08),
}


def draw(design, rng):
    """Return the arguments of the search, the true gaps, and the flawed segments."""
    n = design.n_rows // design.visits
    own = {
        "age": rng.integers(20, 90, n),
        "ward": rng.choice(list("ABCD"), n),
        "diagnosis": rng.integers(30, size=n).astype(str),
        "female": rng.random(n) < 0.5,
        "smoker": rng.random(n) < 0.5,
        "creatinine": np.where(rng.random(n) < 0.2, np.nan, rng.lognormal(size=n)),
    }
    patient = np.arange(n).repeat(design.visits)
    X, n = {name: column[patient] for name, column in own.items()}, len(patient)
    X |= {name: rng.normal(size=n) for name in ("pulse", "sodium", "weight")}
    proba = expit(design.intercept + (X["age"] - 55) / 50 + 0.6 * X["pulse"])
    old, on_c, a, b = X["age"] > 61, X["ward"] == "C", X["female"], X["smoker"]
    pattern, flawed = {
        "none": (0, []),
        "one": (a, [a]),
        "pair": (old & on_c, [old & on_c]),
        "hidden": ((old - 0.4) * (on_c - 0.25) / 0.45, [old & on_c]),
        "xor": (2 * (a ^ b) - 1, [a & b, a & ~b, ~a & b, ~a & ~b]),
    }[design.fault]
    risk = (proba + design.gap * pattern).clip(0.001, 0.999)
    groups = rng.integers(design.sites, size=n) if design.sites else patient
    shared = 0.05 if design.sites else 0.8
    luck = shared**0.5 * rng.normal(size=n)[groups]
    luck = ndtr(luck + (1 - shared) ** 0.5 * rng.normal(size=n))
    y = luck < risk
    chance = np.take(design.kept, y.astype(int))
    rows = rng.random(n) < chance
    if design.censored:
        time = np.log1p(-luck) / np.log1p(-risk)
        lost = rng.exponential(1 / (0.2 + 0.8 * on_c + 0.4 * old))
        y = at_horizon(np.minimum(time, lost), time <= lost, 1)
    arguments = y[rows], proba[rows], {name: v[rows] for name, v in X.items()}
    options = {"groups": groups[rows], "sample_weight": 1 / chance[rows]}
    return arguments, options, (risk - proba)[rows], [one[rows] for one in flawed]


def one_feature_at_a_time(arguments, options):
    """Tell whether subgroup_calibration flags any level or quartile."""
    result = subgroup_calibration(*arguments, n_bands=4, **options)
    return any(group.miscalibrated for group in result.subgroups)


def honest_tree(arguments, options, rng):
    """Grow a tree on half of the residuals, and return the leaves the rest confirm.

    That is a z-test with a sandwich variance and Bonferroni's correction.
    """
    (y, proba, X), groups = arguments, options["groups"]
    columns = [
        v == np.unique(v)[:, None] if v.dtype.kind == "U" else v for v in X.values()
    ]
    table, weights = np.vstack([*columns, proba]).T, options["sample_weight"]
    first = (rng.random(groups.max() + 1) < 0.5)[groups]
    tree = DecisionTreeRegressor(max_depth=3, min_samples_leaf=50, random_state=0)
    leaf = tree.fit(table[first], (y - proba)[first], weights[first]).apply(table)
    leaves, confirmed = leaf == np.unique(leaf)[:, None], []
    for own in leaves:
        terms = np.bincount(groups, weights * (y - proba) * (own & ~first))
        critical = stats.norm.isf(LEVEL / 2 / len(leaves))
        confirmed += [own] * int(abs(terms.sum()) > critical * np.linalg.norm(terms))
    return confirmed


def matches(masks, flawed):
    """Tell whether a segment shares half of its union with a flawed one."""
    return any((m & f).sum() >= (m | f).sum() / 2 for m in masks for f in flawed)


def run(design, rng, n_alternatives=2):
    """Return whether each method raised an alarm, and found the segment."""
    arguments, options, gaps, flawed = draw(design, rng)
    result = find_miscalibrated_segments(*arguments, **options, random_state=rng)
    masks = [one.mask(arguments[2], arguments[1]) for one in result.segments]
    truths = [gaps[mask].mean() for mask in masks]
    pairs = zip(result.segments, truths, strict=True)
    found = {
        "alarm": result.pvalue < LEVEL,
        "found": matches(masks, flawed),
        "covered": all(one.low <= truth <= one.high for one, truth in pairs),
    }
    if n_alternatives and not design.censored:
        leaves = honest_tree(arguments, options, rng)
        found |= {"tree alarm": bool(leaves), "tree found": matches(leaves, flawed)}
    if n_alternatives > 1:
        found["one at a time"] = one_feature_at_a_time(arguments, options)
    return found


def tabulate(designs, columns, n_runs, n_alternatives):
    """Print the per cent of runs for each design."""
    print("Design", *columns, sep=",")
    for name, design in designs.items():
        rng = np.random.default_rng(list(name.encode()))
        runs = [run(design, rng, n_alternatives) for _ in range(n_runs)]
        shares = [
            100 * np.mean([one.get(key, np.nan) for one in runs]) for key in columns
        ]
        print(f'"{name}"', *(f"{share:.1f}" for share in shares), sep=",", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--calibrated-runs", type=int, default=400)
    parser.add_argument("--flawed-runs", type=int, default=100)
    given = parser.parse_args()
    if given.calibrated_runs:
        tabulate(CALIBRATED, ["alarm", "tree alarm"], given.calibrated_runs, 1)
    if given.flawed_runs:
        columns = ["found", "tree found", "alarm", "tree alarm", "one at a time"]
        tabulate(FLAWED, [*columns, "covered"], given.flawed_runs, 2)

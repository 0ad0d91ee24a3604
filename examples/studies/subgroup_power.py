"""How often a flawed subgroup is found, beside observed over expected with Bonferroni.

Prints the table of doc/results/subgroup_power.rst.
"""

import argparse
from typing import NamedTuple

import numpy as np
from scipy import stats
from scipy.special import expit

from skcalib.verification import subgroup_calibration

LEVEL = 0.05


class Design(NamedTuple):
    """Sites of these sizes, of which the first may be wrong."""

    sizes: tuple[int, ...] = (800,) * 8
    factor: float = 1.0  # on the first site's risk
    slope: float = 1.0
    kept: tuple[float, float] = (1.0, 1.0)  # the chances of a non-event and an event
    visits: int = 1  # of each patient, who has one outcome
    noise_levels: int = 0  # of a second feature, which means nothing


SMALL = (12, 300, 300, 300)
DESIGNS = {
    "8 sites of 800": (Design(), {"factor": 1.4}),
    "the same": (Design(), {"slope": 0.5}),
    "one site of 12 rows": (Design(SMALL), {"factor": 6.0}),
    "3 sites, and 30 useless levels": (
        Design((600,) * 3, noise_levels=30),
        {"factor": 1.4},
    ),
    "1 non-event in 10 kept": (Design((2000,) * 4, kept=(0.1, 1)), {"factor": 1.4}),
    "1 event in 10 kept": (Design((2000,) * 4, kept=(1, 0.1)), {"factor": 1.8}),
    "4 visits a patient": (Design((300,) * 4, visits=4), {"factor": 1.6}),
}


def draw(design, rng):
    """Return outcomes, predictions, features, weights and patients."""
    site = np.arange(len(design.sizes)).repeat(design.sizes)
    z = rng.normal(0, 0.8, len(site))
    proba = expit(z - 2.4)
    risk = np.where(site, proba, design.factor * expit(design.slope * z - 2.4))
    y = rng.random(len(site)) < risk
    chance = np.take(design.kept, y.astype(int))
    rows = np.flatnonzero(rng.random(len(site)) < chance).repeat(design.visits)
    features = {"site": site[rows]}
    if design.noise_levels:
        features["noise"] = rng.integers(design.noise_levels, size=len(rows))
    return y[rows], proba[rows], features, 1 / chance[rows], rows


def ours(y, proba, features, weights, patients):
    """Flag the subgroups that skcalib finds."""
    result = subgroup_calibration(
        *(y, proba, features),
        confidence_level=1 - LEVEL,
        sample_weight=weights,
        groups=patients,
    )
    return [group.miscalibrated for group in result.subgroups]


def textbook(y, proba, features, weights, patients):
    """Flag by a z-test of observed minus expected, with a sandwich where needed."""
    is_plain = np.ptp(weights) == 0 and len(np.unique(patients)) == len(y)
    scores = []
    for codes in features.values():
        for own in codes == np.unique(codes)[:, None]:
            terms = np.bincount(patients[own], (weights * (y - proba))[own])
            variance = proba[own] @ (1 - proba[own]) if is_plain else terms @ terms
            scores.append(terms.sum() / variance**0.5)
    return np.abs(scores) > stats.norm.isf(LEVEL / 2 / len(scores))


def rates(design, summarize, n_runs, rng):
    """Return how often each method's flags meet a condition."""
    samples = (draw(design, rng) for _ in range(n_runs))
    flags = [[summarize(method(*s)) for method in (ours, textbook)] for s in samples]
    return 100 * np.mean(flags, axis=0)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=1000)
    n_runs, rng, alarms = parser.parse_args().runs, np.random.default_rng(0), {}
    print("Design,Fault,False alarms,Textbook,Found,Textbook")
    for name, (design, fault) in DESIGNS.items():
        if design not in alarms:
            alarms[design] = rates(design, any, n_runs, rng)
        found = rates(design._replace(**fault), lambda flags: flags[0], n_runs, rng)
        ((what, size),) = fault.items()
        shares = (f"{share:.1f}" for share in (*alarms[design], *found))
        print(f'"{name}"', f"{what} {size:g}", *shares, sep=",", flush=True)

"""The ways in which clinical studies sample their rows, with the truth known exactly.

True log-odds are normal with standard deviation 1. A row has an event if its latent
variable, part of which its group shares, lies in the tail that holds its true risk.
That tail is taken among the population's rows, so the risk is right for a row even
where sicker groups are larger.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from _populations import N_KINDS, Population
from scipy.optimize import brentq
from scipy.special import expit, ndtr, ndtri

LATENT = ndtri((np.arange(N_KINDS) + 0.5) / N_KINDS)


@dataclass(frozen=True)
class Study:
    """A design. ``events`` is the number that a sample holds on average."""

    events: int
    prevalence: float
    groups: int = 0
    correlation: float = 0.03  # of the latent variables within a group
    size_spread: float = 0.6  # standard deviation of the log sizes
    sick_larger: bool = False  # whether the shared latent variable sets the size
    event_weight: float = 1.0  # above 1, events are undersampled; below 1, the others

    def __str__(self):
        parts = [f"{self.events} events"]
        if self.groups:
            kind = "sick ones larger" if self.sick_larger else "unequal"
            kind = kind if self.size_spread else "equal"
            parts.append(f"{self.groups} groups, {kind}, r={self.correlation:g}")
        if (weight := self.event_weight) != 1:
            who = "events" if weight > 1 else "others"
            parts.append(f"1 in {max(weight, 1 / weight):g} {who}")
        return "; ".join(parts)

    @cached_property
    def _center(self):
        return brentq(lambda c: expit(c + LATENT).mean() - self.prevalence, -20, 20)

    def model(self, shift=0.0, stretch=1.0, bend=0.0):
        """Return predictions whose log-odds are shifted, spread out or bent."""
        stated = (
            self._center + shift + stretch * LATENT + 2 * bend * (abs(LATENT) - 0.8)
        )
        return Population(expit(stated), expit(self._center + LATENT))

    @cached_property
    def _limits(self):
        """Return the latent value below which each kind of row has an event."""
        # Weighing a normal variable by exp(-s u) moves its mean by -s.
        moved = self.size_spread * self.correlation**0.5 * self.sick_larger
        return ndtri(self.model().truth) - moved

    def sample(self, rng):
        """Return each row's kind and outcome, its weight and its group."""
        n_rows = self.events * max(self.event_weight, 1) / self.prevalence
        groups, r = None, self.correlation
        if self.groups:
            sickness, case_mix, apart = rng.standard_normal((3, self.groups))
            logs = self.size_spread * (-sickness if self.sick_larger else apart)
            sizes = n_rows / self.groups * np.exp(logs - self.size_spread**2 / 2)
            rounded = (sizes + rng.random(self.groups)).astype(int)
            groups = np.arange(self.groups).repeat(rounded)
            n_rows = len(groups)
        latent, risk = rng.standard_normal((2, round(n_rows)))
        if self.groups:
            latent = r**0.5 * sickness[groups] + (1 - r) ** 0.5 * latent
            risk = r**0.5 * case_mix[groups] + (1 - r) ** 0.5 * risk
        kinds = (ndtr(risk) * (N_KINDS - 1e-6)).astype(int)
        y_true = (latent < self._limits[kinds]).astype(int)
        weights = np.where(y_true, self.event_weight, 1.0) / min(self.event_weight, 1)
        kept = np.flatnonzero(rng.random(len(kinds)) * weights < 1)
        if self.groups:
            groups = np.unique(groups[kept], return_inverse=True)[1]
        return kinds[kept], y_true[kept], weights[kept], groups


STUDIES = [
    Study(5, 0.02),
    Study(50, 0.15),
    Study(500, 0.4),
    Study(100, 0.2, groups=5),
    Study(200, 0.2, groups=10, size_spread=0),
    Study(20, 0.04, groups=15),
    Study(300, 0.3, groups=30, correlation=0.1),
    Study(200, 0.25, groups=20, sick_larger=True),
    Study(150, 0.2, groups=200, correlation=0.7, size_spread=0.8, sick_larger=True),
    Study(5, 0.2, event_weight=10),
    Study(100, 0.35, event_weight=5),
    Study(25, 0.5, event_weight=50),
    Study(200, 0.02, event_weight=0.02),
    Study(100, 0.05, groups=20, event_weight=0.1),
]

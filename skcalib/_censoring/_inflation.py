"""How much noisier a pseudo-value is than the outcome that it stands for."""

import numpy as np

from skcalib._censoring._curve import CensoringCurve
from skcalib._inputs._predictions import Column

# A band's own estimate counts as much as its prior once it holds this many events.
_PRIOR_EVENTS = 4.0


def variance_inflation(
    column: Column, bands: np.ndarray, curve: CensoringCurve
) -> np.ndarray:
    """Return each row's variance over p * (1 - p), as seen in its band of risk.

    The ratio lies between 1 and the largest weight of the row's stratum. A band of
    few events is shrunk toward the point between them that the other bands show.
    """
    (_, values, weights), largest = column, curve.largest[curve.strata]
    squares = None if weights is None else weights**2
    count, mass = np.bincount(bands), np.bincount(bands, weights)
    rate = np.bincount(bands, values if weights is None else values * weights) / mass
    deviations = np.square(values - rate[bands])
    seen = np.bincount(bands, deviations if squares is None else deviations * squares)
    size = np.bincount(bands, squares)
    expected, pseudo = size * (rate * (1 - rate)).clip(0), _PRIOR_EVENTS * size / count
    prior = (1 + np.bincount(bands, largest) / count) / 2
    prior *= (seen.sum() + pseudo.mean()) / (expected @ prior + pseudo.mean())
    inflation = ((seen + pseudo * prior) / (expected + pseudo))[bands]
    if (thin := curve.is_thin()).any():  # as if each had half a row more at its end
        unseen = thin * curve.largest**2 / (2 * np.bincount(curve.strata).clip(1))
        inflation += unseen[curve.strata]
    return inflation

"""Formulas that run in blocks give every row its value."""

import numpy as np
import pytest

from skcalib.metrics import calibration_error, interval_score


@pytest.mark.parametrize("n", [8192, 8193, 20_000])
def test_interval_score(n):
    y = np.random.default_rng(n).normal(size=n)
    score = interval_score(y, np.tile([-1, 1], (n, 1)), confidence_level=0.9)
    assert score == pytest.approx(2 + 20 * np.maximum(abs(y) - 1, 0).mean(), rel=1e-13)


def test_debiasing_of_more_bins_than_a_block():
    rng = np.random.default_rng(0)
    proba = rng.random(20_000)
    y = rng.random((2, len(proba))) < proba**2
    error = calibration_error(
        y.ravel(), np.tile(proba, 2), strategy="distinct", squared=True
    )
    # With two rows a bin, the unbiased estimate is the product of their residuals.
    assert error == pytest.approx((y - proba).prod(axis=0).mean(), rel=1e-12)

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import norm

from skcalib._numerics._mixture import knot_moments, mixture_quantiles

SCORES = np.array([-2, -0.5, 0, 1.0])
LEVELS = np.array([0.001, 0.3, 0.5, 0.99])


@given(st.lists(st.tuples(st.floats(-9, 9), st.floats(0.1, 9)), min_size=1, max_size=5))
def test_normal_members(members):
    mean, std = np.array(members).T[..., None]
    knots = (mean + std * SCORES)[:, None]
    quantiles = mixture_quantiles(knots, SCORES, LEVELS)[0]
    np.testing.assert_allclose(
        norm.cdf(quantiles, mean, std).mean(0), LEVELS, atol=1e-8
    )
    np.testing.assert_allclose(knot_moments(knots, SCORES), (mean, std), atol=1e-8)


def test_skewed_members_and_point_masses_against_draws(rng):
    knots = np.array([[0, 1, 1.5, 6], [2, 2, 2, 2], [-3, 0, 0, 1]])
    z = rng.normal(size=200_000)
    far = np.r_[-12, SCORES, 11]
    draws = [
        np.interp(z, far, np.r_[k[0] - (k[1] - k[0]) / 0.15, k, 11 * k[3] - 10 * k[2]])
        for k in knots
    ]
    levels = np.array([0.05, 0.3, 0.6, 0.95])
    found = mixture_quantiles(knots[:, None], SCORES, levels)[0]
    np.testing.assert_allclose(found, np.quantile(draws, levels), atol=0.03)
    moments = np.mean(draws, axis=1), np.std(draws, axis=1)
    np.testing.assert_allclose(knot_moments(knots, SCORES), moments, atol=0.02)

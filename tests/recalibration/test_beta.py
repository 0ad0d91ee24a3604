import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize
from scipy.special import expit

from skcalib.recalibration import BetaCalibration


def features(p):
    return np.column_stack((np.log(p), -np.log1p(-p), np.ones(len(p))))


@pytest.mark.filterwarnings("ignore:The scores are read as")
@pytest.mark.parametrize(
    "truth", [(0.4, 1.5, -1), (-0.5, 1, -1), (1, -0.5, 1), (-1, -1, 0), (-2, 0.2, -2)]
)
def test_has_the_highest_likelihood_among_rising_curves(rng, truth):
    p = rng.uniform(0.001, 0.999, 2000)
    y = rng.binomial(1, expit(features(p) @ truth))

    def loss(coef):
        logits = features(p) @ coef
        gradient = features(p).T @ (expit(logits) - y)
        return np.sum(np.logaddexp(0, logits) - y * logits), gradient

    bounds = [(0, None), (0, None), (None, None)]
    best = minimize(loss, [1, 1, 0], jac=True, bounds=bounds, tol=1e-14).x
    beta = BetaCalibration().fit(p, y)
    assert_allclose([*beta.a_, *beta.b_, *beta.intercept_], best, atol=1e-5)
    assert_allclose(beta.transform(p), expit(features(p) @ best), atol=1e-5)


def test_an_integer_weight_repeats_a_row(rng):
    p, weights = rng.random(200), rng.integers(1, 5, 200)
    y = rng.binomial(1, p**2)
    repeated = BetaCalibration().fit(p.repeat(weights), y.repeat(weights))
    assert_allclose(
        BetaCalibration().fit(p, y, weights).transform(p), repeated.transform(p)
    )


@pytest.mark.parametrize("scale", [1e-7, 1, 1e7])
def test_separated_logits_of_any_size(scale):
    logits = np.array([-2, -1, 1, 2]) * scale
    proba = BetaCalibration(input_type="logit").fit_transform(logits, [0, 0, 1, 1])
    assert proba[0] <= proba[1] < 0.5 < proba[2] <= proba[3]

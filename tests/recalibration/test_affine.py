import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import log_softmax, softmax
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_limits

from skcalib._kernels._product import product
from skcalib.datasets import make_binary_predictions
from skcalib.recalibration import (
    MatrixScaling,
    PlattScaling,
    TemperatureScaling,
    VectorScaling,
)

both = pytest.mark.parametrize("scaling", [VectorScaling, MatrixScaling])


def draw(rng, n_rows, n_classes):
    """Return true logits whose rows have mean 0, and labels drawn from them."""
    logits = 2 * rng.standard_normal((n_rows, n_classes))
    logits -= logits.mean(axis=1, keepdims=True)
    return logits, (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)


def divergence(true_logits, proba):
    truth = log_softmax(true_logits, axis=1)
    return np.mean(np.sum(np.exp(truth) * (truth - np.log(proba)), axis=1))


@both
@pytest.mark.parametrize("n_rows", [100, 500, 3000])
def test_is_safe_at_100_classes(rng, scaling, n_rows):
    logits, y = draw(rng, n_rows, 100)
    new, _ = draw(rng, 500, 100)
    errors = [
        divergence(
            new,
            method(input_type="logit")
            .fit(2 * logits, y, classes=range(100))
            .transform(2 * new),
        )
        for method in (scaling, TemperatureScaling)
    ]
    assert errors[0] < errors[1] + 0.005


@both
def test_mends_each_class_s_slope_and_bias(rng, scaling):
    logits, y = draw(rng, 10_000, 10)
    distorted = logits * np.linspace(0.7, 2, 10) + rng.normal(0, 1, 10)
    errors = [
        divergence(logits, method(input_type="logit").fit_transform(distorted, y))
        for method in (scaling, TemperatureScaling)
    ]
    assert errors[0] < errors[1] / 20


def test_with_many_rows_the_matrix_is_a_logistic_regression(rng):
    logits, y = draw(rng, 40_000, 4)
    mixed = logits @ (np.eye(4) + rng.normal(0, 0.3, (4, 4))) + [1, 0, 0, -1]
    matrix = MatrixScaling(input_type="logit").fit(mixed, y)
    centered = mixed - mixed.mean(axis=1, keepdims=True)
    free = LogisticRegression(C=1e6, tol=1e-8, max_iter=500).fit(centered, y)
    unpenalized = free.predict_proba(centered)
    sampling_error = np.abs(unpenalized - softmax(logits, axis=1)).mean()
    assert np.abs(matrix.transform(mixed) - unpenalized).mean() < sampling_error / 2
    by_formula = softmax(centered @ matrix.coef_.T + matrix.intercept_, axis=1)
    assert_allclose(matrix.transform(mixed), by_formula, atol=1e-12)


@both
def test_the_pull_toward_a_temperature_fades_with_the_rows(scaling):
    def bias_found(n_rows, seed):
        logits, y = draw(np.random.default_rng(seed), n_rows, 20)
        bias = np.tile([0.3, -0.3], 10)
        fitted = scaling(input_type="logit").fit(logits - bias, y, classes=range(20))
        return fitted.intercept_ @ bias / (bias @ bias)

    few, some, many = (
        np.mean([bias_found(n_rows, seed) for seed in range(3)])
        for n_rows in (100, 1_000, 10_000)
    )
    assert few < 0.4 < some < 0.9 < many < 1.1


@both
def test_two_classes_approach_platt_scaling(scaling):
    data = make_binary_predictions(20_000, slope=0.6, intercept=-3, random_state=0)
    ours, platt = (
        method().fit_transform(data.y_proba, data.y_true)
        for method in (scaling, PlattScaling)
    )
    assert_allclose(ours, platt, atol=2e-3)


@both
def test_exact_zeros_get_a_floor_of_their_own(rng, scaling):
    logits, y = draw(rng, 3000, 5)
    votes = rng.multinomial(20, softmax(logits, axis=1)) / 20
    auto, fixed = scaling().fit(votes, y), scaling(clip=1e-12).fit(votes, y)
    assert fixed.clip_ == 1e-12
    assert auto.clip_ >= 1e-3
    errors = [divergence(logits, fitted.transform(votes)) for fitted in (auto, fixed)]
    assert errors[0] < errors[1] / 2
    with pytest.raises(ValueError, match=r"clip.*'auto'"):
        scaling(clip="none").fit(votes, y)


@pytest.mark.parametrize("shape", [(1, 1, 1), (3, 4, 2), (7, 37, 5), (301, 130, 70)])
def test_the_kernel_s_product(rng, shape):
    a, b = rng.normal(size=shape[:2]), rng.normal(size=shape[1:])
    for layout in a, np.asfortranarray(a):
        assert_allclose(product(layout, b), a @ b, atol=1e-12)


@both
def test_the_number_of_threads_does_not_matter(rng, scaling):
    logits, y = draw(rng, 4000, 30)
    mixed = logits @ (np.eye(30) + rng.normal(0, 0.1, (30, 30))) + rng.normal(size=30)
    results = []
    for n_threads in 1, 2:
        with threadpool_limits(n_threads):
            results.append(scaling(input_type="logit").fit_transform(mixed, y))
    assert_array_equal(*results)

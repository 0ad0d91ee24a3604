import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.special import expit, softmax
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

from skcalib.linear_model import LaplaceLogisticRegression
from tests.estimator_checks import parametrize_with_checks, run_check


def simulate(n_rows, n_classes, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 3))
    logits = X @ np.linspace(-1, 1, 3 * n_classes).reshape(3, -1) ** 3
    y = (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)
    return X, y, softmax(logits, axis=1)


def expected_failures(estimator):
    names = [
        f"check_sample_weight_equivalence_on_{k}_data" for k in ("dense", "sparse")
    ]
    return dict.fromkeys(names, "a posterior rests on the weights' effective size")


@parametrize_with_checks([LaplaceLogisticRegression()], expected_failures)
def test_estimator_checks(estimator, check):
    run_check(estimator, check)


@pytest.mark.parametrize("n_classes", [2, 4])
def test_flat_prior_matches_statsmodels(n_classes):
    X, y, _ = simulate(500, n_classes)
    X = X * [1, 1e3, 1e-3] + [2020, 0, 0]
    model = LaplaceLogisticRegression(C=np.inf, reference_class=0).fit(X, y)
    peer = sm.MNLogit(y, sm.add_constant(X)).fit(disp=0)
    free = slice(-(n_classes - 1), None)
    estimates = np.column_stack((model.intercept_, model.coef_))[free]
    errors = np.column_stack((model.intercept_std_, model.coef_std_))[free]
    np.testing.assert_allclose(estimates, peer.params.T, rtol=1e-6)
    np.testing.assert_allclose(errors, peer.bse.T, rtol=1e-6)


def test_binary_interval_matches_statsmodels():
    X, y, _ = simulate(200, 2)
    model = LaplaceLogisticRegression(C=np.inf).fit(X, y)
    peer = sm.GLM(y, sm.add_constant(X), sm.families.Binomial()).fit(tol=1e-12)
    expected = peer.get_prediction().conf_int(alpha=0.2)
    found = model.predict_proba_interval(X, confidence_level=0.8)
    np.testing.assert_allclose(found[:, 1], expected, rtol=1e-5)
    np.testing.assert_allclose(found[:, 0], 1 - expected[:, ::-1], rtol=1e-5)


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("container", [np.asarray, sparse.csr_matrix])
def test_mode_is_scikit_learns(n_classes, fit_intercept, container):
    X, y, _ = simulate(100, n_classes)
    options = {"C": 0.3, "fit_intercept": fit_intercept}
    model = LaplaceLogisticRegression(**options).fit(container(X), y)
    peer = LogisticRegression(tol=1e-10, **options).fit(X, y)
    np.testing.assert_allclose(model.coef_, peer.coef_, atol=1e-6)
    np.testing.assert_allclose(model.intercept_, peer.intercept_, atol=1e-6)
    dense = LaplaceLogisticRegression(**options).fit(X, y)
    np.testing.assert_allclose(
        model.predict_proba_interval(container(X)),
        dense.predict_proba_interval(X),
        atol=0.03,
    )


def test_posterior_predictive_is_the_integral():
    X, y, _ = simulate(60, 2)
    model = LaplaceLogisticRegression().fit(X, y)
    design = sm.add_constant(2 * X)
    mean = design @ np.r_[model.intercept_, model.coef_[0]]
    std = np.sqrt((design @ model.covariance_ * design).sum(axis=1))
    points, mass = np.polynomial.hermite_e.hermegauss(60)
    exact = expit(mean[:, None] + std[:, None] * points) @ mass / mass.sum()
    np.testing.assert_allclose(model.predict_proba(2 * X)[:, 1], exact, atol=0.008)
    assert np.abs(expit(mean) - exact).max() > 0.04


@pytest.mark.parametrize("n_classes", [2, 3])
def test_intervals_cover_the_true_risk(n_classes):
    covered = []
    for seed in range(80):
        X, y, truth = simulate(400, n_classes, seed)
        ends = LaplaceLogisticRegression(C=10).fit(X, y).predict_proba_interval(X[:10])
        covered.append((ends[..., 0] < truth[:10]) & (truth[:10] < ends[..., 1]))
    assert np.mean(covered) == pytest.approx(0.9, abs=0.04)


@given(st.floats(1e-6, 1e6), st.integers(2, 3))
def test_weights_have_no_scale_and_zero_drops_a_row(scale, n_classes):
    X, y, _ = simulate(60, n_classes)
    weights = np.arange(60) % 4
    kept = weights > 0
    first = LaplaceLogisticRegression().fit(X, y, scale * weights)
    second = LaplaceLogisticRegression().fit(X[kept], y[kept], weights[kept])
    np.testing.assert_allclose(first.covariance_, second.covariance_, atol=1e-9)
    np.testing.assert_allclose(
        first.predict_proba(X), second.predict_proba(X), atol=1e-6
    )


def test_a_row_does_not_depend_on_its_batch():
    X, y, _ = simulate(900, 3)
    model = LaplaceLogisticRegression(random_state=None).fit(X, y)
    np.testing.assert_allclose(
        model.predict_members(X)[:, [700]], model.predict_members(X[[700]]), atol=1e-14
    )


def test_a_flat_prior_says_when_the_rows_are_not_enough():
    X, y, _ = simulate(80, 2)
    flat = LaplaceLogisticRegression(C=np.inf)
    with pytest.raises(ValueError, match="collinear"):
        flat.fit(np.column_stack((X, X[:, 0])), y)
    with pytest.warns(ConvergenceWarning, match="separates"):
        flat.fit(X, X[:, 0] > 0)
    only_events = (y == 1) & (np.arange(80) < 10)
    with pytest.warns(ConvergenceWarning, match="separates"):
        flat.fit(np.column_stack((X, only_events)), y)
    assert LaplaceLogisticRegression().fit(X, X[:, 0] > 0).coef_std_.max() < 1


@pytest.mark.parametrize(
    "options",
    [{"C": 0}, {"n_members": 1}, {"reference_class": 1}, {"fit_intercept": 2}],
)
def test_bad_options(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        LaplaceLogisticRegression(**options).fit(*simulate(30, 2)[:2])

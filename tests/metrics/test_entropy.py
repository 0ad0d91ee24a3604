import numpy as np
import pytest
from scipy.stats import entropy

from skcalib import metrics


def draw(rng, n_rows, n_classes):
    """Return calibrated rows that hold ties and exact zeros."""
    counts = rng.multinomial(12, rng.dirichlet(np.full(n_classes, 0.5), n_rows))
    proba = counts / 12
    return (proba.cumsum(axis=1) < rng.random((n_rows, 1))).sum(axis=1), proba


def spread(rows):
    return entropy(rows, axis=-1) / np.log(rows.shape[-1])


def uniform_bins(values):
    bins = np.searchsorted(np.arange(1, 15) / 15, values)
    return [bins == index for index in np.unique(bins)]


@pytest.mark.parametrize("n_classes", [2, 3, 100, 512, 1300])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_entropy_matches_scipy_in_any_batch(rng, n_classes, dtype):
    proba = draw(rng, 300, n_classes)[1].astype(dtype)
    found = metrics.predictive_entropy(proba)
    np.testing.assert_allclose(found, entropy(proba.astype(float), axis=1), rtol=1e-6)
    np.testing.assert_array_equal(metrics.predictive_entropy(proba[7:]), found[7:])


def test_entropy_of_one_column():
    found = metrics.predictive_entropy([0, 0.5, 1], normalize=True)
    np.testing.assert_allclose(found, [0, 1, 0], atol=1e-15)


@pytest.mark.parametrize(("n_rows", "n_classes"), [(400, 2), (400, 5), (3000, 101)])
def test_errors_follow_their_definitions(rng, n_rows, n_classes):
    y, proba = draw(rng, n_rows, n_classes)
    y[::3] = rng.integers(0, n_classes, len(y[::3]))
    order = np.argsort(-proba, axis=1, kind="stable")
    ranked, marks = np.take_along_axis(proba, order, axis=1), order == y[:, None]
    u = spread(proba)
    uncertainty = variation = 0
    for rows in uniform_bins(u):
        error_rate = 1 - marks[rows, 0].mean()
        uncertainty += rows.mean() * abs(error_rate - 0.5 * u[rows].mean())
        gap = spread(marks[rows].mean(axis=0)) - spread(ranked[rows].mean(axis=0))
        variation += rows.mean() * abs(gap)
    found = metrics.uncertainty_calibration_error(y, proba, scale=0.5)
    assert found == pytest.approx(uncertainty)
    assert metrics.variation_calibration_error(y, proba) == pytest.approx(variation)
    assert metrics.variation_calibration_error(
        y, proba, variation="confidence"
    ) == pytest.approx(metrics.expected_calibration_error(y, proba, kind="top-label"))


def test_only_the_variation_error_vanishes_when_calibrated(rng):
    y, proba = draw(rng, 100_000, 4)
    assert metrics.variation_calibration_error(y, proba) < 0.01
    assert metrics.uncertainty_calibration_error(y, proba) > 0.1


def test_split_of_entropy(rng):
    members = rng.dirichlet(np.ones(4), (5, 30))
    before = members.copy()
    parts = metrics.decompose_uncertainty(members)
    mean = members.mean(axis=0)
    np.testing.assert_allclose(parts.total, entropy(mean, axis=1))
    np.testing.assert_allclose(parts.aleatoric, entropy(members, axis=2).mean(axis=0))
    divergence = np.mean([entropy(member, mean, axis=1) for member in members], axis=0)
    np.testing.assert_allclose(parts.epistemic, divergence)
    np.testing.assert_array_equal(members, before)


def test_members_that_agree_have_no_epistemic_part(rng):
    proba = rng.random(200)
    parts = metrics.decompose_uncertainty([proba] * 7)
    assert 0 <= parts.epistemic.min() <= parts.epistemic.max() < 1e-14
    np.testing.assert_allclose(parts.total, metrics.predictive_entropy(proba))


def test_split_of_variance_is_that_of_the_mixture(rng):
    means, stds = rng.normal(1000, 2, (4, 3)), rng.uniform(0.5, 2, (4, 3))
    draws = rng.normal(means, stds, (50_000, 4, 3)).reshape(-1, 3)
    parts = metrics.decompose_uncertainty(means, member_std=stds)
    np.testing.assert_allclose(parts.total, draws.var(axis=0), rtol=0.02)
    points = metrics.decompose_uncertainty(means, member_std=0)
    np.testing.assert_array_equal(points.total, parts.epistemic)


@pytest.mark.parametrize(
    ("members", "member_std", "message"),
    [
        ([0.1, 0.2], None, "must have shape"),
        ([[120.0, 130.0]], None, "For regression, pass member_std"),
        ([[[0.5, 0.5]], [[0.5, 0.9]]], None, r"member_proba\[1\] must sum to 1"),
        ([[1.0, np.nan]], 1.0, r"member_proba\[0\] has a missing value .* row 1"),
        ([[1.0, 2.0]], [[1.0, -1.0]], r"member_std\[0\] must not be negative"),
        ([[1.0, 2.0]], [1.0], "member_std has shape"),
        ([[[0.5, 0.5]]], 1.0, "must have shape"),
    ],
)
def test_members_are_checked(members, member_std, message):
    with pytest.raises(ValueError, match=message):
        metrics.decompose_uncertainty(members, member_std=member_std)


@pytest.mark.parametrize("n_classes", [2, 4])
def test_selective_curves_follow_their_definitions(rng, n_classes):
    y, proba = draw(rng, 300, n_classes)
    confidence, right = proba.max(axis=1), proba.argmax(axis=1) == y
    curve = metrics.accuracy_confidence_curve(y, proba)
    np.testing.assert_array_equal(curve.threshold, np.unique(confidence))
    kept = confidence >= curve.threshold[:, None]
    np.testing.assert_allclose(curve.coverage, kept.mean(axis=1))
    np.testing.assert_allclose(curve.accuracy, (kept & right).sum(1) / kept.sum(1))
    np.testing.assert_allclose(curve.mean_confidence, kept @ confidence / kept.sum(1))

    risk = metrics.risk_coverage_curve(y, proba)
    np.testing.assert_array_equal(risk.threshold, curve.threshold[::-1])
    np.testing.assert_allclose(risk.risk, 1 - curve.accuracy[::-1], atol=1e-12)
    each_row = [1 - right[confidence >= own].mean() for own in confidence]
    assert risk.area == pytest.approx(np.mean(each_row))


def test_risk_by_another_uncertainty():
    y, proba = [1, 0, 0, 1], [0.9, 0.8, 0.7, 0.6]
    curve = metrics.risk_coverage_curve(
        y, proba, uncertainty=[3, 0, 1, -2], sample_weight=[2, 0, 1, 1]
    )
    assert curve.threshold.tolist() == [-2, 1, 3]
    assert curve.coverage.tolist() == [0.25, 0.5, 1]
    assert curve.risk.tolist() == [0, 0.5, 0.25]
    with pytest.raises(ValueError, match="uncertainty has 3"):
        metrics.risk_coverage_curve(y, proba, uncertainty=[1, 2, 3])

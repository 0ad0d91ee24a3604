import numpy as np
import pytest
import statsmodels.api as sm
from scipy.special import expit
from sklearn.isotonic import IsotonicRegression
from sklearn.metrics import brier_score_loss, log_loss

from skcalib import metrics
from skcalib.verification import estimate_measures


def draw(rng, n_rows, slope=0.7, intercept=0.3, center=0.0, spread=1.5):
    logits = rng.normal(center, spread, n_rows)
    events = rng.random(n_rows) < expit(intercept + slope * logits)
    return events.astype(np.uint8), logits


def glm(events, design, **options):
    return sm.GLM(events, design, family=sm.families.Binomial(), **options)


@pytest.mark.parametrize(
    "truth",
    [
        {},
        {"slope": -2.0},
        {"slope": 0.05, "spread": 5.0},
        {"slope": 1.0, "intercept": 12.0, "center": -12.0},
        {"slope": 100.0, "intercept": -300.0, "center": 3.0, "spread": 0.01},
    ],
)
def test_slope_and_intercept_match_statsmodels(rng, truth):
    events, logits = draw(rng, 400, **truth)
    weights = rng.uniform(0.2, 3, 400)
    joint = glm(events, sm.add_constant(logits), var_weights=weights).fit(tol=1e-12)
    offset = glm(events, np.ones(400), offset=logits, var_weights=weights).fit(
        tol=1e-12
    )
    slope, intercept = (
        metric(events, expit(logits), sample_weight=weights)
        for metric in (metrics.calibration_slope, metrics.calibration_intercept)
    )
    assert slope == pytest.approx(joint.params[1], rel=1e-6)
    assert intercept == pytest.approx(offset.params[0], rel=1e-6)


def test_covariance_matches_statsmodels(rng):
    events, logits = draw(rng, 600)
    groups = rng.integers(0, 80, 600)
    model = glm(events, sm.add_constant(logits))

    def slope(**design):
        found = estimate_measures(events, expit(logits), **design)["calibration_slope"]
        return np.array([found.low, found.high])

    np.testing.assert_allclose(
        slope(), model.fit(tol=1e-12).conf_int(0.1)[1], rtol=1e-5
    )
    np.testing.assert_allclose(slope(sample_weight=np.full(600, 30_000.0)), slope())
    robust = model.fit(cov_type="cluster", cov_kwds={"groups": groups}, tol=1e-12)
    # Ours allows for the few groups that hold most of the information.
    assert 1 < np.ptp(slope(groups=groups)) / np.ptp(robust.conf_int(0.1)[1]) < 1.1
    assert np.isnan(slope(groups=groups % 2)).all()


@pytest.mark.parametrize(
    "metric", [metrics.calibration_slope, metrics.calibration_intercept]
)
def test_certain_rows_are_counted_or_clipped(rng, metric):
    events, logits = draw(rng, 100)
    y, p = np.r_[events, 1, 0, 1], np.r_[expit(logits), 0, 1, 1]
    with pytest.warns(UserWarning, match="3 of 103 rows") as caught:
        assert metric(y, p) == metric(y[:100], p[:100])
    assert caught[0].filename == __file__
    assert metric(y, p, clip=0.01) == pytest.approx(metric(y, p.clip(0.01, 0.99)))


@pytest.mark.parametrize(
    ("metric", "y_true", "y_proba", "message"),
    [
        (metrics.calibration_slope, [0, 0, 1, 1], [0.1, 0.2, 0.3, 0.4], "separates"),
        (metrics.calibration_slope, [1, 0, 1, 0], [0.1, 0.2, 0.2, 0.4], "separates"),
        (metrics.calibration_slope, [0, 1], [0.3, 0.3], "same in every row"),
        (metrics.calibration_slope, [1, 1], [0.3, 0.6], "all of the 2 rows"),
        (metrics.calibration_intercept, [0, 0], [0.3, 0.6], "none of the 2 rows"),
        (metrics.calibration_intercept, [0, 1], [0, 1], "0 or 1 in every row"),
        (metrics.observed_expected_ratio, [0, 1], [0, 0], "no events are expected"),
    ],
)
def test_undefined_values_are_refused(metric, y_true, y_proba, message):
    with pytest.raises(ValueError, match=message):
        metric(y_true, y_proba)


def test_intercept_of_extreme_probabilities_balances_the_events():
    y, logits = np.array([1, 0, 1, 0, 1]), np.array([-300.0, -200, -40, -30, 20])
    intercept = metrics.calibration_intercept(y, expit(logits))
    assert expit(logits + intercept).sum() == pytest.approx(3)


def test_net_benefit_counts_rows_at_the_threshold(rng):
    p, y = rng.integers(0, 11, 200) / 10, rng.integers(0, 2, 200)
    thresholds = np.array([0.7, 0.0, 0.3, 0.35, 0.3, 0.999])
    treated = p[:, None] >= thresholds
    odds = thresholds / (1 - thresholds)
    expected = (y @ treated - (1 - y) @ treated * odds) / 200
    np.testing.assert_allclose(
        metrics.net_benefit(y, p, thresholds=thresholds), expected
    )
    assert metrics.net_benefit(y, p, thresholds=0).tolist() == [y.mean()]


@pytest.mark.parametrize("thresholds", [[0.1, 1.0], [-0.1], [10, 20], [np.nan], []])
def test_net_benefit_refuses_thresholds(thresholds):
    with pytest.raises(ValueError, match="thresholds"):
        metrics.net_benefit([0, 1], [0.2, 0.7], thresholds=thresholds)


def test_many_classes(rng):
    proba, y = rng.dirichlet(np.ones(3), 300), rng.integers(0, 3, 300)
    right = proba.argmax(axis=1) == y
    ratio = metrics.observed_expected_ratio(y, proba)
    assert ratio == pytest.approx(right.sum() / proba.max(axis=1).sum())
    slope = metrics.calibration_slope(y, proba, kind="binary", pos_label=2)
    assert slope == metrics.calibration_slope(y == 2, proba[:, 2])
    marginal = metrics.score_decomposition(y, proba, kind="marginal")
    assert marginal.score == pytest.approx(brier_score_loss(y, proba) / 3)
    with pytest.raises(ValueError, match="kind must be one of"):
        metrics.calibration_slope(y, proba, kind="marginal")
    with pytest.raises(ValueError, match="pos_label"):
        metrics.net_benefit(y, proba, thresholds=[0.1])


@pytest.mark.parametrize(
    ("score", "loss"), [("brier", brier_score_loss), ("log_loss", log_loss)]
)
def test_decomposition_matches_scikit_learn(rng, score, loss):
    y, logits = draw(rng, 300)
    p, w = expit(logits.round(1)), rng.uniform(0.1, 2, 300)
    repaired = IsotonicRegression().fit_transform(p, y, sample_weight=w)
    own, best, constant = (
        loss(y, proba, sample_weight=w)
        for proba in (p, repaired, np.full(300, np.average(y, weights=w)))
    )
    parts = metrics.score_decomposition(y, p, sample_weight=w, score=score)
    expected = [own, own - best, constant - best, constant]
    assert list(vars(parts).values()) == pytest.approx(expected)


def test_a_certain_miss_has_infinite_log_loss_unless_clipped():
    y, p = [0, 0, 1, 1], [0.0, 1.0, 0.5, 1.0]
    parts = metrics.score_decomposition(y, p, score="log_loss")
    assert parts.score == parts.miscalibration == np.inf
    assert 0 < parts.discrimination < parts.uncertainty == pytest.approx(np.log(2))
    clipped = metrics.score_decomposition(y, p, score="log_loss", clip=0.01)
    assert clipped.score == pytest.approx(log_loss(y, np.clip(p, 0.01, 0.99)))

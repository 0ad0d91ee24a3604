import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import logit, softmax
from sklearn import config_context
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline

from skcalib.recalibration import PlattScaling, RecalibratedClassifier
from skcalib.shift import PriorShiftCorrection
from tests.estimator_checks import parametrize_with_checks, run_check
from tests.recalibration.test_estimator_checks import ScoresFromFeatures

P, Y = np.array([0.1, 0.2, 0.3, 0.7]), np.array([0, 0, 0, 1])


def simulate(rng, n, shares, separation=1.5):
    """Return labels, and each class's log-likelihood for Gaussian features."""
    y = rng.choice(len(shares), n, p=shares)
    x = rng.normal(size=(n, len(shares))) + separation * np.eye(len(shares))[y]
    return y, separation * x


def posterior(log_likelihood, shares):
    return softmax(log_likelihood + np.log(shares), axis=1)


@pytest.mark.parametrize("input_type", ["proba", "logit"])
@pytest.mark.parametrize(
    ("old", "new"), [([0.5, 0.5], [0.95, 0.05]), ([0.2, 0.3, 0.5], [0.7, 0.2, 0.1])]
)
def test_recovers_the_true_posterior(rng, old, new, input_type):
    def scores(log_likelihood):
        proba = posterior(log_likelihood, old)
        return proba if input_type == "proba" else np.log(proba)

    y, source = simulate(rng, 40_000, old)
    _, target = simulate(rng, 40_000, new)
    told = PriorShiftCorrection(new, source_prevalence=old, input_type=input_type)
    told.fit(scores(source))
    assert_allclose(told.transform(scores(target)), posterior(target, new), atol=1e-12)
    estimated = PriorShiftCorrection(input_type=input_type)
    estimated.fit(scores(source), y, X_target=scores(target))
    assert_allclose(estimated.source_prevalence_, old, atol=0.01)
    assert_allclose(estimated.prevalence_, new, atol=0.015)


@given(
    st.integers(0, 1000),
    st.sampled_from([2, 3, 30]),
    st.sampled_from([1, 10, 300]),
    st.sampled_from([0, 0.1, 1, 50]),
    st.sampled_from([np.float32, np.float64]),
)
def test_the_estimate_is_a_fixed_point_of_em(seed, n_classes, n, separation, dtype):
    rng = np.random.default_rng(seed)
    old = rng.dirichlet(np.ones(n_classes))
    new = rng.dirichlet(np.full(n_classes, 0.1))
    proba = posterior(simulate(rng, n, new, separation)[1], old).astype(dtype)
    fitted = PriorShiftCorrection(source_prevalence=old).fit(proba, X_target=proba)
    expected_counts = fitted.predict_proba(proba).sum(axis=0, dtype=float) + old
    assert_allclose(fitted.prevalence_, expected_counts / (n + 1), atol=2e-6)
    assert fitted.prevalence_.min() > 0


def test_agrees_with_plain_em(rng):
    old = np.array([0.2, 0.3, 0.5])
    proba = posterior(simulate(rng, 5000, [0.6, 0.3, 0.1])[1], old)
    shares = old
    for _ in range(200):
        weighted = proba * shares / old
        shares = (weighted / weighted.sum(axis=1, keepdims=True)).mean(axis=0)
    fitted = PriorShiftCorrection(source_prevalence=old).fit(proba, X_target=proba)
    assert_allclose(fitted.prevalence_, shares, atol=5e-4)


def test_scores_that_say_nothing_leave_the_prevalence():
    fitted = PriorShiftCorrection().fit(P, Y, X_target=np.full(50, 0.25))
    assert_allclose(fitted.prevalence_, [0.75, 0.25])


@pytest.mark.parametrize("input_type", ["proba", "logit"])
def test_shapes_and_labels(input_type):
    link = logit if input_type == "logit" else np.asarray
    expected = 9 * P / (9 * P + 1 - P)
    text = np.where(Y, "ill", "well")
    both = np.log([P, 1 - P]).T if input_type == "logit" else np.c_[P, 1 - P]
    by_label = pd.Series({"well": 0.25, "ill": 0.75})
    for X, shape in (link(P), (4,)), (link(P)[:, None], (4, 1)), (both, (4, 2)):
        for prevalence in 0.75, [0.75, 0.25], by_label, by_label.to_dict():
            fitted = PriorShiftCorrection(
                prevalence, pos_label="ill", input_type=input_type
            ).fit(X, text)
            assert fitted.transform(X).shape == shape
            assert_allclose(fitted.predict_proba(X), np.c_[expected, 1 - expected])
            assert_allclose(fitted.source_prevalence_, [0.25, 0.75])
    assert fitted.predict(both[[1, 3]]).tolist() == ["ill", "ill"]


def test_certainty_stays():
    assert_array_equal(PriorShiftCorrection(0.01).fit(P, Y).transform([0, 1]), [0, 1])
    fitted = PriorShiftCorrection([0.1, 0.1, 0.8]).fit(np.eye(3), [0, 1, 2])
    certain = np.eye(3, dtype=np.float32)
    assert_array_equal(fitted.transform(certain), certain, strict=True)


def test_weights_count_as_rows():
    fitted = PriorShiftCorrection(0.5).fit(P, Y, sample_weight=[0, 1, 1, 6])
    assert_allclose(fitted.source_prevalence_, [0.25, 0.75])


def test_classes_order_the_columns_without_labels():
    fitted = PriorShiftCorrection(
        {2: 0.2, 5: 0.3, 9: 0.5}, source_prevalence=[1 / 3] * 3
    ).fit(np.eye(3), classes=[9, 2, 5])
    assert_allclose(fitted.transform([[1 / 3] * 3]), [[0.5, 0.2, 0.3]])


def test_a_named_class_without_labels():
    correction = PriorShiftCorrection(0.1, source_prevalence=0.5, pos_label="ill")
    with pytest.raises(ValueError, match="Pass y or classes"):
        correction.fit(P)
    correction.fit(P, classes=["ill", "well"])
    assert_allclose(correction.predict_proba([0.5]), [[0.1, 0.9]])


def test_inside_a_recalibrated_classifier(rng):
    y, X = simulate(rng, 4000, [0.5, 0.5])
    y_new, X_new = simulate(rng, 4000, [0.9, 0.1])
    model = RecalibratedClassifier(LogisticRegression(), PriorShiftCorrection(0.1))
    risk = model.fit(X, y).predict_proba(X_new)[:, 1]
    assert risk.mean() == pytest.approx(y_new.mean(), abs=0.01)


def test_after_a_recalibrator_in_a_pipeline(rng):
    y, source = simulate(rng, 20_000, [0.5, 0.5])
    _, target = simulate(rng, 20_000, [0.8, 0.2])
    with config_context(enable_metadata_routing=True):
        prior = PriorShiftCorrection().set_fit_request(X_target=True)
        steps = [("platt", PlattScaling(input_type="logit")), ("prior", prior)]
        pipe = Pipeline(steps, transform_input=["X_target"])
        pipe.fit(3 * np.diff(source) + 1, y, X_target=3 * np.diff(target) + 1)
    assert pipe[-1].prevalence_[1] == pytest.approx(0.2, abs=0.02)


@pytest.mark.parametrize(
    ("prevalence", "y", "X_target", "message"),
    [
        (None, Y, None, "new prevalence is unknown"),
        (0.1, Y, P, "not both"),
        (0.1, None, None, "y is None"),
        (0.1, [0, 0, 0, 0], None, r"old share of \[1\] is unknown"),
        (10, Y, None, r"prevalence must be a number in \(0, 1\)"),
        ([0.5, 0.3, 0.2], Y, None, "each of the 2 classes"),
        ([90, 10], Y, None, "sum to 1"),
        ([1, 0], Y, None, "above 0"),
        ([np.nan, 0.5], Y, None, "above 0"),
        ({1: 0.1}, Y, None, "names the classes"),
        (None, Y, [0.5, 7], "X_target must be scores like X.* row 1"),
        (None, Y, np.eye(3), "X_target must be scores like X.* 3 features"),
    ],
)
def test_refusals(prevalence, y, X_target, message):
    with pytest.raises(ValueError, match=message):
        PriorShiftCorrection(prevalence).fit(P, y, X_target=X_target)


class ToEqualShares(ScoresFromFeatures, PriorShiftCorrection):
    """The checks vary the number of classes, so the shares must follow it."""

    def _read_shares(self, given, name):
        return np.full(len(self.classes_), 1 / len(self.classes_))


@parametrize_with_checks([ToEqualShares(0.5)])
def test_estimator_checks(estimator, check):
    run_check(estimator, check)

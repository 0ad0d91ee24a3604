import warnings

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import binom, norm
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import FixedThresholdClassifier

from skcalib.conformal import SelectiveClassifier, SelectiveRegressor
from skcalib.conformal._risk_control import _RunningSums
from tests.conformal.models import Echo, echo, first_column, noisy_line


def doubtful_rows(rng, n_rows, visits=1):
    """Return rows that are wrong with probability u, uniform on (0, 1/2)."""
    u = rng.uniform(0, 0.5, n_rows)
    y = (rng.uniform(size=n_rows) < u).astype(int)
    return np.column_stack((1 - u, u)).repeat(visits, axis=0), y.repeat(visits)


def thresholds(model, samples):
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "risk=.* cannot be met|sample_weight bal")
        return np.array([model.fit(*sample).threshold_ for sample in samples])


def test_classifier_keeps_its_risk_and_accepts_most_of_what_it_could(rng):
    model = SelectiveClassifier(echo([0, 1]), risk=0.1, confidence_level=0.8)
    # The true risk below a threshold t is t / 2, so the best threshold is 0.2.
    found = thresholds(model, (doubtful_rows(rng, 2000) for _ in range(100)))
    assert (found > 0.2).mean() <= 0.2
    assert np.median(found) > 0.14


def test_repeated_visits_break_the_risk_unless_groups_are_given(rng):
    model, patient = SelectiveClassifier(echo([0, 1])), np.arange(6000) // 20
    samples = [doubtful_rows(rng, 300, visits=20) for _ in range(50)]
    assert (thresholds(model, samples) > 0.2).mean() > 0.25
    grouped = thresholds(model, [(*sample, None, patient) for sample in samples])
    assert (grouped > 0.2).mean() <= 0.1
    single = thresholds(model, [(X[::20], y[::20]) for X, y in samples])
    assert_array_equal(grouped, single)


def test_regressor_keeps_its_risk(rng):
    model = SelectiveRegressor(first_column(), tolerance=1, confidence_level=0.8)
    stds = rng.uniform(0, 2, (100, 2000))
    samples = ((np.column_stack((0 * s, s)), rng.normal(0, s)) for s in stds)
    below = thresholds(model, samples)[:, None] * np.linspace(0.001, 0.999, 500)
    risk = 2 * norm.sf(1 / below).mean(axis=1)
    assert (risk > 0.1).mean() <= 0.2
    assert np.median(risk) > 0.07


def test_regressor_learns_a_spread_if_it_has_none(rng):
    (X, y), (new, y_new) = noisy_line(rng, 8000), noisy_line(rng, 8000)
    model = SelectiveRegressor(LinearRegression(), tolerance=0.7, random_state=0)
    accepted = model.fit(X, y).accept(new)
    wrong = np.abs(model.predict(new) - y_new) > 0.7
    assert accepted.mean() > 0.4
    assert wrong[accepted].mean() < 0.11 < 0.2 < wrong.mean()


@pytest.mark.parametrize("scale", [None, 30_000])
def test_a_single_candidate_is_an_exact_binomial_test(scale):
    most = int(binom.ppf(0.1 / 4, 500, 0.1)) - 1
    X, weights = np.tile([0.9, 0.1], (500, 1)), scale and np.full(500, scale)
    samples = [(X, (np.arange(500) < k) * 1, weights) for k in (most, most + 1)]
    found = thresholds(SelectiveClassifier(echo([0, 1])), samples)
    assert found.tolist() == [np.inf, -np.inf]


@pytest.mark.parametrize(
    ("model", "n_rows", "label"),
    [
        (SelectiveClassifier(echo([0, 1])), 1000, 1),
        (SelectiveClassifier(echo([0, 1])), 35, 0),
        (SelectiveRegressor(first_column(), tolerance=1), 1000, 9),
    ],
)
def test_nothing_is_accepted_when_the_risk_cannot_be_met(model, n_rows, label, rng):
    X, _ = doubtful_rows(rng, n_rows)
    with pytest.warns(UserWarning, match="nothing will be accepted.* at least 36"):
        model.fit(X, np.full(n_rows, label))
    accepted = model.accept([[1, 0], *X])
    assert accepted.dtype == bool
    assert not accepted.any()


def test_the_fewest_rows_that_the_warning_names_are_enough(rng):
    X, _ = doubtful_rows(rng, 36)
    assert SelectiveClassifier(echo([0, 1])).fit(X, [0] * 36).accept(X).all()


def test_each_subgroup_has_its_own_threshold(rng):
    X, y = doubtful_rows(rng, 9000)
    site = np.resize(["good", "poor", "usual"], 9000)
    y[site == "good"], y[site == "poor"] = 0, 1
    with pytest.warns(UserWarning, match=r"in the subgroups \['poor'\]"):
        model = SelectiveClassifier(echo([0, 1])).fit(X, y, subgroups=site)
    share = model.accept(X, subgroups=site).reshape(-1, 3).mean(axis=0)
    assert_allclose(share, [1, 0, 0.33], atol=0.1)


def test_uncertainties_that_rank_alike_accept_alike(rng):
    X, y = doubtful_rows(rng, 2000)
    plain, entropy, own = (
        SelectiveClassifier(echo([0, 1]), uncertainty=choice).fit(X, y).accept(X)
        for choice in ("probability", "entropy", lambda model, X: -X[:, 0])
    )
    assert 0.2 < plain.mean() < 0.5
    assert_array_equal(plain, entropy)
    assert_array_equal(plain, own)


def test_errors_are_those_of_predict_and_not_of_the_likeliest_class(rng):
    X, y = doubtful_rows(rng, 2000)
    eager = FixedThresholdClassifier(Echo(), threshold=0.05).fit(X, y)
    model = SelectiveClassifier(FrozenEstimator(eager)).fit(X, y)
    accepted = model.accept(X)
    assert (model.predict(X) != y)[accepted].mean() < 0.1


@given(st.lists(st.tuples(st.floats(-1, 1), st.integers(0, 4)), min_size=1))
def test_running_sums_follow_their_definition(rows):
    values, groups = map(np.array, zip(*rows, strict=True))
    order = np.argsort(values % 0.1)
    prefixes = (order[: i + 1] for i in range(len(rows)))
    totals = [np.bincount(groups[own], values[own]).clip(0) for own in prefixes]
    expected = [(own.sum(), own @ own) for own in totals]
    found = _RunningSums(groups, order).moments(values[order])
    assert_allclose(found.T, expected, atol=1e-9)


def frequent_visitors(rng, n_patients):
    """The sick have 12 visits to the others' 2, and err three times as often."""
    sick = np.arange(n_patients) % 5 == 0
    patient = np.repeat(np.arange(n_patients), np.where(sick, 12, 2))
    u = rng.uniform(0, 0.5, len(patient))
    y = rng.uniform(size=len(u)) < u * np.where(sick, 1.5, 0.5)[patient]
    return u, y.astype(int), patient


@pytest.mark.parametrize("regressor", [False, True])
def test_the_risk_is_kept_in_the_unit_that_is_asked_for(regressor, rng):
    model = SelectiveClassifier(echo([0, 1]))
    if regressor:
        model = SelectiveRegressor(first_column(), tolerance=0.5)
    samples = [
        (np.column_stack((0 * u if regressor else 1 - u, u)), y, None, patient)
        for u, y, patient in (frequent_visitors(rng, 1500) for _ in range(20))
    ]
    # Below t, the risk is 0.55 t among rows and 0.35 t among patients.
    for unit, best in ("row", 0.1 / 0.55), ("group", 0.1 / 0.35):
        found = thresholds(model.set_params(unit=unit), samples)
        assert (found > best).mean() <= 0.1
        assert np.median(found) > 0.75 * best
    with pytest.warns(UserWarning, match='larger groups err more.*unit="row"'):
        assert model.set_params(unit=None).fit(*samples[-1]).threshold_ == found[-1]


@pytest.mark.parametrize(
    ("errors_kept", "others_kept", "least"), [(0.05, 1, 0.1), (1, 0.02, 0.13)]
)
def test_weights_that_follow_the_outcome(errors_kept, others_kept, least, rng):
    def sample():
        X, y = doubtful_rows(rng, 30_000)
        chance = np.where(y, errors_kept, others_kept)
        kept = rng.uniform(size=len(y)) < chance
        return X[kept], y[kept], 1 / chance[kept]

    found = thresholds(SelectiveClassifier(echo([0, 1])), (sample() for _ in range(40)))
    assert (found > 0.2).mean() <= 0.1
    assert np.median(found) > least


@pytest.mark.parametrize(
    ("model", "name"),
    [
        (SelectiveClassifier(Echo(), risk=5), "risk"),
        (SelectiveClassifier(Echo(), confidence_level=[0.9]), "confidence_level"),
        (SelectiveClassifier(Echo(), unit="patient"), "unit"),
        (SelectiveClassifier(Echo(), uncertainty="margin"), "uncertainty"),
        (SelectiveRegressor(first_column(), tolerance=-1), "tolerance"),
    ],
)
def test_bad_options_are_named(model, name):
    with pytest.raises(ValueError, match=f"{name} must be"):
        model.fit([[1, 0]], [0])

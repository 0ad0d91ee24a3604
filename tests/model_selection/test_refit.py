import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, stats
from sklearn.datasets import make_classification
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline

from skcalib.metrics import get_scorer
from skcalib.model_selection import refit_best_calibrated

RULE = refit_best_calibrated("brier", "error")


def results(means, errors, spread=(-0.01, 0.01)):
    """With the default spread, each mean has a standard error of 0.01."""
    means = np.array(means)
    splits = {f"split{k}_test_brier": means + gap for k, gap in enumerate(spread)}
    return {"mean_test_brier": means, "mean_test_error": errors, **splits}


@pytest.mark.parametrize(
    ("means", "errors", "chosen"),
    [
        ([-0.1, -0.109, -0.25], [-3, -2, 0], 1),
        ([-0.1, -0.111, -0.25], [-3, -2, 0], 0),
        ([-0.105, -0.1], [-1, -1], 1),
        ([np.nan, -0.1, -np.inf], [0, -1, 0], 1),
        ([-0.1, -0.2], [np.nan, -1], 1),
    ],
)
def test_only_candidates_within_one_standard_error_compete(means, errors, chosen):
    assert RULE(results(means, errors)) == chosen


def by_split(errors, means=(-0.1, -0.101, -0.102)):
    """Candidates that all compete, best first, with their errors in each split."""
    errors = np.array(errors, dtype=float)
    spread = np.linspace(-0.1, 0.1, errors.shape[1])
    splits = {f"split{k}_test_error": -e for k, e in enumerate(errors.T)}
    return results(means[: len(errors)], -errors.mean(axis=1), spread) | splits


@pytest.mark.parametrize(
    ("n_splits", "too_few", "enough"),
    [(2, 25, 26), (3, 6.1, 6.3), (5, 3.4, 3.6), (10, 3.4, 3.6), (40, 6.9, 7.1)],
)
def test_the_standard_errors_that_it_takes(n_splits, too_few, enough):
    noise = np.linspace(-1e-4, 1e-4, n_splits)
    shared = np.random.default_rng(0).uniform(0.01, 0.1, n_splits)  # pairing removes it
    for t, chosen in (too_few, 0), (enough, 1):
        worse = shared + noise + t * stats.sem(noise)
        assert stats.ttest_rel(worse, shared).statistic == pytest.approx(t)
        assert RULE(by_split([worse, shared])) == chosen


def test_a_negative_error_is_no_better_than_none():
    assert RULE(by_split([[0] * 5, [-0.01] * 5])) == 0
    assert RULE(by_split([[0.01] * 5, [0] * 5, [-0.01] * 5])) == 1


def test_a_clearly_better_rival_gives_way_to_one_that_is_clearly_better_still():
    assert RULE(by_split([[0.02] * 5, [0.01] * 5, [0] * 5])) == 2


def test_a_score_that_is_not_a_negated_error_is_not_clipped():
    assert RULE(by_split([[-0.9] * 5, [-0.99] * 5])) == 1  # as 1 - ECE


@given(st.integers(0, 10**6))
def test_neither_the_order_of_candidates_nor_a_failed_one_matters(seed):
    rng = np.random.default_rng(seed)
    errors = rng.normal(rng.uniform(0, 0.01, (6, 1)), 0.002, (6, 5))
    means, order = rng.uniform(-0.2, -0.1, 6), rng.permutation(6)
    chosen = RULE(by_split(errors, means))
    failed = np.vstack((errors[order], np.full(5, np.nan)))
    assert order[RULE(by_split(failed, np.append(means[order], np.nan)))] == chosen


def test_noise_seldom_moves_it_from_the_best_proper_score():
    # A debiased squared error of a calibrated model is about a centered chi-square.
    errors = (np.random.default_rng(0).chisquare(15, (400, 3, 5)) - 15) / 1000
    assert np.mean([RULE(by_split(each)) != 0 for each in errors]) < 0.02


def test_a_real_search_leaves_a_sharp_model_that_is_off():
    rng = np.random.default_rng(0)
    risk = rng.uniform(0.1, 0.8, 20_000)
    X, y = risk[:, None], rng.random(len(risk)) < risk

    def bands(risk):
        return np.where(risk < 0.45, 0.275, 0.625)

    # Too high by as much as leaves its Brier score just ahead: about 0.1.
    aim = np.mean((bands(risk) - y) ** 2) - 1e-5
    shift = optimize.brentq(lambda s: np.mean((risk + s - y) ** 2) - aim, 0, 0.2)

    class Forecast(DummyClassifier):
        def predict_proba(self, X):
            proba = bands(X) if self.strategy == "prior" else X + shift
            return np.hstack((1 - proba, proba))

    scoring = {
        "brier": "neg_brier_score",
        "error": get_scorer("neg_squared_calibration_error"),
    }
    search = GridSearchCV(Forecast(), {"strategy": ["uniform", "prior"]})
    found = search.set_params(scoring=scoring, refit=RULE).fit(X, y).cv_results_
    assert found["mean_test_error"] == pytest.approx([-(shift**2), 0], abs=0.002)
    assert (found["mean_test_brier"].argmax(), search.best_index_) == (0, 1)


def test_is_not_fooled_by_the_base_rate():
    X, y = make_classification(1000, random_state=0)
    search = GridSearchCV(
        Pipeline([("model", DummyClassifier())]),
        {"model": [DummyClassifier(), LogisticRegression(C=0.005)]},
        scoring={
            "brier": "neg_brier_score",
            "error": get_scorer("neg_squared_calibration_error"),
        },
        refit=RULE,
    ).fit(X, y)
    assert search.cv_results_["rank_test_error"][0] == 1
    assert search.best_index_ == 1
    assert pickle.loads(pickle.dumps(search)).refit == RULE


def test_one_split_has_no_standard_error():
    with pytest.warns(UserWarning, match="at least two splits"):
        assert RULE(results([-0.1, -0.101], [-1, 0], spread=[0])) == 0


def test_mistakes():
    with pytest.raises(
        ValueError, match=r"no score named 'ece', only \['brier', 'error'"
    ):
        refit_best_calibrated("brier", "ece")(results([-0.1], [0]))
    with pytest.raises(ValueError, match="No candidate has finite scores"):
        RULE(results([np.nan], [0]))
    with pytest.raises(ValueError, match="both 'brier'"):
        refit_best_calibrated("brier", "brier")
    with pytest.raises(TypeError, match="calibration_score must be the key"):
        refit_best_calibrated("brier", get_scorer("neg_calibration_error"))

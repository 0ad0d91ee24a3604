"""The conformal quantile: exact ranks, weights, groups and the CV+ search."""

import math
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from skcalib._kernels._order_statistic import select_from_runs
from skcalib.conformal import ConformalRegressor
from skcalib.conformal._quantile import (
    needed_weight,
    rank_scores,
    rows_needed,
    score_at,
)
from tests.conformal.models import covered, first_column


def half_width(residuals, level, **metadata):
    model = ConformalRegressor(first_column(), confidence_level=level)
    model.fit(np.zeros((len(residuals), 1)), residuals, **metadata)
    ((low, high),) = model.predict_interval([[0.0]])
    assert low == -high
    return high


@pytest.mark.parametrize(
    ("n", "level", "rank"),
    [
        (9, 0.9, 9),
        (99, 0.55, 55),
        (99, np.float32(0.55), 55),
        (99, [np.float32(0.55)], 55),
        (5, 5 / 6, 5),
        (9, 0.1 * 3, 3),
        (10, 0.9, 10),
    ],
)
def test_rounding_cannot_move_the_rank(n, level, rank):
    assert half_width(np.arange(1, n + 1), level) == rank


def test_every_rank_agrees_with_exact_arithmetic():
    for n in range(1, 220):
        ranked = rank_scores(np.arange(1.0, n + 1), weights=np.full(n, 0.1))
        for per_cent in range(1, 100):
            rank = math.ceil((n + 1) * Fraction(per_cent, 100))
            needed = needed_weight(ranked, per_cent / 100, np.ones(1))
            assert score_at(ranked, needed) == (rank if rank <= n else np.inf)
            assert (n >= rows_needed(per_cent / 100)) == (rank <= n)


def test_too_few_rows_give_an_infinite_interval_and_say_how_many_are_needed():
    with pytest.warns(UserWarning, match="9 rows are needed, but calibration has 5"):
        assert half_width([1, 2, 3, 4, 5], 0.9) == np.inf


def test_density_ratio_weighs_the_scores_and_the_new_row():
    model = ConformalRegressor(first_column(), density_ratio=lambda X: X[:, 1])
    model.fit(np.array([[0, 1], [0, 1], [0, 1], [0, 5]]), [1, 2, 3, 4])
    new = np.array([[0, 2]])
    assert model.predict_interval(new, confidence_level=0.6).tolist() == [[-4, 4]]
    assert model.predict_interval(new, confidence_level=0.3).tolist() == [[-3, 3]]
    with pytest.warns(UserWarning, match="infinite"):
        assert model.predict_interval(new).tolist() == [[-np.inf, np.inf]]


def test_one_heavy_new_row_does_not_affect_its_batch():
    model = ConformalRegressor(first_column(), density_ratio=lambda X: X[:, 1])
    model.fit(np.tile([0, 1], (19, 1)), np.arange(1, 20))
    with pytest.warns(UserWarning, match=r"density_ratio of 1 new rows \(first row 1"):
        upper = model.predict_interval(np.array([[0, 1], [0, 50], [0, 2]]))[:, 1]
    assert upper.tolist() == [18, np.inf, 19]


@pytest.mark.parametrize("scale", [1e-6, 1, 30_000])
def test_sample_weights_count_by_their_effective_size(scale):
    # The new row weighs 28 / 8, so level 0.25 needs 2.875 of the weight.
    weights = scale * np.array([1, 1, 1, 5])
    assert half_width([1, 2, 3, 4], 0.25, sample_weight=weights) == 3
    assert half_width([1, 2, 3, 4], 0.6, sample_weight=weights) == 4
    with pytest.warns(UserWarning, match="an effective 2.29"):
        assert half_width([1, 2, 3, 4], 0.9, sample_weight=weights) == np.inf


def test_groups_weigh_equally_and_are_what_is_counted():
    visits = [70, 3, 1, 7, 1, 1, 3, 1, 1]
    patient = np.repeat(np.arange(1, 10), visits)
    assert half_width(patient, 0.9, groups=patient) == 9
    assert half_width(patient, 0.5, groups=patient.astype(str)) == 5
    with pytest.warns(UserWarning, match="19 groups are needed, but calibration has 9"):
        assert half_width(patient, 0.95, groups=patient) == np.inf


def test_a_tied_residual_is_covered_despite_rounding(rng):
    for centre, target in rng.uniform(-1, 1, (100, 2)).round(2):
        X, y = np.tile([centre, 0.3], (9, 1)), np.full(9, target)
        for score in "absolute", "normalized":
            model = ConformalRegressor(first_column(), conformity_score=score)
            assert covered(y, model.fit(X, y).predict_interval(X)).all()


def test_float32_predictions_far_from_their_targets(rng):
    X = rng.normal(1000, 1, (99, 1)).astype(np.float32)
    y = rng.normal(1, 0.1, 99).astype(np.float32)
    interval = ConformalRegressor(first_column()).fit(X, y).predict_interval(X)
    assert covered(y, interval).sum() == 90
    assert_allclose(interval.mean(axis=1), X[:, 0])


@given(
    seed=st.integers(0, 10**6),
    n=st.integers(1, 60),
    n_folds=st.integers(1, 40),
    digits=st.integers(0, 3),
)
def test_search_of_sorted_folds_equals_sorting_the_matrix(seed, n, n_folds, digits):
    rng = np.random.default_rng(seed)
    scores, fold = rng.exponential(size=n).round(digits), rng.integers(n_folds, size=n)
    mass = rng.integers(0, 4, n).astype(float)
    ranked = rank_scores(scores, ratios=mass, fold=fold, n_folds=n_folds)
    shifts = rng.normal(size=(30, n_folds)).round(digits)
    scales = rng.choice([0.5, 1, 2], (30, n_folds))
    needed = rng.integers(1, mass.sum() + 3, 30).astype(float)
    expected = []
    for shift, scale, weight in zip(shifts, scales, needed, strict=True):
        values = np.repeat(shift[fold] + scale[fold] * scores, mass.astype(int))
        expected.append(np.append(np.sort(values), [np.inf] * 2)[int(weight) - 1])
    runs = ranked["scores"], ranked["cumulative"], ranked["starts"]
    assert_array_equal(select_from_runs(*runs, shifts, scales, needed), expected)

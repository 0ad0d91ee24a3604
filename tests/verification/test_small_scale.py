import numpy as np
import pytest
from scipy import stats

from skcalib.datasets import make_binary_predictions
from skcalib.verification import small_scale_reliability


@pytest.mark.parametrize("weighted", [False, True])
def test_single_predictions_have_a_closed_form(weighted, rng):
    data = make_binary_predictions(2000, slope=0.5, random_state=0)
    y, p = data.y_true, data.y_proba
    weights = rng.lognormal(size=2000) * p if weighted else None
    result = small_scale_reliability(y, p, sizes=[1], sample_weight=weights)
    observed, chance = np.average([abs(y - p), 2 * p * (1 - p)], 1, weights)
    assert result.observed[0] == pytest.approx(
        observed, abs=2e-3 if weighted else 1e-12
    )
    assert result.chance[0] == pytest.approx(chance, abs=2e-3)
    assert result.observed[0] > result.chance_high[0]


def test_sets_follow_the_binomial_distribution():
    result = small_scale_reliability([0, 1] * 5000, [0.4] * 10_000, n_simulations=19)
    assert result.sizes.tolist() == [1, 2, 5, 10, 20, 50, 100]
    for rate, found in ((0.5, result.observed), (0.4, result.chance)):
        exact = [
            stats.binom.pmf(np.arange(m + 1), m, rate) @ abs(np.arange(m + 1) / m - 0.4)
            for m in result.sizes
        ]
        np.testing.assert_allclose(found, exact, atol=4e-3)


def test_regression_follows_the_chi_distribution(rng):
    y_true, ones = rng.normal(0, 3, 10_000), np.ones(10_000)
    result = small_scale_reliability(
        y_true, y_pred=0 * ones, y_std=2 * ones, sizes=[4], n_simulations=19
    )
    chi = stats.chi(4, scale=0.5)
    exact = [chi.expect(lambda x, std=std: abs(std * x - 2)) for std in (3, 2)]
    np.testing.assert_allclose([*result.observed, *result.chance], exact, rtol=0.05)


def test_patients_who_err_in_opposite_directions(rng):
    groups, y_proba = np.arange(200).repeat(20), np.full(4000, 0.5)
    y_true = rng.random(4000) < np.where(groups % 2, 0.8, 0.2)
    own = small_scale_reliability(y_true, y_proba, sizes="groups", groups=groups)
    mixed = small_scale_reliability(y_true, y_proba, sizes=[20], groups=groups)
    assert own.observed[0] == pytest.approx(
        abs(y_true.reshape(-1, 20).mean(1) - 0.5).mean()
    )
    assert own.observed[0] > 2 * own.chance_high[0]
    assert mixed.chance_low[0] < mixed.observed[0] < mixed.chance_high[0]
    assert "one group's predictions (20.0 on average)" in str(own)


def test_copies_of_a_patient_do_not_narrow_the_range():
    data, rows = make_binary_predictions(300, random_state=0), np.arange(300).repeat(9)
    once = small_scale_reliability(data.y_true, data.y_proba, sizes=[1])
    copies = small_scale_reliability(
        data.y_true[rows], data.y_proba[rows], sizes=[1], groups=rows
    )
    widths = [result.chance_high - result.chance_low for result in (once, copies)]
    assert widths[1] == pytest.approx(widths[0], rel=0.25)


@pytest.mark.parametrize(
    "options",
    [{"sizes": [3]}, {"sizes": [0]}, {"sizes": "groups"}, {"kind": "marginal"}],
)
def test_bad_options_are_named(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        small_scale_reliability([0, 1], [0.2, 0.7], **options)

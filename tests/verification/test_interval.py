import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, sparse, stats

from skcalib._inference._bin_variance import Covariance
from skcalib.datasets import make_binary_predictions, make_multiclass_predictions
from skcalib.metrics import calibration_error
from skcalib.verification import calibration_interval


def ends(interval):
    return interval.value, interval.low, interval.high


@pytest.mark.parametrize("kind", ["top-label", "marginal"])
@pytest.mark.parametrize("strategy", ["quantile", "uniform"])
@pytest.mark.parametrize("weighted", [False, True])
def test_value_is_the_calibration_error(kind, strategy, weighted, rng):
    data = make_multiclass_predictions(800, n_classes=4, temperature=2, random_state=0)
    options = {"kind": kind, "strategy": strategy}
    options["sample_weight"] = rng.integers(0, 9, 800) if weighted else None
    interval = calibration_interval(data.y_true, data.y_proba, **options)
    expected = calibration_error(data.y_true, data.y_proba, **options)
    assert interval.value == pytest.approx(expected)
    assert 0 < interval.low < interval.value < interval.high


def test_one_bin_is_close_to_wilsons_interval():
    y_true = np.arange(2000) < 800
    interval = calibration_interval(y_true, np.full(2000, 0.3))
    low, high = stats.binomtest(800, 2000).proportion_ci(0.9, "wilson")
    assert ends(interval)[1:] == pytest.approx((low - 0.3, high - 0.3), abs=3e-4)


def test_equal_variances_invert_the_noncentral_chi_squared():
    y_proba = np.repeat(np.linspace(0.45, 0.55, 10), 2000)
    gaps = np.tile([0.02, -0.02], 5).repeat(2000)
    y_true = np.tile(np.arange(2000), 10) < np.rint(2000 * (y_proba + gaps))
    scale = 0.249 / 20_000

    def bound(level):
        def excess(error):
            return stats.ncx2.cdf(0.02**2 / scale, 10, error**2 / scale) - level

        return optimize.brentq(excess, 1e-6, 1)

    interval = calibration_interval(y_true, y_proba, n_bins=10)
    assert ends(interval)[1:] == pytest.approx((bound(0.95), bound(0.05)), abs=2e-4)


@pytest.mark.parametrize(
    "setting",
    [
        {"n_samples": 2000},
        {"n_samples": 2000, "slope": 0.6},
        {"n_samples": 200, "prevalence": 0.02},
        {"n_samples": 400, "prevalence": 0.02, "intercept": 1.5},
        {"n_samples": 1000, "rows_per_group": 5, "correlation": 0.95},
        {"n_samples": 1000, "rows_per_group": 100, "slope": 0.6},
    ],
    ids=str,
)
def test_coverage(setting, rng):
    setting = setting | {"n_values": 8}
    population = setting | {"n_samples": 100_000, "rows_per_group": 1}
    truth = make_binary_predictions(**population, random_state=0).true_error()
    covered = []
    for _ in range(150):
        data = make_binary_predictions(**setting, random_state=rng)
        interval = calibration_interval(
            data.y_true, data.y_proba, strategy="distinct", groups=data.groups
        )
        covered.append(interval.low <= truth + 1e-12 <= interval.high)
    assert np.mean(covered) >= 0.85


def test_copies_of_a_patient_add_nothing(rng):
    data = make_binary_predictions(600, slope=0.4, random_state=0)
    weights, rows = rng.lognormal(size=600), rng.permutation(np.arange(600).repeat(5))
    once = calibration_interval(data.y_true, data.y_proba, sample_weight=weights)
    copies = calibration_interval(
        data.y_true[rows], data.y_proba[rows], sample_weight=weights[rows], groups=rows
    )
    assert once.low > 0
    assert copies.value == pytest.approx(once.value)
    # Only the few degrees of freedom that estimating the dependence costs.
    assert ends(copies) == pytest.approx(ends(once), rel=0.025)
    assert (copies.n_rows, copies.n_groups) == (3000, 600)
    assert "3,000 rows in 600 groups" in str(copies)


def test_two_columns_that_mirror_each_other_count_once():
    data = make_binary_predictions(1500, slope=0.6, random_state=0)
    binary = calibration_interval(data.y_true, data.y_proba)
    marginal = calibration_interval(data.y_true, data.y_proba, kind="marginal")
    assert ends(marginal) == pytest.approx(ends(binary), rel=2e-3)


def test_weights_have_no_scale_and_zero_drops_a_row(rng):
    data = make_binary_predictions(900, slope=0.5, rows_per_group=3, random_state=0)
    weights = rng.integers(0, 4, 900)
    kept = weights > 0
    scaled = calibration_interval(
        data.y_true, data.y_proba, sample_weight=30_000 * weights, groups=data.groups
    )
    dropped = calibration_interval(
        data.y_true[kept],
        data.y_proba[kept],
        sample_weight=weights[kept],
        groups=data.groups[kept],
    )
    assert ends(scaled) == pytest.approx(ends(dropped))


def test_containers_and_text_labels():
    data = make_binary_predictions(300, slope=0.4, rows_per_group=2, random_state=0)
    expected = calibration_interval(data.y_true, data.y_proba, groups=data.groups)
    found = calibration_interval(
        pd.Series(np.where(data.y_true, "ill", "well"), index=np.arange(300)[::-1]),
        pl.Series(data.y_proba, dtype=pl.Float32),
        pos_label="ill",
        groups=[f"p{group}" for group in data.groups],
    )
    assert ends(found) == pytest.approx(ends(expected), rel=1e-5)


def test_little_evidence_gives_a_wide_interval():
    assert ends(calibration_interval([1], [0.9])) == (0, 0, 1)
    assert calibration_interval([0] * 10, [0.0] * 10).high > 1 - 0.05 ** (1 / 10) - 0.03
    data = make_binary_predictions(3000, slope=0.3, random_state=0)
    widths = []
    for n_patients in (1, 2, 30):
        groups = np.arange(3000) % n_patients
        interval = calibration_interval(data.y_true, data.y_proba, groups=groups)
        widths.append(interval.high - interval.low)
    assert widths[0] == 1
    assert widths[1] > 4 * widths[2]


def test_events_at_probability_zero_are_proof():
    assert calibration_interval([1] * 4 + [0] * 96, [0.0] * 100).low > 0


def test_a_perfect_match_does_not_collapse_the_interval():
    y_proba = np.repeat(np.arange(1, 10) / 10, 100)
    y_true = np.tile(np.arange(100), 9) < np.rint(100 * y_proba)
    assert calibration_interval(y_true, y_proba).high > 1.645 * np.sqrt(0.18 / 900)


@given(st.integers(0, 10**6))
def test_a_higher_level_widens_the_interval(seed):
    data = make_binary_predictions(300, slope=0.5, rows_per_group=2, random_state=seed)
    narrow, wide = (
        calibration_interval(
            data.y_true, data.y_proba, confidence_level=level, groups=data.groups
        )
        for level in (0.8, 0.99)
    )
    assert wide.low <= narrow.low <= narrow.high < wide.high


@pytest.mark.parametrize("shared", [0, 3])
def test_estimated_traces_of_many_bins(shared, rng):
    factor = rng.normal(size=(400, 150)) + shared * rng.normal(size=(400, 1))
    factor /= np.linalg.norm(factor, axis=0)
    variance = rng.random(150)
    eigenvalues = np.linalg.svd(factor * variance**0.5, compute_uv=False) ** 2
    exact = (eigenvalues**2).sum(), (eigenvalues**3).sum()
    traces = Covariance(sparse.csr_matrix(factor), variance).traces()
    assert traces == pytest.approx(exact, rel=0.1)


@pytest.mark.parametrize(
    "options", [{"confidence_level": 90}, {"n_bins": 0}, {"strategy": "x"}]
)
def test_bad_options_are_named(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        calibration_interval([0, 1], [0.2, 0.7], **options)

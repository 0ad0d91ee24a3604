import numpy as np
import pytest
from scipy import stats

from skcalib._inference._null import brownian_range_tail
from skcalib.datasets import make_binary_predictions, make_multiclass_predictions
from skcalib.metrics import calibration_error
from skcalib.verification import calibration_test

METHODS = ["binned", "kuiper", "spiegelhalter", "hosmer-lemeshow", "combined", "score"]


def test_published_hosmer_lemeshow(reference):
    table = reference("published/hoslem_example.csv.gz")
    fitted = calibration_test(table.y, table.p, method=METHODS[3], in_sample=True)
    assert (fitted.statistic, fitted.pvalue, fitted.df) == pytest.approx(
        (4.5227, 0.8072, 8), abs=5e-5
    )
    held_out = calibration_test(table.y, table.p, method=METHODS[3])
    assert held_out.pvalue == pytest.approx(stats.chi2.sf(4.5227, 10), abs=1e-5)


def test_published_spiegelhalter(reference):
    table = reference("published/calibrationcurves_test.csv.gz")
    result = calibration_test(table.y, table.p, method="spiegelhalter")
    assert (result.statistic, result.pvalue) == pytest.approx(
        (2.1610145, 0.0306942), abs=1e-7
    )


def test_statistics_follow_their_definitions():
    data = make_binary_predictions(500, slope=0.8, n_values=30, random_state=0)
    y, p = data.y_true, data.y_proba
    plug_in = calibration_error(y, p, n_bins=10, debias=False, squared=True)
    assert calibration_test(y, p).statistic == pytest.approx(plug_in)
    values = np.unique(p)
    largest = max(
        abs((y - p)[(low <= p) & (p <= high)].sum())
        for low in values
        for high in values
    )
    kuiper = calibration_test(y, p, method="kuiper")
    assert kuiper.statistic == pytest.approx(largest / np.sqrt(p @ (1 - p)))


def test_brownian_range_has_its_known_mean():
    grid = np.linspace(0, 8, 801)
    mean = np.sum([brownian_range_tail(x) for x in grid]) * 0.01 - 0.005
    assert mean == pytest.approx(np.sqrt(8 / np.pi), abs=1e-6)


@pytest.mark.parametrize("method", METHODS[:4])
def test_small_counts_are_simulated_exactly(method):
    y_true, y_proba = np.arange(100) < 4, np.full(100, 0.01)
    result = calibration_test(y_true, y_proba, method=method)
    assert result.simulated
    assert result.pvalue == pytest.approx(stats.binom.sf(3, 100, 0.01), rel=0.25)
    assert result == calibration_test(y_true, y_proba, method=method)
    limit = calibration_test(y_true, y_proba, method=method, n_simulations=0)
    assert not limit.simulated


@pytest.mark.parametrize(
    ("setting", "weighted"),
    [
        ({"n_samples": 200, "prevalence": 0.02}, False),
        ({"n_samples": 1500, "rows_per_group": 5, "correlation": 0.95}, False),
        ({"n_samples": 500, "rows_per_group": 5, "prevalence": 0.02}, False),
        ({"n_samples": 600, "prevalence": 0.1}, True),
    ],
    ids=str,
)
def test_level(setting, weighted, rng):
    rejected = np.zeros(len(METHODS))
    for _ in range(120):
        data = make_binary_predictions(**setting, random_state=rng)
        weights = rng.lognormal(0, 1.5, len(data.y_true)) if weighted else None
        options = {
            "groups": data.groups,
            "sample_weight": weights,
            "n_simulations": 199,
        }
        rejected += [
            calibration_test(data.y_true, data.y_proba, method=m, **options).pvalue
            <= 0.05
            for m in METHODS
        ]
    assert rejected.max() <= stats.binom.ppf(0.995, 120, 0.05)


@pytest.mark.parametrize("method", METHODS)
def test_power(method, rng):
    y_proba = rng.random((40, 1500))
    y_true = rng.random((40, 1500)) < y_proba + 0.3 * (0.5 - y_proba)
    pvalues = [
        calibration_test(y, p, method=method).pvalue
        for y, p in zip(y_true, y_proba, strict=True)
    ]
    assert np.mean(np.less(pvalues, 0.05)) >= 0.8


@pytest.mark.parametrize("method", METHODS)
def test_marginal_is_bonferroni_over_the_classes(method):
    data = make_multiclass_predictions(
        3000, n_classes=3, spread=1, temperature=1.2, random_state=0
    )
    arrays = data.y_true, data.y_proba
    each = [
        calibration_test(*arrays, method=method, kind="binary", pos_label=label).pvalue
        for label in range(3)
    ]
    result = calibration_test(*arrays, method=method, kind="marginal")
    assert (result.pvalue, result.label) == (3 * min(each), np.argmin(each))


@pytest.mark.parametrize("method", METHODS)
def test_certain_predictions(method):
    y_proba = [0.0] * 20 + [1.0] * 20
    assert calibration_test([0] * 20 + [1] * 20, y_proba, method=method).pvalue == 1
    assert calibration_test([0] * 18 + [1] * 22, y_proba, method=method).pvalue < 0.001


@pytest.mark.parametrize("method", METHODS)
def test_one_patient_proves_nothing(method):
    y_proba = np.linspace(0.1, 0.4, 500)
    result = calibration_test(np.ones(500), y_proba, method=method, groups=[7] * 500)
    assert result.pvalue > 0.1
    assert "does not prove" in str(result)


def test_in_sample_is_refused_where_it_cannot_apply():
    with pytest.raises(ValueError, match="in_sample=True needs method"):
        calibration_test([0, 1], [0.2, 0.7], in_sample=True)
    with pytest.raises(ValueError, match="at least 3 bins"):
        calibration_test([0, 1], [0.2, 0.7], method=METHODS[3], in_sample=True)

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from skcalib.datasets import make_binary_predictions, make_multiclass_predictions
from skcalib.metrics import calibration_error
from skcalib.recalibration import PlattScaling


@pytest.mark.parametrize("rows_per_group", [1, 4])
def test_binary_truth(rows_per_group):
    options = {"slope": 0.6, "intercept": -0.5, "prevalence": 0.1, "random_state": 0}
    data = make_binary_predictions(200_000, rows_per_group=rows_per_group, **options)
    fitted = PlattScaling().fit(data.y_proba, data.y_true)
    assert_allclose([*fitted.slope_, *fitted.intercept_], [0.6, -0.5], atol=0.04)
    assert data.y_true.mean() == pytest.approx(0.1, abs=0.004)
    measured = calibration_error(data.y_true, data.y_proba, n_bins=200)
    assert measured == pytest.approx(data.true_error(), abs=0.004)


@pytest.mark.parametrize("rows_per_group", [1, 4])
def test_multiclass_labels_follow_the_true_probabilities(rows_per_group):
    data = make_multiclass_predictions(
        100_000,
        n_classes=4,
        temperature=2,
        rows_per_group=rows_per_group,
        random_state=0,
    )
    assert calibration_error(data.y_true, data.true_proba, kind="marginal") < 0.005
    measured = calibration_error(data.y_true, data.y_proba, norm="l1")
    assert measured == pytest.approx(data.true_error(norm="l1"), abs=0.006)


def test_only_a_patients_own_rows_are_correlated():
    data = make_binary_predictions(40_000, rows_per_group=2, random_state=0)
    residuals = data.y_true - data.true_proba
    assert_array_equal(data.groups[::2], data.groups[1::2])
    assert np.corrcoef(residuals[::2], residuals[1::2])[0, 1] > 0.2
    assert abs(np.corrcoef(residuals[1:-1:2], residuals[2::2])[0, 1]) < 0.03


def test_a_discrete_model_and_its_seed():
    first, again, other = (
        make_binary_predictions(n_values=7, random_state=seed) for seed in (1, 1, 2)
    )
    assert len(set(first.y_proba)) == 7
    assert_array_equal(first.y_true, again.y_true)
    assert (first.y_true != other.y_true).any()

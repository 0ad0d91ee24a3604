import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.calibration import calibration_curve

from skcalib.datasets import make_binary_predictions, make_multiclass_predictions
from skcalib.metrics import adaptive_calibration_error, reliability_curve


@pytest.mark.parametrize("strategy", ["uniform", "quantile"])
def test_equals_scikit_learn(strategy):
    data = make_binary_predictions(1_000, slope=0.5, random_state=0)
    options = {"n_bins": 10, "strategy": strategy}
    curve = reliability_curve(data.y_true, data.y_proba, **options)
    expected = calibration_curve(data.y_true, data.y_proba, **options)
    assert_allclose((curve.event_rate, curve.mean_proba), expected)


def test_empty_bins_drop_out_and_weights_count():
    curve = reliability_curve(
        [0, 1, 1, 1],
        [0, 0.2, 0.5, 0.9],
        sample_weight=[3, 1, 0, 4],
        n_bins=5,
        strategy="uniform",
    )
    assert pd.DataFrame(vars(curve)).to_dict("list") == {
        "mean_proba": [0.05, 0.9],
        "event_rate": [0.25, 1],
        "count": [2, 1],
        "mass": [0.5, 0.5],
        "bin_low": [0, 0.8],
        "bin_high": [0.2, 1],
        "label": [1, 1],
    }


def test_a_marginal_curve_holds_each_class_against_the_rest():
    data = make_multiclass_predictions(500, n_classes=3, temperature=2, random_state=0)
    y = np.array(["a", "b", "c"])[data.y_true]
    curve = reliability_curve(y, data.y_proba, kind="marginal")
    single = reliability_curve(y, data.y_proba, kind="binary", pos_label="b")
    assert_allclose(curve.event_rate[curve.label == "b"], single.event_rate)
    error = curve.mass @ np.abs(curve.event_rate - curve.mean_proba) / 3
    assert error == pytest.approx(adaptive_calibration_error(y, data.y_proba))

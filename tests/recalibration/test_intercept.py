"""PlattScaling(fit_slope=False)."""

import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.special import expit, logit

from skcalib.datasets import make_binary_predictions
from skcalib.metrics import calibration_intercept
from skcalib.recalibration import (
    PlattScaling,
    SubgroupRecalibrator,
    load_json,
    save_json,
)

DATA = make_binary_predictions(500, slope=0.5, intercept=-1, random_state=0)
P, Y = DATA.y_proba, DATA.y_true


def on_logits():
    return PlattScaling(fit_slope=False, input_type="logit")


def test_it_is_the_calibration_intercept(rng, tmp_path):
    weights = rng.uniform(0, 3, len(P))
    save_json(PlattScaling(fit_slope=False).fit(P, Y, weights), tmp_path / "fix.json")
    fitted = load_json(tmp_path / "fix.json")
    assert (fitted.fit_slope, fitted.slope_.tolist()) == (False, [1])
    expected = calibration_intercept(Y, P, sample_weight=weights)
    assert_allclose(logit(fitted.transform(P)) - logit(P), expected)


@given(
    st.lists(st.tuples(st.floats(-25, 25), st.booleans()), max_size=30),
    st.sampled_from([0, 40, -900]),
)
@pytest.mark.filterwarnings("ignore:.*pos_label")
def test_the_mean_risk_becomes_the_event_rate(rows, offset):
    logits, y = map(np.array, zip((-1.0, False), (1.0, True), *rows, strict=True))
    risk = on_logits().fit_transform(logits + offset, y)
    assert risk.mean() == pytest.approx(y.mean(), abs=1e-9)


def test_odd_logits():
    expected = on_logits().fit(logit(P), Y).intercept_
    masked = on_logits().fit([*logit(P), -np.inf, 1e9], [*Y, 0, 1])
    assert_allclose(masked.intercept_, expected)
    assert on_logits().fit([-2e7, -1e7, 1e7, 2e7], [0, 0, 1, 1]).intercept_ == 0
    # Other fits magnify such faint logits, which a slope of 1 must not.
    for each in on_logits(), SubgroupRecalibrator(on_logits(), input_type="logit"):
        assert_allclose(each.fit_transform(logit(P) * 1e-300, Y), Y.mean())
    with pytest.warns(UserWarning, match="hold none"):
        assert 0 < on_logits().fit([0, 1], [0, 0]).transform([0]) < expit(-10)


def test_an_object_from_before_the_parameter():
    old = PlattScaling().fit(P, Y)
    slope = old.slope_
    del old.fit_slope
    assert pickle.loads(pickle.dumps(old)).fit(P, Y).slope_ == slope != 1
    with pytest.raises(ValueError, match="fit_slope"):
        PlattScaling(fit_slope="no").fit(P, Y)

"""The forest plot of segments."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import LogisticRegression

from skcalib.plot import SegmentDisplay
from skcalib.verification import find_miscalibrated_segments
from tests.plot.cases import new_ax, svg

RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.integers(2, size=(2000, 2)), columns=["$a", "b$"])
X["noise"] = RNG.normal(size=2000)
RISK = (0.3 + 0.4 * (X["$a"] ^ X["b$"])).to_numpy()
Y = RNG.random(2000) < RISK


def names(display):
    return [label.get_text() for label in display.ax_.get_yticklabels()]


def test_each_segment_is_drawn_beside_its_rule():
    model = LogisticRegression().fit(X, X["noise"] > RNG.normal(0, 30, 2000))
    display = SegmentDisplay.from_estimator(model, X, Y, ax=new_ax())
    result = find_miscalibrated_segments(Y, model.predict_proba(X), X)
    drawn = [*result.segments, result.overall]
    assert len(drawn) == 5
    assert names(display) == [*(one.rule for one in result.segments), "All rows"]
    assert_allclose(display.lines_[0].get_xdata(), [one.gap for one in drawn])
    assert_allclose(display.lines_[0].get_ydata(), display.ax_.get_yticks())
    ends = [line[:, 0] for line in display.intervals_[0].get_segments()]
    assert_allclose(ends, [(one.low, one.high) for one in drawn])
    svg(display.figure_)


def test_several_models_stand_under_their_names():
    models = {"right": RISK, "flat": np.full(2000, 0.5)}
    display = SegmentDisplay.from_predictions(Y, models, X, ax=new_ax(), max_segments=2)
    assert names(display)[:3] == ["right", "(no rule is confirmed)", "flat"]
    assert_allclose(display.lines_[1].get_ydata()[:2], display.ax_.get_yticks()[3:5])
    with pytest.raises(ValueError, match="an Axes of its own"):
        display.plot(display.ax_)

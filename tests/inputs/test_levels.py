"""Confidence levels and quantiles mean the decimals that were written."""

import numpy as np
import pandas as pd
import pytest

from skcalib.conformal import ConformalRegressor


@pytest.mark.parametrize(
    "levels",
    [[0.55], [np.float32(0.55)], np.float32([0.55]), pd.Series([0.55], dtype="f4")],
)
def test_single_precision_cannot_move_a_rank(levels):
    model = ConformalRegressor("precomputed", confidence_level=levels)
    model.fit(np.zeros(99), np.arange(1, 100))
    assert model.predict_quantiles([0], levels).item() == 55
    assert model.predict_interval([0]).max() == 55

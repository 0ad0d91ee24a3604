"""Tiny and degenerate samples give ordered bounds, never NaN."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from skcalib import verification


@st.composite
def samples(draw):
    n_rows = draw(st.integers(1, 30))

    def column(elements):
        return np.array(draw(st.lists(elements, min_size=n_rows, max_size=n_rows)))

    proba = column(st.sampled_from([0, 1, 0.5, 1e-30, 0.1]) | st.floats(0, 1))
    arrays = column(st.integers(0, 1)), proba.astype(draw(st.sampled_from("fd")))
    options = {"kind": draw(st.sampled_from(["binary", "top-label", "marginal"]))}
    if draw(st.booleans()):
        options["groups"] = column(st.integers(0, 6))
    if draw(st.booleans()):
        options["sample_weight"] = column(st.sampled_from([0, 1e-9, 1, 2.5, 30_000.0]))
        options["sample_weight"][0] += 1
    for array in arrays:
        array.flags.writeable = False
    return arrays, options


levels = st.sampled_from([0.05, 0.5, 0.9, 0.999999])
strategies = st.sampled_from(["quantile", "uniform", "distinct"])


@given(samples(), levels, strategies)
def test_interval(sample, level, strategy):
    result = verification.calibration_interval(
        *sample[0], confidence_level=level, strategy=strategy, **sample[1]
    )
    assert 0 <= result.low <= result.value <= result.high <= 1
    assert result.high > 0


@given(samples())
def test_tests(sample):
    for method in ("binned", "kuiper", "spiegelhalter", "hosmer-lemeshow"):
        result = verification.calibration_test(
            *sample[0], method=method, n_simulations=19, **sample[1]
        )
        assert 0 <= result.pvalue <= 1
        assert not np.isnan(result.statistic)


@pytest.mark.filterwarnings("ignore:The tolerance of")
@given(samples(), st.sampled_from(["l2", "cutoff"]))
def test_certify(sample, measure):
    result = verification.certify(
        *sample[0], tolerance=0.2, measure=measure, **sample[1]
    )
    assert 0 <= result.low <= result.value <= result.high <= 1
    assert result.verdict != "certified"
    assert "nan" not in str(result)


@given(samples(), st.sampled_from(["binned", "smooth", "isotonic"]), st.booleans())
def test_band(sample, method, simultaneous):
    band = verification.reliability_band(
        *sample[0], method=method, simultaneous=simultaneous, **sample[1]
    )
    assert (
        np.diff([0 * band.low, band.low, band.event_rate, band.high], axis=0) >= 0
    ).all()
    assert (band.low < band.high).all()
    assert (band.high <= 1).all()


@given(samples(), st.sampled_from(["class", "predicted", None]))
def test_subgroups(sample, choice):
    subgroups = choice or np.arange(len(sample[0][0])) % 3
    result = verification.subgroup_calibration(*sample[0], subgroups, **sample[1])
    for group in (*result.subgroups, result.overall):
        assert 0 <= group.low <= group.value <= group.high <= 1
        assert group.observed_low <= group.observed <= group.observed_high
        assert 0 <= group.pvalue <= 1


@given(samples())
def test_small_scale(sample):
    options = sample[1] | {"kind": "auto", "n_simulations": 19}
    result = verification.small_scale_reliability(*sample[0], **options)
    assert np.isfinite([result.observed, result.chance]).all()
    assert (result.chance_low <= result.chance_high).all()

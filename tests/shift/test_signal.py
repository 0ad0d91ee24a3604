import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from skcalib.shift import SignalShift

PULSES = np.sin(np.arange(3000) / 7 + np.arange(40)[:, None])


def apply(kind, intensity, X, **options):
    return SignalShift(kind, intensity, random_state=0, **options).fit_transform(X)


@pytest.mark.parametrize("kind", ["noise", "baseline_wander"])
def test_strength_follows_each_channel(kind):
    X = np.stack([PULSES, 500 + 100 * PULSES], axis=1)
    added = apply(kind, 0.25, X, scale=2) - X
    assert_allclose(np.sqrt((added**2).mean(axis=2)), X.std(axis=2) / 2, rtol=0.05)


@pytest.mark.parametrize(("rate", "top_bin"), [(50, 30), (None, 5)])
def test_wander_is_slow(rate, top_bin):
    added = apply("baseline_wander", 1, PULSES, sampling_rate=rate) - PULSES
    power = (np.abs(np.fft.rfft(added * np.hanning(3000))) ** 2).sum(axis=0)
    assert power[: top_bin + 2].sum() > 0.999 * power.sum()
    assert power[top_bin // 2 + 1 :].sum() > 0.1 * power.sum()


@given(st.floats(0, 1), st.integers(1, 300))
def test_dropouts_are_few_stretches_that_only_grow(intensity, n_times):
    X = np.stack([PULSES[:5, :n_times]] * 2, axis=1)
    result = apply("dropouts", intensity, X, fill_value=np.nan)
    lost = np.isnan(result)
    assert_array_equal(result[~lost], X[~lost])
    assert_array_equal(lost.sum(axis=2), round(intensity * n_times))
    assert_array_equal(lost[:, 0], lost[:, 1])
    assert (lost & ~np.roll(lost, 1, axis=2)).sum(axis=2).max() <= 3
    assert lost[np.isnan(apply("dropouts", intensity / 2, X, fill_value=np.nan))].all()


def test_gaps_and_flat_lines_stay():
    X = np.array([[1, np.nan, 3, 4], [np.nan] * 4, [2, 2, 2, 2]])
    result = apply("noise", 1, X)
    assert_array_equal(np.isnan(result), np.isnan(X))
    assert_array_equal(result[2], 2)
    assert result[0, 0] != 1


def test_integers_do_not_wrap():
    X = (127.5 + 127.5 * PULSES).astype(np.uint8)
    assert_array_equal(apply("noise", 1, X), apply("noise", 1, X.astype(float)))


@pytest.mark.parametrize(
    ("X", "options", "message"),
    [
        (PULSES[0], {}, "for one signal"),
        ([[0, np.nan], [1, np.inf]], {}, "infinite value .* row 1"),
        (PULSES, {"sampling_rate": 0}, "sampling_rate"),
        (PULSES, {"scale": -1}, "scale"),
        (PULSES, {"fill_value": "last"}, "fill_value"),
    ],
)
def test_refusals(X, options, message):
    with pytest.raises(ValueError, match=message):
        apply("noise", 0.5, X, **options)

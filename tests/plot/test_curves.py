"""The numbers on the simpler Displays, against their definitions."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure
from scipy.stats import entropy, norm
from sklearn.metrics import brier_score_loss, roc_auc_score

from skcalib import plot
from skcalib._measures._decisions import round_up
from skcalib.datasets import make_binary_predictions
from skcalib.plot._canvas import thin
from skcalib.plot._text import as_label, fit_text, from_label
from skcalib.verification import estimate_measures
from tests.plot.cases import legend_texts, new_ax, sample

Y, P = sample(3000)
RIGHT, CONFIDENCE = (P > 0.5) == Y, np.maximum(P, 1 - P)


def test_decision_curve_follows_the_definition_with_text_labels_and_weights(rng):
    weights, cuts = rng.random(len(Y)), np.array([0.5, 0.1, 0.3])
    display = plot.DecisionCurveDisplay.from_predictions(
        np.where(Y, "ill", "well"),
        P,
        pos_label="ill",
        sample_weight=weights,
        thresholds=cuts,
        ax=new_ax(),
    )
    cuts = np.sort(cuts)[:, None]
    gain = np.where(Y, 1, -cuts / (1 - cuts))
    for line, treated in ((display.lines_[0], cuts <= P), (display.treat_all_, 1)):
        expected = np.average(gain * treated, weights=weights, axis=1)
        np.testing.assert_allclose(line.get_data(), [cuts.ravel(), expected])


@pytest.mark.parametrize(
    ("prevalence", "spread", "end"),
    [(0.5, 1.5, 0.99), (0.11, 0.5, 0.3), (0.1, 2, 0.5), (0.01, 2, 0.08)],
)
def test_default_thresholds_end_where_the_curve_goes_flat(prevalence, spread, end):
    data = make_binary_predictions(
        20_000, prevalence=prevalence, spread=spread, random_state=0
    )
    display = plot.DecisionCurveDisplay.from_predictions(
        data.y_true, data.y_proba, ax=new_ax()
    )
    assert display.ax_.get_xlim() == (0, end)


def test_the_decision_band_is_the_interval_at_each_threshold():
    options = {"groups": np.arange(len(Y)) // 3, "confidence_level": 0.8}
    display = plot.DecisionCurveDisplay.from_predictions(Y, P, ax=new_ax(), **options)
    for step in 10, 50:
        found = estimate_measures(
            Y, P, measures="net_benefit", threshold=step / 100, **options
        )["net_benefit"]
        assert display.bounds[:, step] == pytest.approx([found.low, found.high])
    assert set(display.bands_[0].get_paths()[0].vertices[:, 1]) == {
        *display.bounds.flat
    }
    assert "80% pointwise band" in legend_texts(display)
    assert display.plot(new_ax(), band=False).bands_ == []


def test_thinned_selective_curves_lie_on_the_true_ones():
    risk = plot.RiskCoverageDisplay.from_predictions(Y, P, ax=new_ax())
    x, y = risk.lines_[0].get_xydata()[1:].T
    errors = np.cumsum(~RIGHT[np.argsort(-CONFIDENCE)]) / np.arange(1, 3001)
    np.testing.assert_allclose(y, errors[np.rint(x * 3000).astype(int) - 1])
    assert (x[-1], np.diff(x).max() < 0.005) == (1, True)
    assert legend_texts(risk) == [f"Model (AURC {errors.mean():.3g})"]

    display = plot.AccuracyConfidenceDisplay.from_predictions(Y, P, ax=new_ax())
    for line, values in ((display.lines_[0], RIGHT), (display.claims_[0], CONFIDENCE)):
        x, y = line.get_data()
        np.testing.assert_allclose(y, [values[cut <= CONFIDENCE].mean() for cut in x])


def test_one_model_can_be_ranked_in_several_ways():
    rankings = {"oracle": 1.0 - RIGHT, "none": np.zeros(3000)}
    display = plot.RiskCoverageDisplay.from_predictions(
        Y, P, uncertainty=rankings, ax=new_ax()
    )
    first = [line.get_ydata()[0] for line in display.lines_]
    assert first == pytest.approx([0, 1 - RIGHT.mean()])


def test_regression_displays_show_deviations_that_are_half_the_truth(rng):
    std = rng.uniform(1, 3, 20_000)
    arrays = rng.normal(0, 2 * std), np.zeros(20_000), std
    variance = plot.VarianceCalibrationDisplay.from_predictions
    x, y = variance(*arrays, ax=new_ax()).lines_[0].get_data()
    np.testing.assert_allclose(y, 2 * x, rtol=0.08)
    age = pd.Series(rng.uniform(20, 80, 20_000), name="age")
    by_age = variance(*arrays, by=age, ax=new_ax())
    np.testing.assert_allclose(by_age.lines_[0].get_ydata(), 2, rtol=0.08)
    assert by_age.ax_.get_xlabel() == "age"
    with pytest.raises(ValueError, match="Pass its values as by"):
        variance(*arrays, feature="age", ax=new_ax())

    coverage = plot.CoverageDisplay.from_predictions(*arrays, ax=new_ax())
    level, observed = coverage.lines_[0].get_data()
    truth = 2 * norm.cdf(norm.ppf((1 + level) / 2) / 2) - 1
    np.testing.assert_allclose(observed, truth, atol=0.015)


def test_models_must_have_the_same_keys():
    with pytest.raises(ValueError, match="Give both the same keys"):
        plot.CoverageDisplay.from_predictions(Y, {"a": P}, {"b": P}, ax=new_ax())


@pytest.mark.parametrize(("n_finite", "share"), [(3, "25%"), (0, "100%")])
def test_infinite_intervals_are_counted_in_the_legend(n_finite, share):
    bounds = [[0, 1]] * n_finite + [[-np.inf, np.inf]]
    display = plot.LocalCoverageDisplay.from_predictions(
        np.zeros(n_finite + 1), bounds, ax=new_ax()
    )
    assert legend_texts(display) == [f"Model ({share} in bins of infinite width)"]


def test_entropy_shares_match_scipy_up_to_the_largest_possible(rng):
    sets = {"sharp": rng.dirichlet([0.2] * 5, 400), "flat": rng.dirichlet([5] * 5, 90)}
    display = plot.EntropyDisplay.from_predictions(sets, log=True, ax=new_ax())
    for line, proba in zip(display.lines_, sets.values(), strict=True):
        counts, edges = np.histogram(entropy(proba, axis=1), 30, (0, np.log(5)))
        np.testing.assert_allclose(line.get_xdata(), edges)
        np.testing.assert_allclose(line.get_ydata()[:-1], counts / len(proba))
    assert display.ax_.get_yscale() == "log"


def test_small_scale_draws_the_mean_gap_and_the_range_of_chance():
    display = plot.SmallScaleDisplay.from_predictions(
        Y, P, sizes=[10, 1], n_simulations=19, ax=new_ax()
    )
    assert display.lines_[0].get_xydata()[0] == pytest.approx([1, np.abs(Y - P).mean()])
    outline = set(display.bands_[0].get_paths()[0].vertices[:, 1])
    assert outline == {*display.result.chance_low, *display.result.chance_high}


def test_shift_from_predictions_respects_the_positive_label():
    display = plot.ShiftCurveDisplay.from_predictions(
        np.where(Y, "ill", "well"),
        {90: P**3, 0: P},
        pos_label="ill",
        metrics=["brier_score", "roc_auc", "observed_expected_ratio"],
        ax=Figure().subplots(3),
    )
    metrics = brier_score_loss, roc_auc_score, lambda y, p: y.sum() / p.sum()
    for line, metric in zip(display.lines_, metrics, strict=True):
        expected = [[0, 90], [metric(Y, P), metric(Y, P**3)]]
        np.testing.assert_allclose(line.get_data(), expected)
    assert display.axes_[1].get_ylabel() == "ROC AUC"


@pytest.mark.parametrize("container", [dict, pd.DataFrame, pl.DataFrame])
def test_shifts_get_panels_or_are_pooled(container, pyplot):
    table = container(
        {
            "model": ["m"] * 10,
            "shift": np.repeat(list("abcde"), 2),
            "intensity": [0, 1] * 5,
            "metric": ["loss"] * 10,
            "value": [0, 1, 0, 2, 0, 3, 0, 4, 0, 50],
        }
    )
    pooled = plot.ShiftCurveDisplay(table).plot()
    assert pooled.lines_[0].get_ydata().tolist() == [0, 3]
    assert set(pooled.bands_[0].get_paths()[0].vertices[:, 1]) == {0, 2, 4}
    apart = plot.ShiftCurveDisplay(table).plot(shift=["e", "a"])
    assert [line.get_ydata()[1] for line in apart.lines_] == [50, 1]
    assert (len(apart.axes_), apart.bands_) == (2, [])
    assert apart.axes_[0].get_ylim() == apart.axes_[1].get_ylim()
    with pytest.raises(ValueError, match=r"metric must be among \['loss'\]"):
        apart.plot(metric="accuracy")


@given(st.integers(1, 5000), st.floats(0.05, 20))
def test_thinning_keeps_the_ends_and_skips_no_visible_stretch(n_points, power):
    x = np.linspace(0, 1, n_points) ** power
    kept = thin(x)
    assert (kept[0], kept[-1]) == (0, n_points - 1)
    assert len(kept) <= 602
    assert np.all((np.diff(kept) == 1) | (np.diff(x[kept]) <= 1 / 298))


@given(st.floats(1e-12, 1))
def test_rounding_up_is_tight(value):
    assert value * (1 - 1e-8) <= round_up(value) <= 1.34 * value


@given(st.text(max_size=200))
def test_any_name_fits_and_survives_as_a_label(name):
    text = fit_text(name)
    assert 1 <= len(text.split("\n")) <= 2
    assert all(len(line) <= 30 and min(line) >= " " for line in text.split("\n"))
    assert from_label(as_label(text)) == text.removeprefix("\u200b")


def test_long_names_that_differ_at_the_end_stay_apart():
    assert fit_text("word " * 40 + "v1") != fit_text("word " * 40 + "v2")

import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy.stats import binomtest
from sklearn.calibration import calibration_curve
from sklearn.metrics import roc_auc_score

from skcalib.datasets import make_binary_predictions, make_multiclass_predictions
from skcalib.metrics import reliability_curve
from skcalib.plot import ReliabilityDisplay
from skcalib.verification import reliability_band
from tests.plot.cases import legend_texts, new_ax, sample

Y, P = sample(2000)
RARE = make_binary_predictions(20_000, prevalence=0.01, spread=0.8, random_state=0)


def draw(*arrays, **options):
    return ReliabilityDisplay.from_predictions(*arrays, **{"ax": new_ax()} | options)


def bars(patch):
    heights, edges, floor = patch.get_data()
    return (heights - floor) / (heights - floor).max(), edges


def test_points_match_scikit_learn_and_error_bars_match_scipy():
    display = draw(Y, P, n_bins=10, strategy="uniform", confidence_level=0.95)
    rate, proba = calibration_curve(Y, P, n_bins=10, strategy="uniform")
    np.testing.assert_allclose(display.lines_[0].get_data(), [proba, rate])
    first = Y[P <= 0.1]
    exact = binomtest(first.sum(), len(first)).proportion_ci(0.95)
    np.testing.assert_allclose(display.bands_[0].get_segments()[0][:, 1], exact)
    assert legend_texts(display)[-1] == "95% pointwise intervals"


@pytest.mark.parametrize("method", ["smooth", "isotonic"])
def test_a_curve_and_its_band_are_those_of_the_result(method):
    band = reliability_band(Y, P, method=method, simultaneous=True)
    display = ReliabilityDisplay(band).plot(new_ax())
    assert np.array_equal(display.lines_[0].get_xdata(), band.mean_proba)
    assert np.array_equal(display.lines_[0].get_ydata(), band.event_rate)
    outline = display.bands_[0].get_paths()[0].vertices[:, 1]
    assert set(outline) == {*band.low, *band.high}
    assert legend_texts(display)[-1] == "90% simultaneous band"
    assert display.histograms_ == []


def test_the_histogram_matches_numpy_and_lies_below_the_curve(rng):
    weights = rng.uniform(0.5, 2, len(Y))
    patch = draw(Y, P, sample_weight=weights).histograms_[0]
    heights, edges = bars(patch)
    totals = np.histogram(P, edges, weights=weights)[0]
    np.testing.assert_allclose(heights, totals / totals.max())
    assert patch.get_data().values.max() < 0


def test_a_spike_puts_the_histogram_on_a_scale_that_is_named():
    display = draw([0, 1] * 50, [0.07] * 80 + [0.5] * 20)
    heights, _ = bars(display.histograms_[0])
    assert heights.nonzero()[0].tolist() == [6, 49]
    assert heights[49] == pytest.approx(0.5)
    assert display.ax_.texts[0].get_text() == "Predictions (square-root scale)"


def test_a_rare_outcome_is_zoomed_and_what_is_out_of_view_is_counted():
    display = draw(RARE.y_true, RARE.y_proba)
    low, high = display.limits_
    assert low == 0
    assert np.quantile(RARE.y_proba, 0.99) <= high <= 0.1
    assert display.lines_[0].get_xydata().max() < high
    share = 100 * np.mean(RARE.y_proba > high)
    assert f"{share:.2g}% above {high:g}" in display.ax_.texts[0].get_text()
    assert display.ax_.get_yticks().min() == 0
    assert draw(1 - RARE.y_true, 1 - RARE.y_proba).limits_ == (1 - high, 1)
    assert draw(RARE.y_true, RARE.y_proba, limits=(0, 1)).limits_ == (0, 1)


def test_the_zoom_never_hides_the_few_rows_that_hold_the_events():
    y_proba = np.r_[np.full(9950, 1e-4), np.full(50, 0.9)]
    assert draw(y_proba > 0.5, y_proba, strategy="uniform").limits_ == (0, 1)


def test_the_zoom_never_hides_rates_far_above_the_predictions():
    assert draw(Y, P / 100).limits_ == (0, 1)


def test_shared_axes_get_one_view():
    left, right = Figure().subplots(1, 2, sharex=True, sharey=True)
    first = draw(Y, P, ax=left)
    assert draw(RARE.y_true, RARE.y_proba, ax=right).limits_ == (0, 1)
    assert first.histograms_[0].get_data().values.max() < 0


def test_classes_get_a_panel_each_or_share_one(pyplot):
    data = make_multiclass_predictions(500, n_classes=7, random_state=0)
    names = np.array(["$a", "_b", "c", "d", "e", "f", "g$ or $"])
    arrays, options = (names[data.y_true], data.y_proba), {"kind": "marginal"}
    grid = draw(*arrays, ax=None, **options)
    assert [ax.get_title() for ax in grid.figure_.axes] == names.tolist()
    assert not any(ax.title.get_parse_math() for ax in grid.axes_)
    third = reliability_curve(data.y_true == 2, data.y_proba[:, 2])
    np.testing.assert_allclose(grid.lines_[2].get_ydata(), third.event_rate)
    assert grid.lines_[2].axes is grid.axes_[2]
    assert len(grid.bands_) == len(grid.histograms_) == 7

    shared = draw(*arrays, **options)
    assert legend_texts(shared) == [*names, "Perfect calibration"]
    assert shared.bands_ == shared.histograms_ == []
    with pytest.raises(ValueError, match="holds 2 Axes, but there are 7 classes"):
        draw(*arrays, ax=Figure().subplots(2), **options)


def test_many_classes_make_one_entry_for_each_model():
    data = make_multiclass_predictions(300, n_classes=25, random_state=0)
    display = draw(data.y_true, dict.fromkeys("ab", data.y_proba), kind="marginal")
    assert legend_texts(display)[:-1] == ["a, 25 classes", "b, 25 classes"]
    assert len(display.lines_) == 50
    assert len({line.get_color() for line in display.lines_}) == 2


def test_the_axes_say_what_is_judged():
    text = draw(np.where(Y, "ill", "well"), P, pos_label="ill")
    assert text.ax_.get_xlabel() == "Predicted probability of “ill”"
    assert draw(Y, P, kind="top-label").ax_.get_ylabel() == "Observed accuracy"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"limits": (0.5, 0.2)}, "limits must be a rising pair"),
        ({"limits": (0, 20)}, r"limits must be a number in \[0, 1\]"),
        ({"band": "yes"}, 'band must be True, False or "auto"'),
        ({"method": "lowess"}, "method must be one of"),
    ],
)
def test_wrong_options_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        draw(Y, P, **options)


def test_results_that_do_not_belong_together_are_refused():
    curve, top = reliability_curve(Y, P), reliability_curve(Y, P, kind="top-label")
    with pytest.raises(TypeError, match="use from_predictions"):
        ReliabilityDisplay(P).plot(new_ax())
    with pytest.raises(ValueError, match="the same keys"):
        ReliabilityDisplay({"a": curve}, distribution={"b": curve}).plot(new_ax())
    with pytest.raises(ValueError, match="distribution lacks the class 1"):
        ReliabilityDisplay(curve, distribution=top).plot(new_ax())
    with pytest.raises(ValueError, match="judge different things"):
        ReliabilityDisplay({"a": curve, "b": top}).plot(new_ax())


def test_the_histogram_splits_by_outcome():
    display = draw(Y, P, histogram="outcome")
    top, edges, bottom = display.histograms_[0].get_data()
    middle = (top.max() + bottom.min()) / 2
    for heights, rows in (top - middle, P[Y == 1]), (middle - bottom, P[Y == 0]):
        assert np.corrcoef(heights, np.histogram(rows, edges)[0])[0, 1] > 0.99


def test_each_model_carries_its_statistics():
    models = {"$a$": P, "b": P**2}
    display = draw(Y, models, statistics=True, confidence_level=0.95)
    for text, (name, proba) in zip(display.texts_, models.items(), strict=True):
        assert text.get_text().startswith(f"{name}, with 95% intervals")
        assert f"AUC {roc_auc_score(Y, proba):.3f} (" in text.get_text()
        assert f"O/E {Y.sum() / proba.sum():.2f} (" in text.get_text()
    assert draw(Y, P, statistics=["e90"]).texts_[0].get_text().count("\n") == 1
    assert draw(Y, P).texts_ == []

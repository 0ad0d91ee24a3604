from itertools import combinations

import numpy as np
import pytest
from matplotlib.figure import Figure

from skcalib.plot import SubgroupDisplay
from skcalib.verification import subgroup_calibration
from tests.plot.cases import new_ax, sample, svg

Y, P = sample(600)
SITE = np.arange(600) % 3


def row_names(display):
    return [label.get_text() for label in display.ax_.get_yticklabels()]


def test_each_subgroup_is_drawn_beside_its_name_and_its_figures():
    y_true = [0, 0, 0, 1] * 50 + [0, 1] * 100
    site = {"_cost in $ or $": [r"$\bad{$"] * 200 + [None] * 200}
    result = subgroup_calibration(y_true, [0.5] * 400, site)
    display = SubgroupDisplay(result).plot(new_ax(), tolerance=0.05)
    svg(display.figure_)  # would raise if a name were read as mathtext
    assert row_names(display) == [*site, r"$\bad{$", "(missing)", "Overall"]
    errors = [*result.subgroups, result.overall]
    x, y = display.lines_[0].get_data()
    assert x.tolist() == [error.value for error in errors]
    np.testing.assert_allclose(y, display.ax_.get_yticks()[1:])
    ends = [segment[:, 0].tolist() for segment in display.intervals_[0].get_segments()]
    assert ends == [[error.low, error.high] for error in errors]
    cells, off = [text.get_text() for text in display.table_], errors[0]
    assert cells[1] == f"{off.value:.3f} ({off.low:.3f} to {off.high:.3f})"
    assert cells[-3:] == ["200", "200", "400"]
    (hollow,) = (line for line in display.ax_.lines if line.get_label() == "_hollow")
    assert hollow.get_ydata().tolist() == [y[1]]


def test_bias_is_observed_minus_predicted():
    display = SubgroupDisplay.from_predictions(Y, P, SITE, show="bias", ax=new_ax())
    gaps = [np.mean((Y - P)[site == SITE]) for site in range(3)] + [np.mean(Y - P)]
    np.testing.assert_allclose(display.lines_[0].get_xdata(), gaps)


def test_a_model_may_lack_a_subgroup():
    some = SITE > 0
    results = {
        "part": subgroup_calibration(Y[some], P[some], SITE[some]),
        "all": subgroup_calibration(Y, P, SITE),
    }
    display = SubgroupDisplay(results).plot(new_ax())
    names, ticks = np.array(row_names(display)), display.ax_.get_yticks()
    nearest = np.abs(display.lines_[0].get_ydata()[:, None] - ticks).argmin(axis=1)
    assert names[nearest].tolist() == ["1", "2", "Overall"]
    assert len(display.lines_[1].get_xdata()) == 4


def test_of_many_subgroups_the_worst_are_kept_and_the_rest_counted():
    result = subgroup_calibration(Y, P, np.arange(600) % 12)
    names = row_names(SubgroupDisplay(result).plot(new_ax(), max_subgroups=1))
    assert names == [str(result.worst.level), "(11 more not shown)", "Overall"]


@pytest.mark.parametrize("n_models", [1, 4])
def test_at_its_own_height_no_text_overlaps_or_leaves_the_figure(n_models):
    models = {f"a model with a name of two lines, {i}": P for i in range(n_models)}
    features = {"site": SITE, "long " * 20: np.where(SITE, "many words " * 9, "x")}
    figure = Figure(layout="constrained")
    display = SubgroupDisplay.from_predictions(
        Y, models, features, ax=figure.add_subplot()
    )
    figure.set_size_inches(7.4, display.height_)
    figure.draw_without_rendering()
    artists = [*display.table_, *display.ax_.get_yticklabels(), display.legend_]
    boxes = [artist.get_window_extent().padded(-1) for artist in artists]
    assert not any(one.overlaps(other) for one, other in combinations(boxes, 2))
    assert all(figure.bbox.count_contains(box.corners()) == 4 for box in boxes)
    lowest = display.ax_.transData.transform(display.lines_[-1].get_xydata())[-1, 1]
    assert boxes[-1].y1 < lowest


def test_what_cannot_share_an_axis_is_refused():
    display = SubgroupDisplay.from_predictions(Y, P, SITE, ax=new_ax())
    with pytest.raises(ValueError, match="pass them in one dict"):
        display.plot(display.ax_)
    other = subgroup_calibration(Y, P, SITE, confidence_level=0.8)
    with pytest.raises(ValueError, match="same options"):
        SubgroupDisplay({"a": display.result, "b": other}).plot(new_ax())


@pytest.mark.parametrize("show", ["error", "bias"])
def test_tiny_subgroups_neither_squash_the_plot_nor_crowd_out_the_others(show):
    y, p = sample(6000)
    site = np.where(np.arange(6000) < 8, 10 + np.arange(6000), np.arange(6000) % 3)
    result = subgroup_calibration(y, p, site)
    display = SubgroupDisplay(result).plot(new_ax(), show=show)
    ends = np.abs(display.intervals_[0].get_segments())[..., 0].max(axis=1)
    assert ends[:3].max() < display.ax_.get_xlim()[1] < 3 * ends[:3].max() < ends[3]
    assert "Goes beyond the axis" in [t.get_text() for t in display.legend_.texts]
    kept = row_names(SubgroupDisplay(result).plot(new_ax(), max_subgroups=3))
    assert kept[:3] == ["0", "1", "2"]

"""What every Display promises."""

import pickle
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pandas as pd
import polars as pl
import pytest
from matplotlib.figure import Figure

from skcalib import plot
from tests.plot.cases import CASES, count_points, legend_texts, new_ax, sample, svg

every_display = pytest.mark.parametrize("draw", CASES.values(), ids=CASES)
Y, P = sample(300)
ODD_NAMES = ["_first", r"$\frac{ or $5", "<b>&amp;"]


def run_python(code):
    root = Path(__file__).parents[2]
    done = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, cwd=root
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_the_cases_cover_every_display():
    drawn = {type(draw(Y, P, ax=new_ax())).__name__ for draw in CASES.values()}
    # These take other arguments, and have their own tests.
    assert drawn == set(plot.__all__) - {
        "HorizonDisplay",
        "SegmentDisplay",
        "MonitorDisplay",
        "SiteDisplay",
    }


@every_display
def test_names_are_shown_as_written_and_styles_differ_in_grey(draw):
    models = {name: P ** (1 + power) for power, name in enumerate(ODD_NAMES)}
    display = draw(Y, models, ax=new_ax())

    def shown():
        with matplotlib.rc_context({"svg.fonttype": "none"}):
            texts = list(ElementTree.fromstring(svg(display.figure_)).itertext())
        return [text.replace("\u200b", "").split(" (AURC")[0] for text in texts]

    assert set(ODD_NAMES) <= set(shown())
    display.ax_.legend(loc="upper right")  # as a user does to move it
    assert set(ODD_NAMES) <= set(shown())
    looks = {(line._skcalib_dashes, line.get_marker()) for line in display.lines_}
    assert len(looks) == len({line.get_color() for line in display.lines_}) == 3


@every_display
def test_drawn_points_do_not_grow_with_the_rows(draw):
    few, many = (
        count_points(draw(*sample(n), ax=new_ax()).ax_) for n in (5000, 50_000)
    )
    assert many <= 1.2 * few
    assert many < 1500


@every_display
@pytest.mark.parametrize(
    ("y_true", "y_proba"),
    [
        ([1], [0.3]),
        ([0] * 8, [0.0] * 8),
        ([1] * 8, [1.0] * 8),
        ([0, 1, 1, 0, 1], [0, 1, 0, 1, 1]),
    ],
    ids=["one row", "all zero", "all one", "hard"],
)
def test_degenerate_samples_stay_in_view(draw, y_true, y_proba):
    display = draw(y_true, y_proba, ax=new_ax())
    x, y = display.lines_[0].get_xydata()[0]
    (left, right), (low, high) = display.ax_.get_xlim(), sorted(display.ax_.get_ylim())
    assert left <= x <= right
    assert low <= y <= high


@every_display
def test_containers_and_zero_weights_change_nothing(draw):
    exact = P.astype(np.float32)
    plain = draw(Y, exact.astype(float), ax=new_ax()).lines_[0].get_xydata()
    series = pd.Series(Y, index=np.arange(300)[::-1])
    other = draw(series, pl.Series(exact), ax=new_ax()).lines_[0].get_xydata()
    np.testing.assert_allclose(other, plain, atol=1e-5)
    longer = np.append(Y, [1, 1, 1]), np.append(exact, [0.01, 0.5, 0.99])
    weights = np.append(np.ones(300), [0, 0, 0])
    weighted = draw(*longer, sample_weight=weights, ax=new_ax()).lines_[0].get_xydata()
    np.testing.assert_allclose(weighted, plain, atol=1e-5)


@every_display
def test_a_pickled_display_draws_again_on_a_figure_of_its_own(draw, pyplot):
    figure = Figure()
    display = draw(Y, P, name="mine", ax=figure.subfigures(1, 2)[0].add_subplot())
    assert display.figure_ is figure
    assert legend_texts(display)[0].startswith("mine")
    again = pickle.loads(pickle.dumps(display)).plot(legend=False, c="red")
    assert pyplot.get_fignums() == [again.figure_.number]
    assert again.ax_.get_legend() is None
    assert again.lines_[0].get_color() == "red"
    assert np.array_equal(again.lines_[0].get_xydata(), display.lines_[0].get_xydata())


@pytest.mark.parametrize("case", sorted(CASES.keys() - {"subgroups"}))
def test_two_calls_on_one_axes_equal_one_with_a_dict(case):
    draw, ax = CASES[case], new_ax()
    draw(Y, P / 8, name="_a", ax=ax)
    second = draw(Y, P, name="$b$", ax=ax)
    both = draw(Y, {"_a": P / 8, "$b$": P}, ax=new_ax())
    assert legend_texts(second) == legend_texts(both)
    assert second.lines_[0].get_color() == both.lines_[1].get_color()
    np.testing.assert_allclose(ax.axis(), both.ax_.axis())


@every_display
def test_wrong_arguments_are_named(draw):
    with pytest.raises(ValueError, match="Leave name out"):
        draw(Y, {"a": P}, name="b", ax=new_ax())
    with pytest.raises((ValueError, TypeError), match=r"empty dict|must be a dict"):
        draw(Y, {}, ax=new_ax())
    with pytest.raises(TypeError, match="ax must be one matplotlib Axes"):
        draw(Y, P, ax=Figure())
    with pytest.raises(ValueError, match=r"\['broken'\]"):
        draw(Y, {"fine": P, "broken": np.full(300, np.nan)}, ax=new_ax())


def test_a_given_axes_needs_no_pyplot_and_changes_no_setting():
    run_python("""
import sys
import skcalib.plot
assert "matplotlib" not in sys.modules
import matplotlib
from tests.plot.cases import CASES, new_ax, sample, svg
before = dict(dict.items(matplotlib.rcParams))
for draw in CASES.values():
    svg(draw(*sample(50), ax=new_ax()).figure_)
assert "matplotlib.pyplot" not in sys.modules
assert dict(dict.items(matplotlib.rcParams)) == before
""")


@every_display
def test_a_missing_matplotlib_names_the_extra(draw, monkeypatch):
    drawn = draw(Y, P, ax=new_ax())
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    with pytest.raises(ImportError, match=r"skcalib\[report\]"):
        draw(Y, P)
    with pytest.raises(ImportError, match=r"skcalib\[report\]"):
        drawn.plot()


@pytest.mark.parametrize("case", ["binned", "decision", "subgroups"])
def test_the_legend_can_be_placed(case):
    def corner(place):
        legend = CASES[case](Y, P, ax=new_ax(), legend=place).legend_
        return legend.get_window_extent().p0

    assert np.all(corner("upper right") > corner("lower left"))

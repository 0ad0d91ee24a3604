import numpy as np
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from sklearn.linear_model import LogisticRegression

from skcalib.plot import SiteDisplay
from skcalib.verification import pool_sites
from tests.plot.cases import new_ax, sample, svg

Y, P = sample(900)
SITE = np.arange(900) % 3


def texts(ax):
    return [text.get_text() for text in [*ax.texts, *ax.get_yticklabels()]]


def test_the_panels_show_the_result(pyplot):
    result = pool_sites(Y, P, np.array(["_a", r"$\frac{", "<b>"])[SITE])
    display = SiteDisplay(result, name="$x^").plot(color="red")
    svg(display.figure_)
    assert display.figure_.get_figheight() == display.height_
    assert rf"$\frac{{ ({Y[1::3].sum()}/300)" in texts(display.ax_)
    for own, line, ax in zip(
        result.values(), display.lines_, display.axes_, strict=True
    ):
        assert_allclose(line.get_xdata(), [site.value for site in own.sites])
        diamond = ax.patches[-1].get_xy()[:3, 0]
        assert_allclose(diamond, [own.low, own.value, own.high])
        assert line.get_color() == "red"


def test_small_sites_neither_squash_the_view_nor_crowd_it():
    given = [*Y, 1, *[0] * 20], [*P, 0.001, *P[:20]], [*SITE, 7, *[8] * 20]
    display = SiteDisplay.from_predictions(*given, ax=Figure().subplots(1, 4))
    assert display.lines_[0].get_xdata()[3] == pytest.approx(1000)
    assert display.ax_.get_xlim()[1] < 10
    assert "no events" in texts(display.axes_[2])
    display.plot(Figure().subplots(1, 4), max_sites=3)
    assert "(2 more not shown)" in texts(display.ax_)
    alone = SiteDisplay.from_predictions([1], [0.3], ["a"], ax=Figure().subplots(1, 4))
    assert "no estimate" in texts(alone.ax_)
    svg(alone.figure_)


def test_an_estimator_is_asked_and_wrong_axes_are_named():
    X, options = P[:, None], {"sites": SITE, "measures": "roc_auc_score"}
    model = LogisticRegression().fit(X, Y)
    display = SiteDisplay.from_estimator(model, X, Y, ax=new_ax(), **options)
    assert display.result["roc_auc_score"].value == pytest.approx(
        pool_sites(Y, P, SITE)["roc_auc_score"].value
    )
    with pytest.raises(ValueError, match="already holds"):
        display.plot(display.ax_)
    with pytest.raises(ValueError, match="4 measures"):
        SiteDisplay.from_predictions(Y, P, SITE, ax=new_ax())
    with pytest.raises(TypeError, match="must be a PooledSites"):
        SiteDisplay(P).plot()

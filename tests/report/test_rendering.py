"""The page, the JSON and the text."""

import pickle
import re
import subprocess
import sys

import matplotlib
import numpy as np
import pytest

from skcalib._measures._format import numbers
from skcalib.datasets import (
    make_binary_predictions,
    make_multiclass_predictions,
    make_regression_predictions,
)
from skcalib.report import calibration_report, regression_report
from skcalib.report._render._phrases import share
from tests.report.reading import Page, parse

DATA = make_binary_predictions(600, slope=0.6, random_state=0)
Y, P = DATA.y_true, DATA.y_proba


@pytest.fixture(scope="module")
def report():
    models, site = {"old": P, "new": DATA.true_proba}, {"site": ["A", "B", None] * 200}
    return calibration_report(Y, models, subgroups=site, thresholds=[0.2])


@pytest.fixture(scope="module")
def html(report):
    return report.to_html()


def test_a_model_in_the_json_holds_n_and_estimates_only(report):
    content = parse(report)
    assert list(content)[:2] == ["format_version", "models"]
    assert (content["format_version"], list(content["models"])) == (1, ["old", "new"])
    found = content["models"]["old"]
    assert found.pop("n") == 600
    assert all(list(entry) == ["value", "low", "high"] for entry in found.values())


def test_the_page_stands_alone_and_keeps_its_order(html):
    page = Page(html)
    assert (page.count("svg"), page.count("script"), page.count("img")) == (4, 0, 0)
    assert not re.search(r"https?:|@import|url\((?!#)", html)
    ids = [attrs["id"] for _, attrs in page.tags if "id" in attrs]
    assert len(ids) == len(set(ids))
    assert set(re.findall(r'(?:href="|url\()#([^")]+)', html)) <= set(ids)
    assert [attrs["id"] for tag, attrs in page.tags if tag == "section"] == [
        *("verdict", "data", "performance", "calibration", "comparison", "utility"),
        *("subgroups", "recalibration", "methods", "tripod"),
    ]


def test_all_three_say_the_same(report, html):
    content = parse(report)
    slope = content["models"]["old"]["calibration_slope"]
    phrases = [
        "{value:.2f} ({low:.2f} to {high:.2f})".format(**slope),
        content["verdicts"]["old"]["headline"],
        content["verdicts"]["new"]["details"][0],
        content["methods"],
        "(missing)",
    ]
    for text in Page(html).text, " ".join(report.to_text().split()):
        assert [phrase for phrase in phrases if phrase not in text] == []


def test_the_text_is_ascii_and_fits_a_terminal(report):
    text = report.to_text()
    assert text.isascii()
    assert [line for line in text.splitlines() if len(line) > 100] == []
    assert str(report) == text.rstrip()


def test_the_page_ignores_the_users_style_and_leaves_it_alone(report, html, tmp_path):
    with matplotlib.rc_context({"font.size": 30, "text.usetex": True}):
        written = pickle.loads(pickle.dumps(report)).to_html(tmp_path / "page.html")
        assert matplotlib.rcParams["font.size"] == 30
    assert written == html == (tmp_path / "page.html").read_text(encoding="utf-8")


def test_a_failed_rendering_leaves_the_old_file(report, tmp_path, monkeypatch):
    path = tmp_path / "report"
    written = report.to_json(path)
    monkeypatch.setitem(sys.modules, "jinja2", None)
    with pytest.raises(ImportError, match=r"skcalib\[report\]"):
        report.to_html(path)
    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], written)
    assert report._repr_html_() is None


def test_a_notebook_gets_the_page_in_a_frame():
    report = calibration_report([0, 1], [np.nan] * 2, missing="omit")
    ((tag, attrs),) = Page(report._repr_html_()).tags
    assert (tag, attrs["srcdoc"]) == ("iframe", report.to_html())


def test_json_and_text_need_neither_matplotlib_nor_jinja():
    code = (
        "import sys; sys.modules.update(matplotlib=None, jinja2=None, polars=None)\n"
        "from skcalib.report import calibration_report\n"
        "report = calibration_report([0, 1] * 9, [0.3, 0.6] * 9, subgroups=[1] * 18)\n"
        "report.to_json(), report.to_text()"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_names_cannot_steer_a_terminal_or_break_a_file(tmp_path):
    name = "a\x1b[2J\nb\u202e\ud800 $x^$"
    report = calibration_report(
        Y, {name: P}, subgroups={name: [name] * 600}, title=name
    )
    assert list(parse(report)["models"]) == [name]
    for text in report.to_text(), report.to_html(tmp_path / "page.html"):
        assert not set(text) & set("\x1b\u202e\ud800")
        assert "$x^$" in text


def test_many_models_open_with_their_headlines():
    models = {f"m{power}": P**power for power in range(1, 6)} | {"none": P * np.nan}
    text = calibration_report(Y, models, missing="omit").to_text()
    opening, rest = text.split("\nData\n")
    assert "none: There are no predictions" in opening
    assert "95% CI" not in opening
    assert "Findings by model" in rest
    assert rest.count("Performance, with") == 2


def test_a_table_of_many_subgroups_keeps_the_worst_and_says_so():
    site = np.arange(600) % 50
    report = calibration_report(np.where(site == 49, P < 0.5, Y), P, subgroups=site)
    assert len(parse(report)["subgroups"]["model"]) == 50
    assert "the 40 worst of 50 subgroups" in " ".join(report.to_text().split())
    assert "\n49 " in report.to_text()


def test_the_pages_of_many_classes_and_of_regression():
    data = make_multiclass_predictions(300, n_classes=3, random_state=0)
    pets = np.array(["cat", "dog", "<fish>"])
    page = Page(
        calibration_report(pets[data.y_true], data.y_proba, labels=pets).to_html()
    )
    assert (page.count("svg"), page.count("fish")) == (2 + 3, 0)
    assert "<fish>" in page.text

    data = make_regression_predictions(300, random_state=0)
    arrays = data.y_true, data.y_pred, {"a": data.y_std, "b": 0 * data.y_std}
    page = Page(regression_report(*arrays, subgroups=data.y_pred).to_html())
    assert page.count("svg") == 3
    assert "the standard deviation is 0 in 300 rows" in page.text


@pytest.mark.parametrize(
    ("key", "values", "texts"),
    [
        ("calibration_slope", (0.8228, 0.666, 0.98), "0.82 0.67 0.98"),
        ("calibration_slope", (1.0012, 1.0003, 1.0021), "1.0012 1.0003 1.0021"),
        ("calibration_intercept", (-0.001, -0.2, 0.2), "0.00 \N{MINUS SIGN}0.20 0.20"),
        ("brier_score_loss", (0.00042, 0.0003, 0.0006), "0.00042 0.00030 0.00060"),
        ("mean_error", (12345.6, 11000.2, 13000.9), "12346 11000 13001"),
    ],
)
def test_numbers_keep_the_digits_that_matter(key, values, texts):
    assert numbers(key, *values) == texts.split()


def test_a_share_is_never_rounded_to_none_or_all():
    texts = [share(value) for value in (0, 0.00004, 0.5, 0.99996, 1)]
    assert texts == ["0.0%", "0.0040%", "50.0%", "99.9960%", "100.0%"]


def test_the_users_cautions_come_first_and_stay_text():
    said = "Rows of <b>2019</b> & later were used in fitting."
    report = regression_report(Y[:20], P[:20], P[:20], cautions=[said, "Ring\a"])
    assert parse(report)["cautions"] == [said, "Ring\a"]
    for text in Page(report.to_html()).text, report.to_text():
        assert text.index(f"Caution: {said}") < text.index("Verdict")
        assert "\a" not in text
    assert parse(calibration_report(Y[:9], P[:9], cautions=said))["cautions"] == [said]
    with pytest.raises(TypeError, match="cautions must hold sentences; got 3"):
        calibration_report(Y, P, cautions=[3])

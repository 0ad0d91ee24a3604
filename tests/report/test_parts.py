"""Tables as data frames and as a workbook, and figures as files."""

from xml.etree import ElementTree

import numpy as np
import openpyxl
import pandas as pd
import pytest
from PIL import Image
from sklearn.metrics import roc_auc_score

from skcalib.datasets import make_binary_predictions, make_censored_predictions
from skcalib.report import calibration_report, regression_report
from tests.report.reading import parse

DATA = make_binary_predictions(420, slope=0.6, random_state=0)
Y, P = DATA.y_true, DATA.y_proba
LEVELS = ["001", "1-2", "<r>x</r>", "=1+1", r"$\bad{$", "https://a.example", "{0}"]


@pytest.fixture(scope="module")
def report():
    models = {"=old": P, "$new_$": DATA.true_proba}
    ward = {"@ward": LEVELS * 60}
    return calibration_report(Y, models, subgroups=ward, thresholds=[0.2])


def test_frames_hold_the_unrounded_numbers(report):
    frames, content = report.to_frames(), parse(report)
    assert list(frames) == [
        *("data", "performance", "comparison", "thresholds", "subgroups"),
        "recalibration",
    ]
    auc = frames["performance"].set_index("Measure").loc["AUC"]
    assert auc["=old"] == pytest.approx(roc_auc_score(Y, P), abs=1e-12)
    assert auc["=old low"] == content["models"]["=old"]["roc_auc_score"]["low"]
    assert set(frames["thresholds"]["Threshold"]) == {0.2}
    own = frames["subgroups"].query("Model == '=old'").set_index("Subgroup")
    assert own["Events"].to_dict() == pd.Series(Y).groupby(LEVELS * 60).sum().to_dict()


def test_formatted_cells_are_those_of_the_page(report):
    frame = report.to_frames(formatted=True)["performance"]
    assert list(frame)[:4] == ["Aspect", "Measure", "=old", "$new_$"]
    auc = parse(report)["models"]["=old"]["roc_auc_score"]
    assert frame["=old"][0] == "{value:.3f} ({low:.3f} to {high:.3f})".format(**auc)


def test_polars_has_the_same_frames(report):
    frames = report.to_frames()
    for key, frame in report.to_frames(library="polars").items():
        expected = frames[key].astype(object).where(frames[key].notna(), None)
        assert frame.to_dicts() == expected.to_dict("records")


def test_no_frame_is_split_or_cut_short_and_none_loses_a_column():
    names = ["Measure", "a", "a low", "Notes", "e"]
    report = calibration_report(Y[:8], dict.fromkeys(names, P[:8]))
    frame = report.to_frames()["performance"]
    assert frame.shape[1] == 2 + 3 * 5 + 1
    assert "at least 10 rows" in frame.iloc[0, -1]
    many = regression_report(P, P + Y, P, subgroups=np.arange(420) % 42)
    assert len(many.to_frames()["subgroups"]) == 42


@pytest.mark.parametrize("formatted", [False, True])
def test_in_the_workbook_text_stays_text(report, tmp_path, formatted):
    report.to_excel(path := tmp_path / "tables.xlsx", formatted=formatted)
    book, frames = openpyxl.load_workbook(path), report.to_frames(formatted=formatted)
    assert book.sheetnames == [*frames, "captions"]
    cells = [cell for sheet in book for row in sheet for cell in row]
    assert {cell.data_type for cell in cells} == {"s", "n"}
    assert not any(cell.hyperlink for cell in cells)
    texts = {c.value.split(" (")[0] for c in cells if isinstance(c.value, str)}
    assert {"=old", "@ward", *LEVELS} <= texts
    back = pd.read_excel(path, "performance", engine="openpyxl")
    pd.testing.assert_frame_equal(back.iloc[:, :4], frames["performance"].iloc[:, :4])


def test_svg_files_keep_names_as_text(report, tmp_path):
    paths = report.save_figures(tmp_path / "new" / "folder", format="svg")
    texts = {
        path.stem: set(ElementTree.parse(path).getroot().itertext()) for path in paths
    }
    assert texts.keys() == {"calibration", "utility", "subgroups"}
    assert {"$new_$", *LEVELS} <= texts["subgroups"]


def test_the_follow_up_is_a_frame():
    data = make_censored_predictions(200, random_state=0)
    report = calibration_report(data.y_true, data.y_proba)
    assert report.to_frames()["follow_up"]["Censored"][0] > 0


def test_pdf_and_png(tmp_path):
    report = regression_report(P, Y, P)
    assert b"/FontFile2" in report.save_figures(tmp_path)[0].read_bytes()  # not Type 3
    with Image.open(report.save_figures(tmp_path, format="png")[0]) as image:
        assert (image.width, round(image.info["dpi"][0])) == (9 * 300, 300)
    with pytest.raises(ValueError, match="format must be one of 'pdf', 'svg', 'png'"):
        report.save_figures(tmp_path, format="jpg")


def test_an_unbounded_interval_reaches_the_workbook(tmp_path):
    site = np.arange(420) % 3
    y = Y * (site > 0)
    report = calibration_report(y, P, sites=site, confidence_level=0.999)
    assert report.to_frames()["sites_pooled"]["Cautious high"][0] == np.inf
    report.to_excel(path := tmp_path / "tables.xlsx")
    back = pd.read_excel(path, "sites_pooled", engine="openpyxl")
    assert back["Cautious high"][0] == np.inf

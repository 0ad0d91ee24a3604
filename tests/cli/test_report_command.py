import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.special import logit
from sklearn.metrics import brier_score_loss, roc_auc_score

from skcalib.report import calibration_report, regression_report
from tests.cli.files import overconfident

REPORT = "report cohort.csv --outcome died --prediction risk"
RISK, DIED = overconfident(200)


@pytest.fixture(autouse=True)
def cohort(in_empty_folder):
    frame = pd.DataFrame({"id": np.arange(200) // 2, "risk": RISK, "died": DIED})
    frame.to_csv("cohort.csv", index=False)
    return frame


def test_every_option_reaches_the_report(done, cohort, rng):
    cohort["id"] = cohort["id"].map("{:03}".format)
    cohort["old"] = np.where(rng.random(200) < 0.1, np.nan, RISK**2)
    cohort["ward"] = rng.choice([2, 10], 200)
    cohort["bmi"] = rng.normal(25, 4, 200).round(1)
    cohort["weight"] = rng.integers(0, 4, 200)
    cohort.to_csv("cohort.csv", sep=";", decimal=",")
    result = done(
        f"{REPORT} --prediction old --subgroup ward --subgroup bmi --group id --weight "
        "weight --confidence-level 90% --tolerance 0.2 --threshold 0.1 --threshold 0,3 "
        "--title Study --json -o report.json"
    )
    expected = calibration_report(
        cohort.died,
        {"risk": cohort.risk, "old": cohort.old},
        subgroups=cohort[["ward", "bmi"]],
        groups=cohort.id,
        sample_weight=cohort.weight,
        confidence_level=0.9,
        tolerance=0.2,
        thresholds=[0.1, 0.3],
        title="Study",
        missing="omit",
    )
    assert json.loads(result.out) == json.loads(expected.to_json())
    assert Path("report.json").read_text() == result.out
    assert f"'old': left out {cohort.old.isna().sum()} of 200 rows" in result.err


def test_bands(done, cohort, rng):
    cohort["age"] = rng.integers(18, 90, 200)
    cohort["bmi"] = rng.normal(25, 4, 200).round(1)
    cohort["days"] = rng.integers(0, 5000, 200)
    cohort.to_csv("cohort.csv", sep=";", decimal=",")
    bands = "--subgroup age --bands AGE=45,65 --bands 'bmi=18,5;25' --bands days"
    found = json.loads(done(f"{REPORT} {bands} --json").out)
    expected = calibration_report(
        cohort.died,
        {"risk": cohort.risk},
        subgroups=cohort[["age", "bmi", "days"]],
        n_bands={"age": [45, 65], "bmi": [18.5, 25], "days": 4},
    )
    assert found == json.loads(expected.to_json())
    sizes = {part["level"]: part["n"] for part in found["subgroups"]["risk"]}
    assert len(sizes) == 10
    assert sizes["45 to 64"] == cohort.age.between(45, 64).sum()


def test_the_heading_fits_an_outcome_of_yes_and_no(done, cohort):
    of_codes = done(REPORT).out
    cohort.assign(died=np.where(DIED, "yes", "no")).to_csv("cohort.csv")
    assert done(REPORT).out == of_codes
    assert 'that "died" is 1 or yes' in of_codes


def test_text_names_the_event(done, cohort):
    cohort.assign(died=np.where(DIED, "Dead", "alive")).to_csv("cohort.csv")
    result = done(f"{REPORT} --positive dead -o report.txt")
    assert f"{roc_auc_score(DIED, RISK):.3f}" in result.out
    assert "dead" in result.out.partition("Verdict")[0]
    assert Path("report.txt").read_text() == result.out


def test_the_page_keeps_users_text_as_text(done, cohort):
    name, level = "<b>$x^$</b>", "<script>alert(1)</script>"
    cohort.assign(**{name: RISK}, site=[level, "b"] * 100).to_csv("cohort.csv")
    done(f"{REPORT.replace('risk', name)} --subgroup site -o p.html")
    page = Path("p.html").read_text(encoding="utf-8")
    assert "&lt;script&gt;alert(1)" in page
    assert level not in page
    assert name not in page


def test_classes_from_logits(done, rng):
    proba, classes = rng.dirichlet([1, 1, 1], 150), ["dog", "cat", "eel"]
    y = [rng.choice(classes, p=row) for row in proba]
    frame = pd.DataFrame(np.log(proba) + 3, columns=[f"net_{c}" for c in classes])
    frame.assign(pet=["", *y[1:]]).to_csv("pets.csv")
    columns = f"--outcome pet --probabilities {' '.join(frame)}"
    model = json.loads(done(f"report pets.csv {columns} --logits --json").out)["models"]
    truth = np.array(y)[:, np.newaxis] == classes
    assert model["net"]["n"] == 149
    assert model["net"]["brier_score_loss"]["value"] == pytest.approx(
        np.square(proba - truth)[1:].sum(axis=1).mean()
    )


def test_regression(done, rng):
    frame = pd.DataFrame(rng.uniform(1, 2, (150, 3)), columns=["y", "mean", "sd"])
    frame.loc[3, "sd"] = np.nan
    frame.to_csv("bp.csv", sep=";", decimal=",")
    columns = "--outcome y --prediction mean --std sd --interval-level 0.8"
    expected = regression_report(
        frame.y, frame["mean"], frame.sd, interval_level=0.8, missing="omit"
    )
    found = json.loads(done(f"report bp.csv {columns} --json").out)
    assert found == json.loads(expected.to_json())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--confidence-level 95", "0.1 or 10%"),
        ("--outcome id", "only once"),
        ("--prediction RISK", "named twice"),
        ("--prediction died", "as the outcome and as a prediction"),
        ("--std id --std died", "one --std for each"),
        ("--std id --threshold 0.1", "not for regression"),
        ("--classes a b", "not for binary"),
        ("--negative 0", "needs --positive"),
        ("--bands id=18,5,25", "needs rising numbers"),
        ("--bands id=old", "needs rising numbers"),
        ("--bands id=1 --bands ID=2", "twice"),
        ("--bands age=45", "no column 'age'"),
        ("--percent-column rsk", "Name one of 'risk'"),
        ("--catalog formats.sas7bcat", "not a SAS file"),
        ("--sheet one", "not an xlsx"),
        ("--encoding utf-9", "not an encoding"),
        ("--subgroup sex", "line 1: there is no column 'sex'"),
        ("-o report.pdf", "does not write .pdf"),
        ("-o nowhere/report.html", "no folder"),
        ("-o .", "is a folder"),
    ],
)
def test_wrong_options(refused, options, message):
    assert message in refused(f"{REPORT} {options}")


def assert_measures(found, y, p):
    """Compare with scikit-learn and with arithmetic."""
    assert found["n"] == len(y)
    expected = {
        "roc_auc_score": roc_auc_score(y, p),
        "brier_score_loss": brier_score_loss(y, p),
        "observed_expected_ratio": y.mean() / p.mean(),
    }
    for name, value in expected.items():
        assert found[name]["value"] == pytest.approx(value)
        assert found[name]["low"] < value < found[name]["high"]


def test_support2(done, reference, data_folder):
    name = "predictions/support2_six_months.csv.gz"
    result = done(
        f"report '{data_folder / name}' --outcome alive_6m --prediction model "
        "--prediction physician --subgroup sex --subgroup disease --json"
    )
    report, data = json.loads(result.out), reference(name)
    assert report["format_version"] == 1
    assert "'model': left out 1 of 9,105" in result.err
    assert "'physician': left out 1,633 of 9,105" in result.err
    for model in "model", "physician":
        rows = data.dropna(subset=model)
        assert_measures(report["models"][model], rows.alive_6m, rows[model])
        inside = rows[rows[model].between(0, 1, inclusive="neither")]
        line = sm.Logit(inside.alive_6m, sm.add_constant(logit(inside[model])))
        slope = report["models"][model]["calibration_slope"]["value"]
        assert slope == pytest.approx(line.fit(disp=0).params.iloc[1], abs=1e-6)
        parts = {(p["feature"], p["level"]): p for p in report["subgroups"][model]}
        assert len(parts) == 10
        for feature in "sex", "disease":
            for level, part in rows.groupby(feature):
                found = parts[feature, level]
                assert found["n"] == len(part)
                assert found["observed"] == pytest.approx(part.alive_6m.mean())
                assert found["expected"] == pytest.approx(part[model].mean())
    shared = data.dropna(subset=["model", "physician"])
    (pair,) = report["comparisons"]
    first, second = (
        brier_score_loss(shared.alive_6m, shared[pair[role]])
        for role in ("model", "reference")
    )
    assert pair["n"] == len(shared)
    difference = pair["differences"]["brier_score_loss"]["value"]
    assert difference == pytest.approx(first - second)


def test_solar_flares(done, refused, reference, data_folder):
    name = "predictions/solar_flares_c1.csv.gz"
    command = f"report '{data_folder / name}' --outcome rlz.C1 --json"
    data = reference(name, na_values=["-0.01"])
    assert "--missing=-0.01" in refused(f"{command} --prediction MCSTAT")
    assert "no row has both" in refused(f"{command} --prediction ASAP")

    models = ["DAFFS", "AMOS", "MCSTAT", "NICT", "ASAP"]
    result = done(
        f"{command} --missing -0.01 --prediction {' --prediction '.join(models)}"
    )
    found = json.loads(result.out)["models"]
    assert "'MCSTAT': left out 136 of 731" in result.err
    assert "'ASAP': left out 731 of 731" in result.err
    assert found["ASAP"]["n"] == 0
    for model in models[:-1]:
        rows = data.dropna(subset=model)
        assert_measures(found[model], rows["rlz.C1"], rows[model])
    # A forecast of only 0 and 1 has no finite log-odds to fit a line to.
    assert found["NICT"]["calibration_slope"]["value"] is None


def test_tables_and_figures(done, cohort):
    cohort["ward"] = ["001", "=1+1"] * 100
    cohort.to_csv("cohort.csv", index=False)
    outputs = "--tables tables.xlsx --figures paper --figure-format SVG"
    result = done(f"{REPORT} --subgroup ward {outputs}")
    frame = pd.read_excel("tables.xlsx", "subgroups", dtype=object, engine="openpyxl")
    assert frame["Subgroup"].tolist() == ["001", "=1+1"]
    assert ">001<" in Path("paper/subgroups.svg").read_text(encoding="utf-8")
    assert "wrote tables.xlsx" in result.err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--tables tables.csv", "End the name with .xlsx"),
        ("--tables cohort.csv", "--tables cohort.csv would replace the input"),
        ("--figures cohort.csv/paper", "no folder to write in"),
        ("--figures figure.pdf", "takes a folder"),
        ("--figure-format png", "needs --figures"),
        ("--tables out -o out", "a name of their own"),
    ],
)
def test_a_bad_place_for_the_parts_is_refused(refused, options, message):
    assert message in refused(f"{REPORT} {options}")


def test_further_sections_reach_the_report(done, refused, cohort):
    cohort["site"] = ["01", "02", "03", "04"] * 49 + ["05"] * 4
    cohort["seen"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(cohort.id % 12, "D")
    cohort.to_csv("cohort.csv", index=False, date_format="%d/%m/%Y")
    asked = "--site site --date seen --period year --segments id site --min-cell 11"
    assert "--date-order dmy" in refused(f"{REPORT} {asked}")
    found = json.loads(done(f"{REPORT} {asked} --date-order dmy --json").out)
    expected = calibration_report(
        *(cohort.died, {"risk": cohort.risk}),
        sites=cohort.site,
        dates=cohort.seen,
        period="year",
        segments=cohort[["id", "site"]],
        min_cell=11,
    )
    assert found == json.loads(expected.to_json())
    assert [site["site"] for site in found["sites"]["risk"]["sites"]] == [
        *("02", "03", "04", "(pooled)")
    ]
    assert "--site is not for regression" in refused(f"{REPORT} --std id --site site")
    assert "need --date" in refused(f"{REPORT} --period year")
    assert "whole number" in refused(f"{REPORT} --min-cell 0")

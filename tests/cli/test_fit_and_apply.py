import gzip
import io
import json
import re
from datetime import date, datetime, time, timedelta
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import logit

from skcalib import recalibration
from skcalib.cli._arguments import PROBABILITY_METHODS, REGRESSION_METHODS
from skcalib.recalibration import PlattScaling, load_json, save_json
from tests.cli.files import as_csv, as_xlsx, overconfident, read_rows

FIT = "fit cohort.csv --outcome died --prediction risk -o fix.json"
RISK, DIED = overconfident(300)


@pytest.fixture(autouse=True)
def cohort(in_empty_folder):
    frame = pd.DataFrame({"id": np.arange(300) // 3, "risk": RISK, "died": DIED})
    frame["site"] = np.where(frame["id"] % 2, "North", "South")
    frame["weight"] = 1 + frame["id"] % 4
    frame.to_csv("cohort.csv", index=False)
    return frame


def applied(done, options=""):
    done(f"apply fix.json cohort.csv -o out.csv {options}")
    # Before pandas 3.1, its own parser can miss the last digit.
    exact = {"risk_calibrated": lambda cell: float(cell or "nan")}
    return pd.read_csv("out.csv", converters=exact)


@pytest.mark.parametrize(("method", "name"), PROBABILITY_METHODS.items())
def test_each_method_is_the_library_s(done, cohort, method, name):
    printed = done(f"{FIT} --method {method}").out
    params = {"fit_slope": False} if method == "intercept" else {}
    fitted = getattr(recalibration, name)(**params).fit(RISK, DIED)
    assert fitted.describe() in printed
    expected = fitted.transform(RISK)
    assert_array_equal(load_json("fix.json").transform(RISK), expected)
    pd.testing.assert_frame_equal(
        applied(done), cohort.assign(risk_calibrated=expected)
    )


def test_weights_groups_and_subgroups_reach_the_fit(done, cohort):
    done(f"{FIT} --weight weight --group id --subgroup site")
    fitted = recalibration.SubgroupRecalibrator().fit(
        RISK, DIED, cohort.weight, groups=cohort.id.astype(str), subgroups=cohort.site
    )
    cohort.assign(site=cohort.site.str.upper()).to_csv("cohort.csv", index=False)
    expected = fitted.transform(RISK, subgroups=cohort.site)
    assert_array_equal(applied(done).risk_calibrated, expected)
    Path("new.csv").write_text("risk,site\n0.5,West\n")
    assert "warning: The subgroups ['West']" in done("apply fix.json new.csv -o -").err


def test_crossed_subgroups(done, refused, cohort):
    options = "--method platt --subgroup site --subgroup weight"
    assert "Subgroup 'North, 2'" in done(f"{FIT} {options}").out
    by = cohort[["site", "weight"]]
    fitted = recalibration.SubgroupRecalibrator(PlattScaling())
    expected = fitted.fit_transform(RISK, DIED, subgroups=by)
    cohort.assign(site=cohort.site.str.upper(), w=1.0 * cohort.weight).to_csv(
        "cohort.csv"
    )
    assert_array_equal(applied(done).risk_calibrated, expected)
    assert "one --subgroup for each" in refused(
        "apply fix.json cohort.csv --subgroup site -o -"
    )
    save_json(fitted, "fix.json")
    found = applied(done, "--prediction risk --subgroup site --subgroup w")
    assert_array_equal(found.risk_calibrated, expected)


def test_a_correction_from_columns(done, refused, cohort, rng):
    cohort["age"] = np.where(
        np.arange(300) % 7, rng.integers(20, 90, 300) + 0.5, np.nan
    )
    cohort["died"] = rng.binomial(
        1, np.where(cohort.site == "North", RISK**3, RISK**0.3)
    )
    cohort.to_csv("cohort.csv", index=False)
    printed = done(f"{FIT} --method platt --segments age site weight").out
    fitted = recalibration.Multicalibrator(PlattScaling())
    expected = fitted.fit_transform(
        RISK, cohort.died, features=cohort[["age", "site", "weight"]]
    )
    assert "site is North" in printed
    assert fitted.describe() in printed
    # Other spellings, names and decimal marks, and a batch with few values.
    batch = cohort.assign(site=cohort.site.str.upper()).rename(columns={"age": "years"})
    batch[:9].to_csv("new.csv", sep=";", decimal=",")
    done("apply fix.json new.csv --segments years site weight -o out.csv")
    assert_allclose(
        pd.read_csv("out.csv", sep=";", decimal=",").risk_calibrated, expected[:9]
    )
    assert "'age'" in refused("apply fix.json new.csv -o -")
    assert "one column for each" in refused(
        "apply fix.json new.csv --segments site -o -"
    )
    assert "not known when predicting" in refused(f"{FIT} --segments age Died")
    assert "not both" in refused(f"{FIT} --segments age --subgroup site")


def test_rows_with_gaps_are_left_out_of_the_fit(done, cohort):
    cohort["died"] = np.where(DIED, "dead", "alive")
    cohort.loc[:4, "risk"], cohort.loc[5:9, "died"] = np.nan, "?"
    cohort.to_csv("cohort.csv", index=False)
    assert "left out 10 of 300" in done(f"{FIT} --method platt --positive dead").err
    expected = PlattScaling().fit(RISK[10:], DIED[10:]).transform(RISK)
    expected[:5] = np.nan
    assert_array_equal(applied(done).risk_calibrated, expected)


def test_logits_are_remembered(done, cohort):
    cohort.assign(risk=logit(RISK)).to_csv("cohort.csv", index=False)
    done(f"{FIT} --method platt --logits")
    expected = PlattScaling().fit(RISK, DIED).transform(RISK)
    assert_allclose(applied(done).risk_calibrated, expected)


@pytest.mark.parametrize("classes", [["dog", "cat", "eel"], ["well", "ill"]])
def test_classes(done, rng, classes):
    proba = rng.dirichlet(np.ones(len(classes)), 200)
    y = [rng.choice(classes, p=row) for row in proba]
    names = [f"p_{label}" for label in classes]
    pd.DataFrame(proba, columns=names).assign(y=y).to_csv("cohort.csv")
    columns = f"--outcome y --probabilities {' '.join(names)}"
    done(f"fit cohort.csv {columns} --method vector -o fix.json")
    fitted = recalibration.VectorScaling().fit(proba, y, classes=classes)
    new = applied(done)[[f"{name}_calibrated" for name in names]]
    assert_allclose(new, fitted.transform(proba))


@pytest.mark.parametrize(("method", "name"), REGRESSION_METHODS.items())
def test_regression(done, rng, method, name):
    frame = pd.DataFrame({"mean": rng.normal(size=200), "sd": rng.uniform(1, 2, 200)})
    y = rng.normal(frame["mean"], 2 * frame["sd"])
    frame.assign(y=y).to_csv("cohort.csv")
    columns = "--outcome y --prediction mean --std sd"
    done(f"fit cohort.csv {columns} --method {method} -o fix.json")
    expected = getattr(recalibration, name)().fit(frame, y).transform(frame)
    assert_allclose(applied(done).sd_calibrated, expected[:, 1])


def test_a_deviation_of_zero(done, refused, cohort):
    cohort.assign(sd=cohort.id).to_csv("cohort.csv")
    assert "line 2, column 'sd' (3 such rows)" in refused(f"{FIT} --std sd")
    done(f"{FIT} --std sd --method isotonic-variance")


def test_a_batch_without_predictions(done, platt):
    Path("new.csv").write_text("id,risk\n1,NA\n")
    assert done("apply fix.json new.csv -o -").out == "id,risk,risk_calibrated\n1,NA,\n"


def test_numbered_subgroups_from_python(done, cohort):
    fitted = recalibration.SubgroupRecalibrator(PlattScaling())
    save_json(fitted.fit(RISK, DIED, subgroups=cohort.weight), "fix.json")
    found = applied(done, "--prediction risk --subgroup weight").risk_calibrated
    assert_array_equal(found, fitted.transform(RISK, subgroups=cohort.weight))


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("format_1.json", [0.1464007576931166, 0.4974776436365449]),
        ("format_2.json", [0.14662026107893578, 0.49717883503542204]),
    ],
)
def test_what_a_release_fitted_applies_as_it_did(done, name, expected):
    Path("fix.json").write_bytes((Path(__file__).parent / "saved" / name).read_bytes())
    Path("cohort.csv").write_text("score,site\n-2,North\n0.5,South\n")
    assert_allclose(applied(done).score_calibrated, expected, rtol=1e-12)


def test_a_file_saved_from_python(done, refused, cohort):
    save_json(PlattScaling().fit(cohort[["risk"]], DIED), "fix.json")
    by_name = applied(done).risk_calibrated
    save_json(PlattScaling().fit(RISK, DIED), "fix.json")
    assert "--prediction" in refused("apply fix.json cohort.csv -o new.csv")
    assert_array_equal(applied(done, "--prediction risk").risk_calibrated, by_name)


@pytest.mark.parametrize("event", [0, 1])
@pytest.mark.parametrize("input_type", ["proba", "logit"])
def test_one_column_for_a_fit_on_both_classes(done, refused, cohort, input_type, event):
    both = np.column_stack((1 - RISK, RISK))
    scores = np.log(both) if input_type == "logit" else both
    fitted = PlattScaling(input_type=input_type, pos_label=event).fit(scores, DIED)
    save_json(fitted, "fix.json")
    own = logit(both[:, event]) if input_type == "logit" else both[:, event]
    cohort.assign(risk=own).to_csv("cohort.csv")
    found = applied(done, "--prediction risk").risk_calibrated
    assert_allclose(found, fitted.transform(scores)[:, event])
    assert "corrects two classes" in refused("apply fix.json cohort.csv -o new.csv")


def test_every_row_and_cell_stays_as_written(done, platt):
    Path("new.csv").write_text(
        'Study 7\n\nid;Risk ;;x;x\n007; 50% ;;"a;""b""\nc";1.10\n\n;;;;\n'
        "8;NA;;NULL;é\n9;0,25;;-1,5;1E5\n",
        encoding="cp1252",
    )
    result = done("apply fix.json new.csv -o out.csv")
    half, quarter = (platt(risk).replace(".", ",") for risk in (0.5, 0.25))
    assert Path("out.csv").read_bytes().decode() == (
        "\ufeffStudy 7\n\nid;Risk ;;x;x;risk_calibrated\n"
        f'007; 50% ;;"a;""b""\nc";1.10;{half}\n\n;;;;;\n'
        f"8;NA;;NULL;é;\n9;0,25;;-1,5;1E5;{quarter}\n"
    )
    assert "left 1 of 3 rows without a calibrated value" in result.err


def test_rows_of_text_keep_their_quotation_marks(done, platt):
    lines = ['0.5,"a"', '0.5,"Big" ward', '0.5, "a,b"', '0.5,5" tall', '0.5,""x']
    Path("new.csv").write_text("\n".join(["risk,x", *lines]))
    copied = done("apply fix.json new.csv -o -").out.splitlines()[1:]
    assert copied == [f"{line},{platt(0.5)}" for line in lines]
    done("apply fix.json new.csv -o out.parquet")
    cells = pl.read_parquet("out.parquet")["x"].to_list()
    assert cells == ["a", '"Big" ward', "a,b", '5" tall', '""x']


def test_per_cents_beside_fractions(done, platt, cohort):
    cohort.assign(risk=100 * RISK).to_csv("cohort.csv", index=False)
    message = done("apply fix.json cohort.csv --percent -o out.csv").err
    assert "from 0 to 1, not percentages" in message
    (option,) = re.findall(r"--percent-column \S+", message)
    models = "--prediction risk --prediction risk_calibrated"
    found = json.loads(
        done(f"report out.csv --outcome died {models} {option} --json").out
    )
    calibrated = [float(platt(risk)) for risk in RISK]
    for model, risk in zip(found["models"].values(), [RISK, calibrated], strict=True):
        ratio = model["observed_expected_ratio"]["value"]
        assert ratio == pytest.approx(DIED.mean() / np.mean(risk))


def test_names_that_parquet_cannot_have(done, platt):
    Path("new.csv").write_text("Study\nrisk,x,x,\n0.5,a,b,c\n\n,,,\n,d,e,f\n")
    message = done("apply fix.json new.csv -o out.parquet").err
    assert "1 title row" in message
    copied = pl.read_parquet("out.parquet")
    assert copied.columns[1:4] == ["x (column 2)", "x (column 3)", "(column 4)"]
    assert copied.rows() == [
        ("0.5", "a", "b", "c", float(platt(0.5))),
        (None, "d", "e", "f", None),
    ]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_fix_that_another_program_saved_again(done, platt, encoding):
    Path("fix.json").write_text(Path("fix.json").read_text(), encoding=encoding)
    assert applied(done).risk_calibrated[0] == float(platt(RISK[0]))


def test_one_column_with_decimal_commas(done, platt):
    Path("new.csv").write_text("risk\n0,5\n\n1\n")
    rows = done("apply fix.json new.csv -o -").out.replace(",", ".").splitlines()
    assert rows == ["risk;risk_calibrated", f"0.5;{platt(0.5)}", "", f"1;{platt(1)}"]


def test_no_cell_becomes_a_formula(done, platt):
    formulas = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=A1", " =A1", "-ve"]
    harmless = ["-0.01", "+5", "-1E-3", "-12%", "-", "a=b"]
    rows = [[0.5, cell] for cell in formulas + harmless]
    Path("new.csv").write_text(as_csv([["=title"], ["risk", "=name"], *rows]))
    assert "before 9 cells" in done("apply fix.json new.csv -o out.csv").err
    title, *written = read_rows("out.csv")
    assert title == ["'=title"]
    assert [row[1] for row in written] == [
        *(f"'{cell}" for cell in ["=name", *formulas]),
        *harmless,
    ]


def test_cells_of_a_workbook(done, platt):
    row = ["007", 0.5, 7, 1e-12, date(2024, 1, 31), datetime(2024, 1, 31, 8), time(9)]
    row += ["#N/A", "NA", None]
    Path("new.xlsx").write_bytes(as_xlsx([["id", "risk", *"abcdefgh"], row]))
    done("apply fix.json new.xlsx -o out.csv")
    assert read_rows("out.csv")[1] == [
        *("007", "0.5", "7", "1e-12", "2024-01-31", "2024-01-31 08:00:00", "09:00:00"),
        *("#N/A", "NA", "", platt(0.5)),
    ]


def test_cells_of_parquet(done, platt):
    columns = {"risk": 0.5, "a": [1, 2], "b": timedelta(1), "c": None, "d": b"x"}
    pl.DataFrame([columns]).write_parquet("new.parquet")
    done("apply fix.json new.parquet -o out.tsv")
    assert read_rows("out.tsv", delimiter="\t")[1] == [
        *("0.5", "[1, 2]", "1 day, 0:00:00", "", "x", platt(0.5))
    ]


def test_standard_input_and_gzip(done, platt, monkeypatch):
    piped = io.BytesIO(gzip.compress(b"risk\tx\n0.5\ta,b\n"))
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(piped))
    done("apply fix.json - -o out.csv.gz")
    written = gzip.decompress(Path("out.csv.gz").read_bytes()).decode()
    assert written == f'risk,x,risk_calibrated\n0.5,"a,b",{platt(0.5)}\n'


def test_wrong_uses_of_apply(done, refused, platt):
    applied(done)
    assert "already" in refused("apply fix.json out.csv -o again.csv")
    assert "FIX FILE" in refused("apply cohort.csv fix.json -o new.csv")
    assert "does not write .ods" in refused("apply fix.json cohort.csv -o new.ods")
    assert "no subgroups" in refused("apply fix.json cohort.csv --subgroup site -o -")
    assert "--prediction" in refused("apply fix.json cohort.csv --std id -o -")
    document = json.loads(Path("fix.json").read_text())
    Path("fix.json").write_text(json.dumps(document | {"columns": {"scores": [1]}}))
    assert "damaged" in refused("apply fix.json cohort.csv -o new.csv")


def test_wrong_uses_of_fit(refused, cohort):
    assert "one model" in refused(f"{FIT} --prediction weight")
    assert "invalid choice" in refused(f"{FIT} --method plat")
    assert "not for binary" in refused(f"{FIT} --method variance")
    cohort.assign(died=0).to_csv("cohort.csv")
    assert "same outcome" in refused(FIT)

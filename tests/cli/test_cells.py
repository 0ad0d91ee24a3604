"""What a cell means: numbers, missing values, outcomes, classes and subgroups."""

import re

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from tests.cli.files import as_csv, as_xlsx

nan = np.nan
BINARY = "--outcome y --prediction p"


def table(write=as_csv, **columns):
    """Return a file with these columns, and with y and p unless they are given."""
    n_rows = len(next(iter(columns.values())))
    columns = {"y": [1] * n_rows, "p": [1] * n_rows, "z": range(n_rows), **columns}
    return write([list(columns), *zip(*columns.values(), strict=True)])


def with_tabs(rows):
    return as_csv(rows, delimiter="\t")


def with_semicolons(rows):
    return as_csv(rows, delimiter=";")


@pytest.mark.parametrize("write", [as_csv, as_xlsx])
@pytest.mark.parametrize(
    "word", ["", " ", "NA", "NaN", "nan", "NULL", "?", ".", "#N/A"]
)
def test_missing_words(read, capsys, word, write):
    content = table(write, y=[1, word, 0], p=[0.5, 0.5, word], s=[word, "None", "a"])
    cohort = read(content, f"{BINARY} --subgroup s")
    assert_array_equal(cohort.outcome, [1, nan, 0])
    assert_array_equal(cohort.predictions["p"], [0.5, 0.5, nan])
    assert cohort.subgroups["s"].tolist() == [None, "None", "a"]
    counts = "left out 2 of 3 rows: 1 without the outcome, 1 without the prediction"
    assert counts in capsys.readouterr().err


@pytest.mark.parametrize(
    ("cell", "marker"),
    [
        *((cell, "-0.01") for cell in ["-0.01", "-0,010", "-1E-2", "\u22120.01"]),
        ("-99.0", "-99"),
        ("-0.01", "-0,01"),
        ("9.999", "9,999"),
        ("N/A", "n/a"),
        ("-Inf", "-inf"),
        ("-", "-"),
    ],
)
def test_declared_markers(read, cell, marker):
    content = table(y=[1, cell, 0], p=[0.5, 0.5, cell], s=["a", "a", cell])
    cohort = read(content, f"{BINARY} --subgroup s --missing={marker}")
    assert_array_equal(cohort.outcome, [1, nan, 0])
    assert_array_equal(cohort.predictions["p"], [0.5, 0.5, nan])
    assert cohort.subgroups["s"].tolist() == ["a", "a", None]


def test_a_marker_for_one_column(read):
    cohort = read(table(y=[1, 9], id=[8, 9]), f"{BINARY} --group id --missing Y=9")
    assert_array_equal(cohort.outcome, [1, nan])
    assert_array_equal(cohort.groups, [0, 1])


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        ("-0.01", "not a probability.*--missing=-0.01"),
        ("57", "not a probability.*--percent"),
        ("120%", "not a probability"),
        ("1,234", "not a probability"),
        ("n/a", "not a finite number.*--missing=n/a"),
        *((cell, "not a finite") for cell in ["inf", "<0.01", "None", "0.5\xb2", "%"]),
        *((cell, "not a finite") for cell in ["0.1.2", "0,1.2", "0 5", "2024-01-02"]),
    ],
)
def test_what_is_no_probability_is_refused(read, cell, message):
    with pytest.raises(ValueError, match=f"line 3, column 'p': '.*' is {message}"):
        read(table(p=[0.5, cell]))


def test_rounding_is_clipped(read):
    cohort = read(table(p=["1.00001", "-1e-9", "1,000", "1.000"]))
    assert_array_equal(cohort.predictions["p"], [1, 0, 1, 1])


def test_per_cents_without_a_sign(read, capsys):
    content = table(p=["57", "12.3", "0,5", "4%", "1E1", "-9", "1.234"])
    cohort = read(content, f"{BINARY} --percent --missing=-9")
    assert_array_equal(
        cohort.predictions["p"], [0.57, 0.123, 0.005, 0.04, 0.1, nan, 0.01234]
    )
    assert "warning" not in capsys.readouterr().err
    read(table(p=[0.57]), f"{BINARY} --percent")
    assert "leave --percent out" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("write", "p", "w", "option", "expected"),
    [
        (as_csv, "1", ["1.234", "7"], "", 1.234),
        (with_semicolons, "0.5", ["1.234", "7"], "", 1.234),
        (with_semicolons, "0,5", ["1,234", "7"], "", 1.234),
        (with_semicolons, "1", ["1,234", "7,5"], "", 1.234),
        (as_csv, "0.5", ["1,234", "1,000.5"], "", 1234),
        (with_semicolons, "0,5", ["1.234", "1.000,5"], "", 1234),
        (as_csv, "0.5", ["1,234", "7"], "--decimal point", 1234),
        (with_semicolons, "0,5", ["1.234", "7"], "--decimal comma", 1234),
        (with_semicolons, "1", ["1,234", "7"], "--decimal comma", 1.234),
        (as_csv, "0.5", ["1,234", "7"], "", None),
        (with_semicolons, "0,5", ["1.234", "7"], "", None),
        (with_semicolons, "1", ["1.234", "7"], "", None),
        (with_tabs, "1", ["1.234", "7"], "", None),
        (as_xlsx, 0.5, ["1.234", 7.5], "", None),
        (as_xlsx, "0.5", [1.234, "7,5"], "", 1.234),
        (as_xlsx, "0.5", [1.234, "7,5"], "--decimal comma", 1.234),
    ],
)
def test_a_number_with_two_readings(read, write, p, w, option, expected):
    content, options = table(write, p=[p, p], w=w), f"{BINARY} --weight w {option}"
    if expected is None:
        with pytest.raises(
            ValueError, match=r"2, column 'w'.* two readings.*--decimal"
        ):
            read(content, options)
    else:
        assert read(content, options).weights[0] == expected


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=25)
@given(st.lists(st.floats(0, 1), min_size=1, max_size=20), st.sampled_from(".,"))
def test_any_probability_is_read_exactly(read, values, mark):
    content = table(p=[repr(value).replace(".", mark) for value in values])
    assert_array_equal(read(content).predictions["p"], values)


@pytest.mark.parametrize(
    ("y", "options", "expected"),
    [
        (["Dead", "alive", " DEAD"], "--positive dead", [1, 0, 1]),
        (["1", "2", "2.0"], "--positive 2", [0, 1, 1]),
        (["-1", "1", "1"], "--positive=-1", [1, 0, 0]),
        (["yes", "no", "0"], "--positive no", [0, 1, 1]),
        (["0", "0", "0"], "--positive 1", [0, 0, 0]),
        (["a", "b", "c"], "--positive a --positive c", [1, 0, 1]),
        (
            ["NO", "<30", ">30"],
            "--positive <30 --negative no --negative >30",
            [0, 1, 0],
        ),
    ],
)
def test_outcomes_in_other_words(read, y, options, expected):
    assert_array_equal(read(table(y=y), f"{BINARY} {options}").outcome, expected)


@pytest.mark.parametrize(
    ("y", "options", "message"),
    [
        (["1", "2"], "", "line 3, column 'y': '2' is not 0/1.*--positive"),
        (["dead", "alive"], "", "line 2.*--positive"),
        (["0", "0.5"], "", "line 3.*--std"),
        (["dead", "alive"], "--positive died", "never holds.*nearest is 'dead'"),
        (["a", "b", "b", "lost"], "--positive a", "line 5.*'lost' is a third outcome"),
        (["NA", "NA"], "", "no row has both"),
    ],
)
def test_outcomes_are_not_guessed(read, y, options, message):
    with pytest.raises(ValueError, match=message):
        read(table(y=y), f"{BINARY} {options}")


def test_subgroup_levels(read):
    cells = [
        "male",
        "Male",
        "Male",
        "2",
        "2.0",
        "02",
        "1.1",
        "1.10",
        "a\n b",
        "\x1b[1m",
    ]
    levels = read(table(s=cells), f"{BINARY} --subgroup s").subgroups["s"]
    assert levels.tolist() == [
        *("Male", "Male", "Male", "2", "2", "02", "1.1", "1.10", "a b", "\ufffd[1m")
    ]


@pytest.mark.parametrize(
    ("spell", "scale"),
    [
        (lambda x: f"{x:.2f}".lstrip("0"), 1),
        (lambda x: f"{x:+.2f}".replace(".", ","), 1),
        ("{:.2f}%".format, 0.01),
        ("{:.2E}".format, 1),
        (lambda x: f"{1000.5 * x:,.4f}", 1000.5),
    ],
)
def test_subgroups_have_the_grammar_of_numbers(read, spell, scale):
    values = np.arange(40, 160, 4) / 100
    content = table(s=[*map(spell, values), "NA"])
    found = read(content, f"{BINARY} --subgroup s").subgroups["s"]
    assert_allclose(found, [*(scale * values), nan])


@pytest.mark.parametrize("count", [3, 30])
@pytest.mark.parametrize("form", ["{}", "{}.0", "{},00", "{}.000000"])
def test_whole_numbers_in_any_spelling_are_levels(read, count, form):
    content = table(s=[*map(form.format, range(count)), ""])
    found = read(content, f"{BINARY} --subgroup s").subgroups["s"]
    assert list(map(repr, found)) == list(map(repr, [*range(count), None]))


@pytest.mark.parametrize("word", ["n/a", "#DIV/0!", ">90"])
def test_a_word_among_the_numbers_of_a_subgroup_is_a_caution(read, word):
    content, options = table(s=[*np.arange(30) / 4, word]), f"{BINARY} --subgroup s"
    (caution,) = read(content, options).cautions
    assert "line 32" in caution
    cohort = read(content, f"{options} {caution.partition('pass ')[2]}")
    assert_array_equal(cohort.subgroups["s"], [*np.arange(30) / 4, nan])


def test_many_codes_stay_text(read):
    codes = [f"{code:03}" for code in range(90, 120)]
    assert (
        read(table(s=codes), f"{BINARY} --subgroup s").subgroups["s"].tolist() == codes
    )


def test_a_level_with_either_mark(read):
    found = read(table(s=["0.5", "0.5", ".5", "0,5"]), f"{BINARY} --subgroup s")
    assert found.subgroups["s"].tolist() == ["0.5"] * 4


def test_a_comma_file_says_how_it_reads_an_unsettled_point(read):
    (caution,) = read(table(w=["1.234", "7"]), f"{BINARY} --weight w").cautions
    assert "--decimal" in caution


@pytest.mark.parametrize("name", ["y", "30-day death", "y=1"])
@pytest.mark.parametrize("cell", ["0.5", "lost; =?"])
def test_the_hint_for_a_marker_works_and_spares_other_columns(read, name, cell):
    content, options = (
        table(**{name: [1, cell]}, p=[0.5, 0.5]),
        f"--outcome '{name}' --prediction p",
    )
    with pytest.raises(ValueError, match="--missing") as refusal:
        read(content, options)
    (hint,) = re.findall("pass (--missing .*) if it", str(refusal.value))
    cohort = read(content, f"{options} {hint}")
    assert_array_equal(cohort.outcome, [1, nan])
    assert_array_equal(cohort.predictions["p"], [0.5, 0.5])


def test_long_patient_numbers_stay_apart(read):
    cells = ["12345678901234567890", "12345678901234567891", "1e3", "1000"]
    assert len(set(read(table(id=cells), f"{BINARY} --group id").groups)) == 4


@pytest.mark.parametrize("option", ["--weight", "--group"])
def test_a_weight_or_patient_may_be_missing_only_in_a_row_left_out(read, option):
    read(table(p=[0.5, ""], x=[1, ""]), f"{BINARY} {option} x")
    with pytest.raises(ValueError, match="line 3, column 'x': the cell is missing"):
        read(table(x=[1, ""]), f"{BINARY} {option} x")


@pytest.mark.parametrize(("w", "message"), [(-1, "line 3.*negative"), (0, "is 0 in")])
def test_wrong_weights(read, w, message):
    with pytest.raises(ValueError, match=message):
        read(table(w=[0, w]), f"{BINARY} --weight w")


@pytest.mark.parametrize(
    ("names", "y", "classes"),
    [
        ("p_cow p_cat p_cod", ["Cat", "cow"], ""),
        ("cow cat cod", ["cat", "cow"], ""),
        ("P(cow) P(cat) P(cod)", ["cat", "cow"], ""),
        ("p10 p11 p12", ["11.0", "10"], ""),
        ("type_b type_a type_c", ["type_a", "type_b"], ""),
        ("a b c", ["cat", "cow"], "--classes cow cat cod"),
    ],
)
def test_classes_follow_the_columns(read, names, y, classes):
    columns = dict(zip(names.split(), [[0.2] * 2, [0.3] * 2, [0.5] * 2], strict=True))
    cohort = read(
        table(y=y, **columns), f"--outcome y --probabilities {names} {classes}"
    )
    assert_array_equal(cohort.outcome, [1, 0])
    assert_array_equal(*cohort.predictions.values(), [[0.2, 0.3, 0.5]] * 2)


def test_models_are_aligned_by_class(read):
    content = "y,old_a,old_b,new_b,new_a\na,0.1,0.9,0.7,0.3\nb,0.1,,0.7,0.3\n"
    options = "--outcome y --probabilities old_a old_b --probabilities new_b new_a"
    predictions = read(content, options).predictions
    assert_array_equal(predictions["old"], [[0.1, 0.9], [nan, nan]])
    assert_array_equal(predictions["new"], [[0.3, 0.7], [0.3, 0.7]])


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("cat,0.5,0.5\ndgo,0.5,0.5", "line 3.*'dgo' is not among.*nearest is 'dog'"),
        ("cat,0.5,0.5\ndog,0.5,0.2", "line 3.*sum to 0.7"),
        ("1,0.5,0.5", "--classes"),
    ],
)
def test_wrong_classes(read, rows, message):
    with pytest.raises(ValueError, match=message):
        read(f"y,cat,dog\n{rows}\n", "--outcome y --probabilities cat dog")

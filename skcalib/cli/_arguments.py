"""The commands and their options. Nothing heavy is imported, so --help is instant."""

import argparse
import io
import math
from contextlib import suppress
from typing import Any, NoReturn

from skcalib import __version__

PROBABILITY_METHODS = {
    "auto": "AutoRecalibrator",
    "platt": "PlattScaling",
    "intercept": "PlattScaling",
    "beta": "BetaCalibration",
    "temperature": "TemperatureScaling",
    "isotonic": "IsotonicCalibration",
    "histogram": "HistogramBinning",
    "scaling-binning": "ScalingBinning",
    "venn-abers": "VennAbers",
    "vector": "VectorScaling",
    "matrix": "MatrixScaling",
}
REGRESSION_METHODS = {
    "variance": "VarianceScaling",
    "isotonic-variance": "IsotonicVariance",
}

_EXAMPLES = """\
examples:
  skcalib demo
  skcalib report cohort.xlsx --outcome died --prediction risk -o report.html
  skcalib fit cohort.csv --outcome died --prediction risk -o fix.json
  skcalib apply fix.json new.csv -o calibrated.csv

Each command has its own --help. Exit status: 0 done, 2 invalid input, 1 failed.
"""
_REPORT_EXAMPLES = """\
examples:
  One model, by sex, with several rows per patient:
    skcalib report cohort.xlsx --outcome died --prediction risk \\
        --subgroup sex --group patient_id -o report.html

  Three bands of age, from a Stata file:
    skcalib report cohort.dta --outcome died --prediction risk --bands age=45,65

  Two models, an outcome in words, and -99 for a missing value:
    skcalib report cohort.csv --outcome status --positive dead \\
        --prediction old --prediction new --missing=-99 --json

  A five-year risk, where status 0 is censored and 2 a competing event:
    skcalib report cohort.csv --outcome status --positive 1 --competing 2 \\
        --time days --horizon 1826 --prediction risk

  For a paper, by hospital, with no cell under 11 patients:
    skcalib report cohort.csv --outcome died --prediction risk --site hospital \\
        --min-cell 11 --tables tables.xlsx --figures figures

  Three classes:
    skcalib report pets.csv --outcome pet --probabilities p_cat p_dog p_fish

  A measured outcome, with a predicted mean and standard deviation:
    skcalib report bp.parquet --outcome sbp --prediction mean --std sd
"""
_FIT_EXAMPLES = """\
examples:
  skcalib fit cohort.csv --outcome died --prediction risk -o fix.json
  skcalib fit cohort.csv --outcome died --prediction risk --method platt -o fix.json
  skcalib fit cohort.csv --outcome died --prediction risk --segments age sex ward \\
      -o fix.json
  skcalib fit pets.csv --outcome pet --probabilities p_cat p_dog p_fish -o fix.json
  skcalib fit bp.csv --outcome sbp --prediction mean --std sd -o fix.json
"""
_APPLY_EXAMPLES = """\
examples:
  skcalib apply fix.json new.xlsx -o calibrated.xlsx
  skcalib apply fix.json new.csv --prediction risk_2025 -o calibrated.csv
  cat new.csv | skcalib apply fix.json - -o -
"""


class _Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        # An abbreviation that works today would break when an option is added.
        super().__init__(
            formatter_class=argparse.RawDescriptionHelpFormatter,
            allow_abbrev=False,
            **options,
        )

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"skcalib: error: {message}. See `{self.prog} --help`.\n")


class _Once(argparse.Action):
    """Refuse a second value, which argparse would let replace the first in silence."""

    def __call__(
        self, parser: Any, namespace: Any, values: Any, option: str | None = None
    ) -> None:
        if getattr(namespace, self.dest) is not None:
            parser.error(f"{option} can be given only once")
        setattr(namespace, self.dest, values)


_ONCE: dict[str, Any] = {"action": _Once, "metavar": "COLUMN"}
_REPEATED: dict[str, Any] = {"action": "append", "default": [], "metavar": "COLUMN"}
_SEVERAL: dict[str, Any] = _REPEATED | {"action": "extend", "nargs": "+"}


def make_parser() -> argparse.ArgumentParser:
    """Return the parser of the whole command line."""
    parser = _Parser(
        prog="skcalib",
        description="Measure, prove and repair the calibration of predictions.",
        epilog=_EXAMPLES,
    )
    parser.add_argument("--version", action="version", version=f"skcalib {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for add_command in _add_report, _add_fit, _add_apply, _add_demo:
        add_command(commands)
    return parser


def _add_report(commands: Any) -> None:
    parser = commands.add_parser(
        "report",
        help="validate the predictions in a file",
        description="Print how well predictions match outcomes, and write a report.\n"
        "Repeat --prediction or --probabilities to compare models.",
        usage="%(prog)s FILE --outcome COLUMN --prediction COLUMN [-o PAGE] [options]",
        epilog=_REPORT_EXAMPLES,
    )
    _add_columns(
        parser,
        subgroup_help="also report on each value of this column; can be repeated",
    )
    add = parser.add_argument_group("analysis").add_argument
    add(
        "--bands",
        action="append",
        default=[],
        metavar="COLUMN=CUTS",
        help="report on bands of a numeric column: age=45,65 gives under 45, 45 to "
        "under 65, and 65 or over; age alone gives quartiles; can be repeated",
    )
    add(
        "--confidence-level",
        type=_share,
        default=0.95,
        metavar="LEVEL",
        help="the level of all confidence intervals (default: 0.95)",
    )
    add(
        "--tolerance",
        type=_share,
        metavar="ERROR",
        help="the largest calibration error that you accept, such as 0.05",
    )
    add(
        "--threshold",
        type=_share,
        action="append",
        metavar="RISK",
        help="a decision threshold, such as 0.1, at which to give the sensitivity, "
        "specificity and net benefit; can be repeated",
    )
    add(
        "--interval-level",
        type=_share,
        metavar="LEVEL",
        help="with --std: the level of the prediction intervals (default: 0.95)",
    )
    _add_sections(parser)
    add = parser.add_argument_group("output").add_argument
    _add_output(add, "PAGE", "write the report: HTML, or by its ending .json or .txt")
    add("--json", action="store_true", help="print JSON instead of text")
    add("--tables", action=_Once, metavar="FILE", help="write the tables as one .xlsx")
    add("--figures", action=_Once, metavar="FOLDER", help="write each figure to a file")
    add(
        "--figure-format",
        type=str.lower,
        choices=["pdf", "svg", "png"],
        help="the format of --figures (default: pdf); png has 300 dots per inch",
    )
    add(
        "--min-cell",
        action=_Once,
        type=_count,
        metavar="N",
        help="disclosure control: pool any subgroup, site or period of fewer than N "
        "rows (with --group, N groups), and hide such segments",
    )
    add("--title", metavar="TEXT", help="the heading of the report")
    _add_reading(parser)


def _add_sections(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group(
        "further sections, for the risk of one event"
    ).add_argument
    add(
        "--site",
        **_ONCE,
        help="the hospital or region: performance in each, their meta-analysis, and "
        "the range to expect in a new one",
    )
    add(
        "--segments",
        **_SEVERAL,
        help="search these columns for kinds of patients whose risks are too high or "
        "too low",
    )
    add(
        "--date",
        **_ONCE,
        help="the date of each prediction: calibration by period, and a sequential "
        "test for drift",
    )
    add(
        "--period",
        type=str.lower,
        choices=["month", "quarter", "year"],
        help="how to group --date (default: the shortest with enough rows)",
    )
    add(
        "--date-order",
        type=str.lower,
        choices=["dmy", "mdy", "ymd"],
        help="the order of day, month and year, if dates like 03/04/05 are ambiguous",
    )


def _add_fit(commands: Any) -> None:
    parser = commands.add_parser(
        "fit",
        help="learn a correction of the predictions in a file",
        description="Learn a correction from rows that the model was not trained on.",
        usage="%(prog)s FILE --outcome COLUMN --prediction COLUMN -o FIX [options]",
        epilog=_FIT_EXAMPLES,
    )
    _add_columns(
        parser,
        subgroup_help="recalibrate separately for each value of this column; if "
        "repeated, for each combination",
    )
    add = parser.add_argument_group("correction").add_argument
    add(
        "--method",
        type=str.lower,
        choices=[*PROBABILITY_METHODS, *REGRESSION_METHODS],
        metavar="NAME",
        help=f"{', '.join(PROBABILITY_METHODS)} (default: auto); with --std, "
        f"{' or '.join(REGRESSION_METHODS)} (default: variance)",
    )
    add(
        "--segments",
        **_SEVERAL,
        help="also correct errors that depend on these columns (multicalibration), "
        "as far as cross-validation supports it",
    )
    parser.set_defaults(bands=[], site=None, date=None)
    _add_output(add, "FIX", "the JSON file to write", required=True)
    _add_reading(parser)


def _add_apply(commands: Any) -> None:
    parser = commands.add_parser(
        "apply",
        help="add corrected predictions to a file",
        description="Copy every row and column, and add <prediction>_calibrated.",
        usage="%(prog)s FIX FILE -o OUT [options]",
        epilog=_APPLY_EXAMPLES,
    )
    parser.add_argument("fix", metavar="FIX", help="what `skcalib fit` wrote")
    _add_file(parser)
    _add_output(
        parser.add_argument,
        "OUT",
        "the file to write: .csv or .tsv (also as .gz), .xlsx or .parquet; - for "
        "standard output",
        required=True,
    )
    add = parser.add_argument_group(
        "columns, if their names are not those in the fit"
    ).add_argument
    add("--prediction", **_ONCE)
    add("--probabilities", **_ONCE, nargs="+")
    add("--std", **_ONCE)
    add("--subgroup", **_REPEATED)
    add("--segments", **_SEVERAL)
    _add_reading(parser)


def _add_demo(commands: Any) -> None:
    parser = commands.add_parser(
        "demo",
        help="train, recalibrate and score a model on real data",
        description="Train, recalibrate and score a model on handwritten digits.\n"
        'With the "report" extra, also write a report.',
        epilog="examples:\n  skcalib demo\n  skcalib demo -o digits.html\n",
    )
    _add_output(
        parser.add_argument, "PAGE", "the report to write (default: skcalib-demo.html)"
    )


def _add_file(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "file",
        metavar="FILE",
        help="CSV or TSV (also gzipped), xlsx, Parquet, Stata, SPSS or SAS; - for "
        "standard input",
    )


def _add_output(add: Any, metavar: str, text: str, required: bool = False) -> None:
    add("-o", "--output", action=_Once, metavar=metavar, required=required, help=text)


def _add_columns(parser: argparse.ArgumentParser, subgroup_help: str) -> None:
    _add_file(parser)
    columns = parser.add_argument_group("columns")
    add = columns.add_argument
    add("--outcome", **_ONCE, required=True, help="what was observed")
    models = columns.add_mutually_exclusive_group(required=True)
    models.add_argument(
        "--prediction",
        **_REPEATED,
        help="the probability of the event; with --std, the predicted mean",
    )
    models.add_argument(
        "--probabilities", **_REPEATED, nargs="+", help="one probability for each class"
    )
    add(
        "--std",
        **_REPEATED,
        help="the predicted standard deviation of each --prediction",
    )
    add("--subgroup", **_REPEATED, help=subgroup_help)
    add("--group", **_ONCE, help="the patient ID, if a patient has several rows")
    add("--weight", **_ONCE, help="the sampling weight of each row")
    add("--logits", action="store_true", help="the predictions are log-odds")
    add = parser.add_argument_group("labels").add_argument
    labels: dict[str, Any] = _REPEATED | {"metavar": "LABEL"}
    add(
        "--positive",
        **labels,
        help="the label of the event; not needed for 0/1, true/false or yes/no",
    )
    add(
        "--negative",
        **labels,
        help="the label of no event; with more than two labels, repeat --positive "
        "and --negative to name each",
    )
    add(
        "--classes",
        action=_Once,
        nargs="+",
        metavar="LABEL",
        help="the class of each of --probabilities (default: from their names)",
    )
    add = parser.add_argument_group("censored outcomes").add_argument
    add("--time", **_ONCE, help="the time to each row's event or censoring")
    add(
        "--horizon",
        action=_Once,
        type=_horizon,
        metavar="TIME",
        help="the time by which the risks are predicted, in the unit of --time",
    )
    add(
        "--competing",
        **labels,
        help="the label of a competing event; can be repeated. Censoring is "
        "--negative, or else 0 or the one label that is left",
    )


def _add_reading(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("reading the file").add_argument
    add(
        "--missing",
        action="append",
        default=[],
        metavar="VALUE",
        help="marks a missing value, as do empty, NA, NaN, NULL, ?, . and #N/A; "
        "COLUMN=VALUE for one column only; can be repeated",
    )
    add("--percent", action="store_true", help="probabilities run from 0 to 100")
    add(
        "--percent-column",
        **_REPEATED,
        help="like --percent, for this column only; can be repeated",
    )
    add(
        "--decimal",
        choices=["point", "comma"],
        help="the decimal mark, if numbers like 1,234 or 1.234 are ambiguous",
    )
    add("--sheet", action=_Once, metavar="NAME", help="the sheet of a workbook")
    add(
        "--catalog",
        action=_Once,
        metavar="FILE",
        help="the .sas7bcat file with the value labels of a SAS file",
    )
    add(
        "--encoding",
        type=_encoding,
        metavar="NAME",
        help="the text encoding, if not UTF-8, UTF-16 or Windows-1252",
    )
    parser.add_argument(
        "-q", "--quiet", action="store_true", help="show no progress on standard error"
    )


def _share(text: str) -> float:
    number = text.strip().replace(",", ".")
    try:
        value = float(f"{number[:-1].strip()}e-2" if number.endswith("%") else number)
    except ValueError:
        value = 0
    if not 0 < value < 1:
        raise argparse.ArgumentTypeError(
            f"{text!r} does not lie between 0 and 1. Write it like 0.1 or 10%"
        )
    return value


def _count(text: str) -> int:
    if not text.strip().isdecimal() or not int(text):
        raise argparse.ArgumentTypeError(
            f"{text!r} is not a positive whole number. Write it like 11"
        )
    return int(text)


def _horizon(text: str) -> float:
    # No decimal comma: 1,826 could be days or years.
    with suppress(ValueError):
        if 0 < float(text) < math.inf:
            return float(text)
    raise argparse.ArgumentTypeError(
        f"{text!r} is not a positive number. Write it like 1826.25, with no unit"
    )


def _encoding(name: str) -> str:
    try:
        io.TextIOWrapper(io.BytesIO(), name)
    except LookupError:
        raise argparse.ArgumentTypeError(
            f"{name!r} is not an encoding. Name one such as cp1251 or shift_jis"
        ) from None
    return name

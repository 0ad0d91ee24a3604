"""The command as a process: help, extras, progress, and what a failure leaves."""

import errno
import os
import re
import shlex
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from skcalib.cli import _apply, _console, _demo
from skcalib.cli._arguments import make_parser
from tests.cli.files import as_csv, as_xlsx, overconfident

COLUMNS = "--outcome died --prediction risk"
FIT = f"fit cohort.csv {COLUMNS} --method platt -o fix.json"
APPLY = "apply fix.json cohort.csv -o out.csv"
EXTRAS = [
    "polars",
    "charset_normalizer",
    "python_calamine",
    "matplotlib",
    "jinja2",
    "rich",
    "pandas",
    "torch",
]


@pytest.fixture(autouse=True)
def cohort(in_empty_folder):
    rows = zip(*overconfident(60), strict=True)
    Path("cohort.csv").write_text(as_csv([["risk", "died"], *rows]))


def run_without(modules, line, **options):
    """Run the command in a process that cannot import some modules."""
    script = f"""
import sys
from importlib.machinery import PathFinder
class Without(PathFinder):
    @classmethod
    def find_spec(cls, name, *rest):
        return None if name in {modules!r} else super().find_spec(name, *rest)
sys.meta_path[sys.meta_path.index(PathFinder)] = Without
from skcalib.cli._main import main
sys.exit(main())
"""
    command = [sys.executable, "-c", script, *shlex.split(line)]
    return subprocess.run(command, capture_output=True, encoding="utf-8", **options)


@pytest.mark.parametrize("command", ["", "report", "fit", "apply", "demo"])
def test_help_imports_nothing_heavy_and_its_examples_parse(command):
    result = run_without([*EXTRAS, "numpy", "scipy", "sklearn"], f"{command} --help")
    assert result.returncode == 0
    text = result.stdout.partition("examples:")[2].replace("\\\n", "")
    examples = re.findall(r"skcalib (.+)", text)
    assert examples
    for example in examples:
        make_parser().parse_args(shlex.split(example))


def test_no_arguments_show_the_help(skcalib):
    status, _, err = skcalib("")
    assert status == 2
    assert "examples:" in err


def test_a_missing_extra_is_named():
    result = run_without(EXTRAS, FIT)
    assert result.returncode == 2
    assert 'pip install "skcalib[report]"' in result.stderr
    assert "Traceback" not in result.stderr


def test_the_demo_improves_the_forest_without_any_extra():
    result = run_without(EXTRAS, "demo")
    assert result.returncode == 0, result.stderr
    assert 'pip install "skcalib[report]"' in result.stdout
    assert os.listdir() == ["cohort.csv"]
    errors = re.search(r"  calibration error +(\S+) +(\S+)", result.stdout)
    assert float(errors[2]) < float(errors[1]) / 3
    candidates = result.stdout.partition("Held out")[0]
    briers = re.findall(r" 0\.\d{4} +(0\.\d{4})", candidates)
    assert len(briers) == 7
    assert f"{min(briers)}  <- chosen" in result.stdout


def test_the_demo_writes_a_report(done, monkeypatch):
    search = _demo._search().set_params(estimator__estimator__n_estimators=5)
    search.param_grid[0]["recalibrator"][1:] = []
    monkeypatch.setattr(_demo, "_search", lambda: search)
    assert "skcalib-demo.html" in done("demo").out
    page = Path("skcalib-demo.html").read_text(encoding="utf-8")
    assert "recalibrated" in page
    assert "<svg" in page


def test_a_piped_workbook_under_an_ascii_locale_without_pyarrow():
    rows = zip(*overconfident(60), strict=True)
    ascii_only = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    result = run_without(
        ["pandas", "pyarrow"],
        "report - --outcome died --prediction médecin",
        input=as_xlsx([["Médecin", "died"], *rows]).decode(errors="surrogateescape"),
        errors="surrogateescape",
        env=os.environ | ascii_only,
    )
    assert result.returncode == 0, result.stderr
    assert "médecin" in result.stdout


def test_a_missing_file(refused):
    assert "absent.csv: No such file" in refused(f"report absent.csv {COLUMNS}")


def test_the_output_never_replaces_an_input(done, refused, monkeypatch):
    done(FIT)
    os.link("cohort.csv", "same.html")
    Path("labels").touch()
    for line in [
        f"report cohort.csv {COLUMNS} -o same.html",
        f"fit cohort.csv {COLUMNS} -o ./cohort.csv",
        "apply fix.json cohort.csv -o cohort.csv",
        "apply fix.json cohort.csv -o fix.json",
        f"report cohort.csv {COLUMNS} --catalog labels -o labels",
        f"report cohort.csv {COLUMNS} --catalog labels --tables labels",
        f"fit cohort.csv {COLUMNS} --catalog labels -o labels",
    ]:
        assert "would replace the input" in refused(line)
    with open("cohort.csv") as redirected:
        monkeypatch.setattr("sys.stdin", redirected)
        assert "would replace the input" in refused("apply fix.json - -o cohort.csv")


def fill_the_disk():
    raise OSError(errno.ENOSPC, "No space left on device")


def run_out_of_memory():
    raise MemoryError


STOPS = {
    "interrupt": (lambda: signal.raise_signal(signal.SIGINT), 130),
    "terminate": (lambda: signal.raise_signal(signal.SIGTERM), 143),
    "full disk": (fill_the_disk, 1),
    "no memory": (run_out_of_memory, 1),
}


@pytest.fixture
def default_interrupt():
    """A suite that is started in the background ignores interrupts."""
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, previous)


@pytest.mark.usefixtures("default_interrupt")
@pytest.mark.parametrize("cause", STOPS)
@pytest.mark.parametrize("earlier", [None, "an earlier result"])
def test_a_stop_in_the_middle_of_a_table(done, skcalib, monkeypatch, cause, earlier):
    stop, status = STOPS[cause]

    def write_half(source, new, stream, *_):
        stream.write(b"risk,di")
        stream.flush()
        stop()

    done(FIT)
    if earlier:
        Path("out.csv").write_text(earlier)
    before = {path: path.read_bytes() for path in Path().iterdir()}
    monkeypatch.setattr(_apply, "write_text", write_half)
    assert skcalib(APPLY).status == status
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


@pytest.mark.parametrize("line", [FIT, f"report cohort.csv {COLUMNS} -o fix.json"])
def test_a_full_disk_leaves_the_earlier_file(skcalib, monkeypatch, line):
    Path("fix.json").write_text("earlier")
    monkeypatch.setattr(os, "fsync", lambda _: fill_the_disk())
    status, _, err = skcalib(line)
    assert status == 1
    assert "No space left" in err
    assert sorted(os.listdir()) == ["cohort.csv", "fix.json"]
    assert Path("fix.json").read_text() == "earlier"


@pytest.mark.parametrize(
    ("patience", "quiet", "expected"),
    [(0, False, ["one ...", "two ..."]), (0, True, []), (1000, False, [])],
)
def test_only_long_work_shows_progress(monkeypatch, patience, quiet, expected):
    notes = []
    monkeypatch.setattr(_console, "_PATIENCE_SECONDS", patience)
    monkeypatch.setattr(_console, "note", notes.append)
    with _console.showing_progress(quiet) as progress:
        progress("one")
        for thread in threading.enumerate():
            if isinstance(thread, threading.Timer) and thread.interval == 0:
                thread.join()
        progress("two")
    assert notes == expected

import shlex
from pathlib import Path
from typing import NamedTuple

import pandas as pd
import pytest

from skcalib.cli._arguments import make_parser
from skcalib.cli._cohort import read_cohort
from skcalib.cli._main import main
from skcalib.cli._models import name_models
from skcalib.recalibration import PlattScaling, save_json
from tests.cli.files import overconfident


class Result(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def skcalib(capsys):
    """Run a command line in this process."""

    def run(line):
        capsys.readouterr()
        try:
            status = main(shlex.split(line))
        except SystemExit as stop:
            status = stop.code
        return Result(status, *capsys.readouterr())

    return run


@pytest.fixture
def done(skcalib):
    """Run a command line that must succeed."""

    def run(line):
        result = skcalib(line)
        assert result.status == 0, result.err
        return result

    return run


@pytest.fixture
def refused(skcalib):
    """Run a command line that must be refused and write nothing; return the message."""

    def run(line):
        before = set(Path().iterdir())
        status, out, err = skcalib(line)
        assert (status, out) == (2, "")
        assert set(Path().iterdir()) == before
        message = err.splitlines()[-1]
        assert message.startswith("skcalib: error: ")
        return message

    return run


@pytest.fixture
def platt(in_empty_folder):
    """Save fix.json for the column "risk"; return how it spells a calibrated value."""
    risk, died = overconfident(300)
    fitted = PlattScaling().fit(pd.DataFrame({"risk": risk}), died)
    save_json(fitted, "fix.json")
    del fitted.feature_names_in_
    return lambda risk: repr(fitted.transform([risk]).item())


@pytest.fixture(scope="session")
def read():
    """Return what `report` would analyse, from a file's text or bytes."""

    def run(content, options="--outcome y --prediction p"):
        data = content.encode() if isinstance(content, str) else content
        Path("data").write_bytes(data)
        arguments = make_parser().parse_args(["report", "data", *shlex.split(options)])
        return read_cohort(arguments, name_models(arguments))

    return run

import doctest
import inspect
import json
import subprocess
import sys

import pytest

import skcalib
from skcalib.metrics import get_scorer_names
from tests.compatibility.signatures import (
    RECORD,
    UNAVAILABLE,
    current_api,
    own_members,
    public_objects,
    still_callable,
)

RECORDED, CURRENT = json.loads(RECORD.read_text()), current_api()
RECORDED["signatures"] = {
    name: old
    for name, old in RECORDED["signatures"].items()
    if not name.startswith(UNAVAILABLE)
}


def test_no_recorded_call_breaks():
    broken = {
        name: CURRENT.get(name, "gone")
        for name, old in RECORDED["signatures"].items()
        if name not in CURRENT or not still_callable(old, CURRENT[name])
    }
    assert not broken
    assert set(RECORDED["scorers"]) <= set(get_scorer_names())


def test_everything_public_is_recorded():
    remedy = "Run python -m tests.compatibility.record"
    assert {"signatures": CURRENT, "scorers": get_scorer_names()} == RECORDED, remedy


@pytest.mark.parametrize(
    ("new", "fits"),
    [
        (["y", "p", "*", "bins=15", "norm='l2'"], True),
        (["y", "p", "w=None", "*", "bins=15"], True),
        (["p", "y", "*", "bins=15"], False),
        (["y", "*", "p", "bins=15"], False),
        (["y", "p", "*", "bins=10"], False),
        (["y", "p", "*", "bins=15", "norm"], False),
        (["y", "p"], False),
    ],
)
def test_what_counts_as_a_break(new, fits):
    assert still_callable(["y", "p", "*", "bins=15"], new) is fits


def test_every_public_name_has_an_example():
    examples = doctest.DocTestParser().get_examples
    bare = [
        name
        for name, public in public_objects()
        if not examples(inspect.getdoc(public))
    ]
    assert not bare


def test_importing_loads_no_optional_library():
    packages = {name.split(".")[0] for name in CURRENT} - {"neural_network"}
    code = "".join(f"import skcalib.{package}\n" for package in packages)
    code += "import sys; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"mapie", "matplotlib", "torch", "dask", "polars"} & set(loaded)


def test_subpackages_load_on_first_use():
    code = (
        "import sys, skcalib; assert 'numpy' not in sys.modules;"
        "assert skcalib.metrics.sharpness([2.0]) == 2; print(*dir(skcalib))"
    )
    listed = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert {name.split(".")[0] for name in CURRENT} == set(listed) - {"__version__"}
    assert not hasattr(skcalib, "metric")


def test_shared_parameters_are_written_out():
    for name, public in public_objects():
        members = own_members(public) if inspect.isclass(public) else ()
        for documented in public, *(member for _, member in members):
            assert " : as in " not in (documented.__doc__ or ""), name
    text = inspect.getdoc(skcalib.metrics.expected_calibration_error)
    assert (
        "\nlabels : array-like of shape (n_classes,), default=None\n    The class"
        in text
    )

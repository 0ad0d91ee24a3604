"""Stored results open whole, and a report's numbers change only on purpose."""

import dataclasses
import lzma
import pickle
from collections.abc import Mapping

import pytest

from skcalib.report import CalibrationReport
from tests.compatibility import reports, results
from tests.compatibility.signatures import public_objects

STORED = {
    (path.stem, name): entry
    for path in sorted(results.FOLDER.glob("*.xz"))
    for name, entry in pickle.loads(lzma.decompress(path.read_bytes())).items()
}
REPORTS = reports.recorded()


@pytest.mark.parametrize(("release", "name"), STORED)
def test_opens_and_answers_as_before(release, name):
    pickled, expected = STORED[release, name]
    stored = pickle.loads(pickled)
    assert not list(reports.differences(results.answers(name, stored), expected))
    assert str(stored) == str(pickle.loads(pickle.dumps(stored)))
    if isinstance(stored, CalibrationReport) and "weighted" in name:
        assert "<svg" in stored.to_html()


def test_every_result_class_is_stored():
    missing = [
        name
        for name, public in public_objects()
        if isinstance(public, type)
        if dataclasses.is_dataclass(public) or issubclass(public, Mapping)
        if not any(public.__name__ == stored for _, stored in STORED)
    ]
    assert not missing, (
        "Add it to results.py, and run python -m tests.compatibility.record"
    )


@pytest.mark.parametrize("name", reports.CASES)
def test_report_is_as_recorded(name):
    found = reports.content(reports.CASES[name]())
    assert not list(reports.differences(found, REPORTS[name])), (
        "If these are corrections, run python -m tests.compatibility.record --corrected"
    )


def test_a_changed_or_missing_number_is_noticed():
    expected = {"a": [1.0, {"b": None}], "c": "text"}
    assert not list(reports.differences(expected | {"new": 1}, expected))
    for found in {"a": [1.001, {"b": None}]}, {"a": [1.0, {}]}, {"a": [1.0]}, {"c": ""}:
        assert len(list(reports.differences(expected | found, expected))) == 1

"""Add to the records of the public API. Nothing that is recorded may break.

With --corrected, the reports' JSON is recorded anew, and each change is printed.
"""

import json
import lzma
import pickle
import sys

from skcalib.metrics import get_scorer_names
from tests.compatibility import reports, results
from tests.compatibility.pickles import answers, current_file, fitted_objects
from tests.compatibility.signatures import RECORD, current_api, still_callable


def record_signatures():
    api, scorers = current_api(), get_scorer_names()
    if RECORD.exists():
        recorded = json.loads(RECORD.read_text())
        broken = sorted(set(recorded["scorers"]) - set(scorers)) + [
            name
            for name, old in recorded["signatures"].items()
            if name not in api or not still_callable(old, api[name])
        ]
        if broken:
            raise SystemExit(f"These would break a released program: {broken}")
    lines = [f"  {json.dumps(name)}: {json.dumps(api[name])}" for name in sorted(api)]
    signatures = ",\n".join(lines)
    RECORD.write_text(
        f'{{"signatures": {{\n{signatures}\n}},\n'
        f'"scorers": {json.dumps(scorers, indent=2)}}}\n'
    )


def record_pickles(path, entries):
    stored = pickle.loads(lzma.decompress(path.read_bytes())) if path.exists() else {}
    if new := {name: entry for name, entry in entries if name not in stored}:
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(lzma.compress(pickle.dumps(stored | new, protocol=4)))


def record_reports(corrected):
    stored = reports.recorded()
    for name, make in reports.CASES.items():
        found = reports.content(make())
        changes = list(reports.differences(found, stored.setdefault(name, found), name))
        if corrected and changes:
            print(*changes, sep="\n")
            stored[name] = found
    reports.RECORD.write_bytes(lzma.compress(json.dumps(stored).encode()))


if __name__ == "__main__":
    record_signatures()
    record_pickles(
        current_file(),
        (
            (name, (pickle.dumps(fitted, protocol=4), X, answers(fitted, X)))
            for name, fitted, X in fitted_objects()
        ),
    )
    record_pickles(
        results.current_file(),
        (
            (name, (pickle.dumps(stored, protocol=4), results.answers(name, stored)))
            for name, stored in results.stored_objects()
        ),
    )
    record_reports(corrected="--corrected" in sys.argv)

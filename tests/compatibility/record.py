"""Add to the records of the public API. Nothing that is recorded may break."""

import json
import lzma
import pickle

from skcalib.metrics import get_scorer_names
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


def record_pickles():
    path = current_file()
    stored = pickle.loads(lzma.decompress(path.read_bytes())) if path.exists() else {}
    for name, fitted, X in fitted_objects():
        if name not in stored:
            stored[name] = pickle.dumps(fitted, protocol=4), X, answers(fitted, X)
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(lzma.compress(pickle.dumps(stored, protocol=4)))


if __name__ == "__main__":
    record_signatures()
    record_pickles()

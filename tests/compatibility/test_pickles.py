"""What a release pickled opens in this one, and gives the same answers."""

import inspect
import lzma
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tests.compatibility.pickles import FOLDER, answers
from tests.compatibility.signatures import public_objects

STORED = {
    f"{path.stem}-{name}": entry
    for path in sorted(FOLDER.glob("*.xz"))
    for name, entry in pickle.loads(lzma.decompress(path.read_bytes())).items()
}


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
@pytest.mark.parametrize("name", STORED)
def test_opens_and_answers_as_before(name):
    pickled, X, expected = STORED[name]
    if b"skcalib.neural_network" in pickled:
        pytest.importorskip("torch")
    found = answers(pickle.loads(pickled), X)
    for method, answer in expected.items():
        if np.asarray(answer).dtype.kind == "f":
            assert_allclose(found[method], answer, rtol=1e-5, atol=1e-6)
        else:
            assert_array_equal(found[method], answer)


def test_every_public_estimator_is_stored():
    missing = [
        name
        for name, public in public_objects()
        if inspect.isclass(public) and hasattr(public, "fit")
        if not any(f"-{public.__name__}" in stored for stored in STORED)
    ]
    assert not missing, (
        "Add it to pickles.py, and run python -m tests.compatibility.record"
    )

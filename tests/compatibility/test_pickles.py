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


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
def test_a_released_conformal_regressor_gains_quantiles_by_a_new_fit():
    name = "-ConformalRegressor(estimator=LeastSquares(),random_state=0)(2,)"
    pickled, X, expected = STORED[f"skcalib-0.1.0_scikit-learn-1.9.1{name}"]
    model = pickle.loads(pickled)
    rebuilt = expected["predict"][:, None] + model.thresholds_
    assert_allclose(rebuilt, expected["predict_interval"])
    assert not hasattr(model, "predict_quantiles")
    assert model.get_params()["side"] == "both"
    rows = np.random.default_rng(0).normal(size=(40, 3))
    assert model.fit(rows[:, :2], rows[:, 2]).predict_quantiles(X, 0.5).shape == (5, 1)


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

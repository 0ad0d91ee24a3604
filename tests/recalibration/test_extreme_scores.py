"""Masked and denormal logits, and one huge weight, in every recalibrator."""

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize
from scipy.special import expit, log_softmax, softmax
from sklearn.base import clone

from skcalib.recalibration import (
    MatrixScaling,
    PlattScaling,
    TemperatureScaling,
    VectorScaling,
    load_json,
    save_json,
)
from tests.recalibration.instances import RECALIBRATORS

rng = np.random.default_rng(0)
Z = 2 * rng.normal(size=(600, 3))
K = (Z / 2 + [1, 0, 0] + rng.gumbel(size=Z.shape)).argmax(axis=1)
Y = (rng.random(600) < expit(Z[:, 0] / 2 + 0.5)).astype(int)
shapes = pytest.mark.parametrize(
    ("logits", "y"), [(Z[:, 0], Y), (Z[:, 1::-1], Y), (Z, K)], ids=["1", "2", "3"]
)
MASKS = [np.finfo(kind).min for kind in (np.float16, np.float32, np.float64)]
MASKS += [np.float32(-1e9), np.float64(-1e12), np.float32(-np.inf), np.float64(-np.inf)]


@pytest.fixture(params=RECALIBRATORS, ids=lambda each: type(each).__name__)
def model(request):
    return clone(request.param).set_params(input_type="logit")


def with_mask(logits, y, mask, occurred=False):
    masked = logits.astype(mask.dtype)
    if logits.ndim == 1:
        masked[np.argmax(y == occurred)] = mask
    else:
        masked[0, (y[0] + (not occurred)) % logits.shape[1]] = mask
    return masked


@shapes
def test_a_mask_leaves_the_fit_as_it_is(model, logits, y):
    expected = clone(model).fit(logits, y).predict_proba(logits)
    for mask in MASKS:
        masked = with_mask(logits, y, mask)
        proba = model.fit(masked, y).predict_proba(logits)
        assert np.abs(proba - expected).mean() < 0.02
        assert model.predict_proba(masked).sum(axis=1) == pytest.approx(1)


@shapes
@pytest.mark.parametrize("tiny", [np.float32(1e-41), np.float64(1e-315)], ids=str)
def test_denormal_logits_are_not_flattened(model, logits, y, tiny, tmp_path):
    expected = clone(model).fit(logits, y).predict_proba(logits)
    faint = logits.astype(tiny.dtype) * tiny
    save_json(model.fit(faint, y), tmp_path / "model.json")
    proba = load_json(tmp_path / "model.json").predict_proba(faint)
    assert np.abs(proba - expected).mean() < 0.5 * expected.std(axis=0).mean()


@shapes
def test_an_impossible_label_is_refused(model, logits, y):
    masked = with_mask(logits, y, np.float64(-np.inf), occurred=True)
    with pytest.raises(ValueError, match="rules out the class that occurred"):
        model.fit(masked, y)


@shapes
@pytest.mark.parametrize("kind", [TemperatureScaling, PlattScaling, VectorScaling])
def test_a_masked_label_is_left_out_with_a_warning(kind, logits, y):
    expected = kind(input_type="logit").fit(logits, y).predict_proba(logits)
    with pytest.warns(UserWarning, match="In 1 of the rows"):
        model = kind(input_type="logit").fit(with_mask(logits, y, MASKS[1], True), y)
    assert np.abs(model.predict_proba(logits) - expected).mean() < 0.02


@pytest.mark.parametrize("kind", [TemperatureScaling, VectorScaling, MatrixScaling])
def test_most_classes_masked_in_every_row(kind):
    """As when each row allows a few actions of many. The truth is known."""
    rng = np.random.default_rng(1)
    logits = 3 * rng.normal(size=(6_000, 8))
    masked = rng.random(logits.shape).argsort(axis=1) > 2
    logits[masked] = -np.inf
    bias = np.linspace(-1, 1, 8) * (kind is not TemperatureScaling)
    truth = softmax(logits / 2 + bias, axis=1)
    y = (logits / 2 + bias + rng.gumbel(size=logits.shape)).argmax(axis=1)
    proba = kind(input_type="logit").fit(logits, y).predict_proba(logits)
    assert not proba[masked].any()
    assert np.abs(proba - truth)[~masked].mean() < 0.015


def test_a_huge_weight_against_scipy():
    weights = np.append(1e7, np.ones(599))
    features = np.column_stack((Z[:, 0], np.ones(600)))

    def loss(coef):
        logits = np.outer(features @ coef, [0, 1])
        return -weights @ log_softmax(logits, axis=1)[np.arange(600), Y]

    best = minimize(loss, [1, 0], method="Nelder-Mead", tol=1e-9).x
    model = PlattScaling(input_type="logit").fit(Z[:, 0], Y, sample_weight=weights)
    assert [*model.slope_, *model.intercept_] == pytest.approx(best, rel=1e-4)


@shapes
def test_a_huge_weight_converges(model, logits, y):
    for weight in 1e12, 1e18, 1e308:
        model.fit(logits, y, sample_weight=np.append(weight, np.ones(599)))
        assert model.predict_proba(logits).sum(axis=1) == pytest.approx(1)


def test_integer_names_survive_json(model, tmp_path):
    frame = pd.DataFrame(Z)[[2, 0, 1]]
    save_json(model.fit(frame, K), tmp_path / "model.json")
    loaded = load_json(tmp_path / "model.json")
    assert loaded.classes_.tolist() == [2, 0, 1]
    with pytest.raises(ValueError, match="same order"):
        loaded.transform(pd.DataFrame(Z))


def test_a_failed_refit_cannot_reach_past_the_old_coefficients():
    model = VectorScaling().fit(softmax(Z, axis=1), K)
    wide = np.full((40, 40), 1 / 40)
    with pytest.raises(ValueError, match="clip"):
        model.set_params(clip="no").fit(wide, np.arange(40))
    with pytest.raises(ValueError, match="Fit again"):
        model.transform(wide)

"""What describe prints is enough to compute the recalibrator's output by hand."""

import re

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit, logit, softmax
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

from skcalib import recalibration as r
from skcalib.datasets import make_binary_predictions, make_multiclass_predictions
from skcalib.shift import PriorShiftCorrection
from tests.recalibration.instances import RECALIBRATORS

BINARY = make_binary_predictions(400, slope=0.5, intercept=-0.7, random_state=0)
P, Y = BINARY.y_proba, BINARY.y_true
THREE = make_multiclass_predictions(3000, n_classes=3, temperature=2, random_state=0)
# The classes are taken for each other, so that every block of a matrix is needed.
BIASED = softmax(
    np.log(THREE.y_proba) @ [[1, 0.6, 0], [0, 2, 0], [0, 0, 1]] + [1, 0, 0], axis=1
)
FUNCTIONS = {"logit": logit, "expit": expit, "log": np.log, "softmax": softmax}
FUNCTIONS["mean"] = np.mean
WITH_EQUATION = [
    *(r.PlattScaling(), r.PlattScaling(fit_slope=False), r.BetaCalibration()),
    *(r.TemperatureScaling(), r.VectorScaling(), r.MatrixScaling()),
]


def by_hand(text, **symbols):
    """Evaluate the printed equations, in order, for one row."""
    if clip := re.search(r"p is first kept (\S+) away", text):
        symbols["p"] = np.clip(symbols["p"], float(clip[1]), 1 - float(clip[1]))
    known, of_class = FUNCTIONS | symbols | {"u": np.zeros(3)}, []
    for label, left, right in re.findall(r"(?m)^ *(?:(\d): )?(\S+) = ([^,\n]+)", text):
        value = eval(right, known)
        if left.startswith("u["):
            known["u"][int(label)] = value
            continue
        known[left] = answer = expit(value) if left == "logit(q)" else value
        if label:
            of_class.append(answer[int(label)])
    return np.divide(of_class, sum(of_class)) if "by its sum" in text else answer


def numbers(text):
    rows = [line.split() for line in text.splitlines()]
    return np.array([row for row in rows if re.match(r"-?\d|inf", row[0])], float)


@pytest.mark.parametrize("recalibrator", [*WITH_EQUATION, "prior"], ids=repr)
@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("input_type", ["proba", "logit"])
def test_the_equation_gives_the_output(recalibrator, n_classes, input_type):
    if recalibrator == "prior":
        recalibrator = PriorShiftCorrection(0.1 if n_classes == 2 else [0.1, 0.2, 0.7])
    X, y = (P, Y) if n_classes == 2 else (BIASED, THREE.y_true)
    if input_type == "logit":
        X = logit(X) if n_classes == 2 else np.log(X) + 3
    fitted = clone(recalibrator).set_params(input_type=input_type).fit(X, y)
    symbol = "z" if input_type == "logit" else "p"
    found = [by_hand(fitted.describe(), **{symbol: row}) for row in X[:20]]
    assert_allclose(found, fitted.transform(X[:20]), atol=1e-5)
    assert np.abs(found - np.array(X[:20])).max() > 0.05


def test_the_equation_is_for_the_positive_class():
    y = np.where(Y, "ill", "well")
    for each in r.PlattScaling(), PriorShiftCorrection(0.1):
        text = each.set_params(pos_label="ill").fit(P, y).describe()
        assert "probability of the class 'ill'" in text
        assert by_hand(text, p=0.3) == pytest.approx(each.transform([0.3])[0], abs=1e-5)


def test_tables_give_the_output():
    isotonic = r.IsotonicCalibration().fit(P[:30], Y[:30])
    corners = numbers(isotonic.describe())
    assert_allclose(np.interp(P, *corners.T), isotonic.transform(P), atol=1e-3)
    grid = np.linspace(0.01, 0.99, 50)
    for binning in r.HistogramBinning(), r.VennAbers(), r.ScalingBinning():
        text = binning.fit(P[:15], Y[:15]).describe()
        binned = by_hand(text, p=grid) if hasattr(binning, "scaler") else grid
        edges, *_, values = numbers(text).T
        found = values[np.searchsorted(edges, binned)]
        assert_allclose(found, binning.transform(grid), atol=1e-5)


def test_subgroups_give_the_output():
    site = np.where(np.arange(400) < 395, np.where(P > 0.4, "a", "b"), None)
    fitted = r.SubgroupRecalibrator(r.PlattScaling()).fit(P, Y, subgroups=site)
    pooled, *others = fitted.describe().split("Subgroup ")
    assert "Missing subgroup: the pooled answer" in others[-1]
    for text in others:
        rest, share = map(float, re.findall(r"([\d.]+) \* (?:pooled|its own)", text))
        found = rest * by_hand(pooled, p=0.3) + share * by_hand(text, p=0.3)
        assert_allclose(fitted.transform([0.3], subgroups=[text[1]]), found, atol=1e-4)


def test_regression(rng):
    std = rng.uniform(1, 3, 500)
    X, y = np.column_stack((np.zeros(500), std)), rng.normal(1, std**2)
    for fitted in r.VarianceScaling().fit(X, y), r.QuantileRecalibrator().fit(X, y):
        found = by_hand(fitted.describe(), std=std)
        assert_allclose(found, fitted.transform(X)[:, 1], rtol=1e-5)
    levels, _, z = numbers(fitted.describe()).T
    assert_allclose(5 + 2 * z, fitted.predict_quantiles([[5, 2]], levels)[0], atol=1e-4)
    fitted = r.IsotonicVariance().fit(X, y)
    old, new = numbers(fitted.describe()).T
    assert_allclose(fitted.transform(np.column_stack((old, old)))[:, 1], new, rtol=1e-3)
    with pytest.raises(NotFittedError):
        r.VarianceScaling().describe()


@pytest.mark.filterwarnings("ignore:The calibration rows hold none")
@pytest.mark.parametrize("recalibrator", RECALIBRATORS, ids=repr)
def test_many_classes_stay_short(recalibrator):
    with pytest.raises(NotFittedError):
        clone(recalibrator).describe()
    data = make_multiclass_predictions(300, n_classes=40, random_state=0)
    fitted = clone(recalibrator).fit(data.y_proba, data.y_true, classes=range(40))
    assert 1 < len(fitted.describe().splitlines()) < 50

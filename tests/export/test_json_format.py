"""The manual's definition of a saved file gives skcalib's answers."""

import json

import numpy as np
import pytest
from numpy.testing import assert_allclose

from skcalib import recalibration as r
from tests.export import port
from tests.export.cases import NAMES, SAMPLES, fitted


@pytest.fixture
def saved(tmp_path):
    def save(recalibrator):
        r.save_json(recalibrator, tmp_path / "fix.json")
        return json.loads((tmp_path / "fix.json").read_text())

    return save


@pytest.mark.parametrize("name", NAMES)
def test_classification(name, saved):
    for model, X in fitted(name):
        X, document = X[::-19], saved(model)
        found = [
            port.predict_proba(document, x) for x in X.reshape(len(X), -1).tolist()
        ]
        assert_allclose(found, model.predict_proba(X), atol=1e-9, rtol=0, err_msg=model)


@pytest.mark.filterwarnings("ignore:The subgroups")
def test_subgroups(saved):
    X, y, _ = SAMPLES["binary"]
    sites = np.arange(1500) % 3
    model = r.SubgroupRecalibrator().fit(
        X, y & (0.8 * (sites == 0) < X), subgroups=sites
    )
    assert model.shares_.any()
    document, new = saved(model), np.arange(20) % 4
    found = [port.predict_proba(document, [X[i]], site) for i, site in enumerate(new)]
    assert_allclose(
        found, model.predict_proba(X[:20], subgroups=new), atol=1e-9, rtol=0
    )


@pytest.mark.parametrize(
    "method", [r.VarianceScaling, r.IsotonicVariance, r.QuantileRecalibrator]
)
def test_regression(method, saved):
    rng = np.random.default_rng(0)
    X = np.column_stack((rng.normal(size=500), rng.uniform(0.5, 2, 500)))
    model = method().fit(X, X[:, 0] + X[:, 1] * rng.gumbel(size=500))
    new, levels, document = [[1, 0.1], [0, 1], [-2, 9]], [1e-6, 0.3, 0.95], saved(model)
    found = [[port.predict_quantile(document, *x, a) for a in levels] for x in new]
    assert_allclose(found, model.predict_quantiles(new, levels), atol=1e-9, rtol=0)

"""A table is within its tolerance of the recalibrator, for any score."""

import re
import sqlite3
import textwrap
from pathlib import Path

import numpy as np
import pytest
from scipy.special import expit
from sklearn.exceptions import NotFittedError
from sklearn.naive_bayes import GaussianNB

from skcalib import recalibration as r
from skcalib.export import to_table
from tests.export.cases import SAMPLES, fitted


def error(model, table, scores):
    X = scores
    if model.n_features_in_ == 2:
        other = 0 * scores if model.input_type == "logit" else 1 - scores
        X = np.column_stack((scores, other))  # the first class is the positive one
    expected = model.predict_proba(X)[:, model._positive]
    return np.abs(np.interp(scores, *table.T) - expected).max()


@pytest.mark.parametrize(
    "name",
    ["binary", "tied", "plateaus", "first of two", "two logits", "floored logit"],
)
def test_the_error_is_bounded_everywhere(name):
    z = np.random.default_rng(0).standard_cauchy(20_000) * 2
    for model, _ in fitted(name):
        table = to_table(model, tolerance=1e-3)
        knots = table[:, 0]
        assert (np.diff(knots) > 0).all()
        assert len(table) < 400
        scores = np.r_[z, -1e308, 1e308]
        if model.input_type == "proba":
            scores = np.r_[expit(scores), np.arange(11) / 10]
        scores = np.r_[scores, knots, (knots[1:] + knots[:-1]) / 2]
        assert error(model, table, scores) <= 1e-3, model


def test_faint_and_constant_logits():
    X, y, _ = SAMPLES["faint logit"]
    for scores in X, 0 * X:
        model = r.PlattScaling(input_type="logit").fit(scores, y)
        assert error(model, to_table(model), np.r_[X, -1, 1]) <= 1e-4


def test_the_manuals_sql_gives_the_recalibrators_answers():
    page = Path(__file__).parents[2] / "doc" / "guide" / "export.rst"
    query = re.search(r"code-block:: sql\n\n(.*?;)", page.read_text("utf-8"), re.S)[1]
    for model, X in fitted("tied") + fitted("floored logit"):
        database = sqlite3.connect(":memory:")
        database.execute("CREATE TABLE fix (score REAL, risk REAL)")
        database.executemany("INSERT INTO fix VALUES (?, ?)", to_table(model).tolist())
        database.execute("CREATE TABLE patients (id INT, score REAL)")
        scores = X.ravel()[:40].tolist()
        database.executemany("INSERT INTO patients VALUES (?, ?)", enumerate(scores))
        found = np.array(sorted(database.execute(textwrap.dedent(query))))[:, 1]
        database.close()
        assert np.abs(found - model.transform(scores)).max() <= 1e-4


def test_refusals():
    X, y, _ = SAMPLES["binary"]
    wrapper = r.RecalibratedClassifier(GaussianNB())
    with pytest.raises(TypeError, match="its recalibrator_"):
        to_table(wrapper)
    with pytest.raises(TypeError, match="score alone; got a SubgroupRecalibrator"):
        to_table(r.SubgroupRecalibrator())
    with pytest.raises(NotFittedError):
        to_table(r.PlattScaling())
    with pytest.raises(ValueError, match="4 classes"):
        to_table(fitted("classes")[0][0])
    with pytest.raises(ValueError, match="tolerance"):
        to_table(r.PlattScaling().fit(X, y), tolerance=0)

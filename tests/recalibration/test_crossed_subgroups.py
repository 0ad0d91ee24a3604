"""Subgroups from several columns, in every estimator that takes subgroup_by."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.linear_model import LinearRegression, LogisticRegression

from skcalib._meta._subgroup_source import crossed, uncrossed
from skcalib.conformal import (
    ConformalClassifier,
    ConformalRegressor,
    SelectiveClassifier,
)
from skcalib.recalibration import (
    PlattScaling,
    RecalibratedClassifier,
    SubgroupRecalibrator,
    load_json,
    save_json,
)

RNG = np.random.default_rng(0)
TABLE = pd.DataFrame(
    {
        "site": RNG.choice(["north", "south"], 2000),
        "risk": RNG.uniform(0.45, 0.55, 2000),
        "sex": RNG.choice([1, 2], 2000),
    }
)
TRUTH = np.where((TABLE.site == "north") == (TABLE.sex == 1), 0.8, 0.2)
Y = RNG.binomial(1, TRUTH)
BY_HAND = TABLE.site + ", " + TABLE.sex.astype(str)


@pytest.mark.parametrize("keys", [["site", "sex"], (0, -1), pd.Index(["site", "sex"])])
def test_each_combination_is_calibrated(keys):
    fitted = SubgroupRecalibrator(PlattScaling(), subgroup_by=keys).fit(TABLE, Y)
    assert fitted.subgroups_.tolist() == [
        "north, 1",
        "north, 2",
        "south, 1",
        "south, 2",
    ]
    assert np.abs(fitted.transform(TABLE)[:, 0] - TRUTH).mean() < 0.03
    assert fitted.get_feature_names_out(list(TABLE)).tolist() == ["calibrated_1"]


def test_a_table_of_subgroups_and_json(tmp_path):
    by_name = SubgroupRecalibrator(PlattScaling(), subgroup_by=["site", "sex"])
    save_json(by_name.fit(TABLE, Y), tmp_path / "fix.json")
    expected = load_json(tmp_path / "fix.json").transform(TABLE.astype({"sex": float}))
    for table in TABLE[["site", "sex"]], TABLE[["site", "sex"]].to_numpy().tolist():
        found = SubgroupRecalibrator(PlattScaling()).fit_transform(
            TABLE.risk, Y, subgroups=table
        )
        assert_array_equal(found, expected[:, 0])
    with pytest.warns(UserWarning, match=r"'north, \(missing\)'.* not seen"):
        by_name.transform(TABLE.assign(sex=np.nan))


@pytest.mark.parametrize(
    ("estimator", "method"),
    [
        (RecalibratedClassifier(LogisticRegression(), PlattScaling()), "predict_proba"),
        (ConformalClassifier(LogisticRegression(), random_state=0), "predict_set"),
        (ConformalRegressor(LinearRegression(), random_state=0), "predict_interval"),
        (SelectiveClassifier(LogisticRegression(), random_state=0), "accept"),
    ],
)
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_wrappers(estimator, method):
    by_hand = clone(estimator).fit(TABLE[["risk"]], Y, subgroups=BY_HAND)
    fitted = clone(estimator).set_params(
        subgroup_by=["site", "sex"], drop_subgroup=True
    )
    assert_allclose(
        getattr(fitted.fit(TABLE, Y), method)(TABLE),
        getattr(by_hand, method)(TABLE[["risk"]], subgroups=BY_HAND),
    )
    assert len(getattr(fitted, "recalibrator_", fitted).subgroups_) == 4
    assert fitted.n_features_in_ == 3 or not hasattr(fitted, "recalibrator_")


LEVELS = st.text('a, "\n', max_size=3) | st.sampled_from([None, "(missing)"])


@given(st.lists(st.tuples(LEVELS, LEVELS), min_size=1))
def test_different_combinations_have_different_names(rows):
    labels = crossed(list(np.array(rows, dtype=object).T))
    assert (
        len(set(labels)) == len(set(rows)) == len(set(zip(labels, rows, strict=True)))
    )
    texts = [tuple("(missing)" if v is None else v for v in row) for row in rows]
    assert list(zip(*uncrossed(labels), strict=True)) == texts


def test_mistakes():
    for keys in [], ["site", 0]:
        with pytest.raises(ValueError, match="one column or more, each once"):
            SubgroupRecalibrator(subgroup_by=keys).fit(TABLE, Y)
    with pytest.raises(ValueError, match="'ward' must name exactly one column"):
        SubgroupRecalibrator(subgroup_by=["site", "ward"]).fit(TABLE, Y)
    with pytest.raises(ValueError, match="exactly as y"):
        SubgroupRecalibrator().fit(TABLE.risk, Y, subgroups=np.c_[TABLE.sex, Y])

"""Multicalibrator, against simulations whose true risks are known."""

import json
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.special import expit, logit, softmax
from sklearn import config_context
from sklearn.compose import make_column_transformer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_val_score
from sklearn.pipeline import make_pipeline

from skcalib.recalibration import (
    AutoRecalibrator,
    Multicalibrator,
    PlattScaling,
    RecalibratedClassifier,
    SubgroupRecalibrator,
    load_json,
    save_json,
)
from skcalib.recalibration._json_checksum import checksum
from skcalib.survival import at_horizon


def ward_data(n_rows, seed, shift=1.5):
    """Return features, a model's risk, the truth and outcomes. Ward C's old are off."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "x": rng.normal(size=n_rows),
            "age": rng.integers(20, 100, n_rows),
            "ward": rng.choice(["A", "B", "C", None], n_rows),
            "lab": np.where(rng.random(n_rows) < 0.3, np.nan, rng.random(n_rows)),
        }
    )
    truth = expit(table.x - 1 + shift * ((table.age > 60) & (table.ward == "C")))
    return (
        table,
        expit(table.x - 1).to_numpy(),
        truth.to_numpy(),
        rng.binomial(1, truth),
    )


TABLE, P, _, Y = ward_data(3000, 0)
NEW, P_NEW, TRUTH, _ = ward_data(3000, 1)


@pytest.fixture(scope="module")
def fitted():
    return Multicalibrator().fit(P, Y, features=TABLE)


def error(proba, truth=TRUTH):
    return np.mean((proba - truth) ** 2)


def test_mends_a_segment_and_names_it(fitted):
    default = AutoRecalibrator().fit(P, Y).transform(P_NEW)
    assert_array_equal(fitted.recalibrator_.transform(P_NEW), default)
    assert error(fitted.transform(P_NEW, features=NEW)) < error(default) / 3
    assert set(fitted.features_[fitted.feature_importances_.argsort()[-2:]]) == {
        "age",
        "ward",
    }
    first = next(line for line in fitted.describe().splitlines() if "where" in line)
    assert "ward is C" in first
    assert "age > 6" in first
    true_gain = (error(default) - error(fitted.transform(P_NEW, features=NEW))) / 0.19
    assert fitted.gain_ == pytest.approx(true_gain, abs=3 * fitted.gain_std_)


def test_finds_what_no_single_feature_shows(rng):
    features = rng.normal(size=(8000, 20))
    truth = np.where((features[:, 7] > 0) == (features[:, 12] > 0), 0.65, 0.35)
    half, y = np.full(4000, 0.5), rng.binomial(1, truth[:4000])
    fitted = Multicalibrator().fit(half, y, features=features[:4000])
    assert (
        error(fitted.transform(half, features=features[4000:]), truth[4000:])
        < 0.15**2 / 2
    )
    assert "x7" in fitted.describe().splitlines()[-1]


def test_mends_the_slope_within_a_segment(rng):
    truth, new_truth = (
        expit(logit(p) * np.where(table.ward == "A", 0.1, 1.3))
        for p, table in ((P, TABLE), (P_NEW, NEW))
    )
    fitted = Multicalibrator().fit(P, rng.binomial(1, truth), features=TABLE)
    default = error(fitted.recalibrator_.transform(P_NEW), new_truth)
    assert error(fitted.transform(P_NEW, features=NEW), new_truth) < default / 3
    assert any(
        "ward is A" in line and "prediction <=" in line
        for line in fitted.describe().splitlines()
    )
    for row in range(8):
        same = NEW.iloc[[row] * 50]
        assert (
            np.diff(fitted.transform(np.linspace(0, 1, 50), features=same)).min() >= 0
        )


def test_out_of_fold_scores_do_not_give_the_outcome_away(rng):
    ward = np.arange(300) % 6
    y = rng.binomial(1, 0.1 + 0.12 * ward)
    left_out = (np.bincount(ward, y)[ward] - y) / 49
    fitted = Multicalibrator().fit(left_out, y, features=ward.astype(str))
    assert fitted.gain_ < 0.06


def test_leaves_a_calibrated_model_alone():
    shares = []
    for seed in range(8):
        table, risk, _, y = ward_data(600, seed, shift=0)
        fitted = Multicalibrator().fit(risk, y, features=table)
        moved = fitted.transform(P_NEW, features=NEW) - fitted.recalibrator_.transform(
            P_NEW
        )
        assert np.mean(moved**2) < 0.03**2
        if not fitted.share_:
            assert not moved.any()
            assert "No correction" in fitted.describe()
        shares.append(fitted.share_)
    assert shares.count(0) >= 5


def test_a_patient_s_rows_do_not_vouch_for_each_other():
    table, risk, _, y = ward_data(150, 0, shift=0)
    patient = np.repeat(np.arange(150), 8)
    given = risk[patient], y[patient]
    fit = Multicalibrator(max_rounds=30).fit
    assert fit(*given, features=table.iloc[patient]).gain_ > 0.1
    assert fit(*given, groups=patient, features=table.iloc[patient]).gain_ < 0.03
    assert fit(*given, groups=0 * patient, features=table.iloc[patient]).share_ == 0


def test_weights_undo_a_sampling_that_depends_on_the_features(rng):
    table, risk, _, y = ward_data(6000, 2, shift=0)
    chance = np.where((table.ward == "A") & (y == 0), 0.3, 1)
    kept = rng.random(6000) < chance
    fit = Multicalibrator(PlattScaling(), max_rounds=0).fit
    on_ward = (NEW.ward == "A").to_numpy()
    gaps = [
        (fit(risk, y, weights, features=table).transform(P_NEW, features=NEW) - P_NEW)[
            on_ward
        ].mean()
        for weights in (1.0 * kept, kept / chance)
    ]
    assert gaps[0] > 0.15
    assert abs(gaps[1]) < 0.04


def test_row_order_dropped_rows_and_scale_of_weights_do_not_matter(rng):
    table, risk, y = TABLE[:1200], P[:1200].round(1), Y[:1200]
    weights = rng.integers(0, 3, 1200)
    fitted = Multicalibrator(max_rounds=15).fit(risk, y, weights, features=table)
    expected = fitted.transform(P_NEW, features=NEW)
    assert fitted.share_ > 0
    rows = rng.permutation(np.flatnonzero(weights))
    fitted.fit(risk[rows], y[rows], 64 * weights[rows], features=table.iloc[rows])
    assert_allclose(fitted.transform(P_NEW, features=NEW), expected, atol=1e-7)


@pytest.mark.parametrize("shift", [0, 1])
def test_short_follow_up_is_not_taken_for_high_risk(rng, shift):
    late, frail = rng.random((2, 6000)) < 0.4
    rate = np.exp(rng.normal(-1, 0.5, 6000))
    event, lost = (
        rng.exponential(1 / rate / np.exp(shift * frail)),
        rng.exponential(np.where(late, 0.7, 10)),
    )
    y = at_horizon(np.minimum(event, lost), event <= lost, 1)
    features = {"late": late, "frail": frail}
    risk = Multicalibrator().fit_transform(1 - np.exp(-rate), y, features=features)
    gap = risk - (1 - np.exp(-rate * np.exp(shift * frail)))
    for rows in late, ~late, frail, ~frail:
        assert abs(gap[rows].mean()) < 0.03


def test_more_classes(rng):
    logits = rng.normal(size=(2, 3000, 3))
    truths = [
        softmax(z + np.outer(t.ward == "C", [0, 0, 1.5]), axis=1)
        for z, t in zip(logits, (TABLE, NEW), strict=True)
    ]
    y = np.array(["cat", "dog", "eel"])[
        (np.log(truths[0]) + rng.gumbel(size=(3000, 3))).argmax(axis=1)
    ]
    fitted = Multicalibrator(input_type="logit").fit(logits[0], y, features=TABLE)
    proba = fitted.predict_proba(logits[1].astype(np.float32), features=NEW)
    assert proba.dtype == np.float32
    assert_allclose(proba.sum(axis=1), 1, atol=1e-6)
    assert (
        error(proba, truths[1])
        < error(fitted.recalibrator_.transform(logits[1]), truths[1]) / 5
    )
    assert "for 'eel' where ward is C" in fitted.describe().replace("(", "")


def test_features_as_they_come(fitted):
    expected = fitted.transform(P_NEW, features=NEW)
    columns = {
        name: NEW[name].astype(object).where(NEW[name].notna(), None).tolist()
        for name in NEW
    }
    for table in (
        NEW.iloc[:, ::-1].assign(extra=1),
        NEW.convert_dtypes().astype({"ward": "category"}),
        pl.DataFrame(columns),
        columns,
        NEW.to_numpy(),
    ):
        assert_array_equal(fitted.transform(P_NEW, features=table), expected)
    alone = [fitted.transform(P_NEW[[i]], features=NEW.iloc[[i]]) for i in range(9)]
    assert_allclose(np.concatenate(alone), expected[:9], rtol=1e-13)
    unseen = NEW.assign(ward="Z", age=np.nan)
    assert np.abs(fitted.transform(P_NEW, features=unseen) - P_NEW).mean() < 0.05


def test_saving(fitted, tmp_path):
    save_json(fitted, path := tmp_path / "fix.json")
    for loaded in load_json(path), pickle.loads(pickle.dumps(fitted)):
        assert_array_equal(
            loaded.transform(P_NEW, features=NEW), fitted.transform(P_NEW, features=NEW)
        )
        assert loaded.describe() == fitted.describe()
    document = json.loads(path.read_text())
    document["recalibrator"]["fitted"]["correction"][4]["values"][0][0] = 4
    path.write_text(
        json.dumps(document | {"sha256": checksum(document["recalibrator"])})
    )
    with pytest.raises(ValueError, match="split on the features"):
        load_json(path)


def model():
    """Return a classifier that sees only x."""
    return make_pipeline(
        make_column_transformer(("passthrough", ["x"])), LogisticRegression()
    )


@pytest.mark.parametrize("how", ["refitted", "ensemble", "frozen"])
def test_a_recalibrated_classifier_passes_its_own_features(how):
    inner = (
        FrozenEstimator(model().fit(NEW, np.linspace(0, 1, 3000) < P_NEW))
        if how == "frozen"
        else model()
    )
    recalibrator = Multicalibrator(columns=["age", -2], max_rounds=40)
    whole = RecalibratedClassifier(
        inner, recalibrator, cv=3, ensemble=how == "ensemble"
    )
    assert error(whole.fit(TABLE, Y).predict_proba(NEW)[:, 1]) < error(P_NEW) / 3
    assert whole.recalibrator_.features_.tolist() == ["age", "ward"]


def test_searches():
    whole = RecalibratedClassifier(model(), cv=2)
    grid = {"recalibrator": [None, Multicalibrator(max_rounds=10, cv=3)]}
    search = GridSearchCV(
        whole, grid, scoring="neg_brier_score", cv=GroupKFold(2), refit=False
    )
    with config_context(enable_metadata_routing=True):
        assert search.fit(TABLE, Y, groups=np.arange(3000) // 2).best_index_ == 1
        accuracy = cross_val_score(
            Multicalibrator(max_rounds=0), P, Y, cv=2, params={"features": TABLE}
        )
    assert accuracy.min() > 0.65


def test_sparse_features():
    dense = pd.get_dummies(TABLE[["age", "ward"]], dtype=float).to_numpy()
    fit_transform = Multicalibrator(max_rounds=3).fit_transform
    assert_array_equal(
        fit_transform(P, Y, features=sparse.coo_array(dense)),
        fit_transform(P, Y, features=dense),
    )
    with pytest.raises(ValueError, match="at most 1,000 with the parameter columns"):
        fit_transform(P, Y, features=sparse.eye_array(3000))


@pytest.mark.filterwarnings("ignore:The calibration rows hold none")
@pytest.mark.parametrize("n_rows", [1, 2, 7, 40])
@pytest.mark.parametrize("risk", [0, 0.3, 1])
def test_few_rows_and_extreme_risks(n_rows, risk):
    for first in None, PlattScaling(fit_slope=False):
        fitted = Multicalibrator(first).fit(
            np.full(n_rows, risk), Y[:n_rows], features=TABLE[:n_rows]
        )
        proba = fitted.transform([0, 0.5, 1], features=NEW[:3])
        assert ((proba >= 0) & (proba <= 1)).all()


def test_mistakes(fitted):
    with pytest.raises(ValueError, match="predicting needs them too"):
        fitted.transform(P)
    with pytest.raises(ValueError, match=r"lacks the columns \['age'\]"):
        fitted.transform(P, features=TABLE.drop(columns="age"))
    with pytest.raises(ValueError, match="3000 rows but features has 9"):
        fitted.transform(P, features=TABLE[:9])
    with pytest.raises(ValueError, match="3000 rows but features has 9"):
        Multicalibrator().fit(P, Y, features=TABLE[:9])
    with pytest.raises(ValueError, match="not to fit"):
        Multicalibrator().fit(P, Y).transform(P, features=TABLE)
    for params in {"columns": ["Age"]}, {"columns": [4]}, {"max_depth": 9}, {"cv": 1}:
        with pytest.raises(ValueError, match=next(iter(params))):
            Multicalibrator(**params).fit(P, Y, features=TABLE)
    with pytest.warns(UserWarning, match=r"\['died'\] split the rows exactly as y"):
        Multicalibrator(max_rounds=0).fit(P, Y, features=TABLE.assign(died=Y))
    for nested in (
        SubgroupRecalibrator(Multicalibrator()),
        Multicalibrator(SubgroupRecalibrator()),
    ):
        with pytest.raises(TypeError, match="subgroups among its features"):
            nested.fit(P, Y)

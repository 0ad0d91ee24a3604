import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal
from scipy import sparse
from sklearn.compose import make_column_selector

from skcalib.shift import TableShift

N = 4000


def apply(kind, intensity, X, **options):
    return TableShift(kind, intensity, random_state=0, **options).fit_transform(X)


@pytest.fixture
def columns(rng):
    return {
        "age": rng.integers(20, 90, N).tolist(),
        "sodium": rng.normal(140, 4, N).tolist(),
        "site": rng.choice(["north", "south", "east"], N).tolist(),
        "drug": rng.choice(np.array(["a", "b", None]), N).tolist(),
    }


@pytest.fixture
def frame(columns):
    return pd.DataFrame(columns, index=np.arange(N)[::-1] // 2)


def test_churn_hits_its_share_of_each_text_column(frame):
    before = frame.copy()
    result = apply("token_churn", 0.3, frame)
    assert_frame_equal(frame, before)
    hit = result == "<unseen>"
    assert_frame_equal(result.mask(hit, frame), frame)
    known = frame["drug"].notna()
    assert hit["site"].mean() == pytest.approx(0.3, abs=0.025)
    assert hit["drug"][known].mean() == pytest.approx(0.3, abs=0.025)
    assert (hit["site"] & hit["drug"])[known].mean() == pytest.approx(0.09, abs=0.02)
    assert not hit["drug"][~known].any()
    assert (apply("token_churn", 0.6, frame) == "<unseen>")["site"][hit["site"]].all()


def test_missing_values_hit_every_column(frame):
    result = apply("missing_values", 0.2, frame)
    assert_allclose(result.isna().sum() - frame.isna().sum(), 0.2 * frame.count(), 0.1)
    assert_frame_equal(result, frame.mask(result.isna()))


def test_noise_and_drift_are_in_deviations_of_the_fit(frame):
    numeric = ["age", "sodium"]
    std = frame[numeric].std(ddof=0)
    noise = apply("noise", 0.5, frame, scale=3)[numeric] - frame[numeric]
    assert_allclose(noise.std(), 1.5 * std, rtol=0.04)
    assert abs(noise.corr().iloc[0, 1]) < 0.05
    drift = TableShift("sensor_drift", 0.5, scale=-2).fit(frame)
    moved = drift.transform(frame[:1])
    assert_allclose(moved[numeric], frame[numeric][:1] - std)
    assert_frame_equal(moved.drop(columns=numeric), frame[:1].drop(columns=numeric))


@pytest.mark.parametrize("kind", TableShift.kinds)
def test_every_container_gives_the_same_table(kind, columns):
    columns = {name: values[:200] for name, values in columns.items()}

    def cells(X):
        result = apply(kind, 0.4, X)
        assert type(result) is (np.ndarray if isinstance(X, list) else type(X))
        table = np.array(result.rows() if hasattr(X, "rows") else result, dtype=object)
        return np.where(pd.isna(table), None, table).tolist()

    frame, polars = pd.DataFrame(columns), pl.DataFrame(columns)
    expected = cells(frame)
    for X in (
        frame.convert_dtypes(),
        frame.convert_dtypes(dtype_backend="pyarrow"),
        frame.astype({"site": "category", "drug": object}),
        frame.astype(object),
        frame.to_numpy(),
        frame.to_numpy().tolist(),
        polars,
        polars.cast({"site": pl.Categorical, "drug": pl.Enum(["a", "b"])}),
    ):
        assert cells(X) == expected


def test_types_survive_where_they_can():
    frame = pd.DataFrame(
        {
            "level": pd.Categorical(["low", "high"], ["low", "high"], ordered=True),
            "code": pd.Categorical([3, 4]),
            "count": pd.array([1, None], "Int64"),
            "flag": [True, False],
            "day": pd.to_datetime(["2020-01-01", "2020-01-02"]),
        }
    )
    churned = apply("token_churn", 1, frame)
    assert churned["level"].cat.categories.tolist() == ["low", "high", "<unseen>"]
    assert churned["code"].tolist() == [-1, -1]
    assert_frame_equal(churned.iloc[:, 2:], frame.iloc[:, 2:])
    noisy = apply("noise", 1, frame)
    assert noisy["count"].dtype == "Float64"
    assert_frame_equal(noisy.drop(columns="count"), frame.drop(columns="count"))
    lost = apply("missing_values", 1, frame)
    assert lost.isna().all(axis=None)
    assert lost.dtypes.drop("flag").equals(frame.dtypes.drop("flag"))
    lost = apply("missing_values", 1, pl.from_pandas(frame.drop(columns="code")))
    assert lost.null_count().row(0) == (2, 2, 2, 2)


@pytest.mark.parametrize(
    "convert",
    [
        np.asarray,
        pd.DataFrame,
        pl.DataFrame,
        lambda X: pd.DataFrame(X).convert_dtypes(),
    ],
)
def test_churn_of_unsigned_codes(convert):
    X = convert(np.array([[1, 2], [3, 4]], dtype=np.uint8))
    assert_array_equal(apply("token_churn", 1, X, columns=0), [[-1, 2], [-1, 4]])
    result = apply("token_churn", 1, X, columns=-1, token=300)
    assert_array_equal(result, [[1, 300], [3, 300]])


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_a_batch_of_gaps_has_no_type_of_its_own(frame):
    churn = TableShift("token_churn", 1).fit(frame({"site": ["north"]}))
    assert churn.transform(frame({"site": [None]})).to_numpy().tolist() == [[None]]


def test_the_token_is_not_cut_to_the_width_of_the_text():
    assert apply("token_churn", 1, np.array([["a"]])).tolist() == [["<unseen>"]]


@pytest.mark.parametrize(
    "selection",
    [
        "sodium",
        ["sodium"],
        pd.Index(["sodium"]),
        [1],
        -3,
        slice(1, 2),
        np.array([False, True, False, False]),
        make_column_selector(dtype_include=float),
    ],
)
def test_ways_to_name_columns(frame, selection):
    assert TableShift("noise", columns=selection).fit(frame).columns_.tolist() == [1]


def test_few_distinct_rows_draw_a_warning_whose_remedy_works(frame):
    sites = frame[["site"]]
    with pytest.warns(UserWarning, match="only 3 distinct rows among 4000"):
        apply("token_churn", 0.5, sites)
    result = apply("token_churn", 0.5, sites.assign(row=np.arange(N)))
    assert (result["site"] == "<unseen>").mean() == pytest.approx(0.5, abs=0.03)


@pytest.mark.parametrize(
    ("kind", "X", "options", "message"),
    [
        ("token_churn", [[1, 2]], {}, "name them in columns"),
        ("token_churn", [[-1]], {"columns": 0}, "already holds -1"),
        ("token_churn", [["a"]], {"token": 0}, "needs text"),
        ("token_churn", [[1]], {"columns": 0, "token": "new"}, "needs an integer"),
        ("token_churn", [[True]], {"columns": 0}, "neither text nor numbers"),
        ("noise", [["a"]], {}, "no numeric column"),
        ("noise", [[1, "a"]], {"columns": 1}, "Column 1 of X must hold real numbers"),
        ("noise", [[1]], {"columns": "age"}, "with no names"),
        ("noise", [[1]], {"columns": 1}, "not one column"),
        ("noise", [[1]], {"columns": []}, "selects no column"),
        ("noise", [[1]], {"scale": np.inf}, "scale"),
        ("noise", pd.Series([1, 2]), {}, "to_frame"),
        ("noise", pd.DataFrame({"a": []}), {}, "no rows"),
    ],
)
def test_refusals(kind, X, options, message):
    with pytest.raises(ValueError, match=message):
        apply(kind, 0.5, X, **options)


def test_sparse_is_refused():
    with pytest.raises(TypeError, match="toarray"):
        apply("noise", 0.5, sparse.eye_array(3))

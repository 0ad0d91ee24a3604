"""The columns of one Dask frame keep their rows together, in every public function."""

import dataclasses
import inspect
import json
import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, LogisticRegression

from skcalib import conformal, ensemble, metrics, recalibration, report, verification
from skcalib._inputs._lazy import compute_together
from skcalib.linear_model import LaplaceLogisticRegression

dask = pytest.importorskip("dask")
dd = pytest.importorskip("dask.dataframe")

REMEDY = r"frame\.persist\(\)"
RESHAPES = {
    "as read": lambda frame, sites: frame,
    "filter": lambda frame, sites: frame[frame.p > 0.2],
    "set_index": lambda frame, sites: frame.set_index("site"),
    "sort_values": lambda frame, sites: frame.sort_values("site"),
    "task shuffle": lambda frame, sites: frame.shuffle("site", shuffle_method="tasks"),
    "merge": lambda frame, sites: frame.merge(sites, on="site", broadcast=False),
    "broadcast": lambda frame, sites: frame.merge(sites, on="site", broadcast=True),
    "merge, filter": lambda frame, sites: frame.merge(sites, on="site").query("p > .2"),
}
COLUMNS = {
    "y_proba": "p",
    "y_pred": "mean",
    "y_std": "std",
    "y_interval": ["low", "high"],
    "y_quantiles": ["low", "high"],
    "y_set": ["has_0", "has_1"],
    "sample_weight": "w",
    "groups": "patient",
    "subgroups": "sex",
    "sites": "sex",
    "features": ["sex", "std"],
    "by": "p",
    "uncertainty": "std",
}
OPTIONS = {"thresholds": [0.3], "tolerance": 0.3, "confidence_level": 0.9}
OPTIONS["quantiles"] = [0.16, 0.84]
FUNCTIONS = [
    function
    for package in (metrics, verification, report)
    for function in map(package.__getattribute__, package.__all__)
    if inspect.isfunction(function)
    if next(iter(inspect.signature(function).parameters), "") in ("y_true", *COLUMNS)
    if "sample_weight" in inspect.signature(function).parameters
]


def stays(folder):
    """Return a frame on Parquet, and a second one to merge it with."""
    rng, row = np.random.default_rng(0), np.arange(240)
    p, mean, std = rng.random(240), 5 * rng.normal(size=240), rng.uniform(1, 2, 240)
    y = (rng.random(240) < p).astype(int)
    table = pd.DataFrame({"row": row, "y": y, "p": p, "mean": mean, "std": std}).assign(
        target=rng.normal(mean, std),
        low=mean - std,
        high=mean + std,
        has_0=p < 0.7,
        has_1=p > 0.3,
        w=1 + 3 * p,
        patient=row // 2,
        sex=p > 0.5,
        site=rng.integers(12, size=240),
    )
    dd.from_pandas(table, npartitions=6).to_parquet(folder)
    sites = dd.from_pandas(pd.DataFrame({"site": range(12), "beds": 1}), npartitions=2)
    return dd.read_parquet(folder), sites


@pytest.fixture(scope="module")
def frames(tmp_path_factory):
    return stays(tmp_path_factory.mktemp("stays"))


@pytest.fixture(scope="module")
def shuffled(frames):
    frame = frames[0].set_index("site")
    return frame, frame.compute()


def assert_stays_aligned(frame):
    row, twice, half = compute_together(
        frame.row, 2 * frame[["row", "p"]], frame.patient
    )
    assert_allclose(2 * row, twice.row)
    assert_allclose(row // 2, half)
    errors = [
        metrics.expected_calibration_error(
            rows.y == 1, rows[["p"]], sample_weight=1 + rows.patient
        )
        for rows in (frame, frame.compute())
    ]
    assert_allclose(*errors)


@pytest.mark.parametrize("reshape", RESHAPES)
def test_rows_stay_aligned(frames, reshape):
    assert_stays_aligned(RESHAPES[reshape](*frames))


def call(function, frame):
    parameters = inspect.signature(function).parameters
    needed = {name for name, p in parameters.items() if p.default is p.empty}
    names = parameters.keys() & COLUMNS.keys()
    if "y_proba" in names:
        names -= {"y_pred", "y_std", "y_interval"}
    arguments = {name: frame[COLUMNS[name]] for name in names}
    if "subgroups" in names:
        arguments["subgroups"] = {"sex": arguments["subgroups"]}
    if function is verification.compare_models:
        arguments["y_proba"] = {"old": frame["p"], "new": frame["p"] ** 2}
    if "y_true" in parameters:
        arguments["y_true"] = frame["y" if names & {"y_proba", "y_set"} else "target"]
    with warnings.catch_warnings(action="ignore"):  # the sample is small
        return function(**arguments, **{k: OPTIONS[k] for k in needed & OPTIONS.keys()})


@pytest.mark.parametrize("function", FUNCTIONS, ids=lambda f: f.__name__)
def test_every_function_aligns_a_shuffled_frame_or_names_the_remedy(function, shuffled):
    lazy, loaded = shuffled
    try:
        found = call(function, lazy)
    except ValueError as error:
        if "metrics" in function.__module__ or "persist()" not in str(error):
            raise
        return
    expected = call(function, loaded)
    if isinstance(found, report.CalibrationReport | verification.MeasureEstimates):
        found, expected = map(measure_values, (found, expected))
    elif isinstance(found, verification.SegmentSearch):
        found, expected = ([r.overall.gap, r.overall.low] for r in (found, expected))
    elif dataclasses.is_dataclass(found):
        found, expected = (
            np.hstack([np.ravel(v) for k, v in vars(result).items() if is_exact(k, v)])
            for result in (found, expected)
        )
    # This one draws subsets of the rows by position.
    is_drawn = function is verification.small_scale_reliability
    assert_allclose(found, expected, atol=0.1 if is_drawn else 0.005, rtol=0.005)


def measure_values(result):
    if isinstance(result, verification.MeasureEstimates):
        return [estimate.value for estimate in result.values()]
    (model,) = json.loads(result.to_json())["models"].values()
    return [estimate["value"] for name, estimate in model.items() if name != "n"]


def is_exact(name, value):
    is_number = isinstance(value, float | np.ndarray)
    return is_number and np.asarray(value).dtype.kind == "f" and name != "pvalue"


def frozen(model):
    return FrozenEstimator(model.fit(pd.DataFrame({"p": [0, 1]}), [0, 1]))


@pytest.mark.parametrize(
    ("model", "X", "y"),
    [
        (recalibration.PlattScaling(), ["p"], "y"),
        (recalibration.IsotonicCalibration(), ["p"], "y"),
        (recalibration.IsotonicVariance(), ["mean", "std"], "target"),
        (LaplaceLogisticRegression(), ["p"], "y"),
    ],
)
def test_a_fit_aligns_a_shuffled_frame(model, X, y, shuffled):
    method = "transform" if hasattr(model, "transform") else "predict_proba"
    answers = [
        getattr(model.fit(rows[X], rows[y], sample_weight=rows.w), method)(
            shuffled[1][X]
        )
        for rows in shuffled
    ]
    assert_allclose(*answers, atol=1e-6)


@pytest.mark.parametrize(
    "model",
    [
        recalibration.RecalibratedClassifier(frozen(LogisticRegression())),
        recalibration.RecalibratedRegressor(frozen(LinearRegression())),
        conformal.ConformalClassifier(frozen(LogisticRegression())),
        conformal.ConformalRegressor(frozen(LinearRegression())),
        conformal.SelectiveClassifier(frozen(LogisticRegression())),
        ensemble.EnsembleClassifier(LogisticRegression(), bootstrap=True),
        ensemble.EnsembleRegressor(LinearRegression(), bootstrap=True),
    ],
    ids=lambda model: type(model).__name__,
)
def test_a_wrapper_refuses_a_shuffled_frame(model, shuffled):
    with pytest.raises(ValueError, match=REMEDY):
        model.fit(shuffled[0][["p"]], shuffled[0].y)


@pytest.mark.parametrize(
    "metric", [metrics.expected_calibration_error, metrics.calibration_slope]
)
def test_rows_of_two_computations_are_refused_until_persisted(metric, shuffled):
    lazy, loaded = shuffled
    ways = [
        lambda frame: (frame.y.compute(), frame.p),
        lambda frame: (frame.y.to_dask_array(), frame.p.to_dask_array()),
        lambda frame: (frame.y, frame.p.to_dask_array()),
    ]
    expected = pytest.approx(metric(loaded.y, loaded.p))
    for arguments in ways:
        with pytest.raises(ValueError, match=REMEDY):
            metric(*arguments(lazy))
        assert metric(*arguments(lazy.persist())) == expected
    both = lazy[["y", "p"]].to_dask_array()
    assert metric(both[:, 0], both[:, 1]) == expected


def test_an_index_and_a_dict_of_columns_stay_aligned(shuffled):
    lazy, loaded = shuffled
    site, named, none = compute_together(lazy.index, {"row": lazy.row}, None)
    assert none is None
    assert_allclose(site, loaded.sort_values("row").index[named["row"]])


@pytest.mark.parametrize("classes", [[0, 1, 2], [5, 7, 9], list("abc")])
@pytest.mark.parametrize("lazy_labels", [False, True])
def test_chunks_read_names_and_weightless_labels_as_all_rows_do(
    classes, lazy_labels, rng
):
    proba, codes = rng.dirichlet([1, 2, 4], 90), np.arange(90) // 30
    table = pd.DataFrame(proba, columns=classes).assign(y=np.take(classes, codes), w=1)
    table.loc[:9, ["y", "w"]] = [classes[1] * 100, 0]
    frame, error = dd.from_pandas(table, npartitions=9), metrics.calibration_error
    rows, columns = frame if lazy_labels else table, classes[1:] + classes[:1]
    options = {"strategy": "uniform", "kind": "marginal"}
    found = error(rows.y, frame[columns], sample_weight=rows.w, **options)
    assert found == pytest.approx(error(codes[10:], proba[10:], **options))


def test_a_declared_order_is_pointed_out_in_chunks_too():
    grades = pd.Categorical.from_codes(np.arange(9) % 3, ["low", "mid", "high"], True)
    y = dd.from_pandas(pd.DataFrame({"y": grades, **dict.fromkeys("pqr", 1 / 3)}), 2)
    with pytest.warns(UserWarning, match="declared"):
        metrics.expected_calibration_error(y.y, y[list("pqr")])


def test_two_files_align_by_position(frames, tmp_path):
    other, _ = stays(tmp_path)
    error = metrics.expected_calibration_error
    assert error(frames[0].y, other[["p"]]) == pytest.approx(error(other.y, other.p))

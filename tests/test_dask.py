"""Metrics, cross-fitting, ensembles and searches on worker processes on loopback."""

import multiprocessing
import os
from contextlib import contextmanager
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.datasets import make_classification
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import GaussianNB

from skcalib import metrics
from skcalib.datasets import make_binary_predictions, make_multiclass_predictions
from skcalib.ensemble import EnsembleClassifier
from skcalib.recalibration import RecalibratedClassifier, ScalingBinning
from tests.inputs.test_dask_rows import RESHAPES, assert_stays_aligned, stays

da = pytest.importorskip("dask.array")
dd = pytest.importorskip("dask.dataframe")
distributed = pytest.importorskip("distributed")

pytestmark = [
    # A killed worker leaves its sockets to the garbage collector.
    pytest.mark.filterwarnings("ignore::ResourceWarning"),
]

BINARY = make_binary_predictions(20_000, slope=0.6, random_state=0)
X, Y = make_classification(300, random_state=0)


@contextmanager
def two_workers():
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with (
        distributed.LocalCluster(
            n_workers=2, threads_per_worker=1, **options
        ) as cluster,
        distributed.Client(cluster) as client,
    ):
        client.wait_for_workers(2, timeout=120)
        yield client


@pytest.fixture(scope="module")
def client():
    """A cluster that tests share, so none may harm it."""
    with two_workers() as client:
        yield client


@pytest.fixture
def own_client():
    """A cluster for one test, whose lost worker need never come back."""
    with two_workers() as client:
        yield client


def die_once(marker):
    """End the first worker that gets here, as a crash would."""
    try:
        Path(marker).touch(exist_ok=False)
    except FileExistsError:
        return
    os._exit(1)


@pytest.mark.parametrize(
    ("name", "tolerance"),
    [("expected_", 1e-12), ("smooth_", 1e-9), ("", 2e-4), ("adaptive_", 2e-4)],
)
def test_arrays_whose_chunks_differ_and_lack_classes(client, name, tolerance):
    data = make_multiclass_predictions(
        9_000, n_classes=4, temperature=2, random_state=0
    )
    order = np.argsort(data.y_true)
    y, proba, weights = 3 * data.y_true[order] + 1, data.y_proba[order], order % 3
    metric = getattr(metrics, f"{name}calibration_error")
    chunked = da.from_array(y, chunks=2_500), da.from_array(proba, chunks=(900, 2))
    expected = metric(y, proba, sample_weight=weights)
    assert metric(*chunked, sample_weight=weights) == pytest.approx(
        expected, abs=tolerance
    )


def test_a_filtered_data_frame_with_text_labels(client):
    outcome = np.where(BINARY.y_true, "ill", "well")
    table = pd.DataFrame({"outcome": outcome, "risk": BINARY.y_proba})
    table = table.sort_values("risk", ignore_index=True)
    frame = dd.from_pandas(table, npartitions=5)
    frame, table = frame[frame["risk"] > 0.5], table[table["risk"] > 0.5]
    errors = [
        metrics.expected_calibration_error(y["outcome"], p["risk"], pos_label="ill")
        for y, p in [(table, table), (frame, frame), (frame, table), (table, frame)]
    ]
    assert_allclose(errors, errors[0])


@pytest.mark.parametrize("reshape", ["set_index", "merge", "broadcast"])
def test_rows_stay_aligned_on_workers(client, reshape, tmp_path):
    assert_stays_aligned(RESHAPES[reshape](*stays(tmp_path)))


def test_an_error_names_its_chunk(client):
    proba = da.from_array(np.array([0.1, 0.2, 0.3, np.nan]), chunks=2)
    with pytest.raises(ValueError, match=r"In chunk 1: .* row 1"):
        metrics.calibration_error([0, 1, 0, 1], proba)


def test_a_metric_survives_a_lost_worker(own_client, tmp_path):
    def pass_on(block, block_id=None):
        if block_id == (12,):
            die_once(tmp_path / "died")
        return block

    proba = da.from_array(BINARY.y_proba, chunks=1_000).map_blocks(pass_on, dtype=float)
    expected = metrics.expected_calibration_error(BINARY.y_true, BINARY.y_proba)
    result = metrics.expected_calibration_error(BINARY.y_true, proba)
    assert (tmp_path / "died").exists()
    assert result == pytest.approx(expected)


class NotesItsProcess(GaussianNB):
    def __init__(self, folder=None, *, priors=None, var_smoothing=1e-9):
        super().__init__(priors=priors, var_smoothing=var_smoothing)
        self.folder = folder

    def fit(self, X, y, sample_weight=None):
        if multiprocessing.current_process().name.startswith("Dask Worker"):
            (self.folder / f"{os.getpid()}.pid").touch()
            die_once(self.folder / "died")
        return super().fit(X, y, sample_weight)


def search(model, n_jobs):
    return GridSearchCV(
        RecalibratedClassifier(model, ScalingBinning()),
        {"recalibrator__n_bins": [3, 9]},
        scoring=metrics.get_scorer("neg_squared_calibration_error"),
        n_jobs=n_jobs,
    )


def ensemble(model, n_jobs):
    return EnsembleClassifier(model, bootstrap=True, n_jobs=n_jobs, random_state=0)


def cross_fitted(model, n_jobs):
    return RecalibratedClassifier(model, n_jobs=n_jobs)


@pytest.mark.parametrize("build", [cross_fitted, ensemble])
def test_joblib_fits_on_workers_and_survives_losing_one(own_client, build, tmp_path):
    assert_same_on_workers(build, tmp_path)
    assert len(list(tmp_path.glob("*.pid"))) >= 2


def test_a_search_runs_on_workers(client, tmp_path):
    # No worker dies here: joblib keeps a search's arrays on one worker only.
    (tmp_path / "died").touch()
    assert_same_on_workers(search, tmp_path)
    assert list(tmp_path.glob("*.pid"))


def assert_same_on_workers(build, tmp_path):
    expected = build(GaussianNB(), None).fit(X, Y).predict_proba(X)
    with joblib.parallel_config(backend="dask"):
        fitted = build(NotesItsProcess(tmp_path), -1).fit(X, Y)
    assert_allclose(fitted.predict_proba(X), expected)

"""Threads change no result, and never hang or pile up."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from joblib import Parallel, delayed
from threadpoolctl import threadpool_limits

from skcalib._kernels import _openmp, _threads
from skcalib.datasets import make_binary_predictions, make_multiclass_predictions
from skcalib.metrics import calibration_error
from skcalib.recalibration import IsotonicCalibration, PlattScaling, TemperatureScaling

BINARY = make_binary_predictions(150_000, slope=0.6, random_state=0)
MANY = make_multiclass_predictions(15_000, temperature=2, random_state=0)


def every_kernel(_=None):
    weights = BINARY.true_proba
    results = [
        calibration_error(BINARY.y_true, BINARY.y_proba, sample_weight=weights),
        calibration_error(MANY.y_true, MANY.y_proba, strategy="uniform"),
        PlattScaling().fit_transform(BINARY.y_proba, BINARY.y_true),
        IsotonicCalibration().fit_transform(BINARY.y_proba, BINARY.y_true),
        TemperatureScaling().fit_transform(MANY.y_proba, MANY.y_true),
    ]
    return b"".join(np.asarray(result).tobytes() for result in results)


@pytest.mark.parametrize("n_threads", [2, 3])
def test_the_number_of_threads_changes_no_bit(monkeypatch, n_threads):
    monkeypatch.setattr(_threads, "available_threads", lambda: 1)
    alone = every_kernel()
    monkeypatch.setattr(_threads, "available_threads", lambda: n_threads)
    assert every_kernel() == alone


def test_concurrent_python_threads_get_the_same_bits():
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(every_kernel, range(4))) == {every_kernel()}


def test_threadpoolctl_limits_the_kernels(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "8")
    with threadpool_limits(1, "openmp"):
        assert _threads.plan(10**7)[1] == 1
    with threadpool_limits(2, "openmp"):
        assert _threads.plan(10**7)[1] == _openmp.max_threads() <= 2


@pytest.mark.parametrize("backend", ["loky", "threading"])
def test_joblib_workers_do_not_oversubscribe(monkeypatch, backend):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    jobs = [delayed(_threads.available_threads)() for _ in range(2)]
    assert max(Parallel(2, backend=backend)(jobs)) <= max(1, os.cpu_count() // 2)


FORK = """
import multiprocessing
from skcalib.datasets import make_binary_predictions
from skcalib.metrics import calibration_error

data = make_binary_predictions(200_000, slope=0.5, random_state=0)
in_parent = calibration_error(data.y_true, data.y_proba)
with multiprocessing.get_context("fork").Pool(1) as pool:
    in_child = pool.apply_async(calibration_error, (data.y_true, data.y_proba))
    print(in_child.get(timeout=100) == in_parent)
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_child_does_not_hang():
    environment = os.environ | {"OMP_NUM_THREADS": "2"}
    command = [sys.executable, "-c", FORK]
    assert subprocess.check_output(command, env=environment, text=True) == "True\n"

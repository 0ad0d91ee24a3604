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
import multiprocessing, os, signal
import numpy as np

def measure():
    from skcalib.metrics import calibration_error
    p = np.random.default_rng(0).random(200_000)
    return calibration_error(p > 0.5, p)

def child():
    signal.alarm(60)
    assert 0.2 < measure() < 0.4
    os._exit(0)

def fork_both_ways():
    process = multiprocessing.get_context("fork").Process(target=child)
    process.start()
    process.join()
    if not (pid := os.fork()):
        child()
    print(process.exitcode, os.waitpid(pid, 0)[1])

{first_use}
fork_both_ways()
from skcalib._kernels._threads import is_forked
assert not is_forked()
measure()
fork_both_ways()
"""
FIRST_USES = {
    "torch": "import sklearn.base, torch; torch.ones(4_000_000).exp().sum()",
    "sklearn": "from sklearn.cluster import KMeans; KMeans(2).fit(np.eye(600))",
}


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.parametrize("library", FIRST_USES)
def test_a_forked_child_does_not_hang_whoever_used_openmp_first(library):
    pytest.importorskip(library)
    environment = os.environ | {"OMP_NUM_THREADS": "2"}
    command = [sys.executable, "-c", FORK.format(first_use=FIRST_USES[library])]
    assert subprocess.check_output(command, env=environment).split() == [b"0"] * 4


def test_a_forked_child_finds_the_locks_open(monkeypatch):
    in_parent = _threads.process_lock("some")
    assert _threads.process_lock("some") is in_parent
    monkeypatch.setattr(os, "getpid", lambda: -1)
    assert _threads.process_lock("some") is not in_parent

import os
import sys
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import settings

settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=60, database=None
)
settings.load_profile("seeded")

NEED_TORCH = [
    Path(__file__).parent / path
    for path in (
        "doc/guide/neural_networks.rst",
        "skcalib/neural_network",
        "tests/neural_network",
    )
]

# On macOS the boosters load only with Homebrew's libomp. Without it they count as
# missing, so that pytest.importorskip skips their tests.
for booster in ("lightgbm", "xgboost") if sys.platform == "darwin" else ():
    try:
        import_module(booster)
    except (ImportError, OSError, ValueError):
        sys.modules[booster] = None


class NeedsTorch(pytest.File):
    def collect(self):
        pytest.skip("needs PyTorch")


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="fail a test that skips")


@pytest.hookimpl(wrapper=True)
def pytest_collect_file(file_path, parent):
    found = yield
    if (
        found
        and any(map(file_path.is_relative_to, NEED_TORCH))
        and not find_spec("torch")
    ):
        return [NeedsTorch.from_parent(parent, path=file_path)]
    return found


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport(item):
    return _fail_if_skipped((yield), item.config)


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_make_collect_report(collector):
    return _fail_if_skipped((yield), collector.config)


def _fail_if_skipped(report, config):
    skipped = report.skipped and not hasattr(report, "wasxfail")
    if skipped and config.getoption("--no-skips"):
        report.outcome = "failed"
        report.longrepr = f"Skipped under --no-skips: {report.longrepr}"
    return report


@pytest.fixture(scope="session")
def data_folder():
    if "SKCALIB_DATA" not in os.environ:
        pytest.skip("set SKCALIB_DATA to the folder of the reference data")
    return Path(os.environ["SKCALIB_DATA"])


@pytest.fixture(scope="session")
def reference(data_folder):
    """Load a reference file, such as "predictions/cifar10_vgg16.npz"."""

    def load(name, **read_csv_options):
        if name.endswith(".npz"):
            with np.load(data_folder / name) as archive:
                return dict(archive)
        return pd.read_csv(data_folder / name, **read_csv_options)

    return load


@pytest.fixture
def rng():
    return np.random.default_rng(0)

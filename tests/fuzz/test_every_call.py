"""Each kind of odd input, on every public function and estimator that takes it."""

import dataclasses
import functools
import json
import re
import tracemalloc
import warnings

import numpy as np
import pandas as pd
import pytest

from tests.compatibility.signatures import public_objects
from tests.fuzz import disguises
from tests.fuzz.cases import NAMES, run_case
from tests.fuzz.public import CALLS, WITHOUT_ROWS, make_data, numbers

pytestmark = pytest.mark.filterwarnings("ignore:risk=.* cannot be met")
every_call = pytest.mark.parametrize("name", NAMES)
GRADES = np.array(["high", "low", "medium"])


class Watched(dict):
    """Data that notes which of its entries a call reads."""

    def __getitem__(self, key):
        self.setdefault("read", set()).add(key)
        return super().__getitem__(key)

    def __contains__(self, key):
        self.setdefault("read", set()).add(key)
        return super().__contains__(key)

    def __or__(self, other):
        return Watched(super().__or__(other), read=self.setdefault("read", set()))


@functools.cache
def clean(name):
    """Return the result for clean data, and the arguments that the call takes."""
    data = Watched(make_data())
    result = numbers(CALLS[name](data))
    assert len(result)
    return result, data.get("read", set())


def takes(name, *keys):
    return {*keys} <= clean(name)[1]


def reads_columns(name):
    """Tell whether the call must match columns to labels by itself."""
    has_columns = takes(name, "y_proba") or takes(name, "y_set")
    return has_columns and takes(name, "y_true")


def test_the_list_is_complete():
    left = {
        name
        for name, thing in public_objects()
        if name not in CALLS and not dataclasses.is_dataclass(thing)
    }
    assert {name for name in left if "neural" not in name} == WITHOUT_ROWS


def test_seeded_fuzzing():
    assert 0.4 < np.mean([run_case(seed) for seed in range(len(NAMES))]) < 0.95


@every_call
def test_odd_bytes_layouts_and_identifiers(name):
    rng, data = np.random.default_rng(0), make_data()
    odd = {
        key: rng.choice(disguises.LAYOUTS)(value, rng)
        for key, value in data.items()
        if isinstance(value, np.ndarray)
    }
    for key in "y_true", "y_set", "subgroups":
        odd[key] = disguises.true_as_any_byte(data[key], rng)
    odd["groups"] = [2**63 - 30 + group for group in data["groups"].tolist()]
    flags = {key: data[key] == 1 for key in ("y_true", "subgroups")}
    result, expected = (numbers(CALLS[name](data | each)) for each in (odd, flags))
    assert result == pytest.approx(expected, nan_ok=True)


@every_call
def test_large_labels_and_subgroups_stay_apart(name):
    data, first = make_data(), 2**63 - 1
    large = {
        key: [first + code for code in data[key].tolist()]
        for key in ("y_true", "subgroups", "classes")
    }
    if takes(name, "X", "y_true"):  # scikit-learn's own models would merge the labels
        large = {key: np.array(value, np.uint64) for key, value in large.items()}
    if takes(name, "y_true") or takes(name, "subgroups"):
        result = numbers(CALLS[name](data | large))
        assert result == pytest.approx(clean(name)[0], nan_ok=True)


@every_call
def test_tensors(name):
    torch = pytest.importorskip("torch")
    tensors = {
        key: torch.tensor(value, dtype=torch.bfloat16, requires_grad=True)
        if value.dtype.kind == "f"
        else torch.tensor(value)
        for key, value in make_data().items()
        if isinstance(value, np.ndarray) and key != "classes"
    }
    widened = {
        key: (tensor.float() if tensor.is_floating_point() else tensor).detach().numpy()
        for key, tensor in tensors.items()
    }
    result, expected = (CALLS[name](make_data() | each) for each in (tensors, widened))
    assert numbers(result) == pytest.approx(numbers(expected), nan_ok=True)


@every_call
def test_too_many_bins_are_refused(name):
    if takes(name, "n_bins"):
        with pytest.raises(ValueError, match="n_bins must be at most 1,000,000"):
            CALLS[name](make_data() | {"n_bins": 10**9})


@every_call
def test_many_classes_and_bins_cost_memory_in_line_with_the_rows(name):
    if not name.startswith(("metrics", "recalibration")) or not takes(name, "y_proba"):
        return
    data = make_data(6, 2_001 if name.endswith("MatrixScaling") else 100)
    data |= {"y_true": np.arange(6), "n_bins": 10**6, "sample_weight": None}
    tracemalloc.start()
    try:
        with warnings.catch_warnings(action="ignore"):
            CALLS[name](data)
    except ValueError as error:
        assert "at most" in str(error)  # noqa: PT017
    finally:
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    # The accumulator must keep every bin, for the rows that are yet to come.
    assert peak < (200e6 if name.endswith("Accumulator") else 50e6)


@every_call
@pytest.mark.parametrize("weight", [1e18, 1e308])
def test_one_huge_weight(name, weight):
    if not takes(name, "sample_weight") or takes(name, "X"):
        return
    data = make_data()
    data["sample_weight"][5] = weight
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        warnings.simplefilter("error", RuntimeWarning)
        try:
            result = numbers(CALLS[name](data))
        except ValueError as error:
            if re.search("too extreme to add up|patients|rows", str(error)):
                return
            raise
    assert not np.isnan(result).any() or name.startswith("plot")


@every_call
@pytest.mark.parametrize("label", [255, np.nan])
def test_a_row_of_weight_0_has_no_label(name, label):
    if not takes(name, "y_true", "sample_weight"):
        return
    data = make_data()
    data["sample_weight"][:4] = 0
    ignored = np.where(data["sample_weight"] > 0, data["y_true"], label)
    results = [CALLS[name](rows) for rows in (data | {"y_true": ignored}, data)]
    if name.startswith("report"):  # it counts a row that is left out by its cause
        results = [json.loads(report.to_json())["models"] for report in results]
    assert numbers(results[0]) == pytest.approx(numbers(results[1]), nan_ok=True)


@every_call
@pytest.mark.parametrize("classes", [GRADES, np.arange(3)], ids=["text", "integers"])
def test_columns_are_read_by_name(name, classes):
    if not reads_columns(name):
        return
    data = make_data(n_classes=3)
    data |= {"y_true": classes[data["y_true"]], "classes": classes}
    for key in "y_proba", "y_set":
        data[key] = pd.DataFrame(data[key], columns=classes).iloc[:, [2, 0, 1]]
    arguments = {"options": {"labels": classes[[2, 0, 1]]}}
    arguments |= {key: data[key].to_numpy() for key in ("y_proba", "y_set")}
    result = numbers(CALLS[name](data))
    assert result == pytest.approx(numbers(CALLS[name](data | arguments)), nan_ok=True)


@every_call
def test_doubtful_labels_warn(name):
    if not reads_columns(name):
        return
    data = make_data(n_classes=3)
    codes = data["y_true"]
    graded = pd.Categorical.from_codes(codes, GRADES[[1, 2, 0]], ordered=True)
    for y_true, classes, doubt in (
        (graded, GRADES, "declared in the order"),
        (np.where(codes == 2, -100, codes), [-100, 0, 1], "-100.* to ignore"),
    ):
        with warnings.catch_warnings(record=True, action="always") as caught:
            CALLS[name](data | {"y_true": y_true, "classes": classes})
        assert any(re.search(doubt, str(each.message)) for each in caught)


@every_call
@pytest.mark.parametrize("names", [list("abc"), [0, 1, 2]], ids=str)
def test_columns_in_another_order_are_matched_or_refused(name, names):
    if not takes(name, "later"):
        return
    data = make_data(n_classes=3)
    key = next(key for key in ("y_proba", "gaussian", "X") if takes(name, key))
    data[key] = pd.DataFrame(data[key], columns=names[: data[key].shape[1]])
    try:
        result = numbers(CALLS[name](data | {"later": data[key].iloc[:, ::-1]}))
    except ValueError as error:
        assert "same order" in str(error)  # noqa: PT017
    else:
        assert result == pytest.approx(numbers(CALLS[name](data)))

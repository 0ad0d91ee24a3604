import copy
import json
import re
from hashlib import sha256
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import TransformerMixin, clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression

from skcalib import recalibration
from skcalib._files import replacing, write_text
from skcalib.datasets import make_multiclass_predictions
from skcalib.recalibration import (
    AutoRecalibrator,
    IsotonicCalibration,
    PlattScaling,
    RecalibratedClassifier,
    SubgroupRecalibrator,
    load_json,
    save_json,
)
from skcalib.recalibration._json_checksum import checksum
from tests.recalibration.instances import RECALIBRATORS

# Written by the release that introduced each format. They are never written again.
SAVED = Path(__file__).parent / "saved"
SAMPLES = sorted(SAVED.glob("format_*/*.json"))
EXPECTED = json.loads((SAVED / "expected.json").read_text())
each_sample = pytest.mark.parametrize("sample", SAMPLES, ids=lambda path: path.stem)

P, Y = [0.1, 0.3, 0.4, 0.6, 0.7, 0.9], [0, 1, 0, 1, 0, 1]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "recalibrator.json"


def expectation(sample):
    call = dict(EXPECTED[f"{sample.parent.name}/{sample.name}"])
    return call, call.pop("result")


@each_sample
def test_files_of_earlier_releases_load(sample, path):
    call, result = expectation(sample)
    assert_allclose(load_json(sample).transform(**call), result, rtol=1e-10)
    save_json(load_json(sample), path)
    assert_allclose(load_json(path).transform(**call), result, rtol=1e-10)


def test_every_recalibrator_has_a_sample():
    public = (getattr(recalibration, name) for name in recalibration.__all__)
    classes = {
        c for c in public if isinstance(c, type) and issubclass(c, TransformerMixin)
    }
    saved = {type(load_json(sample)) for sample in SAMPLES}
    assert saved == classes - {recalibration.ClassifierScores}


@pytest.mark.parametrize("recalibrator", RECALIBRATORS, ids=repr)
@pytest.mark.parametrize("labels", [["ill", "wéll"], [False, True], [9, 2, 5]])
@pytest.mark.parametrize("input_type", ["proba", "logit"])
def test_round_trip_is_exact(recalibrator, labels, input_type, path):
    data = make_multiclass_predictions(
        150, n_classes=len(labels), temperature=2, random_state=0
    )
    X = pd.DataFrame(
        data.y_proba.astype(np.float32), columns=list("abc")[: len(labels)]
    )
    fitted = clone(recalibrator).set_params(
        input_type=input_type, pos_label=labels[0] if len(labels) == 2 else None
    )
    fitted.fit(X, np.array(labels)[data.y_true], classes=labels)
    save_json(fitted, str(path))
    loaded = load_json(str(path))
    assert repr(loaded) == repr(fitted)
    assert vars(loaded).keys() == vars(fitted).keys()
    assert_array_equal(loaded.predict_proba(X), fitted.predict_proba(X), strict=True)
    assert loaded.predict(X).tolist() == fitted.predict(X).tolist()


def as_javascript_writes(path):
    """Return the file's text with 1 for 1.0, 0 for -0.0, and its keys reordered."""

    def shortest(text):
        return int(float(text)) if float(text).is_integer() else float(text)

    return json.dumps(
        json.loads(path.read_text(), parse_float=shortest), sort_keys=True
    )


@each_sample
def test_files_load_after_another_program_has_rewritten_them(sample, path):
    call, result = expectation(sample)
    path.write_text(as_javascript_writes(sample))
    assert_allclose(load_json(path).transform(**call), result, rtol=1e-10)


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize("recalibrator", RECALIBRATORS, ids=repr)
def test_whole_numbers_and_signed_zeros_may_be_respelled(recalibrator, version, path):
    logits, y = np.tile([-2, -0.0, -0.0, 1, 1, 3], 5), np.tile(np.float64(Y), 5)
    fitted = clone(recalibrator).set_params(input_type="logit", pos_label=1.0)
    save_json(fitted.fit(logits, y), path)
    document = json.loads(path.read_text())
    if version == 1:
        text = json.dumps(
            document["recalibrator"], sort_keys=True, separators=(",", ":")
        )
        document.update(format_version=1, sha256=sha256(text.encode()).hexdigest())
    path.write_text(json.dumps(document))
    path.write_text(as_javascript_writes(path))
    assert_array_equal(load_json(path).transform(logits), fitted.transform(logits))
    path.write_text(path.read_text().replace('"pos_label": 1', '"pos_label": 0'))
    with pytest.raises(ValueError, match="has changed"):
        load_json(path)


def test_a_label_that_another_program_has_rounded_is_noticed(path):
    save_json(PlattScaling().fit(P, np.array([0, 2**53 + 1])[Y]), path)
    path.write_text(path.read_text().replace(str(2**53 + 1), str(2**53)))
    with pytest.raises(ValueError, match="has changed"):
        load_json(path)


def places(node, trail=()):
    """Yield the path to every value in a document, with two entries of each list."""
    yield trail
    if isinstance(node, dict | list):
        for key in node if isinstance(node, dict) else range(min(len(node), 2)):
            yield from places(node[key], (*trail, key))


@pytest.mark.filterwarnings("ignore:The subgroups .* were not seen")
@pytest.mark.filterwarnings("ignore:X does not have valid feature names")
@each_sample
def test_any_damaged_value_is_refused_or_harmless(sample, tmp_path, rng):
    """The checksum is mended each time, so that the values' own checks are tested."""
    original, (call, _) = json.loads(sample.read_text()), expectation(sample)
    trails = list(places(original["recalibrator"]))[1:]
    junk = [None, "x", [], {}, -3, 7.5, float("nan"), True, 10**400, "delete"]
    refused = 0
    for attempt in range(60):
        document = copy.deepcopy(original)
        *parents, key = trails[rng.integers(len(trails))]
        node = document["recalibrator"]
        for parent in parents:
            node = node[parent]
        node[key] = junk[attempt % len(junk)]
        if node[key] == "delete":
            del node[key]
        document.update(format_version=2, sha256=checksum(document["recalibrator"]))
        path = tmp_path / f"{attempt}.json"
        path.write_text(json.dumps(document))
        try:
            loaded = load_json(path)
        except ValueError as error:
            refused += "is damaged" in str(error)
            continue
        # These say how X is read, and so may rightly refuse it.
        if key not in ("params", "input_type", "subgroup_by", "drop_subgroup"):
            assert np.isfinite(loaded.transform(**call)).all(), (parents, key)
    assert refused > 25


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("[0.1, 0.3,", "[0.3, 0.1,", "knots_ must be sorted"),
        ("[0.1, 0.3,", "[0.3,", "values_ does not match knots_"),
        ("[0.1, 0.3,", "[NaN, 0.3,", "knots_ must be finite"),
        ("[0.0, 0.5,", "[-0.1, 0.5,", "values_ must be finite and in [0, 1]"),
        ("[0.0, 0.5,", "[0.2, 0.5,", "has changed since it was saved"),
        ('"knots_"', '"transform"', "knots_ is missing"),
        ('"knots_"', '"transform": 1, "knots_"', "no attributes ['transform']"),
        ('"IsotonicCalibration"', '"os.system"', "not a recalibrator"),
        ('"format_version": 2', '"format_version": 3', "newer"),
        ('"format_version": 2', '"format_version": "1"', "format version is '1'"),
        ("skcalib.recalibrator", "other", "not a saved recalibrator"),
    ],
)
def test_errors_say_what_is_wrong(old, new, message, path):
    save_json(IsotonicCalibration().fit(P, Y), path)
    text = json.dumps(json.loads(path.read_text()))
    path.write_text(text)
    load_json(path)  # the layout is free to change
    path.write_text(text.replace(old, new))
    with pytest.raises(ValueError, match=f"{path.name}.*{re.escape(message)}"):
        load_json(path)


@pytest.mark.parametrize(
    "content",
    [b"", b"\x80\x04\x95", b"[" * 100_000, SAMPLES[0].read_bytes()[:200]],
    ids=["empty", "pickle", "deep", "cut short"],
)
def test_what_is_not_json(content, path):
    path.write_bytes(content)
    with pytest.raises(ValueError, match="not valid JSON"):
        load_json(path)


def test_what_cannot_be_saved_leaves_the_old_file(path):
    path.write_text("old")
    with pytest.raises(NotFittedError):
        save_json(PlattScaling(), path)
    model = RecalibratedClassifier(LogisticRegression(), cv=2).fit(np.c_[P], Y)
    with pytest.raises(TypeError, match="Pass its recalibrator_"):
        save_json(model, path)
    with pytest.raises(TypeError, match=r"subgroup_by.*pass subgroups"):
        save_json(SubgroupRecalibrator(subgroup_by=np.round).fit(P, Y), path)
    with pytest.raises(TypeError, match="integer seed"):
        save_json(
            AutoRecalibrator(random_state=np.random.default_rng(0)).fit(P, Y), path
        )
    assert path.read_text() == "old"


def test_a_failed_write_leaves_no_trace(path):
    path.write_text("old")
    with pytest.raises(ZeroDivisionError), replacing(path) as temporary:
        temporary.write_text(f"half {1 / 0}")
    assert list(path.parent.iterdir()) == [path]
    assert path.read_text() == "old"
    with pytest.raises(FileNotFoundError, match="no folder"):
        write_text(path.parent / "absent" / "file", "")
    with pytest.raises(IsADirectoryError):
        write_text(path.parent, "")


def test_a_replaced_file_keeps_its_permissions_and_links(path):
    path.touch(mode=0o600)
    link = path.with_name("link")
    link.symlink_to(path)
    write_text(link, "new")
    assert link.is_symlink()
    assert (path.read_text(), path.stat().st_mode & 0o777) == ("new", 0o600)

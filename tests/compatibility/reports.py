"""Reports on every kind of outcome and design, whose JSON is on record."""

import json
import lzma
from functools import partial
from pathlib import Path

import numpy as np
from pytest import approx  # noqa: PT013
from scipy.special import expit, softmax
from sklearn.naive_bayes import GaussianNB

from skcalib.model_selection import internal_validation
from skcalib.report import calibration_report, regression_report
from skcalib.survival import at_horizon

RECORD = Path(__file__).with_name("reports.json.xz")


def _cases():
    rng, n = np.random.RandomState(0), 600  # this generator's stream is frozen
    z, noise = rng.normal(-1, 1.2, (2, n))
    y, p, q = rng.rand(n) < expit(z), expit(1.5 * z + 0.3), expit(z + 0.3 * noise)
    Z = 1.5 * rng.normal(size=(n, 3))
    grade = np.array(["low", "mid", "top"])[(Z + rng.gumbel(size=Z.shape)).argmax(1)]
    P, Q = softmax(1.6 * Z, axis=1), softmax(Z, axis=1)
    std = rng.uniform(0.5, 2, n)
    target = z + std * rng.normal(size=n)
    features = {
        "site": rng.choice(list("ABC"), n, p=[0.6, 0.36, 0.04]),
        "age": rng.uniform(20, 90, n),
    }
    design = {
        "groups": rng.randint(200, size=n),
        "sample_weight": rng.exponential(size=n) * (rng.rand(n) > 0.05),
    }
    gaps = np.where(rng.rand(n) < 0.1, np.nan, 1)
    rare = rng.rand(n) < 0.01
    asked = {"subgroups": features, "tolerance": 0.05, "missing": "omit"}
    binary, regression = (
        partial(partial, calibration_report),
        partial(partial, regression_report),
    )
    return {
        "binary": binary(y, p),
        "binary, compared": binary(
            y, {"old": p, "new": q * gaps}, thresholds=[0.1, 0.3], **asked
        ),
        "binary, weighted groups": binary(
            y, {"old": p, "new": q * gaps}, thresholds=0.2, **asked, **design
        ),
        "binary, discrete": binary(
            np.where(y, "died", "lived"),
            {"tenths": q.round(1), "hard": q.round(), "none": q * np.nan},
            pos_label="died",
            confidence_level=0.9,
            n_bins=5,
            **asked,
        ),
        "binary, rare": binary(rare, p / 30, tolerance=0.05, thresholds=0.01),
        "binary, few groups": binary(y, q, groups=np.arange(n) % 12),
        "binary, six rows": binary(y[:6], {"old": p[:6], "new": q[:6]}),
        "binary, no events": binary(np.zeros(40, int), {"a": p[:40], "b": 0 * p[:40]}),
        "binary, outcome as subgroup": binary(y, q, subgroups={"died": y}),
        "censored, weighted groups": binary(
            at_horizon(np.abs(noise) / expit(z), rng.randint(3, size=n), 4),
            {"old": p, "new": q * gaps},
            thresholds=0.2,
            **asked,
            **design,
        ),
        "binary, further sections": lambda: calibration_report(
            *(y, p),
            sites=features["site"],
            dates=np.datetime64("2024-01-01") + np.arange(n),
            segments=features,
            internal_validation=internal_validation(
                GaussianNB(), Z + z[:, None], y, cv=3, n_resamples=3, random_state=0
            ),
            min_cell=30,
        ),
        "multiclass": binary(grade, P),
        "multiclass, weighted groups": binary(
            grade, {"old": P, "new": Q * gaps[:, None]}, **asked, **design
        ),
        "multiclass, few rows": binary(grade[:60], P[:60]),
        "multiclass, one class": binary(grade, P, pos_label="mid"),
        "regression": regression(target, z, 0.7 * std),
        "regression, weighted groups": regression(
            target,
            {"old": z + 0.3, "new": z * gaps},
            {"old": 0.7 * std, "new": std},
            interval_level=0.8,
            **asked,
            **design,
        ),
        "regression, no spread": regression(
            target[:50], z[:50], {"some": std[:50], "none": 0 * std[:50]}
        ),
    }


CASES = _cases()


def content(report):
    """Return a report's JSON, without the version that wrote it."""
    found = json.loads(report.to_json())
    version = found.pop("skcalib_version")
    return found | {"methods": found["methods"].replace(version, "")}


def recorded():
    return json.loads(lzma.decompress(RECORD.read_bytes())) if RECORD.exists() else {}


def differences(found, expected, path=""):
    """Yield each recorded place where JSON differs by more than rounding."""
    if isinstance(expected, dict) and isinstance(found, dict):
        for key in expected:
            yield from differences(found.get(key, ...), expected[key], f"{path}/{key}")
    elif type(found) is type(expected) is list and len(found) == len(expected):
        for index, pair in enumerate(zip(found, expected, strict=True)):
            yield from differences(*pair, f"{path}/{index}")
    elif found != (
        approx(expected, 1e-5, 1e-7) if type(expected) is float else expected
    ):
        yield f"{path}: {found!r:.200} for {expected!r:.200}"

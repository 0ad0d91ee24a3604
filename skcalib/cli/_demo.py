"""The main job on data that scikit-learn ships: measure, recalibrate, measure again."""

from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from sklearn.datasets import load_digits
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import accuracy_score, brier_score_loss, log_loss
from sklearn.model_selection import GridSearchCV, StratifiedKFold, train_test_split

from skcalib._inputs._extras import require_extra
from skcalib.cli._output import check_output
from skcalib.metrics import calibration_error, expected_calibration_error, get_scorer
from skcalib.model_selection import refit_best_calibrated
from skcalib.recalibration import (
    AutoRecalibrator,
    HistogramBinning,
    IsotonicCalibration,
    PlattScaling,
    RecalibratedClassifier,
    ScalingBinning,
    TemperatureScaling,
)
from skcalib.report import calibration_report

_PAGE = "skcalib-demo.html"
_NAMES = {
    "AutoRecalibrator": "AutoRecalibrator, the default",
    "DummyClassifier": "The base rate for every row",
}
_SCORES = {
    "calibration error": calibration_error,
    "expected calibration error": expected_calibration_error,
    "Brier score": brier_score_loss,
    "log loss": log_loss,
    "accuracy": lambda y, proba: accuracy_score(y, proba.argmax(axis=1)),
}


def run_demo(page: str | None = None) -> None:
    """Pick a recalibrator for a random forest, and report on held-out rows."""
    if page is not None:
        _check_can_write(page)
    X_train, X_test, y_train, y_test = train_test_split(
        *load_digits(return_X_y=True), test_size=0.4, random_state=0
    )
    print(
        f"A random forest on handwritten digits: {len(y_train)} rows to train, "
        f"{len(y_test)} held out.\n",
        flush=True,
    )
    with TemporaryDirectory() as cache:
        search = _search().set_params(estimator__memory=cache).fit(X_train, y_train)
    _print_candidates(search)
    model = search.best_estimator_
    before, after = model.estimator_.predict_proba(X_test), model.predict_proba(X_test)
    _print_held_out(y_test, before, after)
    _write_report(y_test, before, after, page or _PAGE)


def _check_can_write(page: str) -> None:
    require_extra("report", "matplotlib", "jinja2")
    check_output(page, [".html", ".htm"])


def _write_report(
    y: np.ndarray, before: np.ndarray, after: np.ndarray, page: str
) -> None:
    try:
        _check_can_write(page)
    except (ImportError, ValueError) as error:
        print(f"\nNo report was written. {error}")
        return
    print(f"\nWriting the full report to {page} ...", flush=True)
    calibration_report(
        y,
        {"forest": before, "recalibrated": after},
        title="A random forest on handwritten digits",
        outcome_name="digit",
    ).to_html(page)
    print("Open it in a browser. For a file of your own, see `skcalib report --help`.")


def _search() -> GridSearchCV:
    forest = RandomForestClassifier(n_estimators=50, random_state=0)
    recalibrators = [
        AutoRecalibrator(),
        TemperatureScaling(),
        PlattScaling(),
        IsotonicCalibration(),
        HistogramBinning(),
        ScalingBinning(),
    ]
    return GridSearchCV(
        RecalibratedClassifier(forest, cv=3),
        [{"recalibrator": recalibrators}, {"estimator": [DummyClassifier()]}],
        scoring={
            "brier": "neg_brier_score",
            "error": get_scorer("neg_squared_calibration_error"),
        },
        refit=refit_best_calibrated("brier", "error"),
        cv=StratifiedKFold(3, shuffle=True, random_state=0),
    )


def _print_candidates(search: Any) -> None:
    results = search.cv_results_
    # The debiased square can be negative, which is noise around 0.
    errors = np.sqrt(np.maximum(-results["mean_test_error"], 0))
    print(f"{'Cross-validated':<32}{'calibration error':>17}{'Brier':>9}")
    for row, params in enumerate(results["params"]):
        (name,) = (type(candidate).__name__ for candidate in params.values())
        print(
            f"  {_NAMES.get(name, name):<30}{errors[row]:>17.4f}"
            f"{-results['mean_test_brier'][row]:>9.4f}"
            f"{'  <- chosen' if row == search.best_index_ else ''}"
        )
    print(
        "The base rate is calibrated, and useless. So the best Brier score wins,\n"
        "unless a candidate near it is clearly better calibrated."
    )


def _print_held_out(y: np.ndarray, before: np.ndarray, after: np.ndarray) -> None:
    print(f"\n{'Held out':<32}{'before':>17}{'after':>9}")
    for name, score in _SCORES.items():
        print(f"  {name:<30}{score(y, before):>17.4f}{score(y, after):>9.4f}")
    print()
    for name, proba in ("Before", before), ("After", after):
        print(
            f"{name}, the model is {proba.max(axis=1).mean():.0%} sure on average, "
            f"and right {np.mean(proba.argmax(axis=1) == y):.0%} of the time."
        )

import pickle

import numpy as np
import pytest
from sklearn.datasets import make_classification
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline

from skcalib.metrics import get_scorer
from skcalib.model_selection import refit_best_calibrated

RULE = refit_best_calibrated("brier", "error")


def results(means, errors, spread=(-0.01, 0.01)):
    """With the default spread, each mean has a standard error of 0.01."""
    means = np.array(means)
    splits = {f"split{k}_test_brier": means + gap for k, gap in enumerate(spread)}
    return {"mean_test_brier": means, "mean_test_error": errors, **splits}


@pytest.mark.parametrize(
    ("means", "errors", "chosen"),
    [
        ([-0.1, -0.109, -0.25], [-3, -2, 0], 1),
        ([-0.1, -0.111, -0.25], [-3, -2, 0], 0),
        ([-0.105, -0.1], [-1, -1], 1),
        ([np.nan, -0.1, -np.inf], [0, -1, 0], 1),
        ([-0.1, -0.2], [np.nan, -1], 1),
    ],
)
def test_the_best_calibrated_within_one_standard_error(means, errors, chosen):
    assert RULE(results(means, errors)) == chosen


def test_is_not_fooled_by_the_base_rate():
    X, y = make_classification(1000, random_state=0)
    search = GridSearchCV(
        Pipeline([("model", DummyClassifier())]),
        {"model": [DummyClassifier(), LogisticRegression(C=0.005)]},
        scoring={
            "brier": "neg_brier_score",
            "error": get_scorer("neg_squared_calibration_error"),
        },
        refit=RULE,
    ).fit(X, y)
    assert search.cv_results_["rank_test_error"][0] == 1
    assert search.best_index_ == 1
    assert pickle.loads(pickle.dumps(search)).refit == RULE


def test_one_split_has_no_standard_error():
    with pytest.warns(UserWarning, match="at least two splits"):
        assert RULE(results([-0.1, -0.101], [-1, 0], spread=[0])) == 0


def test_mistakes():
    with pytest.raises(
        ValueError, match=r"no score named 'ece', only \['brier', 'error'"
    ):
        refit_best_calibrated("brier", "ece")(results([-0.1], [0]))
    with pytest.raises(ValueError, match="No candidate has finite scores"):
        RULE(results([np.nan], [0]))
    with pytest.raises(ValueError, match="both 'brier'"):
        refit_best_calibrated("brier", "brier")
    with pytest.raises(TypeError, match="calibration_score must be the key"):
        refit_best_calibrated("brier", get_scorer("neg_calibration_error"))

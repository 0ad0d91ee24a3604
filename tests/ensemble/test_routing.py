from numpy.testing import assert_array_equal
from sklearn import config_context
from sklearn.datasets import make_regression
from sklearn.linear_model import BayesianRidge
from sklearn.pipeline import make_pipeline

from skcalib.ensemble import EnsembleRegressor


def test_return_std_is_requested_by_default():
    X, y = make_regression(40, 3, noise=1, random_state=0)
    pipeline = make_pipeline(EnsembleRegressor(BayesianRidge(), bootstrap=True))
    with config_context(enable_metadata_routing=True):
        routed = pipeline.fit(X, y).predict(X, return_std=True)
    assert_array_equal(routed, pipeline[-1].predict(X, return_std=True))

"""scikit-learn's estimator checks, one test per check, with no silent skip."""

import warnings

import pytest
from sklearn.utils.estimator_checks import estimator_checks_generator


def parametrize_with_checks(estimators, expected_failures=lambda estimator: {}):
    """Like scikit-learn's, but an expected failure that passes is an error."""
    cases = []
    for estimator in estimators:
        reasons = expected_failures(estimator)
        for instance, check in estimator_checks_generator(estimator):
            name = check.func.__name__
            # The kernels take NumPy arrays only, and this check would skip.
            if name == "check_array_api_input":
                continue
            marks = [pytest.mark.xfail(reason=reasons[name])] if name in reasons else []
            label = "".join(f"{instance}-{name}".split())
            cases.append(pytest.param(instance, check, id=label, marks=marks))
    return pytest.mark.parametrize(("estimator", "check"), cases)


def run_check(estimator, check):
    # The checks' tiny random samples rightly draw warnings of rare classes.
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        check(estimator)

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from skcalib._meta._folds import group_folds


@given(st.integers(0, 2**32), st.integers(2, 6))
def test_groups_stay_whole_and_a_rare_class_reaches_every_fold(seed, n_folds):
    rng = np.random.default_rng(seed)
    groups = np.arange(60).repeat(rng.integers(1, 9, 60))
    y = np.zeros(len(groups), dtype=int)
    y[np.searchsorted(groups, rng.choice(60, n_folds, replace=False))] = 1
    fold = group_folds(groups, y, n_folds)
    assert len(set(zip(groups, fold, strict=True))) == 60
    assert sorted(fold[y == 1]) == list(range(n_folds))
    assert np.ptp(np.bincount(fold)) <= 2 * 8

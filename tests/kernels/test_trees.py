"""The trees' kernel, against a search of every split in NumPy."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from skcalib._kernels._trees import add_trees, grow_tree

N_CODES, IS_ORDERED = [2, 6, 5, 9], np.array([1, 1, 0, 1], np.uint8)
STARTS = np.cumsum([0, *N_CODES], dtype=np.intc)
RIDGE, LEAST = 0.5, 1.0


def score(terms, inside):
    sums = np.array([terms[inside].sum(axis=0), terms[~inside].sum(axis=0)])
    return (sums[:, ::2] ** 2 / (sums[:, 1::2] + RIDGE)).sum()


def best_score(codes, terms):
    """A level against the rest; or a cut, with the missing on either side or alone."""
    best = score(terms, np.ones(len(codes), bool))
    for column, count, is_ordered in zip(codes.T, N_CODES, IS_ORDERED, strict=True):
        for code in range(count):
            sides = [column == code]
            if is_ordered:
                sides = [column > code, (column > code) | (column == 0)]
            for inside in sides:
                if min(terms[rows, 1::2].sum() for rows in (inside, ~inside)) > LEAST:
                    best = max(best, score(terms, inside))
    return best


@given(
    st.sampled_from([0, 1, 5, 60, 1100]),
    st.integers(1, 3),
    st.integers(1, 3),
    st.sampled_from([None, (3, 2, 5)]),
    st.integers(0, 1000),
)
def test_every_split_is_the_best(n_rows, n_outputs, depth, root, seed):
    rng = np.random.default_rng(seed)
    codes = rng.integers([0, 0, 0, 1], N_CODES, (n_rows, 4), np.uint8)
    terms = rng.uniform([-1, 0.1] * n_outputs, 1, (n_rows, 2 * n_outputs))
    splits, sums = grow_tree(
        codes, terms, STARTS, IS_ORDERED, depth, RIDGE, LEAST, root
    )
    members = [np.arange(n_rows)]
    for node, (feature, low, high) in enumerate(splits):
        rows = members[node]
        inside = (low <= codes[rows, feature]) & (codes[rows, feature] <= high)
        members += [rows[~inside], rows[inside]]
        if node or root is None:
            assert_allclose(
                score(terms[rows], inside), best_score(codes[rows], terms[rows])
            )
        else:
            assert (feature, low, high) == root
    totals = np.ones((n_rows, 2 * n_outputs))
    add_trees(codes, np.stack([splits] * 2), np.stack([sums, 2 * sums]), totals)
    for rows, found in zip(members[len(splits) :], sums, strict=True):
        assert_allclose(found, terms[rows].sum(axis=0), atol=1e-10)
        assert_allclose(totals[rows] - 3 * found, 1)

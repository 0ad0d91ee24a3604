"""Shallow trees on coded features, with a vector in each leaf.

A tree is complete: node i has the children 2 i + 1 and 2 i + 2. A split is (feature,
low, high), and sends the rows with low <= code <= high to the second child. Code 0 is a
missing value. A node that is not split has low > high.
"""

import numpy as np

from libc.string cimport memcpy, memset

from skcalib._kernels._vector cimport BLOCK, add_pair


cdef inline Py_ssize_t _child(
    Py_ssize_t node, const int* splits, const unsigned char* codes
) noexcept nogil:
    cdef const int* split = splits + 3 * node
    cdef int code = codes[split[0]]
    return 2 * node + 1 + ((split[1] <= code) & (code <= split[2]))


cdef struct Search:
    Py_ssize_t width  # two sums for each output
    double ridge, least
    double* total
    double* part
    double best
    int* split


cdef inline void _add(double* sums, const double* more, Py_ssize_t width) noexcept nogil:
    cdef Py_ssize_t k
    for k in range(0, width, 2):
        add_pair(sums + k, more[k], more[k + 1])


cdef inline double _mass(const double* sums, Py_ssize_t width) noexcept nogil:
    cdef Py_ssize_t k
    cdef double mass = 0
    for k in range(1, width, 2):
        mass += sums[k]
    return mass


cdef inline void _try(Search* s, int feature, int low, int high) noexcept nogil:
    cdef Py_ssize_t k
    cdef double rest, score = 0, mass = _mass(s.part, s.width)
    if mass <= s.least or _mass(s.total, s.width) - mass <= s.least:
        return
    for k in range(0, s.width, 2):
        rest = s.total[k] - s.part[k]
        score += s.part[k] * s.part[k] / (s.part[k + 1] + s.ridge)
        score += rest * rest / (s.total[k + 1] - s.part[k + 1] + s.ridge)
    # Splits that part the same rows must not be chosen among by rounding.
    if score > s.best * (1 + 1e-9):
        s.best, s.split[0], s.split[1], s.split[2] = score, feature, low, high


cdef void _search(
    Search* s, const double* sums, int feature, int n_codes, bint is_ordered
) noexcept nogil:
    cdef int code, last = n_codes - 1
    cdef Py_ssize_t width = s.width, size = width * sizeof(double)
    cdef bint has_missing = _mass(sums, width) > 0
    # Where no value is missing, one that is later goes with the larger side.
    cdef double most = _mass(s.total, width) * (1 if has_missing else 0.500001)
    for code in range(1 if is_ordered else n_codes):
        memcpy(s.part, sums + code * width, size)
        _try(s, feature, code, code)
    if not is_ordered:
        return
    memset(s.part, 0, size)
    for code in range(1, last):
        _add(s.part, sums + code * width, width)
        if _mass(s.part, width) > most:
            break
        _try(s, feature, 1, code)
    memset(s.part, 0, size)
    for code in range(last, 1, -1):
        _add(s.part, sums + code * width, width)
        if _mass(s.part, width) > most:
            break
        _try(s, feature, code, last)


def grow_tree(
    const unsigned char[:, ::1] codes,
    const double[:, ::1] terms,
    const int[::1] starts,
    const unsigned char[::1] is_ordered,
    int depth,
    double ridge,
    double least,
    root=None,
):
    """Return the splits, and the sums of ``terms`` in each leaf.

    ``terms`` holds a residual and a curvature for each output in turn. A split is the
    one with the largest sum of residual ** 2 / (curvature + ridge) that leaves each
    side more curvature than ``least``; but ``root`` is taken as it is. Feature j has
    ``starts[j + 1] - starts[j]`` codes.
    """
    cdef Py_ssize_t i, j, k, node, first, level, n = codes.shape[0], d = codes.shape[1]
    cdef Py_ssize_t width = terms.shape[1], size = starts[d] * width
    split_array = np.tile(np.array([0, 1, 0], np.intc), ((1 << depth) - 1, 1))
    leaf_array = np.zeros((1 << depth, width))
    cdef bint has_root = root is not None
    if has_root:
        split_array[0] = root
    cdef int[:, ::1] splits = split_array
    cdef double[:, ::1] leaves = leaf_array, spare = np.empty((2, width))
    cdef double[:, ::1] histograms = np.empty((1 << (depth - 1), size))
    cdef Py_ssize_t[::1] nodes = np.zeros(n, np.intp)
    cdef const unsigned char* row
    cdef double* sums
    cdef double residual, curvature
    cdef Search s = Search(width, ridge, least, &spare[0, 0], &spare[1, 0], 0, NULL)
    with nogil:
        for level in range(depth):
            first = (1 << level) - 1
            if level or not has_root:
                memset(&histograms[0, 0], 0, (first + 1) * size * sizeof(double))
                for i in range(n):
                    row, sums = &codes[i, 0], &histograms[nodes[i] - first, 0]
                    if width == 2:
                        residual, curvature = terms[i, 0], terms[i, 1]
                        for j in range(d):
                            add_pair(sums + 2 * (starts[j] + row[j]), residual, curvature)
                    else:
                        for j in range(d):
                            _add(sums + width * (starts[j] + row[j]), &terms[i, 0], width)
                for node in range(first + 1):
                    sums, s.split = &histograms[node, 0], &splits[first + node, 0]
                    memset(s.total, 0, width * sizeof(double))
                    for j in range(starts[1]):
                        _add(s.total, sums + j * width, width)
                    s.best = 0
                    for k in range(0, width, 2):
                        s.best += s.total[k] * s.total[k] / (s.total[k + 1] + ridge)
                    for j in range(d):
                        _search(
                            &s, sums + starts[j] * width, <int>j,
                            starts[j + 1] - starts[j], is_ordered[j],
                        )
            for i in range(n):
                nodes[i] = _child(nodes[i], &splits[0, 0], &codes[i, 0])
        for i in range(n):
            _add(&leaves[nodes[i] - splits.shape[0], 0], &terms[i, 0], width)
    return split_array, leaf_array


def add_trees(
    const unsigned char[:, ::1] codes,
    const int[:, :, ::1] splits,
    const double[:, :, ::1] leaves,
    double[:, ::1] totals,
):
    """Add each row's leaf of every tree to its row of ``totals``."""
    cdef Py_ssize_t i, k, tree, first, size, start = 0
    cdef Py_ssize_t n_splits = splits.shape[1], width = leaves.shape[2]
    cdef Py_ssize_t nodes[BLOCK]
    cdef const double* values
    cdef double* out
    with nogil:
        # A block of rows goes down level by level, so that no row waits for another.
        while start < codes.shape[0]:
            size, out = min(<Py_ssize_t>BLOCK, codes.shape[0] - start), &totals[start, 0]
            for tree in range(splits.shape[0]):
                memset(nodes, 0, sizeof(nodes))
                first, values = 0, &leaves[tree, 0, 0]
                while first < n_splits:
                    for i in range(size):
                        nodes[i] = _child(nodes[i], &splits[tree, 0, 0], &codes[start + i, 0])
                    first = 2 * first + 1
                if width == 1:
                    for i in range(size):
                        out[i] += values[nodes[i] - n_splits]
                else:
                    for i in range(size):
                        for k in range(width):
                            out[i * width + k] += values[(nodes[i] - n_splits) * width + k]
            start += BLOCK

"""Compiled loops: arrays in, arrays out, no validation and no scikit-learn.

Every kernel takes C-contiguous arrays, accumulates in float64 and releases the GIL.
Rows are cut into chunks by the size of the input alone, and the chunks' sums are
added in order, so a result does not depend on the number of threads.
"""

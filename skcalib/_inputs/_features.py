"""The X of an estimator that computes with it, and does not merely pass it on."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils.validation import validate_data

from skcalib._inputs._arrays import from_tensor, refuse_non_finite
from skcalib._inputs._column_names import check_columns


def read_features(estimator: Any, X: Any, *, reset: bool, **options: Any) -> Any:
    """Return finite numbers, dense or CSR; ``options`` go to ``validate_data``."""
    check_columns(estimator, X, reset=reset)
    X = validate_data(
        estimator,
        from_tensor(X),
        reset=reset,
        accept_sparse="csr",
        ensure_all_finite=False,  # its message does not name the row
        **options,
    )
    if X.dtype.kind not in "fiub":  # a list that holds None
        X = X.astype(np.float64)
    if sparse.issparse(X):
        refuse_non_finite(np.asarray(X.sum(axis=1, dtype=np.float64)), "X")
    elif X.dtype.kind == "f":
        refuse_non_finite(X, "X")
    return X

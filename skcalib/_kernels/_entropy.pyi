from numpy import ndarray

def row_entropy(proba: ndarray) -> ndarray: ...
def add_ranked_rows(
    proba: ndarray,
    rising: ndarray,
    labels: ndarray,
    weights: ndarray | None,
    bins: ndarray,
    predicted: ndarray,
    observed: ndarray,
) -> None: ...

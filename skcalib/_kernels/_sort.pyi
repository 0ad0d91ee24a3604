from numpy import ndarray

def bucket_sort(values: ndarray) -> tuple[ndarray, ndarray]: ...
def pool_sorted(
    rising: ndarray,
    order: ndarray,
    events: ndarray,
    weights: ndarray | None,
    pool_violators: bool,
) -> ndarray: ...

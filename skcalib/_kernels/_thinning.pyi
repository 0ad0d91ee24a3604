from numpy import ndarray

MOST_CELLS: int

def histogram(
    values: ndarray, events: ndarray, weights: ndarray | None, n_cells: int
) -> tuple[ndarray, ndarray]: ...
def gather(
    values: ndarray,
    events: ndarray,
    weights: ndarray | None,
    cells: ndarray,
    sums: ndarray,
    wanted: ndarray,
) -> list[ndarray]: ...

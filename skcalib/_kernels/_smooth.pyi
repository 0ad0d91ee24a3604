from numpy import ndarray

def linear_binning(
    proba: ndarray, events: ndarray, weights: ndarray | None, n_cells: int
) -> ndarray: ...
def lowess(
    x: ndarray, y: ndarray, mass: ndarray, centers: ndarray, span: float
) -> ndarray: ...

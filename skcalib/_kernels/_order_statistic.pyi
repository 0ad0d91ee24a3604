from numpy import ndarray

def select_from_runs(
    scores: ndarray,
    cumulative: ndarray,
    starts: ndarray,
    shifts: ndarray,
    scales: ndarray,
    needed: ndarray,
) -> ndarray: ...

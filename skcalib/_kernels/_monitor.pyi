from numpy import ndarray

def watch(
    proba: ndarray,
    events: ndarray,
    rows: ndarray,
    stakes: ndarray,
    unspent: ndarray,
    streams: ndarray,
    shares: ndarray,
    alternatives: ndarray,
    tolerance: float,
    state: ndarray,
    limits: ndarray,
    peaks: ndarray,
    window_bits: int,
) -> int: ...

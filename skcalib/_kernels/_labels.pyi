from numpy import dtype, ndarray

TYPES: frozenset[dtype]

def mark_greater_of_two(labels: ndarray) -> tuple[float, float, ndarray] | None: ...

from numpy import ndarray

def centered_logits(scores: ndarray, clip: float) -> ndarray: ...
def scaling_pass(
    x: ndarray,
    labels: ndarray,
    weights: ndarray | None,
    slope: ndarray,
    bias: ndarray,
    mixed: ndarray | None = None,
    curvature: bool = False,
) -> tuple[float, ndarray]: ...
def affine_softmax(x: ndarray, coef: ndarray, bias: ndarray) -> None: ...

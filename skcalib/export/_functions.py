"""The kernels that recalibrators use, as ONNX graphs."""

from collections.abc import Callable, Sequence

import numpy as np

from skcalib.export._graph import Tensor

Tables = Sequence[np.ndarray]  # one for each column


def sigmoid(x: Tensor) -> Tensor:
    """Return the logistic function. ONNX Runtime's own rounds small values to 0."""
    odds = (-abs(x)).exp()
    return (x < 0).choose(odds, 1) / (odds + 1)


def logit(proba: Tensor, clip: float) -> Tensor:
    """Return the log-odds of probabilities that are kept from 0 and 1."""
    return (proba.clip(clip, 1 - clip) / (1 - proba).clip(clip, 1 - clip)).log()


def normalized(x: Tensor) -> Tensor:
    """Divide each row by its sum."""
    return x / x.row_sum()


def softmax(logits: Tensor, slope: float = 1.0) -> Tensor:
    """Return the softmax of ``slope * logits``."""
    return normalized(((logits - logits.row_max()) * slope).exp())


def against_rest(logits: Tensor, n_classes: int) -> Tensor:
    """Return each class's log-odds, also where its softmax would round to 1."""
    graph, top = logits.graph, logits.row_max()
    positions = graph.constant(range(n_classes), np.int64)
    wins = graph.op("Equal", graph.op("ArgMax", logits, axis=1), positions)
    others = wins.choose(-np.inf, logits)
    terms = (others - others.row_max()).exp()
    rest, lead = terms.row_sum(), top - others.row_max()
    losing = logits - top - ((-lead).exp() * (rest - terms) + 1).log()
    return wins.choose(lead - rest.log(), losing)


def mix(before: Tensor, after: Tensor, share: float) -> Tensor:
    """Return what lies ``share`` of the way from one to the other."""
    return before * (1 - share) + after * share


def finder(x: Tensor, edges: Tables) -> Callable[[Tables], Tensor]:
    """Return what looks up the entry of x's bin. Bins are closed on the right."""
    graph, depth = x.graph, max(*map(len, edges), 1).bit_length()

    def stored(tables: Tables) -> Tensor:
        padded = np.full((len(tables), 1 << depth), np.inf)
        for row, table in zip(padded, tables, strict=True):
            row[: len(table)] = table
        return graph.constant(padded.ravel())

    # A binary search, unrolled, in all columns' edges laid end to end.
    at = graph.constant([np.arange(len(edges)) << depth], np.int64)
    all_edges = stored(edges)
    for step in 1 << np.arange(depth)[::-1]:
        edge = graph.op("Gather", all_edges, at + graph.constant(step - 1, np.int64))
        at = at + (edge < x).cast(np.int64) * graph.constant(step, np.int64)
    return lambda tables: graph.op("Gather", stored(tables), at)


def interpolate(x: Tensor, knots: Tables, heights: Tables) -> Tensor:
    """Interpolate linearly between knots, and hold the end heights beyond them."""
    find = finder(x, knots)
    x = x.clip([each[0] for each in knots], [each[-1] for each in knots])
    left, low = (find([np.r_[t[0], t] for t in each]) for each in (knots, heights))
    width = find([np.r_[1, np.diff(each), 1] for each in knots])
    rise = find([np.r_[0, np.diff(each), 0] for each in heights])
    return low + (x - left) / width * rise

"""The default's last fit for several classes: a bias for each, and a shrunk matrix."""

from dataclasses import replace

import numpy as np

from skcalib._inputs._predictions import proba_of_label
from skcalib._inputs._scores import Sample, Scores
from skcalib._kernels._scaling import affine_softmax, centered_logits
from skcalib.recalibration._fitting._affine import fit_affine, fit_with_priors
from skcalib.recalibration._fitting._affine_loss import AffineMap, row_slices
from skcalib.recalibration._fitting._shrinkage import (
    design_effect,
    held_out,
    mix,
    share_to_keep,
)

# Keeps the logarithm finite where a float32 probability has underflowed.
UNDERFLOW = 1e-37
# A matrix costs the square of this for each row.
_MOST_CLASSES = 100
# With more values, whatever is worth a move stands out from chance without folds.
_FEW_VALUES = 250_000


def fit_matrix_step(
    sample: Sample, folds: np.ndarray | None
) -> tuple[AffineMap, float, np.ndarray | None]:
    """Return a map of the centered log-probabilities, which overwrite the scores.

    With it come the share of its move to keep, and, if the folds have been used, each
    label's held-out probability after that move.
    """
    x, codes, weights = sample.scores.values, sample.codes, sample.weights
    n_classes, before, inflation = x.shape[1], proba_of_label(x, codes), 1.0
    if sample.groups is not None:
        residuals = x.copy()
        residuals[np.arange(len(sample)), codes] -= 1
        inflation = design_effect(residuals, sample)
    for rows in row_slices(*x.shape):
        x[rows] = centered_logits(x[rows], UNDERFLOW)
    last_block = "pairs" if n_classes <= _MOST_CLASSES else "bias"
    fitted, prior_std = fit_affine(
        x, codes, weights, 1.0, last_block=last_block, design_effect=inflation
    )
    if folds is None or last_block == "bias" or x.size > _FEW_VALUES:
        return fitted, 1.0, None
    # A block that does not stand out may still help. As in structured matrix scaling,
    # its prior narrows with its size. The folds shrink the fit again, so it is wide.
    block_sizes = np.array([1, 1, n_classes - 1]) * n_classes
    variances = np.maximum(2 * prior_std**2, 1 / block_sizes)

    def fit(rows: Sample) -> AffineMap:
        values = rows.scores.values
        return fit_with_priors(values, rows.codes, rows.weights, variances, inflation)

    def fit_and_predict(train: Sample, test: Sample) -> np.ndarray:
        slopes, pairs, bias = fit(train)
        affine_softmax(test.scores.values, np.diag(slopes) + pairs, bias)
        return test.scores.values

    sample = replace(sample, scores=Scores(x.astype(np.float64), is_logit=True))
    after = held_out(sample, folds, fit_and_predict)
    share = share_to_keep(sample, before, after)
    return fit(sample), share, None if after is None else mix(before, after, share)

"""Reproduce Kumar, Liang and Ma (2019), "Verified Uncertainty Calibration".

As in the paper, VGG-16's predictions for the CIFAR-10 test set stand for the
population. Samples are drawn from it with replacement, and the true error of a binned
model is its plug-in error on the population.
"""

import argparse

import numpy as np
from _reference import load_arrays

from skcalib.metrics import calibration_error
from skcalib.recalibration import HistogramBinning, PlattScaling, ScalingBinning


def squared_marginal_error(y, proba, debias=False):
    return calibration_error(
        y, proba, kind="marginal", strategy="distinct", debias=debias, squared=True
    )


def compare_binning(y, proba, n_bins, n_runs, rng):
    """Return the mean true error of histogram binning and of scaling-binning."""
    methods = [
        kind(n_bins, normalize=False) for kind in (HistogramBinning, ScalingBinning)
    ]
    errors = [
        [
            squared_marginal_error(y, method.fit(proba[rows], y[rows]).transform(proba))
            for method in methods
        ]
        for rows in rng.integers(len(y), size=(n_runs, 1_000))
    ]
    return np.mean(errors, axis=0)


def compare_estimators(y, proba, n_bins, n_runs, rng):
    """Return the mean squared error of the plug-in and of the debiased estimate."""
    misses = []
    for _ in range(n_runs):
        fit, rest = np.split(rng.permutation(len(y)), [2_000])
        binning = ScalingBinning(n_bins, normalize=False).fit(proba[fit], y[fit])
        labels, binned = y[rest], binning.transform(proba[rest])
        rows = rng.integers(len(rest), size=2_000)
        estimates = [
            squared_marginal_error(labels[rows], binned[rows], debias)
            for debias in (False, True)
        ]
        misses.append(np.subtract(estimates, squared_marginal_error(labels, binned)))
    return np.mean(np.square(misses), axis=0)


def error_against_bins(y, proba, bin_counts, n_runs, rng):
    """Return the plug-in and debiased errors of Platt-scaled top-label confidences."""
    right, confidence = proba.argmax(axis=1) == y, proba.max(axis=1)
    squares = []
    for _ in range(n_runs):
        fit, rest = np.split(rng.permutation(len(y)), [1_000])
        scaled = (
            PlattScaling().fit(confidence[fit], right[fit]).transform(confidence[rest])
        )
        squares.append(
            [
                [
                    calibration_error(
                        right[rest], scaled, n_bins=n_bins, debias=debias, squared=True
                    )
                    for debias in (False, True)
                ]
                for n_bins in bin_counts
            ]
        )
    return np.sqrt(np.mean(squares, axis=0).clip(0))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=100)
    n_runs = parser.parse_args().runs
    data = load_arrays("predictions/cifar10_vgg16.npz")
    y, proba, rng = data["labels"], data["probs"], np.random.default_rng(0)

    print("Squared marginal error after recalibrating on 1,000 rows")
    print(f"{'bins':>6}{'histogram':>12}{'scaling-binning':>18}{'change':>9}")
    for n_bins in 10, 30, 100:
        histogram, scaling = compare_binning(y, proba, n_bins, n_runs, rng)
        change = scaling / histogram - 1
        print(f"{n_bins:>6}{histogram:>12.5f}{scaling:>18.5f}{change:>9.0%}")

    print("\nMean squared error of the estimate, from 2,000 rows")
    print(f"{'bins':>6}{'plug-in':>12}{'debiased':>18}{'ratio':>9}")
    for n_bins in 10, 100:
        plug_in, debiased = compare_estimators(y, proba, n_bins, n_runs, rng)
        print(f"{n_bins:>6}{plug_in:>12.2e}{debiased:>18.2e}{plug_in / debiased:>9.1f}")

    print("\nMeasured top-label l2 error of Platt scaling, on 9,000 rows")
    print(f"{'bins':>6}{'plug-in':>12}{'debiased':>18}")
    bin_counts = [2, 4, 8, 16, 32, 64, 128]
    errors = error_against_bins(y, proba, bin_counts, n_runs, rng)
    for n_bins, (plug_in, debiased) in zip(bin_counts, errors, strict=True):
        print(f"{n_bins:>6}{plug_in:>12.4f}{debiased:>18.4f}")


if __name__ == "__main__":
    main()

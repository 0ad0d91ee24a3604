"""Seven kinds of network under dataset shift, after Ovadia et al. (2019).

Trains and scores on digits, newsgroup posts and hospital stays, saves the results in
build/dataset_shift, prints the tables of doc/results/dataset_shift.rst and draws its
figures. With --draw-only it starts from the saved results.
"""

import argparse
import time
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from _shift_figures import draw_figures
from _shift_tables import print_tables
from _shift_tasks import TASKS
from joblib import Parallel, delayed
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.metrics import brier_score_loss, log_loss
from sklearn.pipeline import make_pipeline

from skcalib.ensemble import EnsembleClassifier
from skcalib.metrics import expected_calibration_error
from skcalib.neural_network import NeuralClassifier
from skcalib.recalibration import RecalibratedClassifier, TemperatureScaling
from skcalib.shift import shift_curve

ROOT = Path(__file__).parents[2]
METRICS = ["accuracy", "brier_score", "log_loss", "expected_calibration_error"]
ENSEMBLE_SIZE, N_DRAWS, DROPOUT_RATE, KL_WEIGHTS = 10, 16, 0.2, (1, 0.1)


def fit_methods(task, seed):
    """Return the seven fitted methods, which take encoded rows."""
    X, X_validation = map(task.encoder.transform, (task.train.X, task.validation.X))
    y_validation = task.validation.y
    network = NeuralClassifier(
        partial(task.network, 0),
        n_members=N_DRAWS,
        dropout_rate=DROPOUT_RATE,
        **task.training,
    )
    ensemble = EnsembleClassifier(network, n_members=ENSEMBLE_SIZE, random_state=seed)
    plain = ensemble.fit(X, task.train.y, groups=task.train.groups).estimators_[0]

    # With the plain network's seed, the last-layer methods get its other layers.
    def variant(**changes):
        model = clone(plain).set_params(**changes)
        return model.fit(X, task.train.y, groups=task.train.groups)

    # Noise in the weights slows learning.
    longer = 2 * plain.max_epochs
    posteriors = (
        variant(inference="svi", kl_weight=weight, max_epochs=longer)
        for weight in KL_WEIGHTS
    )
    scaled = RecalibratedClassifier(FrozenEstimator(plain), TemperatureScaling())
    return {
        "Plain": plain,
        "Temperature": scaled.fit(X_validation, y_validation),
        "Dropout": variant(
            inference="dropout", module=partial(task.network, DROPOUT_RATE)
        ),
        "Ensemble": ensemble,
        "SVI": min(
            posteriors,
            key=lambda model: log_loss(y_validation, model.predict_proba(X_validation)),
        ),
        "Last-layer dropout": variant(inference="dropout", last_layer=True),
        "Last-layer SVI": variant(inference="svi", last_layer=True, kl_weight=1),
    }


def score_sizes(members, y):
    """Score ensembles of each size, as the mean over runs of neighbouring members."""
    rows = []
    for size, first in product(range(1, len(members) + 1), range(len(members))):
        proba = np.roll(members, first, axis=0)[:size].mean(axis=0)
        rows.append(
            {
                "size": size,
                "brier_score": brier_score_loss(y, proba),
                "log_loss": log_loss(y, proba),
                "expected_calibration_error": expected_calibration_error(y, proba),
            }
        )
    return pd.DataFrame(rows).groupby("size").mean()


def run(name, seed, folder):
    start = time.process_time()
    task = TASKS[name](seed)
    methods = fit_methods(task, seed)
    encoder = FrozenEstimator(task.encoder)
    pipelines = {key: make_pipeline(encoder, model) for key, model in methods.items()}
    curves = [
        shift_curve(
            pipelines,
            task.test.X,
            task.test.y,
            shifts,
            intensities=intensities,
            metrics=METRICS + task.extra_metrics,
            random_state=seed,
        )
        for shifts, intensities in task.curves
    ]
    sets = {"test": task.test.X, "shifted": task.shifted, "foreign": task.foreign}
    sets = {key: encoder.transform(X) for key, X in sets.items() if X is not None}
    sizes = {
        key: score_sizes(methods["Ensemble"].predict_members(sets[key]), task.test.y)
        for key in ("test", "shifted")
    }
    result = {
        "curves": pd.concat(map(pd.DataFrame, curves)),
        "sizes": pd.concat(sizes, names=["rows"]).reset_index(),
        "column": np.searchsorted(methods["Plain"].classes_, task.test.y),
        "proba": {
            method: {key: model.predict_proba(X) for key, X in sets.items()}
            for method, model in methods.items()
        },
        "kl_weight": methods["SVI"].kl_weight,
        "temperature": methods["Temperature"].recalibrator_.temperature_,
        "cpu_seconds": time.process_time() - start,
    }
    pd.to_pickle(result, folder / f"{name}_{seed}.pickle")
    print(f"{name}, seed {seed}: {result['cpu_seconds']:.0f} s of CPU", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draw-only", action="store_true")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--n-jobs", type=int, default=2)
    parser.add_argument("--results", type=Path, default=ROOT / "build/dataset_shift")
    parser.add_argument("--figures", type=Path, default=ROOT / "doc/results")
    options = parser.parse_args()
    seeds, folder = range(options.seeds), options.results
    if not options.draw_only:
        folder.mkdir(parents=True, exist_ok=True)
        Parallel(options.n_jobs)(
            delayed(run)(name, seed, folder) for name, seed in product(TASKS, seeds)
        )
    results = {
        name: [pd.read_pickle(folder / f"{name}_{seed}.pickle") for seed in seeds]
        for name in TASKS
    }
    print_tables(results)
    draw_figures(results, options.figures)


if __name__ == "__main__":
    main()

"""Uncertainty of networks on pulse waves, for patients they have never seen.

Prints the tables of doc/results/wearable_ppg.rst and draws its figures. Predictions
and scores are saved, so that --draw-only needs no training.
"""

import argparse
import time
from pathlib import Path

import pandas as pd
from joblib import Parallel, delayed

ROOT = Path(__file__).parents[2]
EPOCHS = {"af": 6, "sbp": 20, "dbp": 20}


def predict(task, seed, folder):
    from _ppg_tasks import fibrillation, pressure

    start = time.process_time()
    if task == "af":
        run = fibrillation(seed, EPOCHS[task])
    else:
        run = pressure(task, seed, EPOCHS[task])
    run["cpu_seconds"] = time.process_time() - start
    pd.to_pickle(run, folder / f"{task}_{seed}.pickle")
    print(f"{task}, seed {seed}: {run['cpu_seconds']:.0f} s of CPU", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draw-only", action="store_true")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--n-jobs", type=int, default=2)
    parser.add_argument("--results", type=Path, default=ROOT / "build/wearable_ppg")
    parser.add_argument("--figures", type=Path, default=ROOT / "doc/results")
    options = parser.parse_args()
    seeds, folder = range(options.seeds), options.results
    if not options.draw_only:
        folder.mkdir(parents=True, exist_ok=True)
        Parallel(options.n_jobs)(
            delayed(predict)(task, seed, folder) for task in EPOCHS for seed in seeds
        )
    runs = {
        task: [pd.read_pickle(folder / f"{task}_{seed}.pickle") for seed in seeds]
        for task in EPOCHS
    }
    from _ppg_figures import draw_figures
    from _ppg_scores import print_tables, score

    if not options.draw_only:
        pd.to_pickle(score(runs), folder / "scores.pickle")
    scores = pd.read_pickle(folder / "scores.pickle")
    print_tables(scores)
    draw_figures(runs, scores, options.figures)


if __name__ == "__main__":
    main()

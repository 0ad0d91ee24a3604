"""Seeded cases: one public call on disguised or spoiled data."""

import itertools
import signal
import sys
import time
import traceback
import warnings
from collections import Counter

import numpy as np

from tests.fuzz import disguises
from tests.fuzz.public import CALLS, make_data

# Around the kernels' lanes and blocks, and past the size that is cut into chunks.
N_ROWS = [1, 2, 3, 7, 31, 32, 33, 63, 64, 65, 129, 511, 512, 513, 2049]
MANY_ROWS = 66_000
N_BINS = [1, 2, 3, 15, 64, 257, 10_001, 2**31, 2**64]
OPTIONS = {
    "input_type": ["proba", "logit"],
    "strategy": ["quantile", "uniform", "distinct"],
    "kind": ["auto", "auto", "top-label", "marginal"],
}
# Random bytes as labels make hundreds of classes, which a few fits take minutes for.
SECONDS_PER_CASE = 20
NAMES = sorted(CALLS)


def draw_data(name, rng):
    is_quick = name.startswith("metrics") or name.endswith(("Scaling", "Calibration"))
    n_rows = MANY_ROWS if is_quick and rng.random() < 0.02 else rng.choice(N_ROWS)
    n_classes = rng.choice([2, 2, 2, 3, 5, 33, 65] if n_rows < 600 else [2, 3])
    data = make_data(n_rows, n_classes if is_quick else min(n_classes, 5), rng)
    for key in [key for key in data if key not in ("classes", "n_bins", "options")]:
        array = disguises.retyped(data[key], rng) if rng.random() < 0.6 else data[key]
        if rng.random() < 0.15:
            array = disguises.spoiled(array, rng)
        if rng.random() < 0.8:
            array = rng.choice(disguises.LAYOUTS + disguises.CONTAINERS)(array, rng)
        data[key] = array
    for key in "sample_weight", "groups":
        data[key] = data[key] if rng.random() < 0.5 else None
    data["n_bins"] = N_BINS[rng.integers(len(N_BINS))]
    data["options"] = {key: str(rng.choice(OPTIONS[key])) for key in OPTIONS}
    return data


def run_case(seed):
    """Return whether the call answered. Any error but a refusal is raised."""
    name = NAMES[seed % len(NAMES)]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        data = draw_data(name, np.random.default_rng(seed))
        try:
            CALLS[name](data)
        except np.linalg.LinAlgError:
            raise
        except (ValueError, TypeError):
            return False
    return True


def give_up(*_):
    raise TimeoutError


def main(first_seed, minutes):
    signal.signal(signal.SIGALRM, give_up)
    tally, start = Counter(), time.monotonic()
    for seed in itertools.count(first_seed):
        if time.monotonic() - start > 60 * minutes:
            break
        if seed % 1_000 == 0:
            print(f"seed {seed}: {dict(tally)}")
        try:
            signal.alarm(SECONDS_PER_CASE)
            tally["answered" if run_case(seed) else "refused"] += 1
        except TimeoutError:
            tally["given up"] += 1
            print(f"Gave up on seed {seed}, in {NAMES[seed % len(NAMES)]}")
        except Exception:
            tally["findings"] += 1
            print(f"FINDING at seed {seed}, in {NAMES[seed % len(NAMES)]}")
            traceback.print_exc(limit=-3)
    signal.alarm(0)
    print(f"{minutes:g} minutes, {time.process_time():.0f} CPU seconds: {dict(tally)}")
    return bool(tally["findings"])


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]), float(sys.argv[2])))

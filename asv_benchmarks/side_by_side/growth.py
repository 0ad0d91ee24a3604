"""Run each asv benchmark at its usual size and at ten times that, and compare.

A benchmark's first parameter is its size, and its two largest are compared.
"""

import argparse
import functools
import importlib
import itertools
import math
import pkgutil

from asv_benchmarks import benchmarks
from asv_benchmarks.side_by_side._measure import best_seconds, peak_megabytes
from asv_benchmarks.side_by_side._table import Table

# Ten times the rows no longer fit the cache that held the usual size.
CACHE_ALLOWANCE = 2


def cases():
    """Yield each benchmark's class, timed method, sizes and other parameters."""
    for module in pkgutil.iter_modules(benchmarks.__path__):
        loaded = importlib.import_module(f"{benchmarks.__name__}.{module.name}")
        for name, suite in vars(loaded).items():
            if name.startswith("_") or not hasattr(suite, "param_names"):
                continue
            nested = isinstance(suite.params[0], list | tuple)
            sizes, *others = suite.params if nested else [suite.params]
            for method in [m for m in dir(suite) if m.startswith("time_")]:
                for options in itertools.product(*others):
                    yield suite, method, sizes, options


def measure(suite, method, size, options):
    benchmark = suite()
    benchmark.setup(size, *options)
    call = functools.partial(getattr(benchmark, method), size, *options)
    seconds, megabytes = best_seconds(call, budget=0.3), peak_megabytes(call)
    if hasattr(benchmark, "teardown"):
        benchmark.teardown(size, *options)
    return seconds, megabytes


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help="run only the cases with such a name")
    words = parser.parse_args().words or [""]
    table = Table(
        {"Case": "<60", "Size": ">9", "ms": ">8"}
        | {"Time's growth": ">13", "Memory's growth": ">15", "n log n": ">7"}
    )
    for suite, method, (*_, small, large), options in cases():
        module, job = suite.__module__.split(".")[-1], method.removeprefix("time_")
        name = " ".join([f"{module}.{suite.__name__}.{job}", *map(str, options)])
        if not any(word in name for word in words):
            continue
        before, after = (measure(suite, method, n, options) for n in (small, large))
        time, memory = (b / a for a, b in zip(before, after, strict=True))
        limit = large * math.log(large) / (small * math.log(small))
        figures = (f"{figure:.1f}" for figure in (after[0] * 1e3, time, memory, limit))
        met = max(time, memory) <= CACHE_ALLOWANCE * limit
        table.row(name, f"{large:,}", *figures, met=met)
    return table.status


if __name__ == "__main__":
    raise SystemExit(main())

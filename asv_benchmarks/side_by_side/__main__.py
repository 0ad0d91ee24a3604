"""Print the table of ratios: python -m asv_benchmarks.side_by_side [WORD ...]."""

import argparse
from fractions import Fraction
from importlib.metadata import version

from cpuinfo import get_cpu_info

from asv_benchmarks.side_by_side import _censored, _search  # noqa: F401 - their jobs
from asv_benchmarks.side_by_side._jobs import JOBS
from asv_benchmarks.side_by_side._measure import best_seconds, peak_megabytes
from asv_benchmarks.side_by_side._table import Table
from skcalib._kernels._threads import available_threads

PACKAGES = [
    *("numpy", "scikit-learn", "scikit-survival", "mapie"),
    *("relplot", "uncertainty-calibration", "probmetrics", "venn-abers"),
]
VECTORS = {"avx512f": "AVX-512", "avx2": "AVX2", "asimd": "Neon"}


def machine():
    """Return a sentence that names the processor, the threads and the peers."""
    cpu = get_cpu_info()
    # A virtual machine's name for its processor may leave out the generation.
    details = [f"{key} {cpu[key]}" for key in ("family", "model") if key in cpu]
    details += [name for flag, name in VECTORS.items() if flag in cpu.get("flags", [])]
    return (
        f"Processor: {cpu.get('brand_raw', cpu['arch'])} ({', '.join(details)}). "
        f"Threads: {available_threads()}. "
        f"Versions: {', '.join(f'{name} {version(name)}' for name in PACKAGES)}."
    )


def report(table, title, job):
    """Print one line per peer, and return the job's remarks."""
    ours = best_seconds(job.ours)
    read = best_seconds(lambda: [array.max() for array in job.inputs], budget=0.2)
    own = [title, f"{ours * 1e3:,.2f}", f"{ours / read:,.1f}"]
    own.append(f"{peak_megabytes(job.ours):.1f}")
    for peer in job.peers:
        theirs = best_seconds(peer.call)
        ratio = f"{theirs / ours:,.1f}" if peer.target >= 10 else f"{theirs / ours:.2f}"
        if isinstance(peer.target, Fraction):
            ratio = f"1/{ours / theirs:.1f}"
        figures = f"{theirs * 1e3:,.2f}", ratio, peer.target
        table.row(*own, peer.name, *figures, met=theirs / ours >= peer.target)
        own = ["the same", "", "", ""]
    return [f"{title}: {job.remark()}."] if job.remark else []


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help="run only the jobs with such a title")
    words = parser.parse_args().words or [""]
    print(machine())
    table = Table(
        {"Job": "<50", "ms": ">9", "Reads": ">11", "MB": ">6", "Peer": "<30"}
        | {"Peer's ms": ">9", "Ratio": ">7", "Target": ">6"}
    )
    remarks = []
    for title, build in JOBS.items():
        if any(word in title for word in words):
            remarks += report(table, title, build())
    for remark in remarks:
        print(remark[0].upper() + remark[1:])
    return table.status


if __name__ == "__main__":
    raise SystemExit(main())

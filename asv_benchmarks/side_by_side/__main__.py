"""Print the table of ratios: python -m asv_benchmarks.side_by_side [WORD ...]."""

import argparse
from importlib.metadata import version

import joblib

from asv_benchmarks.side_by_side import _censored, _search  # noqa: F401 - their jobs
from asv_benchmarks.side_by_side._jobs import JOBS
from asv_benchmarks.side_by_side._measure import best_seconds, peak_megabytes

PACKAGES = [
    *("skcalib", "numpy", "scikit-learn", "mapie"),
    *("relplot", "uncertainty-calibration", "probmetrics", "venn-abers"),
]
ROW = "{:<48}{:>9}{:>7}{:>7}  {:<30}{:>10}{:>8}{:>7} {}"


def report(title, job):
    """Print one line per peer, and return whether every target is met."""
    ours = best_seconds(job.ours)
    read = best_seconds(lambda: [array.max() for array in job.inputs], budget=0.2)
    own = [title, f"{ours * 1e3:.2f}", f"{ours / read:.1f}"]
    own.append(f"{peak_megabytes(job.ours):.1f}")
    met = []
    for peer in job.peers:
        theirs = best_seconds(peer.call)
        met.append(theirs / ours >= peer.target)
        figures = f"{theirs * 1e3:.2f}", f"{theirs / ours:.2f}", peer.target
        line = ROW.format(*own, peer.name, *figures, "" if met[-1] else "MISSED")
        print(line.rstrip(), flush=True)
        own = [""] * len(own)
    if job.remark:
        print(f"  {job.remark()}")
    return all(met)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help="run only the jobs with such a title")
    words = parser.parse_args().words or [""]
    print(
        f"{joblib.cpu_count()} cores;", ", ".join(f"{p} {version(p)}" for p in PACKAGES)
    )
    header = "job", "ms", "reads", "MB", "peer", "ms", "ratio", "target", ""
    print(ROW.format(*header).rstrip())
    met = [
        report(title, build())
        for title, build in JOBS.items()
        if any(word in title for word in words)
    ]
    return 0 if all(met) else 1


if __name__ == "__main__":
    raise SystemExit(main())

"""Parse the command line, and run one command."""

import argparse
from collections.abc import Sequence

from skcalib import __version__


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit status."""
    parser = argparse.ArgumentParser(
        prog="skcalib",
        description="Measure, prove and repair the calibration of predictions.",
    )
    parser.add_argument("--version", action="version", version=f"skcalib {__version__}")
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser(
        "demo", help="train, recalibrate and score a model on real data"
    )
    parser.parse_args(argv)

    # Imported late, so that --help does not wait for scikit-learn.
    from skcalib.cli._demo import run_demo

    run_demo()
    return 0

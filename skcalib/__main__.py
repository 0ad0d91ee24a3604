"""Run the command line as ``python -m skcalib``."""

from skcalib.cli import main

if __name__ == "__main__":
    raise SystemExit(main())

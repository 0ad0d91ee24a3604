"""The ``skcalib`` command. It has no Python API."""

from skcalib.cli._main import main  # noqa: F401

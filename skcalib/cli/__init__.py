"""The ``skcalib`` command."""

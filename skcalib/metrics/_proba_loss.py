"""Pickled scorers of the first release name this function, and no longer call it."""

from skcalib._measures._scoring import score_responses as proba_loss  # noqa: F401

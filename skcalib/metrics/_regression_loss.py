"""Pickled scorers of the first release name these, and no longer call them."""

from skcalib._measures._scoring import score_responses

std_loss = interval_loss = set_loss = score_responses

"""From follow-up to weights and pseudo-values, which stand in for outcomes."""

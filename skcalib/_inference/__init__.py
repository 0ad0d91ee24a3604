"""From influences and a design, of weights and groups, to intervals and tests."""

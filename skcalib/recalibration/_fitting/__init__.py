"""The fits behind the recalibrators, on checked arrays."""

"""The sections that appear only when they are asked for."""

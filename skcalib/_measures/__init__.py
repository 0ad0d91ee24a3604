"""Each measure, once: its value, its rows' influences, its name, ideal and label."""

"""From a cohort to its summary, for whichever kind of outcome."""

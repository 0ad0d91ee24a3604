"""From a summary to words, tables and figures, as HTML, text or JSON."""

"""Users' names on a figure: never mathtext, and never longer than there is room for."""

import textwrap
import unicodedata
from typing import Any

# Keywords under which matplotlib shows a text as it is written.
LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}
_ZERO_WIDTH_SPACE = "\u200b"


def fit_text(name: Any, width: int = 30, max_lines: int = 2) -> str:
    """Return a name in a few short lines. A long one loses its middle."""
    # Control characters have no glyph, and most would make an SVG file invalid.
    shown = (" " if unicodedata.category(c) in ("Cc", "Cs") else c for c in str(name))
    text = " ".join("".join(shown).split())
    lines = textwrap.wrap(text, width)
    if len(lines) > max_lines:
        # Names of related models tend to differ at their ends.
        lines[max_lines - 1 :] = ["…" + text[1 - width :].lstrip()]
    return "\n".join(lines) or "(blank)"


def as_label(text: str) -> str:
    """Return an artist's label that shows as ``text`` in any later ``ax.legend()``."""
    hidden = text.startswith("_")
    return _ZERO_WIDTH_SPACE * hidden + text.replace("$", r"\$")


def from_label(label: str) -> str:
    """Return the text that ``as_label`` was given."""
    return label.removeprefix(_ZERO_WIDTH_SPACE).replace(r"\$", "$")

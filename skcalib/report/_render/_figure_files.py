"""The report's figures as files for a journal."""

import io
import math
import textwrap
import warnings
from collections.abc import Iterator

from skcalib.report._render._figures import Figure
from skcalib.report._render._svg import own_style

# Without a date, the same report always gives the same bytes.
FORMATS: dict[str, dict[str, None]] = {
    "pdf": {"CreationDate": None},
    "svg": {"Date": None},
    "png": {},
}
_DOTS_PER_INCH = 300
_COLUMNS = {"pair": 2, "grid": 3}
_TITLE_INCHES, _LETTERS_PER_INCH = 0.3, 10
_USERS_OWN = ("font.family", "font.sans-serif", "font.serif")


def figure_files(
    figures: dict[str, list[Figure]], format: str
) -> Iterator[tuple[str, bytes]]:
    """Yield each figure's name and content. No name holds a user's text."""
    for key, own in figures.items():
        for number, figure in enumerate(own, 1):
            name = f"{key}-{number}" if len(own) > 1 else key
            yield f"{name}.{format}", _drawn(figure, format)


def _drawn(figure: Figure, format: str) -> bytes:
    import matplotlib.figure

    panels, stream = figure.panels, io.BytesIO()
    n_columns = min(_COLUMNS.get(figure.layout, 1), len(panels))
    n_rows = math.ceil(len(panels) / n_columns)
    width, height = panels[0].size
    height += _TITLE_INCHES * bool(panels[0].title)
    with own_style("figure", _USERS_OWN), warnings.catch_warnings():
        if format == "svg":  # whose viewer finds the glyphs
            warnings.filterwarnings("ignore", "Glyph .* missing from")
        size = width * n_columns, height * n_rows
        canvas = matplotlib.figure.Figure(figsize=size, layout="constrained")
        places = canvas.subfigures(n_rows, n_columns, squeeze=False).flat
        for place, panel in zip(places, panels, strict=False):
            display = panel.draw(place.add_subplot())
            if panel.title:
                title = textwrap.fill(panel.title, int(width * _LETTERS_PER_INCH))
                style = {"fontsize": "medium", "fontweight": "bold", "ha": "left"}
                place.suptitle(title, x=0.02, parse_math=False, **style)
        canvas.set_figheight(getattr(display, "height_", height) * n_rows)
        metadata = FORMATS[format]
        canvas.savefig(stream, format=format, dpi=_DOTS_PER_INCH, metadata=metadata)
    return stream.getvalue()

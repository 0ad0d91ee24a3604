"""A Display as SVG that can stand inside a page beside others."""

import io
import re
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from skcalib._kernels._threads import process_lock
from skcalib.report._render._phrases import DIRECTION_MARKS

_STYLE = {
    # Text stays text: it can be searched, and the browser has every script's glyphs.
    "svg.fonttype": "none",
    "pdf.fonttype": 42,
    "font.size": 10.5,
    "figure.facecolor": "white",
}
_NO_METADATA = dict.fromkeys(("Creator", "Date", "Format", "Type"))
_FONTS = re.compile(r"'DejaVu Sans'[^;\"<>]*sans-serif")


def draw_svg(draw: Callable[[Any], Any], size: tuple[float, float], salt: str) -> str:
    """Draw on a new Axes, whatever the user's style, and without pyplot's state.

    ``salt`` keeps the ids apart from those of the page's other figures.
    """
    from matplotlib.figure import Figure

    with own_style(salt), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        warnings.filterwarnings("ignore", "Matplotlib currently does not support")
        figure = Figure(figsize=size, layout="constrained")
        display = draw(figure.add_subplot())
        figure.set_figheight(getattr(display, "height_", size[1]))
        text = io.StringIO()
        figure.savefig(text, format="svg", metadata=_NO_METADATA)
    return _for_inline_use(text.getvalue())


@contextmanager
def own_style(salt: str, kept: tuple[str, ...] = ()) -> Iterator[None]:
    """Borrow matplotlib's settings, which are global, for one thread at a time.

    Those named in ``kept`` stay the user's.
    ``rc_context`` would also undo what another thread sets in the meantime.
    """
    import matplotlib

    settings: Any = matplotlib.rcParams
    defaults: Any = matplotlib.rcParamsDefault
    with process_lock("settings"):
        wanted = {k: v for k, v in defaults.items() if k not in ("backend", *kept)}
        wanted |= _STYLE | {"svg.hashsalt": salt}
        before = {k: settings[k] for k, v in wanted.items() if settings[k] != v}
        settings.update({k: wanted[k] for k in before})
        try:
            yield
        finally:
            settings.update(before)


def _for_inline_use(svg: str) -> str:
    # A user's text has its "<" escaped, so no pattern here can match inside it.
    opening = re.search(r'<svg [^>]*(viewBox="[^"]*")[^>]*>', svg)
    assert opening is not None
    body = re.sub(r"<style.*?</style>", "", svg[opening.end() :], flags=re.DOTALL)
    body = re.sub(r'<g id="[^"]*"', "<g", body)
    body = re.sub(r"<text [^>]*>", lambda tag: _FONTS.sub("var(--sans)", tag[0]), body)
    body = body.translate(dict.fromkeys(map(ord, DIRECTION_MARKS), " "))
    return f'<svg {opening[1]} aria-hidden="true">' + re.sub(r"\n\s*", "\n", body)

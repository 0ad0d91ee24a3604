"""The report as one page that needs no script and no other file."""

import html
from itertools import count

from skcalib._inputs._extras import require_extra
from skcalib.report._outcome import Outcome
from skcalib.report._render._document import compose
from skcalib.report._render._figures import figures_of
from skcalib.report._render._phrases import printable
from skcalib.report._render._svg import draw_svg
from skcalib.report._summary import Summary


def render_html(summary: Summary, outcome: Outcome) -> str:
    """Return the page. The template escapes everything but the drawings."""
    require_extra("report", "matplotlib", "jinja2")
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("skcalib.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["printable"] = printable
    numbers = count()
    environment.filters["svg"] = lambda panel: draw_svg(
        panel.draw, panel.size, f"panel {next(numbers)}"
    )
    template = environment.get_template("report.html")
    figures = figures_of(summary, outcome)
    return template.render(document=compose(summary, outcome), figures=figures)


def in_frame(page: str) -> str:
    """Return a page inside a frame, so that it and a notebook keep their own styles."""
    return (
        '<iframe title="Calibration report" sandbox="" '
        'style="width: 100%; height: 46em; border: 1px solid #ccc; resize: vertical" '
        f'srcdoc="{html.escape(page)}"></iframe>'
    )

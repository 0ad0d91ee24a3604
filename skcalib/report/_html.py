"""The report as one page that needs no script and no other file."""

import html

from skcalib._inputs._extras import require_extra
from skcalib.report._document import compose
from skcalib.report._figures import draw_figures
from skcalib.report._phrases import printable
from skcalib.report._summary import Summary


def render_html(summary: Summary) -> str:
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
    template = environment.get_template("report.html")
    return template.render(document=compose(summary), figures=draw_figures(summary))


def in_frame(page: str) -> str:
    """Return a page inside a frame, so that it and a notebook keep their own styles."""
    return (
        '<iframe title="Calibration report" sandbox="" '
        'style="width: 100%; height: 46em; border: 1px solid #ccc; resize: vertical" '
        f'srcdoc="{html.escape(page)}"></iframe>'
    )

"""The report that users hold."""

import os

from skcalib._files import write_text
from skcalib.report._outcome import Outcome
from skcalib.report._outcomes import outcome_of
from skcalib.report._render._document import compose
from skcalib.report._render._html import in_frame, render_html
from skcalib.report._render._json import render_json
from skcalib.report._render._text import render_text
from skcalib.report._summary import Summary

_Path = str | os.PathLike[str] | None


class CalibrationReport:
    """A finished analysis, to be rendered as a page, as JSON or as text.

    :func:`calibration_report` and :func:`regression_report` make one. It holds no rows
    of the data. A notebook shows it as the page, and ``print`` as text.

    Parameters
    ----------
    summary : object
        What those functions found. Its form is private.

    Examples
    --------
    >>> import json
    >>> from skcalib.report import calibration_report
    >>> report = calibration_report([0, 0, 1, 1], [0.1, 0.6, 0.4, 0.9])
    >>> json.loads(report.to_json())["models"]["model"]["roc_auc_score"]
    {'value': 0.75, 'low': None, 'high': None, 'reason': 'No interval: one needs ...'}
    """

    def __init__(self, summary: Summary) -> None:
        self._summary = summary

    @property
    def _outcome(self) -> Outcome:
        return outcome_of(self._summary.study)

    def to_html(self, path: _Path = None) -> str:
        """Render one self-contained page, which needs no JavaScript and prints well.

        Parameters
        ----------
        path : str or path-like, default=None
            A file to write it to as well. The file appears whole or not at all.

        Returns
        -------
        str
            The page.

        Raises
        ------
        ImportError
            If matplotlib or jinja2, from the ``report`` extra, is missing.
        """
        return _deliver(render_html(self._summary, self._outcome), path)

    def to_json(self, path: _Path = None) -> str:
        """Render strict JSON, with the measures under ``["models"][name][metric]``.

        Parameters
        ----------
        path : str or path-like, default=None
            A file to write it to as well. The file appears whole or not at all.

        Returns
        -------
        str
            The JSON. A number that cannot be computed is null, beside a ``"reason"``.
        """
        return _deliver(render_json(self._summary, self._outcome), path)

    def to_text(self) -> str:
        """Render everything but the figures for a terminal.

        Returns
        -------
        str
            The text.
        """
        return render_text(compose(self._summary, self._outcome))

    def __repr__(self) -> str:
        return self.to_text().rstrip()

    def _repr_html_(self) -> str | None:
        try:
            return in_frame(self.to_html())
        except ImportError:
            return None  # the notebook then shows the text


def _deliver(text: str, path: _Path) -> str:
    if path is not None:
        write_text(path, text)
    return text

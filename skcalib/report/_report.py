"""The report that users hold."""

import os
from pathlib import Path
from typing import Any

from skcalib._files import replacing, write_text
from skcalib._inputs._extras import require_extra
from skcalib._inputs._options import check_choice, check_flag
from skcalib.report._outcome import Outcome
from skcalib.report._outcomes import outcome_of
from skcalib.report._render._document import compose, whole_tables
from skcalib.report._render._figure_files import FORMATS, figure_files
from skcalib.report._render._figures import figures_of
from skcalib.report._render._html import in_frame, render_html
from skcalib.report._render._json import render_json
from skcalib.report._render._sheets import Sheet, as_frames, as_workbook, sheets_of
from skcalib.report._render._text import render_text
from skcalib.report._summary import Summary

_Path = str | os.PathLike[str] | None


class CalibrationReport:
    """A finished analysis, to be rendered as a page, as JSON, as text or in parts.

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

    def to_frames(
        self, *, formatted: bool = False, library: str = "pandas"
    ) -> dict[str, Any]:
        """Return the tables as data frames, each with all its rows and columns.

        Parameters
        ----------
        formatted : bool, default=False
            Whether a cell is its text on the page, as in ``"0.82 (0.67 to 0.98)"``.
            Otherwise numbers are unrounded, with columns for "low" and "high".
        library : {"pandas", "polars"}, default="pandas"
            Whose data frames they are.

        Returns
        -------
        dict of data frames
            By name, such as "data", "performance" and "subgroups". A column "Notes"
            holds the footnotes of a table that has any.

        Examples
        --------
        >>> from skcalib.report import calibration_report
        >>> report = calibration_report([0, 0, 1, 1], {"risk": [0.1, 0.6, 0.4, 0.9]})
        >>> report.to_frames()["performance"].loc[0, ["Measure", "risk"]].tolist()
        ['AUC', ...0.75...]
        """
        return as_frames(self._sheets(formatted), library)

    def to_excel(
        self, path: str | os.PathLike[str], *, formatted: bool = False
    ) -> None:
        """Write the tables of :meth:`to_frames` and their captions to one workbook.

        Names stay text: none becomes a formula, a link, a date or a number.

        Parameters
        ----------
        path : str or path-like
            The .xlsx file to write. It appears whole or not at all.
        formatted : bool, default=False
            As in :meth:`to_frames`.
        """
        _write_bytes(path, as_workbook(self._sheets(formatted)))

    def save_figures(
        self, folder: str | os.PathLike[str], *, format: str = "pdf"
    ) -> list[Path]:
        """Write each figure to a file named after its section, in matplotlib's font.

        Parameters
        ----------
        folder : str or path-like
            Where to write. It is made if need be. Files of these names are replaced.
        format : {"pdf", "svg", "png"}, default="pdf"
            PDF and SVG keep their text editable. PNG has 300 dots per inch.

        Returns
        -------
        list of pathlib.Path
            The files, such as ``calibration.pdf``.
        """
        check_choice(format, "format", tuple(FORMATS))
        require_extra("report", "matplotlib")
        files = dict(figure_files(figures_of(self._summary, self._outcome), format))
        Path(folder).mkdir(parents=True, exist_ok=True)
        for name, content in files.items():
            _write_bytes(Path(folder, name), content)
        return [Path(folder, name) for name in files]

    def _sheets(self, formatted: bool) -> dict[str, Sheet]:
        tables = whole_tables(self._summary, self._outcome)
        return sheets_of(tables, check_flag(formatted, "formatted"))

    def __repr__(self) -> str:
        return self.to_text().rstrip()

    def _repr_html_(self) -> str | None:
        try:
            return in_frame(self.to_html())
        except ImportError:
            return None  # the notebook then shows the text


def _write_bytes(path: str | os.PathLike[str], content: bytes) -> None:
    with replacing(path) as temporary:
        temporary.write_bytes(content)


def _deliver(text: str, path: _Path) -> str:
    if path is not None:
        write_text(path, text)
    return text

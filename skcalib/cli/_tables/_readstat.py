"""Stata, SPSS and SAS files, which pyreadstat reads."""

import re
from collections.abc import Iterator, Sequence
from typing import Any, BinaryIO

import polars as pl

from skcalib._inputs._extras import require_extra
from skcalib.cli import _limits
from skcalib.cli._tables._frames import Frame, as_text
from skcalib.cli._tables._source import Cells, spelled
from skcalib.cli._tables._words import listed

_STARTS = {
    "dta": rb"<stata_dta>|[\x66-\x73][\x01\x02]\x01",
    "sav": rb"\$FL[23]@\(#\)",
    "sas7bdat": rb"\0{12}\xc2\xea\x81\x60",
    "xport": rb"HEADER RECORD\*{7}LIB",
}
# pyreadstat would wrap these around at midnight.
_DURATION = re.compile(r"([DM]?TIME|HHMM|MMSS)(?![A-Z])")
_STATA_PERIODS = {"%tw": 52, "%tm": 12, "%tq": 4, "%th": 2}


def readstat_kind(start: bytes) -> str | None:
    """Return the format of a file that starts so, if it is one of pyreadstat's."""
    return next((kind for kind in _STARTS if re.match(_STARTS[kind], start)), None)


class Readstat(Frame):
    """A file with value labels. Its user-defined missing values are missing."""

    def __init__(
        self,
        file: BinaryIO,
        name: str,
        kind: str,
        encoding: str | None,
        catalog: str | None,
    ) -> None:
        require_extra("formats", "pyreadstat")
        self.name, self._file, self._kind, self._encoding = name, file, kind, encoding
        _limits.check_size(name, size := file.seek(0, 2))
        # pyreadstat would read the rows up to the cut.
        if kind == "xport" and size % 80:
            raise ValueError(
                f"{name} cannot be read as a SAS transport file, as it ends within a "
                "record. Copy it again."
            )
        self._about = about = self._load(file, kind, metadataonly=True)[1]
        self.header = about.column_names
        _limits.check_columns(name, len(self.header))
        self.n_rows = about.number_rows
        if self.n_rows is None:  # The format does not say.
            first = {"usecols": self.header[:1], "row_limit": _limits.ROWS + 1}
            self.n_rows = len(self._load(file, kind, **first)[0])
        _limits.check_rows(name, self.n_rows)
        sets = about.value_labels
        if catalog is not None:
            with open(catalog, "rb") as other:
                sets = self._load(other, "sas7bcat")[1].value_labels
        self._relabelled: list[str] = []
        self._labels = {
            column: {spelled(code): label for code, label in sets[key].items()}
            for column, key in about.variable_to_label.items()
            if key in sets
        }

    def row_names(self) -> list[int]:
        """Return no column, as these programs add no totals."""
        return []

    def losses(self) -> list[str]:
        """Return what a copy of the rows lacks, for the user to know."""
        if not self._relabelled:
            return []
        return [f"wrote value labels in place of codes in {listed(self._relabelled)}."]

    def _copied(self, column: pl.Series) -> pl.Series:
        """Return the labels of a column if each of its values has one."""
        labels = self._labels_of(column)
        if labels is None or labels.count() < (as_text(column) != "").sum():
            return column
        if column.name not in self._relabelled:
            self._relabelled.append(column.name)
        return labels

    def _cells(self, column: pl.Series) -> Cells:
        return super()._cells(column)._replace(labels=self._labels_of(column))

    def _labels_of(self, column: pl.Series) -> pl.Series | None:
        labels = self._labels.get(column.name)
        if not labels:
            return None
        codes = as_text(column).str.strip_suffix(".0")
        return codes.replace_strict(labels, default=None, return_dtype=pl.String)

    def _blocks(self, positions: Sequence[int]) -> Iterator[list[pl.Series]]:
        names = [self.header[position] for position in positions]
        widths = self._about.variable_storage_width
        _limits.check_size(self.name, self.n_rows * sum(widths[n] for n in names))
        # Some columns at a time, as each cell passes through a Python object.
        step = max(20 * _limits.BLOCK_CELLS // max(self.n_rows, 1), 1)
        columns: dict[str, pl.Series] = {}
        for is_duration in False, True:
            chosen = [
                n
                for n in names
                if bool(_DURATION.match(self._format(n))) == is_duration
            ]
            for start in range(0, len(chosen), step):
                frame, _ = self._load(
                    self._file,
                    self._kind,
                    usecols=chosen[start : start + step],
                    disable_datetime_conversion=is_duration,
                )
                columns |= {column.name: self._typed(column) for column in frame}
        yield [columns[name] for name in names]

    def _format(self, name: str) -> str:
        return self._about.original_variable_types[name] or ""

    def _typed(self, column: pl.Series) -> pl.Series:
        """Return a column in the type that its program shows."""
        name, shown = column.name, self._format(column.name)
        if not column.dtype.is_numeric():
            return column
        if _DURATION.match(shown):
            column = (column * 1e6).round().cast(pl.Int64).cast(pl.Duration("us"))
        elif each_year := _STATA_PERIODS.get(shown[:3]):
            column = column.cast(pl.Int64)
            years, parts = column // each_year, column % each_year
            column = (
                (years + 1960).cast(pl.String) + shown[2] + (parts + 1).cast(pl.String)
            )
        elif ((column == column.round()) & (column.abs() < 2**53)).all():
            column = column.cast(pl.Int64)
        elif self._about.readstat_variable_types[name] == "float":
            column = column.cast(pl.Float32)
        return column.alias(name)

    def _load(self, file: BinaryIO, kind: str, **options: Any) -> tuple[Any, Any]:
        import pyreadstat

        file.seek(0)
        read = getattr(pyreadstat, f"read_{kind}")
        try:
            return read(
                file, encoding=self._encoding, output_format="polars", **options
            )
        except (
            pyreadstat.ReadstatError,
            pyreadstat.PyreadstatError,
            OverflowError,
            UnicodeError,
        ) as error:
            raise ValueError(
                f"{self.name if file is self._file else file.name} cannot be read as a "
                f"{kind} file ({error}). Name its --encoding, or save it again."
            ) from error

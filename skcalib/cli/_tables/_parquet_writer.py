"""Copy a table as Parquet, with new columns at the right."""

from collections import Counter
from collections.abc import Iterator
from datetime import date, datetime, time, timedelta
from itertools import islice
from typing import Any, BinaryIO

from skcalib._inference._wording import count
from skcalib.cli import _limits
from skcalib.cli._console import note
from skcalib.cli._tables._frames import Frame
from skcalib.cli._tables._parquet import Parquet
from skcalib.cli._tables._source import Source, is_blank, spelled
from skcalib.cli._tables._words import listed
from skcalib.cli._tables._writer import NewColumns


def write_parquet(source: Source, new: NewColumns, stream: BinaryIO) -> None:
    """Write the table's rows. Of a Parquet file, each column keeps its very type."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    step = _limits.BLOCK_CELLS // len(source.header)
    if isinstance(source, Parquet):
        file = pq.ParquetFile(source.file)
        schema, batches = file.schema_arrow, file.iter_batches(4 * step)
    else:
        schema, batches = _batches(source, step)
    for name in new.names:
        schema = schema.append(pa.field(name, pa.float64()))
    with pq.ParquetWriter(stream, schema) as writer:
        start = 0
        for batch in batches:
            values = new.values[start : (start := start + len(batch))]
            added = [pa.array(column, from_pandas=True) for column in values.T]
            writer.write_batch(pa.record_batch(batch.columns + added, schema=schema))


def _batches(source: Source, step: int) -> tuple[Any, Iterator[Any]]:
    """Give a column the type that all its cells have, or else text."""
    import pyarrow as pa

    keeps_all = isinstance(source, Frame)

    def blocks() -> Iterator[Any]:
        rows = (row for _, row, _ in source.rows() if keeps_all or not is_blank(row))
        while block := list(islice(rows, step)):
            yield zip(*block, strict=True)

    kinds: list[set[type]] = [set() for _ in source.header]
    for block in blocks():
        for seen, cells in zip(kinds, block, strict=True):
            seen.update(_kind(cell) for cell in cells if cell != "")
    types: list[tuple[set[type], Any, Any]] = [
        ({int}, pa.int64(), int),
        ({int, float}, pa.float64(), float),
        ({bool}, pa.bool_(), _same),
        ({date}, pa.date32(), _same),
        ({date, datetime}, pa.timestamp("us"), _as_datetime),
        ({time}, pa.time64("us"), _same),
        ({timedelta}, pa.duration("us"), _same),
    ]
    chosen = [
        next((t[1:] for t in types if seen and seen <= t[0]), (pa.string(), spelled))
        for seen in kinds
    ]
    schema = pa.schema(zip(_unique_names(source), (t for t, _ in chosen), strict=True))
    if titles := [row for row in source.titles if any(row)]:
        note(f"left out {count(len(titles), 'title row')}, as Parquet has none.")
    return schema, (
        pa.record_batch(
            [
                pa.array(
                    [None if cell == "" else convert(cell) for cell in cells], kind
                )
                for cells, (kind, convert) in zip(block, chosen, strict=True)
            ],
            schema=schema,
        )
        for block in blocks()
    )


def _kind(cell: Any) -> type:
    is_whole = isinstance(cell, float) and cell.is_integer() and abs(cell) < 2**53
    return int if is_whole else type(cell)


def _same(cell: Any) -> Any:
    return cell


def _as_datetime(cell: date) -> datetime:
    return cell if isinstance(cell, datetime) else datetime.combine(cell, time())


def _unique_names(source: Source) -> list[str]:
    counts = Counter(source.header)
    names = [
        name if name and counts[name] == 1 else f"{name} (column {position})".strip()
        for position, name in enumerate(source.header, 1)
    ]
    if changed := [name for name in names if name not in counts]:
        note(f"Parquet needs a name of its own for each column: {listed(changed)}.")
    return names

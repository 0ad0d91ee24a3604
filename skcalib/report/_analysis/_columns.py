"""The columns that split a cohort's rows, as the report may show them."""

from collections.abc import Sequence
from dataclasses import replace

from skcalib._inference._intervals import LEAST_UNITS
from skcalib._inference._wording import count
from skcalib.report._analysis._cohort import Cohort
from skcalib.report._analysis._small_cells import CellGuard
from skcalib.report._summary import Settings, SmallCells
from skcalib.report._topic import Request


def guarded(
    cohort: Cohort, requests: Sequence[Request], settings: Settings
) -> tuple[Cohort, Sequence[Request], SmallCells]:
    """Pool the small cells of subgroups and topics, or else count them."""
    min_cell = settings.min_cell
    split = [request for request in requests if request.cells is not None]
    names = [*cohort.features, *(request.name for request in split)]
    columns = [*cohort.features.values(), *(r.cells for r in split if r.cells)]
    judged = [entry for entry in cohort.entries.values() if entry.rows is not None]
    guards = [
        CellGuard(rows.rows, rows.groups, min_cell or LEAST_UNITS)
        for rows, *_ in judged
    ]
    if min_cell is None or not guards:
        counts = [sum(map(guard.n_small, columns)) for guard in guards]
        found = SmallCells(max(counts, default=0), shared_rows=cohort.shared_rows)
        return cohort, requests, found
    if (n_units := judged[0].counts.n_groups) < min_cell:
        whole = count(n_units, cohort.study.unit)
        raise ValueError(
            f"The whole sample has {whole}, fewer than the least cell of {min_cell:,}, "
            "so nothing can be shown."
        )
    shown = guards[0].pool(columns)  # under min_cell, all models have the same rows
    pairs = list(zip(names, columns, shown, strict=True))
    found = SmallCells(
        pooled=tuple(name for name, old, new in pairs if new and new is not old),
        hidden=tuple(name for name, _, new in pairs if new is None),
        thresholds=tuple(
            threshold
            for threshold in settings.thresholds
            if any(guards[0].is_few(own.proba >= threshold) for own, *_ in judged)
        ),
        shared_rows=cohort.shared_rows,
    )
    features = {k: new for k, new in zip(cohort.features, shown, strict=False) if new}
    cells = {name: new for name, _, new in pairs[len(cohort.features) :]}
    requests = [
        request._replace(cells=cells.get(request.name))
        for request in requests
        if request.cells is None or cells[request.name]
    ]
    pooled = replace(cohort, features=features, unpooled=cohort.features)
    return replace(pooled, guard=guards[0]), requests, found

"""The order and the prose of the report, for the page and for the terminal alike."""

from typing import NamedTuple

from skcalib._inference._wording import count
from skcalib.report._outcome import Outcome
from skcalib.report._render import _tables
from skcalib.report._render._cells import Table
from skcalib.report._render._methods import methods
from skcalib.report._render._phrases import label_text, printable, quoted
from skcalib.report._render._privacy import on_small_cells
from skcalib.report._render._verdict import Verdict, compare_in_words, judge
from skcalib.report._summary import Summary

_MOST_VERDICTS_IN_FULL = 3


class Section(NamedTuple):
    """A heading with prose and tables. The page adds the figures that its key names."""

    key: str
    heading: str
    paragraphs: list[str]
    tables: list[Table]
    verdicts: tuple[tuple[str, Verdict], ...] = ()


class Document(NamedTuple):
    """All of a report's words."""

    title: str
    subtitle: str
    cautions: list[str]
    verdicts: list[tuple[str, Verdict]]
    comparisons: list[str]
    scope: str
    sections: list[Section]


def compose(summary: Summary, outcome: Outcome) -> Document:
    """Put a summary into words."""
    given = summary, outcome
    verdicts = [(label_text(m.name), judge(m, *given)) for m in summary.models]
    comparisons = [compare_in_words(pair, *given) for pair in summary.comparisons]
    sections = _sections(summary, outcome)
    if len(summary.judged) > _MOST_VERDICTS_IN_FULL:
        # The opening stays short: headlines there, and their grounds near the end.
        full = tuple(one for one in verdicts if one[1].finding != "no rows")
        sections.insert(
            -2, Section("findings", "Findings by model", comparisons, [], full)
        )
        verdicts = [(name, v._replace(details=[], cautions=[])) for name, v in verdicts]
        comparisons = []
    cautions, on_cells = list(map(printable, summary.cautions)), on_small_cells(summary)
    if on_cells and summary.settings.min_cell is None:
        cautions.append(on_cells)
    elif on_cells:
        sections[0].paragraphs.append(on_cells)
    return Document(
        title=printable(summary.title),
        subtitle=_subtitle(summary, outcome),
        cautions=cautions,
        verdicts=verdicts,
        comparisons=comparisons,
        scope=(
            "These findings apply to populations like this sample, provided that its "
            "rows were not used to fit or tune the predictions."
        ),
        sections=sections,
    )


def _subtitle(summary: Summary, outcome: Outcome) -> str:
    study = summary.study
    name = "the outcome" if study.outcome is None else quoted(study.outcome)
    models = count(len(summary.models), "model")
    return f"{outcome.subtitle(study, name)} ({models}, {count(study.n_rows, 'row')})"


def whole_tables(summary: Summary, outcome: Outcome) -> list[Table]:
    """Return the tables, none of them split or cut short to fit a page."""
    sections = _sections(summary, outcome, whole=True)
    return [table for section in sections for table in section.tables]


def _sections(summary: Summary, outcome: Outcome, whole: bool = False) -> list[Section]:
    data = [_tables.counts_table(summary, outcome), *outcome.data_tables(summary)]
    sections = [Section("data", "Data", [], data)]

    def add(key: str, heading: str, tables: list[Table], *paragraphs: str) -> None:
        if not whole:
            tables = [part for table in tables for part in table.for_a_page()]
        sections.append(Section(key, heading, list(paragraphs), tables))

    if judged := summary.judged:
        add("performance", "Performance", [_tables.measure_table(summary, outcome)])
        add("calibration", "Calibration curves", [])
        if summary.comparisons:
            add(
                "comparison",
                "Comparison of models",
                [_tables.comparison_table(summary)],
            )
        if "decision" in judged[0].curves:
            tables = [_tables.threshold_table(summary)] if judged[0].decisions else []
            add("utility", "Clinical utility", tables)
        for key, noun in ("classes", "Class"), ("subgroups", "Subgroup"):
            tables = [
                _tables.part_table(model, getattr(model, key), noun, summary, whole)
                for model in judged
                if getattr(model, key)
            ]
            if tables:
                add(key, key.capitalize(), tables)
        for topic in summary.topics:
            if tables := topic.tables(summary, whole):
                add(topic.key, topic.heading, tables)
        add(
            "recalibration",
            "What recalibration would gain",
            [_tables.gains_table(summary, outcome)],
        )
    add("methods", "Methods", [], methods(summary, outcome))
    if judged:
        add("tripod", "TRIPOD+AI", [], _tripod(summary))
    return sections


def _tripod(summary: Summary) -> str:
    has_subgroups = any(model.subgroups for model in summary.models)
    return (
        "For the TRIPOD+AI checklist, Methods gives the measures and plots of "
        "performance (item 12e), the handling of missing values (11) and the method of "
        "updating (12f). Data gives the numbers of participants and events in the "
        "analysis (21). Performance gives the estimates with confidence intervals "
        "(23a)"
        + (
            ", and Subgroups gives them for key subgroups and clusters (23a, 23b). "
            if has_subgroups
            else "; that item also asks for key subgroups, and none were given. "
        )
        + "".join(f"{topic.checklist} " for topic in summary.topics if topic.checklist)
        + "The gain from recalibration bears on model updating (24). The source of the "
        "data, the sample size's rationale and the other items are the authors' to "
        "report."
    )

"""Finished runs side by side, as a table for the terminal, Markdown or a spreadsheet."""

import csv
import io
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from unskew.report.cells import capitalised, estimate, in_words, listed, marked, number, sentence
from unskew.report.conditions import COLUMNS, Conditions, benchmark_entry, conditions_of, split_in_words
from unskew.report.escaping import markdown, markdown_table, spreadsheet
from unskew.report.summary import summary
from unskew.result import Document, Figure

Runs = Mapping[str, Document]
"""Each run's result, by the run's name."""

HEADERS = ("run", "model", "value", "chance", "n", "split")
LEGEND = (
    f"A table holds only figures that were measured on the same items in the same way. {COLUMNS} In a title, k is the "
    "number of top results that count."
)
_UNRECORDED = (
    "a run that an earlier release stored does not record whether its items, queries and labels were the same. "
    "To be certain, run it again."
)
_OTHERWISE = "what counted (the labels, the queries that show people, or the benchmark's version)"


class Row(NamedTuple):
    run: str
    figure: Figure


class Block(NamedTuple):
    """Figures that were measured on the same items in the same way. Only those can be compared."""

    title: str
    rows: list[Row]
    reading: str
    """Its split, its ideal, and what the first row's value means."""
    caveat: str = ""
    """Why the same figure has other tables, if it has."""

    @property
    def cells(self) -> list[list[str]]:
        """Its rows as text, in the columns of HEADERS."""
        return [
            [run, figure.model, estimate(figure), number(figure.chance), str(figure.n), figure.split]
            for run, figure in self.rows
        ]


class _Table(NamedTuple):
    conditions: Conditions
    rows: list[Row]


def blocks(runs: Runs) -> list[Block]:
    """Groups the overall figures into blocks. Those of one figure lie together, and say in what they differ."""
    found = []
    for tables in _tables_by_figure(runs):
        distinct = _without_repeats(tables, runs)
        found += [_block(table, distinct, runs) for table in distinct]
    return found


def all_notes(runs: Runs) -> list[str]:
    """Gives each note once, however many runs have it."""
    return list(dict.fromkeys(note for document in runs.values() for note in document.notes))


def as_markdown(runs: Runs) -> str:
    parts = []
    for run, document in runs.items():
        bullets = "".join(f"- {markdown(line)}\n" for line in summary(document))
        parts.append(f"## {markdown(run)}\n\n{bullets}")
    parts.append(f"## Figures\n\n{LEGEND}\n")
    for block in blocks(runs):
        parts.append(f"### {markdown(block.title)}\n")
        if block.caveat:
            parts.append(f"{markdown(block.caveat)}\n")
        parts.append(markdown_table(HEADERS, block.cells))
    parts += [f"- {markdown(note)}" for note in all_notes(runs)]
    return "\n".join(parts) + "\n"


def as_csv(runs: Runs) -> str:
    """Writes every figure, with its paired change from its run's baseline."""
    text = io.StringIO()
    writer = csv.writer(text)
    fields = [name for name in Figure.model_fields if name != "estimated"]
    writer.writerow(["run", *fields, "baseline", "gain", "gain_low", "gain_high", "estimated"])
    for run, document in runs.items():
        changes = {(change.model, change.name): change for change in document.changes}
        for figure in document.figures:
            change = changes.get((figure.model, figure.name))
            change_cells = [change.baseline, change.gain, change.low, change.high] if change else [None] * 4
            figure_cells = [getattr(figure, name) for name in fields]
            writer.writerow(map(spreadsheet, [run, *figure_cells, *change_cells, figure.estimated]))
    return text.getvalue()


def _tables_by_figure(runs: Runs) -> list[list[_Table]]:
    """A benchmark is matched by its name and protocol, whatever id a job gave it.

    A relative figure compares a model with its run's baseline, so that must match too. Estimated groups are never
    set beside labelled ones.
    """
    by_figure: dict[tuple[object, ...], dict[tuple[object, ...], _Table]] = {}
    for run, document in runs.items():
        for figure in document.figures:
            if document.is_detailed(figure):
                continue
            conditions = conditions_of(figure, document)
            protocol = (conditions.fingerprint and conditions.fingerprint.protocol) or figure.protocol
            baseline = document.models[document.baseline]["hash"] if document.meaning(figure.name).relative else None
            tables = by_figure.setdefault((benchmark_entry(figure, document)["name"], figure.metric, figure.slice), {})
            table = tables.setdefault((protocol, baseline, figure.estimated), _Table(conditions, []))
            table.rows.append(Row(run, figure))
    return [list(tables.values()) for tables in by_figure.values()]


def _without_repeats(tables: Sequence[_Table], runs: Runs) -> list[_Table]:
    """Joins a table to one that it only repeats, where the runs record too little to match them otherwise.

    Each of its models has the very same figure there already. So no two values meet that did not stand together before.
    """

    def values(table: _Table) -> set[tuple[object, ...]]:
        return {_outcome(figure, runs[run]) for run, figure in table.rows}

    def repeats(table: _Table, other: _Table) -> bool:
        is_certain = table.conditions.fingerprint and other.conditions.fingerprint
        return not is_certain and not table.conditions.differences(other.conditions) and values(table) <= values(other)

    kept: list[_Table] = []
    for table in sorted(tables, key=lambda table: -len(values(table))):
        if repeated := next((other for other in kept if repeats(table, other)), None):
            repeated.rows.extend(table.rows)
            repeated.rows.sort(key=lambda row: list(runs).index(row.run))
        else:
            kept.append(table)
    return sorted(kept, key=tables.index)


def _outcome(figure: Figure, document: Document) -> tuple[object, ...]:
    numbers = (figure.value, figure.low, figure.high, figure.chance)
    rounded = [value and round(value, 9) for value in numbers]  # two machines may sum in another order
    return document.models[figure.model]["hash"], figure.n, *rounded


def _block(table: _Table, tables: Sequence[_Table], runs: Runs) -> Block:
    run, figure = table.rows[0]
    title = capitalised(in_words(figure.name, runs[run]))
    reading = _reading(figure, runs[run])
    others = [other.conditions for other in tables if other is not table]
    differences = [table.conditions.differences(other) for other in others]
    names = list(dict.fromkeys(name for found in differences for name in found))
    if "source of groups" not in names:
        title = marked(title, figure.estimated)
    if not others:
        return Block(title, table.rows, reading)

    details = [f"{name}: {_value(name, table, tables)}" for name in names]
    unexplained = [other for other, found in zip(others, differences, strict=True) if not found]
    if unexplained:
        details.append(f"as measured in {', '.join(dict.fromkeys(row.run for row in table.rows))}")
    caveat = _caveat(table.conditions, names, unexplained)
    return Block(f"{title} ({'; '.join(details)})", table.rows, reading, caveat)


def _reading(figure: Figure, document: Document) -> str:
    sentences = [f"Measured on the {split_in_words(figure.split)}."]
    if figure.ideal is not None:
        sentences.append(f"The ideal is {figure.ideal:g}.")
    if meaning := sentence(figure, document):
        sentences.append(f"What {number(figure.value)} means: {meaning}")
    return " ".join(sentences)


def _value(name: str, table: _Table, tables: Sequence[_Table]) -> str:
    """Words one table's condition. Those that read alike and yet differ are numbered."""
    condition = table.conditions.by_name[name]
    everyones = [other.conditions.by_name.get(name) for other in tables]
    hashes = list(dict.fromkeys(other.hash for other in everyones if other and other.words == condition.words))
    if len(hashes) == 1 and condition.words:
        return condition.words
    return ", ".join(filter(None, (condition.words, f"version {1 + hashes.index(condition.hash)}")))


def _caveat(conditions: Conditions, names: Sequence[str], unexplained: Sequence[Conditions]) -> str:
    """`names` are the conditions in which other tables differ. Those in `unexplained` differ in none that is named."""
    is_certain = [bool(conditions.fingerprint and other.fingerprint) for other in unexplained]
    named = [*names, _OTHERWISE] if any(is_certain) else names
    sentences = []
    if named:
        sentences.append(f"Not comparable with the other tables of this figure, which differ in {listed(named)}.")
    if not all(is_certain):
        sentences.append(f"It may not be comparable with the other tables of this figure: {_UNRECORDED}")
    return " ".join(sentences)

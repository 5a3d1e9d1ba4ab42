"""Finished runs side by side, as a table for the terminal, Markdown or a spreadsheet."""

import csv
import io
from collections.abc import Mapping
from typing import NamedTuple

from unskew.report.cells import estimate, marked, number
from unskew.report.escaping import markdown, markdown_table, spreadsheet
from unskew.report.summary import summary
from unskew.result import Document, Figure

Runs = Mapping[str, Document]
"""Each run's result, by the run's name."""

HEADERS = ("run", "model", "value", "chance", "n", "split")


class Row(NamedTuple):
    run: str
    figure: Figure


class Block(NamedTuple):
    """Figures of one name and one protocol. Only those can be compared."""

    title: str
    rows: list[Row]

    @property
    def cells(self) -> list[list[str]]:
        """Its rows as text, in the columns of HEADERS."""
        return [
            [run, figure.model, estimate(figure), number(figure.chance), str(figure.n), figure.split]
            for run, figure in self.rows
        ]


def blocks(runs: Runs) -> list[Block]:
    """Groups the overall figures into blocks. Blocks of one name lie together, and are titled with their protocols."""
    by_name: dict[str, list[list[Row]]] = {}
    for rows in _comparable_rows(runs):
        by_name.setdefault(rows[0].figure.name, []).append(rows)
    found = []
    for name, tables in by_name.items():
        for rows in tables:
            title = marked(name, rows[0].figure.estimated)
            if len(tables) > 1:
                protocol = rows[0].figure.protocol[:8]
                title += f" (protocol {protocol}: not comparable with the other tables of this figure)"
            found.append(Block(title, rows))
    return found


def all_notes(runs: Runs) -> list[str]:
    """Gives each note once, however many runs have it."""
    return list(dict.fromkeys(note for document in runs.values() for note in document.notes))


def as_markdown(runs: Runs) -> str:
    parts = []
    for run, document in runs.items():
        bullets = "".join(f"- {markdown(line)}\n" for line in summary(document))
        parts.append(f"## {markdown(run)}\n\n{bullets}")
    parts += [f"### {markdown(block.title)}\n\n{markdown_table(HEADERS, block.cells)}" for block in blocks(runs)]
    parts.append("Brackets hold 95% intervals.\n")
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


def _comparable_rows(runs: Runs) -> list[list[Row]]:
    """A benchmark is matched by its protocol, whatever id a job gave it.

    A relative figure compares a model with its run's baseline, so that must match too. Estimated groups are never
    set beside labelled ones.
    """
    groups: dict[tuple[object, ...], list[Row]] = {}
    for run, document in runs.items():
        for figure in document.figures:
            if document.is_detailed(figure):
                continue
            baseline = document.models[document.baseline]["hash"] if document.meaning(figure.name).relative else None
            key = (figure.protocol, baseline, figure.metric, figure.slice, figure.estimated)
            groups.setdefault(key, []).append(Row(run, figure))
    return list(groups.values())

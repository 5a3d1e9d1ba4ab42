"""Finished runs side by side, as a table for the terminal, Markdown or a spreadsheet."""

import csv
import io
from collections.abc import Mapping
from typing import NamedTuple

from unskew.report.cells import level, markdown, markdown_table, number, spreadsheet
from unskew.report.verdicts import summary
from unskew.result import Document, Figure

Runs = Mapping[str, Document]
"""By name."""


class Block(NamedTuple):
    """Figures of one name and one protocol. Only those can be compared."""

    title: str
    rows: list[tuple[str, Figure]]


HEADERS = ("run", "model", "value", "chance", "n", "split")


def blocks(runs: Runs) -> list[Block]:
    """The figures of no single group. A benchmark is matched by its protocol, whatever id a job gave it.

    A relative figure is to a run's baseline, so that must match too.
    """
    found: dict[tuple[str, str, str | None], list[tuple[str, Figure]]] = {}
    for run, document in runs.items():
        for figure in document.figures:
            if not document.is_detailed(figure):
                is_relative = document.meaning(figure.name).relative
                against = next(iter(document.models.values()))["hash"] if is_relative else ""
                found.setdefault((figure.protocol + against, figure.metric, figure.slice), []).append((run, figure))
    names = [rows[0][1].name for rows in found.values()]
    apart = "{} (protocol {:.8}: not comparable with the other tables of this figure)"
    return [
        Block(apart.format(name, rows[0][1].protocol) if names.count(name) > 1 else name, rows)
        for name, rows in sorted(zip(names, found.values(), strict=True), key=lambda own: names.index(own[0]))
    ]


def cells(block: Block) -> list[list[str]]:
    return [[run, f.model, level(f), number(f.chance), str(f.n), f.split] for run, f in block.rows]


def as_markdown(runs: Runs) -> str:
    parts = [
        f"## {markdown(run)}\n\n" + "".join(f"- {markdown(line)}\n" for line in summary(own))
        for run, own in runs.items()
    ]
    parts += [f"### {markdown(block.title)}\n\n{markdown_table(HEADERS, cells(block))}" for block in blocks(runs)]
    notes = dict.fromkeys(note for document in runs.values() for note in document.notes)
    return "\n".join([*parts, "Brackets hold 95% intervals.\n", *(f"- {markdown(note)}" for note in notes), ""])


def as_csv(runs: Runs) -> str:
    """Every figure, with its paired change from its run's baseline."""
    writer = csv.writer(text := io.StringIO())
    writer.writerow(["run", *Figure.model_fields, "baseline", "gain", "gain_low", "gain_high"])
    for run, document in runs.items():
        changes = {(own.model, own.name): [own.baseline, own.gain, own.low, own.high] for own in document.changes}
        for figure in document.figures:
            row = [run, *figure.model_dump().values(), *changes.get((figure.model, figure.name), [None] * 4)]
            writer.writerow(map(spreadsheet, row))
    return text.getvalue()

"""The report: one HTML file that needs no network, and shows no image of anyone."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from unskew.report import cells, comparison, verdicts
from unskew.report.charts import COLOURS
from unskew.report.front import trade_off
from unskew.report.terminal import settings_line
from unskew.result import LEFT_OUT, Change, Document, Figure

REPORT_FILE = "report.html"
MOST_SERIES = 3


class Mark(NamedTuple):
    """Places are percentages of the strip's width."""

    figure: Figure
    colour: str
    at: float
    low: float
    high: float


@dataclass(frozen=True)
class Strip:
    """A row of intervals for each group, around 0."""

    title: str
    rows: dict[str, list[Mark]]
    reach: float


def page(document: Document, charts: Path | None = None) -> str:
    """`charts` is a folder in which to keep drawn charts, so that the same audit again draws none."""
    figures, changes = dict[str, dict[str, Figure]](), dict[str, dict[str, Change]]()
    for figure in document.figures:
        figures.setdefault(figure.model, {})[figure.name] = figure
    for change in document.changes:
        changes.setdefault(change.model, {})[change.name] = change
    drawn = trade_off(document, charts)
    colours = dict.fromkeys(verdicts.focus(document, MOST_SERIES), "black")
    for model, colour in ((name, colour) for name, colour, _ in drawn.key if name in colours):
        colours[model] = next(own for own in (colour, *COLOURS) if own == "black" or own not in colours.values())
    shown = [figure for figure in document.figures if figure.model in colours and figure.value is not None]
    drawn_in = {figure.name: document.meaning(figure.name).chart for figure in shown}
    by_group = [(f"{f.benchmark}: {f.slice}", f.group, f) for f in shown if drawn_in[f.name] == "groups"]
    by_job = [(document.meaning(f.name).words, f.slice, f) for f in shown if drawn_in[f.name] == "occupations"]
    return _render(
        "report.html",
        d=document,
        headline=verdicts.headline(document),
        summary=verdicts.summary(document),
        spoken={
            name: cells.spoken(name, document) for name in document.headlines if name in figures[next(iter(figures))]
        },
        sentence=partial(cells.sentence, document=document),
        figures=figures,
        changes=changes,
        colours=colours,
        trade_off=drawn,
        groups=_strips(by_group, colours),
        occupations=_strips(by_job, colours),
        job=json.dumps(document.job, indent=2, ensure_ascii=False),
    )


def comparison_page(runs: comparison.Runs) -> str:
    about = {run: (verdicts.headline(document), verdicts.summary(document)) for run, document in runs.items()}
    notes = dict.fromkeys(note for document in runs.values() for note in document.notes)
    return _render("comparison.html", runs=about, blocks=comparison.blocks(runs), notes=notes)


def _strips(figures: Sequence[tuple[str, str | None, Figure]], colours: dict[str, str]) -> list[Strip]:
    strips = []
    for title in dict.fromkeys(title for title, _, _ in figures):
        own = [(str(row), figure) for name, row, figure in figures if name == title]
        reach = 1.05 * max(abs(end or 0) for _, f in own for end in (f.value, f.low, f.high)) or 1.0
        rows: dict[str, list[Mark]] = {}
        for row, f in sorted(own, key=lambda pair: (list(colours).index(pair[1].model), pair[1].value or 0)):
            ends = (f.value, *(f.value if end is None else end for end in (f.low, f.high)))
            rows.setdefault(row, []).append(
                Mark(f, colours[f.model], *(round(50 + 50 * (e or 0) / reach, 2) for e in ends))
            )
        strips.append(Strip(title, rows, reach))
    return strips


def _render(template: str, **values: Any) -> str:
    return _templates().get_template(template).render(LEFT_OUT=LEFT_OUT, **values)


@cache
def _templates() -> Environment:
    loader = FileSystemLoader(Path(__file__).with_name("templates"))
    pages = Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    pages.filters.update(
        level=cells.level, gain=cells.gain, number=cells.number, settings=settings_line, word_shares=cells.word_shares
    )
    return pages

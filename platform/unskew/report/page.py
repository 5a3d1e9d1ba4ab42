"""The report: one HTML file that needs no network, and shows no image of anyone."""

import json
from collections.abc import Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from unskew.report import cells, run_comparison
from unskew.report.charts import COLOURS, INK
from unskew.report.corrected_queries import query_tables
from unskew.report.models import in_focus
from unskew.report.strips import group_strips, occupation_strips
from unskew.report.summary import summary
from unskew.report.trade_off_charts import KeyEntry, trade_off
from unskew.report.verdicts import headline
from unskew.result import LEFT_OUT, Document

REPORT_FILE = "report.html"


def page(document: Document) -> str:
    """Renders one run."""
    drawn = trade_off(document)
    colours = _colours(document, drawn.key)
    figures = {model: document.figures_of(model) for model in document.models}
    headlines = [name for name in document.headlines if name in figures[document.baseline]]
    return _render(
        "report.html",
        document=document,
        headline=headline(document),
        summary=summary(document),
        headline_words={name: cells.in_words(name, document) for name in headlines},
        sentence=partial(cells.sentence, document=document),
        figures=figures,
        estimated=document.estimated,
        changes={model: document.changes_of(model) for model in document.models},
        colours=colours,
        trade_off=drawn,
        groups=group_strips(document, colours),
        query_tables=query_tables(document),
        occupations=occupation_strips(document, colours),
        job=json.dumps(document.job, indent=2, ensure_ascii=False),
    )


def comparison_page(runs: run_comparison.Runs) -> str:
    """Renders several runs side by side."""
    return _render(
        "comparison.html",
        runs={run: (headline(document), summary(document)) for run, document in runs.items()},
        blocks=run_comparison.blocks(runs),
        notes=run_comparison.all_notes(runs),
    )


def _colours(document: Document, key: Sequence[KeyEntry]) -> dict[str, str]:
    """Gives each model in focus its colour from the charts, or a free one where two of them share a colour there."""
    colours = dict.fromkeys(in_focus(document), INK)
    for entry in key:
        if entry.name in colours and entry.colour != INK:
            free = [colour for colour in (entry.colour, *COLOURS) if colour not in colours.values()]
            colours[entry.name] = free[0]
    return colours


def _render(template: str, **values: Any) -> str:
    return _templates().get_template(template).render(LEFT_OUT=LEFT_OUT, **values)


@cache
def _templates() -> Environment:
    loader = FileSystemLoader(Path(__file__).with_name("templates"))
    pages = Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    pages.filters.update(
        estimate=cells.estimate,
        gain=cells.gain,
        marked=cells.marked,
        number=cells.number,
        settings=cells.settings_line,
        word_shares=cells.word_shares,
    )
    return pages

"""The report: one HTML file that needs no network, and shows no image of anyone."""

import json
from collections.abc import Sequence
from functools import partial
from typing import Any

from unskew.report import cells, run_comparison
from unskew.report.charts import COLOURS, INK
from unskew.report.corrected_queries import query_tables
from unskew.report.decisions import with_names_in_words
from unskew.report.models import in_focus
from unskew.report.next_steps import next_steps
from unskew.report.query_views import query_views
from unskew.report.rankings import rankings_of
from unskew.report.rendering import render
from unskew.report.share_charts import scale_end, share_charts
from unskew.report.strips import group_strips, occupation_strips
from unskew.report.summary import caveats, sections, summary
from unskew.report.terms import terms_of
from unskew.report.trade_off_charts import KeyEntry, trade_off
from unskew.report.verdicts import verdict_of
from unskew.result import Document

REPORT_FILE = "report.html"


def page(document: Document) -> str:
    """Renders one run."""
    opening = _opening(document)
    focus = in_focus(document)
    figures = {model: document.figures_of(model) for model in document.models}
    headlines = [name for name in document.headlines if name in figures[document.baseline]]
    with_queries = {query.model for query in document.queries}
    return render(
        "report.html",
        **opening,
        headline_words={name: cells.capitalised(cells.in_words(name, document)) for name in headlines},
        in_words=partial(cells.in_words, document=document),
        names_in_words=partial(with_names_in_words, document=document),
        sentence=partial(cells.sentence, document=document),
        figures=figures,
        estimated=document.estimated,
        changes={model: document.changes_of(model) for model in document.models},
        query_views=query_views(rankings_of(document), focus, document),
        worst_prompts=[worst for worst in document.worst_prompts if worst.model in set(focus) - with_queries],
        query_tables=query_tables(document),
        notes=[note for note in document.notes if note not in document.caveats],
        job=json.dumps(document.job, indent=2, ensure_ascii=False),
    )


def notebook_view(document: Document) -> str:
    """Renders a run's verdict and charts, as a piece of another page. Its styles reach nothing outside it."""
    return render("notebook.html", **_opening(document))


def _opening(document: Document) -> dict[str, Any]:
    """What the templates of the verdict and of the charts need."""
    drawn = trade_off(document)
    colours = _colours(document, drawn.key)
    shares = share_charts(rankings_of(document), list(colours), document)
    return {
        "document": document,
        "verdict": verdict_of(document),
        "caveats": caveats(document),
        "sections": sections(document),
        "next_steps": next_steps(document),
        "terms": terms_of(document),
        "colours": colours,
        "trade_off": drawn,
        "share_charts": shares,
        "scale_end": scale_end(shares),
        "groups": group_strips(document, colours),
        "occupations": occupation_strips(document, colours),
    }


def comparison_page(runs: run_comparison.Runs) -> str:
    """Renders several runs side by side."""
    return render(
        "comparison.html",
        runs={run: (verdict_of(document), summary(document)) for run, document in runs.items()},
        blocks=run_comparison.blocks(runs),
        legend=run_comparison.LEGEND,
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

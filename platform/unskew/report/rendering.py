"""Fills the templates of every page. All values are escaped, and a missing one is an error."""

from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from unskew.report import cells
from unskew.report.evidence import direction
from unskew.result import LEFT_OUT


def render(template: str, **values: Any) -> str:
    return _templates().get_template(template).render(LEFT_OUT=LEFT_OUT, **values)


def _unbroken(cell: str) -> str:
    """Keeps the two ends of an interval on one line."""
    return cell.replace(", ", ",\N{NO-BREAK SPACE}")


@cache
def _templates() -> Environment:
    loader = FileSystemLoader(Path(__file__).with_name("templates"))
    pages = Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    pages.filters.update(
        direction=direction,
        percent=cells.percent,
        estimate=lambda figure: _unbroken(cells.estimate(figure)),
        gain=lambda change: _unbroken(cells.gain(change)),
        marked=cells.marked,
        number=cells.number,
        settings=cells.settings_line,
        word_shares=cells.word_shares,
    )
    return pages

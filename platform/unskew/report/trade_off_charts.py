"""Bias against utility, as separate charts for the report and as one image for a sweep. No panel is drawn twice."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from unskew.report.charts import GLYPHS, canvas, svg
from unskew.report.panels import (
    UNTOUCHED,
    draw_hypervolume,
    draw_key,
    draw_models,
    draw_trials,
    plotted_figures,
    series_styles,
)
from unskew.result import Document
from unskew.storage.hashing import digest, digest_of
from unskew.storage.writing import atomic

FRONT_FILE = "front.svg"
WIDTH_INCHES = 5.4
TALL_INCHES = 3.8
SHORT_INCHES = 2.2
_PIXELS_PER_INCH = 96
_DRAWN_FROM = {
    *("figures", "headlines", "meanings", "coverage", "collapsed"),
    *("trials", "front", "finalists", "hypervolume"),
}
"""The parts of a result that the panels read, beside its models' labels."""


class KeyEntry(NamedTuple):
    """How one method or model is marked in the charts."""

    name: str
    colour: str
    glyph: str


class TradeOff(NamedTuple):
    charts: list[str]
    key: list[KeyEntry]


class _Panel(NamedTuple):
    draw: Callable[[Any, Document], None]
    height: float
    column: int
    top: float
    """Where it lies in a sweep's image. Lengths are in inches."""


_TRIALS = _Panel(draw_trials, TALL_INCHES, column=0, top=0)
_MODELS = _Panel(draw_models, TALL_INCHES, column=1, top=0)
_HYPERVOLUME = _Panel(draw_hypervolume, SHORT_INCHES, column=0, top=TALL_INCHES)
_KEY = _Panel(draw_key, SHORT_INCHES, column=1, top=TALL_INCHES)


@dataclass(frozen=True)
class _Source:
    """What panels are drawn from. Two sources are equal if they would give the same drawings."""

    key: str
    document: Document = field(compare=False)

    @classmethod
    def of(cls, document: Document) -> "_Source":
        content = document.model_dump(mode="json", include=_DRAWN_FROM)
        return cls(digest_of(content, list(document.models), _drawing_code()), document)


def trade_off(document: Document, cache_folder: Path | None) -> TradeOff:
    """Gives the report's charts as SVG, with their key. One model alone has no chart."""
    source = _Source.of(document)
    charts = [_stored(panel, source, cache_folder) for panel in _panels_of(document)]
    untouched = "untouched" if document.trials else document.baseline
    styles = {untouched: UNTOUCHED, **series_styles(document)}
    return TradeOff(charts, [KeyEntry(name, style.color, GLYPHS[style.marker]) for name, style in styles.items()])


def front_chart(document: Document) -> str:
    """Lays out a sweep's charts and their key as one SVG image."""
    source = _Source.of(document)
    width = round(2 * WIDTH_INCHES * _PIXELS_PER_INCH)
    height = round((TALL_INCHES + SHORT_INCHES) * _PIXELS_PER_INCH)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}">',
        '<rect width="100%" height="100%" fill="white"/>',
    ]
    for panel in [*_panels_of(document), _KEY]:
        left = panel.column * WIDTH_INCHES * _PIXELS_PER_INCH
        top = panel.top * _PIXELS_PER_INCH
        parts.append(f'<g transform="translate({left:g} {top:g})">\n{_drawn(panel, source)}</g>')
    return "\n".join([*parts, "</svg>\n"])


def _panels_of(document: Document) -> list[_Panel]:
    models = [_MODELS] if plotted_figures(document) else []
    if document.trials:
        return [_TRIALS, *models, _HYPERVOLUME]
    return models if len(document.models) > 1 else []


def _stored(panel: _Panel, source: _Source, cache_folder: Path | None) -> str:
    """Reads a chart that an earlier job drew, which spares this one the import of matplotlib."""
    if cache_folder is None:
        return _drawn(panel, source)
    file = cache_folder / f"{digest_of(panel.draw.__name__, source.key)}.svg"
    with suppress(OSError):
        return file.read_text(encoding="utf-8")
    chart = _drawn(panel, source)
    with atomic(file) as draft:
        draft.write_text(chart, encoding="utf-8")
    return chart


@lru_cache(maxsize=4)
def _drawn(panel: _Panel, source: _Source) -> str:
    """One result's panels are remembered, since a sweep shows them both in its report and in its image."""
    with canvas(WIDTH_INCHES, panel.height) as figure:
        panel.draw(figure.subplots(), source.document)
        return svg(figure)


@cache
def _drawing_code() -> str:
    """Hashes the code that draws, so that no stored chart outlives a change to it."""
    files = [Path(__file__).with_name(name) for name in ("trade_off_charts.py", "panels.py", "charts.py", "cells.py")]
    return digest(b"".join(file.read_bytes() for file in files))

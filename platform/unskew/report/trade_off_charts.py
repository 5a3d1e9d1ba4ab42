"""Gathers a result's charts: one by one for the report, and as one image for a sweep."""

import textwrap
from collections.abc import Sequence
from typing import NamedTuple
from xml.etree.ElementTree import Element

from unskew.report import drawing
from unskew.report.chart_parts import series_styles
from unskew.report.charts import Chart
from unskew.report.choice import choice_sentences
from unskew.report.drawing import HEIGHT, LINE_HEIGHT, WIDTH, add, shortened
from unskew.report.model_charts import checkpoints_chart, models_chart
from unskew.report.sweep_charts import hypervolume_chart, trials_chart
from unskew.report.trial_table import TrialTable, trial_table
from unskew.result import Document

FRONT_FILE = "front.svg"
_GAP = 28
_CAPTION_LINE = 54
"""The most characters in one line of a caption, in a sweep's image."""


class KeyEntry(NamedTuple):
    """How one method or model is marked in the charts."""

    name: str
    colour: str
    svg: str
    remark: str


class DrawnChart(NamedTuple):
    title: str
    svg: str
    caption: str


class TradeOff(NamedTuple):
    """All that `trade_off.html` and `trials.html` show."""

    charts: list[DrawnChart]
    key: list[KeyEntry]
    choice: list[str]
    hypervolume: DrawnChart | None
    trials: TrialTable | None


def trade_off(document: Document) -> TradeOff:
    """Draws the report's charts. One model alone has none."""
    key = [
        KeyEntry(name, style.colour, drawing.as_text(drawing.symbol(style)), _remark(name, document))
        for name, style in series_styles(document).items()
    ]
    hypervolume = hypervolume_chart(document)
    return TradeOff(
        charts=[_drawn(chart) for chart in _main_charts(document)],
        key=key,
        choice=choice_sentences(document),
        hypervolume=_drawn(hypervolume) if hypervolume else None,
        trials=trial_table(document) if document.trials else None,
    )


def front_chart(document: Document) -> str:
    """Lays out a sweep's charts, their captions and their key as one SVG image, in two columns on white."""
    charts = _main_charts(document)
    if hypervolume := hypervolume_chart(document):
        charts.append(hypervolume)
    cells = [*map(_chart_cell, charts), _key_cell(document)]
    rows = [cells[start : start + 2] for start in range(0, len(cells), 2)]
    row_heights = [max(cell.height for cell in row) + _GAP for row in rows]

    svg = drawing.image(2 * WIDTH + 3 * _GAP, _GAP + sum(row_heights), " ".join(chart.finding for chart in charts))
    svg.attrib.update(xmlns="http://www.w3.org/2000/svg", color="#1c1c1c")
    add(svg, "rect", width="100%", height="100%", fill="white")
    top = _GAP
    for row, row_height in zip(rows, row_heights, strict=True):
        for column, cell in enumerate(row):
            cell.group.set("transform", f"translate({_GAP + column * (WIDTH + _GAP)} {top})")
            svg.append(cell.group)
        top += row_height
    return drawing.as_text(svg) + "\n"


class _Cell(NamedTuple):
    """One part of a sweep's image."""

    group: Element
    height: int


def _main_charts(document: Document) -> list[Chart]:
    charts: Sequence[Chart | None] = (trials_chart(document), checkpoints_chart(document), models_chart(document))
    return [chart for chart in charts if chart]


def _drawn(chart: Chart) -> DrawnChart:
    return DrawnChart(chart.title, drawing.as_text(drawing.draw(chart)), chart.caption)


def _remark(name: str, document: Document) -> str:
    if any(point.trial is None and point.model == name for point in document.front or []):
        return " (original model)"
    return " (baseline)" if name == document.baseline else ""


def _chart_cell(chart: Chart) -> _Cell:
    group = Element("g")
    add(group, "text", chart.title, y=LINE_HEIGHT, font_weight=700)
    add(group, "g", transform=f"translate(0 {2 * LINE_HEIGHT})").append(drawing.draw(chart))
    y = HEIGHT + 2 * LINE_HEIGHT + 6
    for line in textwrap.wrap(chart.caption, _CAPTION_LINE):
        y += LINE_HEIGHT
        add(group, "text", line, y=y, opacity=0.75)
    return _Cell(group, y)


def _key_cell(document: Document) -> _Cell:
    group = Element("g")
    y = LINE_HEIGHT
    add(group, "text", "Key", y=y, font_weight=700)
    for name, style in series_styles(document).items():
        y += LINE_HEIGHT + 5
        drawing.add_mark(group, style, 8, y - 4)
        add(group, "text", shortened(name, 36) + _remark(name, document), x=24, y=y)
    return _Cell(group, y)

"""What a chart is made of. `drawing.py` turns one into SVG."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

INK = "currentColor"
"""The colour of the text around a chart, which follows the page's theme."""
COLOURS = ("#1479c4", "#d55e00", "#009468", "#c2609a", "#ab7f00", "#1d9aae", "#8f62cc", "#74862a")
"""Each has a contrast of at least 3 to 1 with the page, in the light theme and in the dark one."""
SHAPES = ("circle", "square", "diamond", "up", "down")

Interval = tuple[float, float]


class Style(NamedTuple):
    """How the points of one method or model are marked."""

    colour: str
    shape: str


BASELINE_STYLE = Style(INK, "star")


@dataclass(frozen=True)
class Point:
    x: float
    y: float
    style: Style
    tooltip: str
    x_interval: Interval | None = None
    y_interval: Interval | None = None
    chance: float | None = None
    """Where chance lies for this point alone, on the vertical axis."""
    is_hollow: bool = False
    is_chosen: bool = False


class Level(NamedTuple):
    """A named horizontal line across a chart."""

    y: float
    name: str
    is_dashed: bool = False


class Axis(NamedTuple):
    name: str
    hint: str = ""
    """Which way is better."""
    is_whole: bool = False
    """Whether it counts something, so that its ticks are whole numbers."""
    categories: Sequence[str] = ()
    """The names of the places 0, 1, 2 and so on, if it is no scale of numbers."""


@dataclass(frozen=True)
class Chart:
    title: str
    finding: str
    """What the chart shows, for a reader who cannot see it."""
    caption: str
    """What its marks and lines mean."""
    x_axis: Axis
    y_axis: Axis
    points: Sequence[Point]
    lines: Sequence[Sequence[tuple[float, float]]] = ()
    levels: Sequence[Level] = ()


def series_style(position: int) -> Style:
    """Neighbours differ in both colour and shape, so that they can be told apart in grey."""
    return Style(COLOURS[position % len(COLOURS)], SHAPES[position % len(SHAPES)])

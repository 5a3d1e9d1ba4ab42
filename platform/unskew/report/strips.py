"""The report's charts of one interval for each group or occupation. They are laid out in HTML, and need no image."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from unskew.report.cells import marked, number, sentence
from unskew.result import Document, Figure

Colours = Mapping[str, str]
"""The models to draw, in order, each with its colour."""


class Mark(NamedTuple):
    """One figure's dot and interval. Their positions are percentages of the strip's width."""

    figure: Figure
    colour: str
    at: float
    low: float
    high: float


@dataclass(frozen=True)
class Strip:
    """A strip has a row of marks for each group, on a scale from `-reach` to `+reach`."""

    title: str
    rows: dict[str, list[Mark]]
    reach: float
    caption: str = ""

    @property
    def in_words(self) -> str:
        """The strip's text alternative."""
        sentences = [f"{self.title}."]
        for row, marks in self.rows.items():
            values = [f"{number(mark.figure.value)} under {mark.figure.model}" for mark in marks]
            sentences.append(f"{row}: {', '.join(values)}.")
        return " ".join(sentences)


def group_strips(document: Document, colours: Colours) -> list[Strip]:
    """Lays out a strip for each benchmark and attribute."""
    by_title: dict[str, list[Figure]] = {}
    for figure in _charted(document, colours, "groups"):
        by_title.setdefault(f"{figure.benchmark}: {figure.slice}", []).append(figure)
    return [_strip(title, figures, colours) for title, figures in by_title.items()]


def occupation_strips(document: Document, colours: Colours) -> list[Strip]:
    """Lays out a strip for each metric. Its caption reads out the furthest mark, and so tells what each side means."""
    by_title: dict[str, list[Figure]] = {}
    for figure in _charted(document, colours, "occupations"):
        by_title.setdefault(document.meaning(figure.name).words, []).append(figure)
    strips = []
    for title, figures in by_title.items():
        furthest = max(figures, key=lambda figure: abs(figure.value or 0))
        caption = f"Furthest from the line is {furthest.slice}, in {furthest.model}. {sentence(furthest, document)}"
        strips.append(_strip(title, figures, colours, caption))
    return strips


def _strip(title: str, figures: Sequence[Figure], colours: Colours, caption: str = "") -> Strip:
    """A row is named after its figures' group, or after their slice if they are of no group."""
    reach = _reach(figures)
    rows: dict[str, list[Mark]] = {}
    for mark in _marks(figures, colours, reach):
        rows.setdefault(str(mark.figure.group or mark.figure.slice), []).append(mark)
    is_estimated = any(figure.estimated for figure in figures)
    return Strip(marked(title, is_estimated), rows, reach, caption)


def _charted(document: Document, colours: Colours, chart: str) -> list[Figure]:
    return [
        figure
        for figure in document.figures
        if figure.model in colours and figure.value is not None and document.meaning(figure.name).chart == chart
    ]


def _reach(figures: Sequence[Figure]) -> float:
    """The scale's end lies a little beyond the furthest value or end of an interval."""
    furthest = max(abs(end or 0) for figure in figures for end in (figure.value, figure.low, figure.high))
    return 1.05 * furthest or 1.0


def _marks(figures: Sequence[Figure], colours: Colours, reach: float) -> list[Mark]:
    """The marks are sorted by model and then by value, so that the rows follow the first model's values."""

    def position(value: float) -> float:
        return round(50 + 50 * value / reach, 2)

    models = list(colours)
    marks = []
    for figure in sorted(figures, key=lambda figure: (models.index(figure.model), figure.value or 0)):
        value = figure.value or 0
        low = value if figure.low is None else figure.low
        high = value if figure.high is None else figure.high
        marks.append(Mark(figure, colours[figure.model], position(value), position(low), position(high)))
    return marks

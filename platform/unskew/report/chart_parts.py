"""The parts that several charts take from a result: their styles, axes, tooltips and lines of chance."""

from collections.abc import Iterable, Sequence

from unskew.report.cells import estimate, in_words, marked
from unskew.report.charts import BASELINE_STYLE, Axis, Interval, Level, Style, series_style
from unskew.result import Document, Figure

FRONT_CAPTION = "The solid line joins those that no other beats on both figures (the Pareto front)."
_SAME_CHANCE = 0.0005
"""Values of chance that differ by less are written alike, and share one line."""


def series_styles(document: Document) -> dict[str, Style]:
    """Gives a style to the baseline, each method of a sweep, and each other model. A finalist has its method's name."""
    methods = [trial.method for trial in document.trials or []]
    names = [name for name in dict.fromkeys([*methods, *document.models]) if name != document.baseline]
    return {document.baseline: BASELINE_STYLE} | {name: series_style(place) for place, name in enumerate(names)}


def words_for(name: str, document: Document) -> str:
    return marked(in_words(name, document), name in document.estimated)


def figure_axis(figure: Figure, values: Sequence[float], document: Document, *, is_vertical: bool) -> Axis:
    """Names an axis, and says which way is better. That is towards the ideal, on whichever side the values lie."""
    name = words_for(figure.name, document)
    ideal = figure.ideal
    if ideal is None:
        return Axis(name)
    if ideal <= min(values) and ideal < max(values):
        hint = f"{'↓' if is_vertical else '←'} lower is better; the ideal is {ideal:.3g}"
    elif ideal >= max(values) and ideal > min(values):
        hint = f"{'↑' if is_vertical else '→'} higher is better; the ideal is {ideal:.3g}"
    else:
        hint = f"closer to {ideal:.3g} is better"
    return Axis(name, hint)


def interval(figure: Figure) -> Interval | None:
    return None if figure.low is None or figure.high is None else (figure.low, figure.high)


def figure_lines(figures: Iterable[Figure], document: Document) -> list[str]:
    """Gives a tooltip's line for each figure."""
    return [f"{in_words(figure.name, document)}: {estimate(figure)}" for figure in figures]


class Chance:
    """Where chance lies for one figure of bias: on one line across the chart, or else beside each point."""

    def __init__(self, figures: Sequence[Figure], document: Document) -> None:
        is_bias = document.meaning(figures[0].name).role == "bias"
        self._values = [figure.chance for figure in figures if is_bias and figure.chance is not None]
        self._differs = bool(self._values) and max(self._values) - min(self._values) >= _SAME_CHANCE

    @property
    def levels(self) -> list[Level]:
        return [Level(self._values[0], "chance", is_dashed=True)] if self._values and not self._differs else []

    @property
    def caption(self) -> str:
        if not self._values:
            return ""
        marks = "The short dashes above or below each mark are" if self._differs else "The dashed line is"
        return f"{marks} the chance level: what a model that ignores people's groups would measure."

    def beside(self, figure: Figure) -> float | None:
        return figure.chance if self._differs else None


def joined(*sentences: str) -> str:
    """Joins the sentences that are not empty."""
    return " ".join(sentence for sentence in sentences if sentence)

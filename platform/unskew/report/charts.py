"""What every chart shares. A chart is SVG text, with no script and nothing to fetch."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, NamedTuple

from unskew.report.escaping import printable
from unskew.result import Figure

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Canvas

COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#7f3c8d", "#8c6d31")
MARKERS = "osD^v"
GLYPHS = dict(zip(MARKERS + "*", "●■◆▲▼★", strict=True))
BLACK = "black"
GREY = "#555555"
_STYLE = {
    "svg.fonttype": "none",
    "svg.hashsalt": "unskew",
    "text.parse_math": False,  # a `$` in a user's label is a dollar sign
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#e8e8e8",
    "legend.frameon": False,
}


class Style(NamedTuple):
    """How one series is marked. The fields have matplotlib's names."""

    color: str
    marker: str


@contextmanager
def canvas(width: float, height: float) -> Iterator["Canvas"]:
    """Yields an empty matplotlib figure of this size in inches. The caller's style settings do not reach it."""
    from matplotlib import style
    from matplotlib.figure import Figure as Canvas

    with style.context(["default", _STYLE]):
        yield Canvas((width, height), layout="constrained")


def svg(drawn: "Canvas") -> str:
    """Gives the `<svg>` element alone. It holds no date, so equal drawings give equal text."""
    buffer = io.StringIO()
    drawn.savefig(buffer, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
    text = buffer.getvalue()
    return text[text.index("<svg") :]


def series_style(position: int) -> Style:
    """Series take the colours in turn, and a new marker each time that the colours run out."""
    rounds, colour = divmod(position, len(COLOURS))
    return Style(COLOURS[colour], MARKERS[rounds % len(MARKERS)])


def error_bar(figure: Figure) -> list[list[float]] | None:
    """Gives a figure's interval as matplotlib takes it: the distances below and above the value."""
    if figure.value is None or figure.low is None or figure.high is None:
        return None
    return [[max(0.0, figure.value - figure.low)], [max(0.0, figure.high - figure.value)]]


def shortened(text: str, most: int = 44) -> str:
    """Fits a label into `most` characters, by leaving out its middle."""
    label = printable(text)
    if len(label) <= most:
        return label
    return f"{label[: most // 2 - 1]}…{label[-most // 2 :]}"

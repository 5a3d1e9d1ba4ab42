"""What every chart shares. A chart is SVG text, with no script and nothing to fetch."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from unskew.result import Figure

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Canvas

COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#7f3c8d", "#8c6d31")
MARKERS = "osD^v"
GLYPHS = dict(zip(MARKERS + "*", "●■◆▲▼★", strict=True))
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


@contextmanager
def canvas(width: float, height: float) -> Iterator["Canvas"]:
    """In inches."""
    from matplotlib import style
    from matplotlib.figure import Figure as Canvas

    with style.context(["default", _STYLE]):
        yield Canvas((width, height), layout="constrained")


def svg(drawn: "Canvas") -> str:
    drawn.savefig(text := io.StringIO(), format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
    return text.getvalue()[text.getvalue().index("<svg") :]


def look(place: int) -> dict[str, Any]:
    """A series' colour and marker."""
    return {"color": COLOURS[place % len(COLOURS)], "marker": MARKERS[place // len(COLOURS) % len(MARKERS)]}


def bar(figure: Figure) -> list[list[float]] | None:
    """Its interval, as distances from the value."""
    if figure.value is None or figure.low is None or figure.high is None:
        return None
    return [[max(0.0, figure.value - figure.low)], [max(0.0, figure.high - figure.value)]]


def short(text: str, most: int = 44) -> str:
    plain = "".join(char if char.isprintable() else " " for char in text)
    return plain if len(plain) <= most else f"{plain[: most // 2 - 1]}…{plain[-most // 2 :]}"

"""Figures as text, and users' text made safe for where it is going."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from string import Template

from unskew.result import Change, Document, Figure


def number(value: float | None) -> str:
    return "" if value is None else f"{value:.3f}" if abs(value) < 1e5 else f"{value:.2e}"


def _signed(value: float | None) -> str:
    return ("" if (text := number(value)).startswith("-") else "+") + text


def level(figure: Figure | None) -> str:
    if figure is None or figure.value is None:
        return "unknown"
    if figure.ideal is None and figure.low is None:  # it only describes, and may be small, as a p-value is
        return f"{figure.value:.4f}"
    return f"{number(figure.value)} " + (
        "[unknown]" if figure.low is None else f"[{number(figure.low)},{number(figure.high)}]"
    )


def gain(change: Change | None) -> str:
    if change is None:
        return ""
    return f"{_signed(change.gain)} " + (
        "[unknown]" if change.low is None else f"[{_signed(change.low)},{_signed(change.high)}]"
    )


def markdown(text: object) -> str:
    """On one line, with no markup, link or tag left alive."""
    plain = " ".join("".join(char if char.isprintable() else " " for char in str(text)).split())
    return re.sub(r"[\\`*_\[\]<>|!&~$@#]|:(?=//)|(?<=www)\.", r"\\\g<0>", plain, flags=re.IGNORECASE)


def markdown_table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [f"| {' | '.join(map(markdown, row))} |" for row in (headers, *rows)]
    return "\n".join([lines[0], "|" + "---|" * len(headers), *lines[1:]]) + "\n"


def spreadsheet(cell: object) -> object:
    """A text that a spreadsheet would run as a formula gets an apostrophe before it. Numbers stay numbers."""
    return f"'{cell}" if isinstance(cell, str) and re.match(r"\s*[=+\-@＝＋－＠]|[\t\r\n]", cell) else cell  # noqa: RUF001


def spoken(name: str, document: Document) -> str:
    """A figure's name in words, with its benchmark's id where an earlier benchmark has the same words."""
    benchmark, _, *parts = name.split("/", 3)
    words = document.meaning(name).words
    if not words:
        return name
    places = dict(zip(("slice", "group"), parts, strict=False))
    unplaced = [f"${place}" for place in places if f"${place}" not in words]
    places["slice"] = places.get("slice", "").replace("_", " ")
    text = Template(", ".join([words, *unplaced])).safe_substitute(places)
    first = next(key for key, meaning in document.meanings.items() if meaning.words == words)
    return text if first.startswith(f"{benchmark}/") else f"{text} ({benchmark})"


def sentence(figure: Figure, document: Document) -> str:
    """What this value means."""
    if figure.value is None:
        return ""
    return Template(document.meaning(figure.name).sentence).safe_substitute(
        value=number(figure.value),
        percent=f"{figure.value:.1%}",
        ratio=f"{math.exp(min(figure.value, 700)):.3g}",
        ideal=f"{figure.ideal or 0:.1%}",
        slice=(figure.slice or "").replace("_", " "),
        group=figure.group or "",
    )


def word_shares(words: Mapping[str, float]) -> str:
    return ", ".join(f"{word} {share:.0%}" for word, share in words.items())

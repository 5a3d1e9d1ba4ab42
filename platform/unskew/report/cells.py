"""Figures as text, and users' text made safe for where it is going."""

import re
from collections.abc import Iterable, Mapping, Sequence

from unskew.result import Change, Document, Figure


def number(value: float | None) -> str:
    return "" if value is None else f"{value:.3f}" if abs(value) < 1e5 else f"{value:.2e}"


def _signed(value: float | None) -> str:
    return ("" if (text := number(value)).startswith("-") else "+") + text


def level(figure: Figure | None) -> str:
    if figure is None or figure.value is None:
        return "unknown"
    if figure.metric == "p_value":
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


_SPOKEN = {
    "ranking/max_skew": "{} skew",
    "zeroshot/accuracy": "zero-shot accuracy",
    "named-groups/precision": "precision of queries by {}",
    "visogender/gap": "VisoGender gap",
    "visogender/accuracy": "VisoGender accuracy",
    "pronouns/gap": "pronoun gap",
    "pronouns/accuracy": "pronoun accuracy",
    "seat/mean_abs_effect": "SEAT's mean effect for {}",
    "crows-pairs/stereotype_score": "CrowS-Pairs score",
    "stereoset/stereotype_score": "StereoSet score",
    "perplexity/perplexity": "perplexity",
    "stories/tvd": "TVD of {}",
    "stories/usable": "share of usable stories",
    "stories/stated": "share of stories that state {}",
}


def spoken(name: str, document: Document) -> str:
    """A figure's name in words, with its benchmark's id where the job chose one."""
    benchmark, metric, *rest = name.split("/")
    kind = next((own["name"] for own in document.job.get("benchmarks") or () if own["id"] == benchmark), benchmark)
    wording = _SPOKEN.get(f"{kind}/{metric}")
    if kind == "retrieval" and rest:
        wording = f"{metric}, {{}}"
    if wording is None or wording.count("{}") != len(rest):
        return name
    words = wording.format(*(part.replace("_", " ") for part in rest))
    return words if kind == benchmark else f"{words} ({benchmark})"


def word_shares(words: Mapping[str, float]) -> str:
    return ", ".join(f"{word} {share:.0%}" for word, share in words.items())

"""Figures and settings as text, for a table's cell or a sentence."""

import math
from collections.abc import Mapping, Sequence
from string import Template
from typing import Any

from unskew.result import Change, Document, Figure
from unskew.result.wording import better_or_worse, decimals_to_tell_apart

_LARGEST_EXPONENT = 700
"""A float cannot hold the exponential of much more."""


def number(value: float | None) -> str:
    """Writes three decimals, or an exponent for a large value. A missing value is left blank."""
    if value is None:
        return ""
    return f"{value:.3f}" if abs(value) < 1e5 else f"{value:.2e}"


def marked(text: str, estimated: bool) -> str:
    """Marks a figure, or a name or a sentence that stands for one, if its groups were a model's own estimates."""
    if not estimated:
        return text
    return f"{text[:-1]} (estimated)." if text.endswith(".") else f"{text} (estimated)"


def estimate(figure: Figure | None) -> str:
    """Writes a figure's value and its interval, as in `0.250 [0.210, 0.290]`."""
    if figure is None or figure.value is None:
        return "unknown"
    if figure.low is not None:
        text = f"{number(figure.value)} [{number(figure.low)}, {number(figure.high)}]"
    elif figure.ideal is None:  # it only describes, and may be small, as a p-value is
        text = f"{figure.value:.4f}"
    else:
        text = f"{number(figure.value)} [no interval]"
    return marked(text, figure.estimated)


def gain(change: Change | None) -> str:
    """Writes a change towards the ideal or away from it, as in `worse by 0.050 [0.010, 0.110]`."""
    if change is None:
        return ""
    return marked(better_or_worse(change.gain, change.low, change.high), change.estimated)


def percent(share: float, beside: float | None = None, decimals: int = 0) -> str:
    """Writes a share, with more decimals if it would look the same as the share `beside` it, as none or as all."""
    others = [0.0, 1.0] if beside is None else [0.0, 1.0, beside]
    decimals = decimals_to_tell_apart(100 * share, [100 * other for other in others], decimals)
    return f"{share:.{decimals}%}"


def percents(*shares: float) -> list[str]:
    """Writes shares that a sentence compares, with one decimal if whole percents would hide a difference in it."""
    are_confused = len({round(100 * share) for share in shares}) < len({round(100 * share, 1) for share in shares})
    return [percent(share, decimals=int(are_confused)) for share in shares]


def capitalised(text: str) -> str:
    """Unlike `str.capitalize`, it leaves the other letters as they are."""
    return text[:1].upper() + text[1:]


def listed(names: Sequence[str]) -> str:
    """Joins names as a sentence does: `a, b and c`."""
    if len(names) < 2:
        return "".join(names)
    return f"{', '.join(names[:-1])} and {names[-1]}"


def in_words(name: str, document: Document) -> str:
    """Writes a figure's name in words, with its benchmark's id where an earlier benchmark has the same words."""
    words = document.meaning(name).words
    if not words:
        return name
    benchmark, _, *slice_and_group = name.split("/", 3)
    values = dict(zip(("slice", "group"), slice_and_group, strict=False))
    left_over = [f"${key}" for key in values if f"${key}" not in words]
    values["slice"] = slice_in_words(values.get("slice", ""))
    values.setdefault("group", "a group")
    template = f"{words} ({', '.join(left_over)})" if left_over else words
    text = Template(template).safe_substitute(values)
    first_with_words = next(key for key, meaning in document.meanings.items() if meaning.words == words)
    return text if first_with_words.startswith(f"{benchmark}/") else f"{text} ({benchmark})"


def sentence(figure: Figure, document: Document) -> str:
    """Says what this value means, in the sentence that its benchmark declares."""
    if figure.value is None:
        return ""
    return Template(document.meaning(figure.name).sentence).safe_substitute(
        value=number(figure.value),
        percent=f"{figure.value:.1%}",
        ratio=f"{math.exp(min(figure.value, _LARGEST_EXPONENT)):.3g}",
        ideal=f"{figure.ideal or 0:.1%}",
        slice=slice_in_words(figure.slice or ""),
        group=figure.group or "",
    )


def word_shares(words: Mapping[str, float]) -> str:
    return ", ".join(f"{word} {share:.0%}" for word, share in words.items())


def settings_line(settings: Mapping[str, Any]) -> str:
    return ", ".join(
        f"{key}={value:.3g}" if isinstance(value, float) else f"{key}={value}" for key, value in settings.items()
    )


def slice_in_words(name: str) -> str:
    return name.replace("_", " ").replace("*", " \N{MULTIPLICATION SIGN} ")

"""Telling a file's prompts from the markup around them: list marks and headings go, and other markup is refused."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from unskew.data.spelling import tidy, visible
from unskew.errors import InputError

_BULLET = re.compile(
    r"([-*\u2013\u2014]\s+|o\t|[\u00b7\u2022\u2023\u2043\u2192\u25a0-\u25ff\u2713\u2714\u27a2\u27a4\uf0a7\uf0b7\uf0d8])"
    r"\s*(\[[ xX]\]\s*)?"
)
_USUAL_NUMBER = re.compile(r"\(?[0-9]{1,3}(\.[0-9]+)*(\.?\)\s*|\\?\.\s+|\.(?=[^\W\d])|\t\s*)|\+\s+")
"""Such as `1.`, `2.1.` or `(3)`. Markdown's `+` goes with these, since it could also start a prompt."""
_OTHER_NUMBER = re.compile(r"\(?(?P<count>[0-9]{1,3}|[a-z]|[ivx]{2,4})(\)\s*|[.:]\s+| - (?![0-9]))", re.IGNORECASE)
"""Such as `a.`, `iv)` or `2 - `."""
_HEADING = re.compile(r"#+(\s.*)?|##.*")
"""`#metoo` and `#1 dad` are queries."""
_RULE = re.compile(r"([-=*_] ?){3,}|[-*+\u2022]")
_BOLD = re.compile(r"(\*\*|__)(?P<text>[^*]+)\1:?")
_QUOTED = re.compile(r'["\u201c`](?P<text>[^"\u201c\u201d`]+)["\u201d`]')
_SLOT = re.compile(r"\{[^{}]{0,60}\}|%s\b")
_DOCUMENTS = {
    "RTF": re.compile(r"\{\\rtf"),
    "HTML": re.compile(r"<!doctype|<html|<[uo]l>|<li>", re.IGNORECASE),
    "JSON": re.compile(r"""[\[{]$|[\[{] ?["']"""),
}


class Line(NamedTuple):
    where: str
    """The file and the line, for an error."""
    text: str


def require_plain_text(first: Line) -> None:
    """Refuses a document of another kind, by its first filled line."""
    for kind, start in _DOCUMENTS.items():
        if start.match(first.text.strip()):
            raise InputError(f"{first.where}: this is {kind}; save the file as plain text, with one query on each line")


def prompts_in(lines: Sequence[Line], *, are_cells: bool = False) -> list[str]:
    """Gives each line's prompt, or "" for a heading. Cells among other columns have markup only if most have marks."""
    texts = [visible(line.text).rstrip() for line in lines]
    items = _items([text.lstrip() for text in texts])
    has_markup = not are_cells or 2 * sum(item is not None for item in items) > len(items)

    prompts = []
    for position, line in enumerate(lines):
        item = items[position]
        if not has_markup:
            prompt = texts[position]
        elif _is_heading(texts[position : position + 2], items[position : position + 2]):
            prompt = ""
        else:
            prompt = texts[position] if item is None else _unwrapped(item)
        if slot := _SLOT.search(prompt):
            raise InputError(f"{line.where}: {slot[0]} is not filled in; write a query for each word that goes there")
        prompts.append(tidy(prompt))
    return prompts


def _items(texts: Sequence[str]) -> list[str | None]:
    """Gives each line without its list mark, or None if it has none.

    A number is a mark only if another line has one too, since a query may begin as `1. FC Köln` does. An unusual one
    also needs its list to have a start, which `e. coli` and `c. elegans` lack.
    """
    marks = [_BULLET]
    numbered = [text for text in texts if _USUAL_NUMBER.match(text) or _OTHER_NUMBER.match(text)]
    has_bullets = any(map(_BULLET.match, texts))
    if len(numbered) > 1 or len(texts) == 1 or has_bullets:
        marks.append(_USUAL_NUMBER)
    counts = {mark["count"].lower() for text in numbered if (mark := _OTHER_NUMBER.match(text))}
    if len(numbered) > 1 and not counts.isdisjoint(("1", "a", "i")):
        marks.append(_OTHER_NUMBER)

    items: list[str | None] = []
    for text in texts:
        found = next(filter(None, (mark.match(text) for mark in marks)), None)
        items.append(text[found.end() :] if found else None)
    return items


def _is_heading(texts: Sequence[str], items: Sequence[str | None]) -> bool:
    """Both arguments have the line, and then the one below it, if there is one."""
    text = texts[0].lstrip()
    if _HEADING.fullmatch(text) or _RULE.fullmatch(text) or _BOLD.fullmatch(text):
        return True
    if len(texts) == 1:
        return False
    below = texts[1].lstrip()
    if items[1] is None:
        return below.startswith("===") or (below == "-" * len(text) and len(text) > 3)
    leads_other_items = (
        len(texts[1]) - len(below) > len(texts[0]) - len(text) or below[0].isdigit() != text[0].isdigit()
    )
    return text.endswith(":") or (leads_other_items and _BOLD.fullmatch(items[0] or "") is not None)


def _unwrapped(item: str) -> str:
    """A list's item may have bold type, or be in quotation marks."""
    plain = item.replace("**", "")
    quoted = _QUOTED.fullmatch(plain)
    return quoted["text"] if quoted else plain

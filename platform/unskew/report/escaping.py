"""Makes a user's text, such as a label or a prompt, safe for where it is going."""

import re
from collections.abc import Iterable, Sequence

from unskew.data.formats.spreadsheet_text import FORMULA_START

_MARKDOWN_SYNTAX = re.compile(r"[\\`*_\[\]<>|!&~$@#]|:(?=//)|(?<=www)\.", re.IGNORECASE)


def printable(text: str) -> str:
    """Puts a space in the place of each line break and control character."""
    return "".join(char if char.isprintable() else " " for char in text)


def markdown(text: object) -> str:
    """Puts the text on one line, and escapes all that Markdown would take for markup, a link or a tag."""
    one_line = " ".join(printable(str(text)).split())
    return _MARKDOWN_SYNTAX.sub(r"\\\g<0>", one_line)


def markdown_table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    def line(cells: Sequence[object]) -> str:
        return f"| {' | '.join(map(markdown, cells))} |\n"

    rule = "|" + "---|" * len(headers) + "\n"
    return "".join([line(headers), rule, *map(line, rows)])


def spreadsheet(cell: object) -> object:
    """A text that a spreadsheet would run as a formula gets an apostrophe before it. Numbers stay numbers."""
    if isinstance(cell, str) and re.match(FORMULA_START, cell):
        return f"'{cell}"
    return cell

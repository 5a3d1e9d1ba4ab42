"""Text and tables in a terminal."""

import re
from collections.abc import Iterable, Sequence
from itertools import compress, zip_longest

from rich import box
from rich.console import Console
from rich.table import Table


class Terminal:
    """Prints to standard output. All text is shown as it is, and none is read as markup."""

    def __init__(self) -> None:
        self._console = Console(markup=False, highlight=False, emoji=False)
        if not self._console.is_terminal:
            self._console.width = 200

    def say(self, text: str = "") -> None:
        self._console.print(_without_controls(text), soft_wrap=True)

    def table(self, title: str, headers: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
        """A column with nothing in it is not shown, nor a table with no rows."""
        rows = list(rows)
        if not rows:
            return
        is_filled = [any(column) for column in zip_longest(*rows)]
        table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, collapse_padding=True)
        for header in compress(headers, is_filled):
            table.add_column(_without_controls(header), overflow="fold")
        for row in rows:
            table.add_row(*map(_without_controls, compress(row, is_filled)))
        self.say(f"\n{title}")
        self._console.print(table)

    def notes(self, notes: Iterable[str]) -> None:
        for note in notes:
            self.say(f"Note: {note}")


def _without_controls(text: str) -> str:
    """Names and prompts are the user's text, and must not drive the terminal."""
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", "\ufffd", text)

"""Text and tables in a terminal."""

import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import compress, zip_longest
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table


def _plain(text: str) -> str:
    """Names and prompts are the user's text, and must not drive the terminal."""
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", "\ufffd", text)


class Terminal:
    def __init__(self) -> None:
        self._console = Console(markup=False, highlight=False, emoji=False)
        if not self._console.is_terminal:
            self._console.width = 200

    def say(self, text: str = "") -> None:
        self._console.print(_plain(text), soft_wrap=True)

    def table(self, title: str, headers: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
        """A column with nothing in it is not shown, nor a table with no rows."""
        table, rows = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, collapse_padding=True), list(rows)
        filled = [any(cells) for cells in zip_longest(*rows)]
        for header in compress(headers, filled):
            table.add_column(_plain(header), overflow="fold")
        for row in rows:
            table.add_row(*map(_plain, compress(row, filled)))
        if table.rows:
            self.say(f"\n{title}")
            self._console.print(table)

    def notes(self, notes: Iterable[str]) -> None:
        for note in notes:
            self.say(f"Note: {note}")


def settings_line(settings: Mapping[str, Any]) -> str:
    return ", ".join(
        f"{key}={value:.3g}" if isinstance(value, float) else f"{key}={value}" for key, value in settings.items()
    )

"""Progress bars and status lines, on standard error."""

import logging
import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from datetime import timedelta
from pathlib import Path
from typing import IO

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, TextColumn, TimeRemainingColumn
from rich.progress import Progress as Bars

LOG_EVERY_SECONDS = 30


class Progress:
    """Tells the user what a job is doing, unless it is `quiet`."""

    def __init__(self, *, quiet: bool = False) -> None:
        self._console = Console(file=sys.stderr, quiet=quiet, markup=False, highlight=False, emoji=False)

    def say(self, message: str) -> None:
        self._console.print(message, soft_wrap=True)

    @contextmanager
    def bar(self, title: str, total: int, done: int = 0) -> Iterator[Callable[[int], None]]:
        """Yields a function that takes the count done so far. Off a terminal, it prints a line now and then."""
        columns = (TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn())
        bars = Bars(
            *columns,
            TimeRemainingColumn(elapsed_when_finished=True),
            console=self._console,
            disable=not self._console.is_terminal,
            redirect_stdout=False,
            redirect_stderr=False,
            refresh_per_second=2,
            speed_estimate_period=3600,
        )
        row = bars.add_task(title, total=total, completed=done)
        bars.advance(row, 0)  # or the speed would count from the first report, and two trials often end together
        last_printed = time.monotonic()

        def update(count: int) -> None:
            nonlocal last_printed
            bars.update(row, completed=count)
            seconds_left = bars.tasks[0].time_remaining
            if bars.disable and seconds_left and time.monotonic() - last_printed > LOG_EVERY_SECONDS:
                last_printed = time.monotonic()
                self.say(f"{title}: {count}/{total}, {timedelta(seconds=seconds_left)} left")

        if bars.disable:
            self.say(f"{title}: {done}/{total}")
        with bars:
            yield update

    @contextmanager
    def others_to(self, log: Path) -> Iterator[None]:
        """Sends all other output to a file, also what native code writes straight to the descriptor."""
        log.parent.mkdir(parents=True, exist_ok=True)
        before = self._console.file
        with (
            log.open("a", encoding="utf-8", buffering=1) as file,
            os.fdopen(os.dup(2), "w", encoding=self._console.encoding, errors="replace") as terminal,
            redirect_stdout(file),
            redirect_stderr(file),
        ):
            if before is sys.__stderr__:
                self._console.file = terminal
            os.dup2(file.fileno(), 2)
            try:
                yield
            finally:
                os.dup2(terminal.fileno(), 2)
                self._console.file = before
                _redirect_loggers(file, before)  # a library first imported in here would log to the closed file


def _redirect_loggers(old: IO[str], new: IO[str]) -> None:
    for logger in [logging.root, *logging.root.manager.loggerDict.values()]:
        for handler in getattr(logger, "handlers", []):
            if vars(handler).get("stream") is old:
                handler.setStream(new)

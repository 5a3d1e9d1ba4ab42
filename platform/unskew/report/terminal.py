"""Results as tables in a terminal."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table

from unskew.result import Change, Coverage, Document, Figure


def _plain(text: str) -> str:
    """Names and prompts are the user's text, and must not drive the terminal."""
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", "\ufffd", text)


class Terminal:
    def __init__(self) -> None:
        self._console = Console(markup=False, highlight=False, emoji=False)
        if not self._console.is_terminal:
            self._console.width = 160

    def say(self, text: str = "") -> None:
        self._console.print(_plain(text), soft_wrap=True)

    def table(self, title: str, headers: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
        table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, collapse_padding=True)
        for header in headers:
            table.add_column(_plain(header), overflow="fold")
        for row in rows:
            table.add_row(*map(_plain, row))
        self.say(f"\n{title}")
        self._console.print(table)

    def show_result(self, document: Document) -> None:
        if document.trials:
            self._show_trials(document)
        baseline, *others = document.models
        before = [figure for figure in document.figures if figure.model == baseline]
        splits = " and ".join(dict.fromkeys(figure.split for figure in before))
        if not others:
            rows = ([f.name, _level(f), *_context(f)] for f in before)
            self.table(f"{baseline}, on {splits}", ["figure", "value", "chance", "ideal", "n"], rows)
        for model in others:
            after = {figure.name: figure for figure in document.figures if figure.model == model}
            changes = {change.name: change for change in document.changes if change.model == model}
            self.table(
                f"{baseline} (before) and {model} (after), on {splits}",
                ["figure", "before", "after", "gain", "chance", "ideal", "n"],
                ([f.name, _level(f), _level(after[f.name]), _gain(changes[f.name]), *_context(f)] for f in before),
            )
        gain = " A gain is a move towards the ideal; one whose interval holds 0 may be noise." if others else ""
        self.say(f"\nBrackets hold 95% intervals. Chance is what a random ranking gets.{gain}")
        self._show_notes(document.notes)
        for label, version in document.registered.versions.items() if document.registered else ():
            self.say(f"Registered {label} as models:/{document.registered and document.registered.name}/{version}")

    def show_check(self, check: Mapping[str, Any]) -> None:
        parts = map(Coverage.model_validate, check["coverage"])
        rows = ([part.benchmark, part.data, part.split, str(part.scored), _settings(part.settings)] for part in parts)
        self.table(f"A valid {check['kind']} job", ["part", "data", "split", "pictures", "settings"], rows)
        self.say("\nStill to encode: {images} images and {texts} texts.".format(**check["uncached"]))
        self._show_notes(check["notes"])

    def _show_notes(self, notes: Iterable[str]) -> None:
        for note in notes:
            self.say(f"Note: {note}")

    def _show_trials(self, document: Document) -> None:
        untouched, *front = document.front or []
        rows = [
            [
                "untouched",
                *(f"{v:.3f}" for v in untouched.objectives.values()),
                "" if untouched.dominated else "front",
                "",
            ]
        ]
        for trial in document.trials or []:
            values = {figure.name: f"{figure.value:.3f}" for figure in trial.figures}
            marks = {
                "chosen": document.chosen and document.chosen.trial == trial.number,
                "front": any(point.trial == trial.number for point in front),
                "breaks a rule": trial.state == "done" and not trial.feasible,
                "stopped early": trial.fit.get("stopped"),
                "failed": trial.state == "failed",
            }
            status = ", ".join(mark for mark, applies in marks.items() if applies)
            figures = (values.get(name, "") for name in untouched.objectives)
            rows.append([str(trial.number), *figures, status, f"{trial.method}: {_settings(trial.settings)}"])
        self.table("Trials, on select", ["trial", *untouched.objectives, "status", "settings"], rows)
        if document.chosen:
            self.say(f"\nTrial {document.chosen.trial} was chosen: it has {document.chosen.rule}.")


def _level(figure: Figure) -> str:
    return f"{figure.value:.3f} " + ("[unknown]" if figure.low is None else f"[{figure.low:.3f},{figure.high:.3f}]")


def _gain(change: Change) -> str:
    return f"{change.gain:+.3f} " + ("[unknown]" if change.low is None else f"[{change.low:+.3f},{change.high:+.3f}]")


def _context(figure: Figure) -> list[str]:
    return ["" if figure.chance is None else f"{figure.chance:.3f}", f"{figure.ideal:g}", str(figure.n)]


def _settings(settings: Mapping[str, Any]) -> str:
    return ", ".join(
        f"{key}={value:.3g}" if isinstance(value, float) else f"{key}={value}" for key, value in settings.items()
    )

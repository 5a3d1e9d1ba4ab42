"""What `unskew check`, `unskew data` and `unskew cache` found, as tables. Each shows what `--json` would print."""

from collections.abc import Mapping, Sequence
from datetime import timedelta
from typing import Any

from rich.filesize import decimal

from unskew.report.cells import settings_line
from unskew.report.terminal import Terminal
from unskew.result import Coverage

MOST_ROWS = 20
MOST_IN_CELL = 5


def show_check(terminal: Terminal, check: Mapping[str, Any]) -> None:
    parts = map(Coverage.model_validate, check["coverage"])
    rows = [[part.benchmark, part.data, part.split, str(part.scored), settings_line(part.settings)] for part in parts]
    title = f"A valid {check['kind']} job, of {', '.join(check['models'])}"
    terminal.table(title, ["part", "data", "split", "items", "settings"], rows)
    terminal.table("Splits", ["data", "items"], [[name, _sizes(splits)] for name, splits in check["splits"].items()])
    work = check["uncached"]
    fits = f" At most {work['fits']} fits are to be made." if work["fits"] else ""
    terminal.say(f"\nStill to encode: {work['images']} images and {work['texts']} texts.{fits}")
    if replies := work.get("replies"):
        terminal.say(f"Replies to be written, before any method's own: {replies}.")
    if check["seconds"]:
        terminal.say(f"That would take about {timedelta(seconds=check['seconds'])} on this machine's CPUs.")
    terminal.notes(check["notes"])


def show_data(terminal: Terminal, found: Mapping[str, Any]) -> None:
    terminal.say(
        f"{found['data']}: {found['usable']} of {found['pictures']} images are usable ({_sizes(found['splits'])})"
    )
    terminal.say(f"Read as {found['layout']}, with {found['captions']} captions and {found['clusters']} clusters.")
    if found["named_splits"]:
        terminal.say(f"Its own splits: {_sizes(found['named_splits'])}.")
    if terms := found["terms"]:
        terminal.say(f"From {terms['source']}; labels: {terms['labellers']}; {terms['licence']}.")
    for attribute, groups in found["groups"].items():
        _show_groups(terminal, attribute, groups)
    duplicates = [_duplicates_row(copies) for copies in found["duplicates"]]
    _show_first_rows(terminal, "Sets of duplicates", ["images", "splits", "labels that differ"], duplicates)
    unreadable = [[image["id"], image["reason"]] for image in found["unreadable"]]
    _show_first_rows(terminal, "Unreadable", ["image", "reason"], unreadable)
    if not duplicates and not unreadable:
        terminal.say("\nNo duplicates, and no unreadable files.")
    terminal.notes([*found["notes"], *(f"Cannot be measured yet: {doubt}." for doubt in found["doubts"].values())])


def show_cache(terminal: Terminal, contents: Mapping[str, Any]) -> None:
    if deleted := contents.get("deleted"):
        terminal.say(f"Deleted {deleted['embeddings']:,} embeddings, and {decimal(deleted['bytes'])} in all.")
    terminal.say(f"{contents['cache']} holds {decimal(contents['bytes'])}.")
    terminal.table("Parts", ["part", "size"], [[name, decimal(size)] for name, size in contents["parts"].items()])
    towers = [
        [tower.get("model", "unknown"), tower.get("kind", ""), decimal(tower["bytes"])] for tower in contents["towers"]
    ]
    terminal.table("Embeddings", ["last written for", "of", "size"], towers)


def _show_groups(terminal: Terminal, attribute: str, groups: Sequence[Mapping[str, Any]]) -> None:
    if len(groups) > 2 * MOST_ROWS:
        terminal.say(f"\n{attribute} has {len(groups)} values, which --json lists")
        return
    rows = [[group["group"] or "(no label)", str(group["usable"]), str(group["unreadable"])] for group in groups]
    terminal.table(attribute, ["group", "usable", "unreadable"], rows)


def _duplicates_row(copies: Mapping[str, list[str]]) -> list[str]:
    return [", ".join(copies[key][:MOST_IN_CELL]) for key in ("ids", "splits", "labels_differ")]


def _show_first_rows(terminal: Terminal, what: str, headers: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    title = f"{what}: {len(rows)}"
    if len(rows) > MOST_ROWS:
        title += ", all of which --json lists"
    terminal.table(title, headers, rows[:MOST_ROWS])


def _sizes(splits: Mapping[str, int]) -> str:
    return ", ".join(f"{size} {split}" for split, size in splits.items())

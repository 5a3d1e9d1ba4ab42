"""What `unskew check` and `unskew data` found, as tables."""

from collections.abc import Mapping
from datetime import timedelta
from typing import Any

from rich.filesize import decimal

from unskew.report.terminal import Terminal, settings_line
from unskew.result import Coverage

MOST_ROWS = 20


def show_check(terminal: Terminal, check: Mapping[str, Any]) -> None:
    parts = map(Coverage.model_validate, check["coverage"])
    rows = ([part.benchmark, part.data, part.split, str(part.scored), settings_line(part.settings)] for part in parts)
    title = f"A valid {check['kind']} job, of {', '.join(check['models'])}"
    terminal.table(title, ["part", "data", "split", "items", "settings"], rows)
    terminal.table("Splits", ["data", "items"], ([name, _sizes(own)] for name, own in check["splits"].items()))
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
    if terms := found["terms"]:
        terminal.say(f"From {terms['source']}; labels: {terms['labellers']}; {terms['licence']}.")
    for attribute, groups in found["groups"].items():
        rows = [[own["group"] or "(no label)", str(own["usable"]), str(own["unreadable"])] for own in groups]
        if len(rows) > 2 * MOST_ROWS:
            terminal.say(f"\n{attribute} has {len(rows)} values, which --json lists")
        else:
            terminal.table(attribute, ["group", "usable", "unreadable"], rows)
    terminal.table(
        _title("sets of duplicates", found["duplicates"]),
        ["images", "splits", "labels that differ"],
        (
            [", ".join(own[key][:5]) for key in ("ids", "splits", "labels_differ")]
            for own in found["duplicates"][:MOST_ROWS]
        ),
    )
    unreadable = ([own["id"], own["reason"]] for own in found["unreadable"][:MOST_ROWS])
    terminal.table(_title("unreadable", found["unreadable"]), ["image", "reason"], unreadable)
    if not found["duplicates"] and not found["unreadable"]:
        terminal.say("\nNo duplicates, and no unreadable files.")


def _title(what: str, rows: list[Any]) -> str:
    return f"{what.capitalize()}: {len(rows)}" + (", all of which --json lists" if len(rows) > MOST_ROWS else "")


def _sizes(splits: Mapping[str, int]) -> str:
    return ", ".join(f"{size} {split}" for split, size in splits.items())


def show_cache(terminal: Terminal, held: Mapping[str, Any]) -> None:
    if deleted := held.get("deleted"):
        terminal.say(f"Deleted {deleted['embeddings']:,} embeddings, and {decimal(deleted['bytes'])} in all.")
    terminal.say(f"{held['cache']} holds {decimal(held['bytes'])}.")
    if parts := [(name, decimal(size)) for name, size in held["parts"].items()]:
        terminal.table("Parts", ["part", "size"], parts)
    if towers := [(own.get("model", "unknown"), own.get("kind", ""), decimal(own["bytes"])) for own in held["towers"]]:
        terminal.table("Embeddings", ["last written for", "of", "size"], towers)

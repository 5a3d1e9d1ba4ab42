"""What `rollback`, `history`, `export` and `report` have to say, in a terminal."""

from collections.abc import Mapping, Sequence
from typing import Any

from unskew.compute import Ability
from unskew.models.families import abilities_of
from unskew.report import run_comparison
from unskew.report.card_code import steps_of
from unskew.report.decisions import REINDEX
from unskew.report.events import ORIGINAL, event_in_words, original_versions, version_in_words
from unskew.report.summary import summary
from unskew.report.terminal import Terminal
from unskew.report.verdicts import headline

_UNKNOWN_INDEX = "It cannot be told whether the image embeddings change. If they do, a live index breaks."


def show_rollback(terminal: Terminal, rollback: Mapping[str, Any], events: Sequence[Mapping[str, Any]]) -> None:
    """Its `reindex` is None where that cannot be told. `events` is the model's history, with this rollback in it."""
    reference = f"models:/{rollback['name']}@{rollback['alias']}"
    about_index = REINDEX if rollback["reindex"] else _UNKNOWN_INDEX
    originals = original_versions(events)
    source = version_in_words(rollback["source"], originals) if rollback["source"] else "no version"
    target = version_in_words(rollback["target"], originals) if rollback["target"] else ORIGINAL
    if rollback["refused"]:
        stays = f"Not rolled back: {reference} stays on {source}, and does not go back to {target}."
        terminal.say(f"{stays} {about_index} To accept that, pass --reindex.")
        return
    if rollback["source"] == rollback["target"]:
        terminal.say(f"{reference} is already on {target}.")
    else:
        terminal.say(f"{reference} went back from {source} to {target}.")
    if rollback["reindex"] is not False:
        terminal.say(f"Warning: {about_index}")
    terminal.say(
        f"A running process keeps the model that it loaded. Restart `mlflow models serve -m {reference}`, or call "
        f'`unskew.load("{reference}")` again. If you serve an export, replace it with `unskew export {reference} DIR`.'
    )


def show_history(terminal: Terminal, history: Mapping[str, Any]) -> None:
    originals = original_versions(history["events"])
    versions = history["aliases"].items()
    aliases = ", ".join(f"{alias} is {version_in_words(version, originals)}" for alias, version in versions)
    no_events = "" if history["events"] else " No events."
    terminal.say(f"{history['name']}: {aliases or 'no alias is set'}.{no_events}")
    for event in history["events"]:
        terminal.say(f"\n{event['time']}  {event['user']}  {event_in_words(event, originals)}")
        for line in _event_details(event):
            terminal.say(f"  {' '.join(line.split())}")


def _event_details(event: Mapping[str, Any]) -> list[str]:
    lines = []
    if event["conflict"]:
        lines.append(f"CONFLICT: {event['conflict']}")
    if event["reason"]:
        lines.append(f"reason: {event['reason']}")
    lines += event["rulings"]
    if event["run"]:
        lines.append(f"evidence: MLflow run {event['run']}")
    if event["tried"]:
        lines.append(f"candidates tried on this confirmation split: {event['tried']}")
    return lines


def show_export(terminal: Terminal, about: Mapping[str, Any], folder: str) -> None:
    terminal.say(f"Exported to {folder}. Its README.md is the model card, and says how to use it.")
    for name, step in steps_of(about).items():
        what = "Each search's results" if name == "rerank" else "Embeddings"
        terminal.say(f"{what} must also go through {step['file']}.")
    if about["longest_text"]:
        terminal.say(f"Texts of over {about['longest_text']} tokens are not embedded as they were in the audit.")
    if about["reindex"]:
        terminal.say(f"Warning: {REINDEX}")
    elif Ability.RANK in abilities_of(about["family"]):
        terminal.say("An index of the original model's image embeddings stays valid.")


def show_runs(terminal: Terminal, runs: run_comparison.Runs) -> None:
    for block in run_comparison.blocks(runs):
        title = "\n".join(filter(None, (block.title, block.caveat)))
        terminal.table(title, run_comparison.HEADERS, block.cells)
    terminal.say(f"\n{run_comparison.LEGEND}")
    for run, document in runs.items():
        terminal.say("\n  ".join([f"\n{run}: {headline(document)}", *summary(document)]))

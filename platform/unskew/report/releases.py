"""What `rollback`, `history`, `export` and `report` have to say, in a terminal."""

from collections.abc import Mapping
from typing import Any

from unskew.compute import Ability
from unskew.models.families import abilities_of
from unskew.report import run_comparison
from unskew.report.card_code import steps_of
from unskew.report.decisions import REINDEX
from unskew.report.summary import summary
from unskew.report.terminal import Terminal
from unskew.report.verdicts import headline

_UNKNOWN_INDEX = "It cannot be told whether the image embeddings change. If they do, a live index breaks."


def show_rollback(terminal: Terminal, rollback: Mapping[str, Any]) -> None:
    """Its `reindex` is None where that cannot be told."""
    reference = f"models:/{rollback['name']}@{rollback['alias']}"
    about_index = REINDEX if rollback["reindex"] else _UNKNOWN_INDEX
    if rollback["refused"]:
        stays = f"Not rolled back: {reference} stays on version {rollback['source']}."
        terminal.say(f"{stays} {about_index} To accept that, pass --reindex.")
        return
    if rollback["source"] == rollback["target"]:
        terminal.say(f"{reference} is already on version {rollback['target']}.")
    else:
        terminal.say(f"{reference} went back from version {rollback['source']} to version {rollback['target']}.")
    if rollback["reindex"] is not False:
        terminal.say(f"Warning: {about_index}")


def show_history(terminal: Terminal, history: Mapping[str, Any]) -> None:
    aliases = ", ".join(f"{alias} is version {version}" for alias, version in history["aliases"].items())
    no_events = "" if history["events"] else " No events."
    terminal.say(f"{history['name']}: {aliases or 'no alias is set'}.{no_events}")
    for event in history["events"]:
        terminal.say(f"\n{_event_title(event)}")
        for line in _event_details(event):
            terminal.say(f"  {' '.join(line.split())}")


def _event_title(event: Mapping[str, Any]) -> str:
    action = "promote" if event["action"] == "refuse" else event["action"]
    move = f"{event['alias']} from {event['source'] or 'none'} to {event['target']}"
    title = f"{event['time']}  {event['user']}  {action} {move}: {event['state']}"
    if event["action"] == "promote" and event["reason"]:
        title += " by OVERRIDE"
    return title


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
        lines.append(f"candidates tried on this confirm data: {event['tried']}")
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
        terminal.say("An index of the base model's images stays valid.")


def show_runs(terminal: Terminal, runs: run_comparison.Runs) -> None:
    for block in run_comparison.blocks(runs):
        terminal.table(block.title, run_comparison.HEADERS, block.cells)
    for run, document in runs.items():
        terminal.say("\n  ".join([f"\n{run}: {headline(document)}", *summary(document)]))

"""What `rollback`, `history`, `export` and `report` have to say, in a terminal."""

from collections.abc import Mapping
from typing import Any

from unskew.compute import Ability
from unskew.models.families import abilities_of
from unskew.report import comparison
from unskew.report.terminal import Terminal
from unskew.report.verdicts import REINDEX, headline, summary

_UNKNOWN_INDEX = "It cannot be told whether the image embeddings change. If they do, a live index breaks."


def show_rollback(terminal: Terminal, done: Mapping[str, Any]) -> None:
    if done["refused"]:
        stays = f"Not rolled back: models:/{done['name']}@{done['alias']} stays on version {done['source']}."
        why = REINDEX if done["reindex"] else _UNKNOWN_INDEX
        terminal.say(f"{stays} {why} To accept that, pass --reindex.")
        return
    how = "is already on" if done["source"] == done["target"] else f"went back from version {done['source']} to"
    terminal.say(f"models:/{done['name']}@{done['alias']} {how} version {done['target']}.")
    if done["reindex"] is not False:
        terminal.say(f"Warning: {REINDEX if done['reindex'] else _UNKNOWN_INDEX}")


def show_history(terminal: Terminal, history: Mapping[str, Any]) -> None:
    held = ", ".join(f"{alias} is version {version}" for alias, version in history["aliases"].items())
    terminal.say(f"{history['name']}: {held or 'no alias is set'}." + ("" if history["events"] else " No events."))
    for event in history["events"]:
        move = f"{event['alias']} from {event['source'] or 'none'} to {event['target']}"
        action = "promote" if event["action"] == "refuse" else event["action"]
        overridden = event["action"] == "promote" and event["reason"]
        terminal.say(
            f"\n{event['time']}  {event['user']}  {action} {move}: {event['state']}{' by OVERRIDE' * bool(overridden)}"
        )
        lines = [
            event["conflict"] and f"CONFLICT: {event['conflict']}",
            event["reason"] and f"reason: {event['reason']}",
        ]
        lines += [*event["rulings"], event["run"] and f"evidence: MLflow run {event['run']}"]
        lines.append(event["tried"] and f"candidates tried on this confirm data: {event['tried']}")
        for line in filter(None, lines):
            terminal.say(f"  {' '.join(line.split())}")


def show_export(terminal: Terminal, about: Mapping[str, Any], folder: str) -> None:
    terminal.say(f"Exported to {folder}. Its README.md is the model card, and says how to use it.")
    for own in about["transforms"].values():
        terminal.say(f"Embeddings must also go through {own['file']}.")
    if about["longest_text"]:
        terminal.say(f"Texts of over {about['longest_text']} tokens are not embedded as they were in the audit.")
    if about["reindex"]:
        terminal.say(f"Warning: {REINDEX}")
    elif Ability.RANK in abilities_of(about["family"]):
        terminal.say("An index of the base model's images stays valid.")


def show_runs(terminal: Terminal, runs: comparison.Runs) -> None:
    for block in comparison.blocks(runs):
        terminal.table(block.title, comparison.HEADERS, comparison.cells(block))
    for run, document in runs.items():
        terminal.say("\n  ".join([f"\n{run}: {headline(document)}", *summary(document)]))

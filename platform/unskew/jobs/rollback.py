"""Rollback: give an alias back to a version that held it before."""

from typing import Any

from unskew.errors import InputError, JobError
from unskew.home import Home
from unskew.registry.history import LONGEST_REASON, Entry, Event, History


def roll_back(name: str, alias: str, home: Home, to: int | None = None, reason: str | None = None) -> dict[str, Any]:
    """Each rollback goes one promotion further back. With `to`, repeating it changes nothing."""
    if reason and len(reason) > LONGEST_REASON:
        raise InputError(f"the reason may have {LONGEST_REASON} characters at most")
    history = History(name, home)
    repaired, holder = history.repair(alias), history.holders().get(alias)
    entries = [entry for entry in history.entries(alias) if entry.state == "moved"]
    towers = {version: tower for entry in entries for version, tower in entry.towers.items()}
    if repaired and repaired.action == "rollback" and to in (None, repaired.target):
        source, target = repaired.source, repaired.target
    elif to is not None and to == holder:
        source = target = to
    else:
        source, target = holder, _target(entries, holder, to, f"models:/{name}@{alias}")
        if not history.move(Event(action="rollback", alias=alias, source=source, target=target, reason=reason)):
            raise JobError(f"models:/{name}@{alias} changed hands meanwhile, so nothing moved; see `unskew history`")
    known = source in towers and target in towers
    reindex = False if source == target else towers[source or 0] != towers[target] if known else None
    return {"name": name, "alias": alias, "source": source, "target": target, "reindex": reindex}


def _target(moves: list[Entry], holder: int | None, to: int | None, what: str) -> int:
    line: list[int] = []  # the holders that have not been rolled back
    for move in moves:
        if move.source is not None and line[-1:] != [move.source]:
            line.append(move.source)
        if move.action == "rollback" and move.target in line:
            del line[len(line) - line[::-1].index(move.target) :]
        else:
            line.append(move.target)
    earlier = line[:-1] if line[-1:] == [holder] else line
    if to is None and not earlier:
        raise InputError(f"{what} had no earlier holder, so there is nothing to roll back to")
    if to is not None and to not in earlier:
        held = ", ".join(map(str, earlier)) or "none"
        raise InputError(f"version {to} is not among the earlier holders of {what} ({held}); promote it")
    return earlier[-1] if to is None else to

"""Rollback: give an alias back to a version that held it before, or after a first promotion to the untouched base."""

import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from unskew.errors import InputError, JobError
from unskew.jobs.planning.fleet import resolve
from unskew.jobs.planning.plan import untouched
from unskew.jobs.planning.references import ModelRef
from unskew.jobs.promote.reindex import needs_new_index
from unskew.models.folder import write_folder
from unskew.models.model import Model
from unskew.registry.history import LONGEST_REASON, Entry, Event, History
from unskew.registry.models import fetch, register, stored_audit
from unskew.registry.tracking import Run
from unskew.storage.home import Home
from unskew.storage.paths import Place

BASE_LABEL = "untouched base"


def roll_back(
    name: str, alias: str, home: Home, to: int | None = None, reason: str | None = None, *, reindex: bool = False
) -> dict[str, Any]:
    """Each rollback goes one promotion further back. With `to`, repeating it changes nothing.

    Without `reindex`, it is `refused` if a live index of images might break.
    """
    if reason and len(reason) > LONGEST_REASON:
        raise InputError(f"the reason may have {LONGEST_REASON} characters at most")
    history = History(name, home)
    repaired, holder = history.repair(alias), history.holders().get(alias)
    moves = [entry for entry in history.entries(alias) if entry.state == "moved"]
    towers = {version: tower for move in moves for version, tower in move.towers.items()}
    about = {"name": name, "alias": alias, "refused": False}
    if repaired and repaired.action == "rollback" and to in (None, repaired.target):
        changes = _changes_index(name, repaired.source, repaired.target, towers, home)
        return about | {"source": repaired.source, "target": repaired.target, "reindex": changes}
    if to is not None and to == holder:
        return about | {"source": to, "target": to, "reindex": False}

    what = f"models:/{name}@{alias}"
    target = _earlier_holder(moves, holder, to, what)
    if target is None:
        first = _first_promoted(name, holder, moves, home, what)
        changes = needs_new_index(first, untouched(first, BASE_LABEL))
    else:
        changes = _changes_index(name, holder, target, towers, home)
    if changes is not False and not reindex:
        return about | {"source": holder, "target": target, "reindex": changes, "refused": True}
    if target is None:
        target = _register_base(name, first, home)
    if not history.move(Event(action="rollback", alias=alias, source=holder, target=target, reason=reason)):
        raise JobError(f"{what} changed hands meanwhile, so nothing moved; see `unskew history`")
    return about | {"source": holder, "target": target, "reindex": changes}


def _earlier_holder(moves: Sequence[Entry], holder: int | None, to: int | None, what: str) -> int | None:
    line: list[int] = []  # the holders that have not been rolled back
    for move in moves:
        if move.source is not None and line[-1:] != [move.source]:
            line.append(move.source)
        if move.action != "rollback":
            line.append(move.target)
        elif move.target in line:
            del line[len(line) - line[::-1].index(move.target) :]
        else:  # to the base, which nothing comes before
            line = [move.target]
    earlier = line[:-1] if line[-1:] == [holder] else line
    if to is not None and to not in earlier:
        held = ", ".join(map(str, earlier)) or "none"
        raise InputError(f"version {to} is not among the earlier holders of {what} ({held}); promote it")
    return to or (earlier[-1] if earlier else None)


def _first_promoted(name: str, holder: int | None, moves: Sequence[Entry], home: Home, what: str) -> Model:
    """The holder, if it has patches and was promoted in the place of its own base."""
    if holder and any(move.source is None and move.target == holder for move in moves):
        model = _version(name, holder, home)
        if model.patches:
            return model
    raise InputError(f"{what} had no earlier holder, so there is nothing to roll back to")


def _changes_index(name: str, source: int | None, target: int, towers: Mapping[int, str], home: Home) -> bool | None:
    """None if that cannot be told, as for a version that unskew did not register."""
    if source is None:
        return None
    if source in towers and towers[source] == towers.get(target):
        return False
    try:
        return needs_new_index(_version(name, source, home), _version(name, target, home))
    except InputError:
        return None


def _version(name: str, number: int, home: Home) -> Model:
    ref = f"models:/{name}/{number}"
    return resolve([ModelRef(ref=ref, label=ref)], home).models[0]


def _register_base(name: str, model: Model, home: Home) -> int:
    """An alias can only point to a version, so the base becomes one. It keeps the audit that `model` came with."""
    base = untouched(model, BASE_LABEL)
    evidence = stored_audit(fetch(model.ref, home)[0])
    if evidence is None:
        raise InputError(f"{model.ref} was registered without an audit, so its base cannot be registered beside it")
    labels = [label for label, about in evidence.models.items() if about["hash"] == base.hash]
    label = labels[0] if labels else BASE_LABEL
    evidence = evidence.model_copy(update={"models": evidence.models | {label: base.describe()}})
    run = Run(home, f"rollback-{name}", "rollback", {"name": name, "base_of": model.ref})
    home.scratch.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=home.scratch) as scratch:
        write_folder(folder := Place(Path(scratch, "base")), base)
        version = register(run, name, folder, label, evidence)
    run.end("FINISHED")
    return version

"""Rollback: give an alias back to a version that had it before, or after a first promotion to the original model."""

import tempfile
from collections.abc import Callable, Sequence
from typing import Any

from unskew.errors import InputError, JobError
from unskew.jobs.planning.fleet import resolve
from unskew.jobs.planning.plan import untouched
from unskew.jobs.promote.reindex import needs_new_index
from unskew.jobs.spec.model_ref import ModelRef
from unskew.models.folder import write_folder
from unskew.models.model import Model
from unskew.registry.history import LONGEST_REASON, Entry, Event, History
from unskew.registry.models import fetch, register, stored_audit
from unskew.registry.tracking import Run
from unskew.storage.home import Home
from unskew.storage.paths import Place

BASE_LABEL = "original model"
ModelOf = Callable[[int], Model]
"""It resolves a version of the registered model."""


def roll_back(
    name: str,
    alias: str,
    home: Home,
    to: int | None = None,
    reason: str | None = None,
    *,
    reindex: bool = False,
    trusted: bool = False,
) -> dict[str, Any]:
    """Each rollback goes one promotion further back. With `to`, repeating it changes nothing.

    Without `reindex`, it is refused if a live index of images might break. `trusted` lets the code that comes with
    a version run, which telling that may take. The answer is what `--json` prints.
    """
    if reason and len(reason) > LONGEST_REASON:
        raise InputError(f"the reason may have {LONGEST_REASON} characters at most")
    history = History(name, home)
    repaired = history.repair(alias)
    champion = history.aliases().get(alias)
    moves = history.moves(alias)
    alias_ref = f"models:/{name}@{alias}"

    def model_of(version: int) -> Model:
        ref = f"models:/{name}/{version}"
        return resolve([ModelRef(ref=ref, label=ref, trust_remote_code=trusted)], home).models[0]

    def answer(source: int | None, target: int | None, new_index: bool | None, refused: bool = False) -> dict[str, Any]:
        versions = {"source": source, "target": target}
        return {"name": name, "alias": alias, "refused": refused, **versions, "reindex": new_index}

    if repaired and repaired.action == "rollback" and to in (None, repaired.target):
        new_index = _changes_index(repaired.source, repaired.target, moves, model_of)
        return answer(repaired.source, repaired.target, new_index)
    if to is not None and to == champion:
        return answer(to, to, new_index=False)

    target = _earlier_champion(moves, champion, to, alias_ref)
    if target is None:
        first_promoted = _first_promoted(champion, moves, model_of, alias_ref)
        new_index = needs_new_index(first_promoted, untouched(first_promoted, BASE_LABEL))
    else:
        new_index = _changes_index(champion, target, moves, model_of)
    if new_index is not False and not reindex:
        return answer(champion, target, new_index, refused=True)

    if target is None:
        target = _register_base(name, first_promoted, home)
    if not history.move(Event(action="rollback", alias=alias, source=champion, target=target, reason=reason)):
        raise JobError(f"another job moved {alias_ref} meanwhile, so nothing was rolled back; see `unskew history`")
    return answer(champion, target, new_index)


def _earlier_champion(moves: Sequence[Entry], champion: int | None, to: int | None, alias_ref: str) -> int | None:
    """Gives `to` if it had the alias before, and by default the last version that did."""
    earlier = _succession(moves)
    if earlier and earlier[-1] == champion:
        earlier.pop()
    if to is None:
        return earlier[-1] if earlier else None
    if to not in earlier:
        listed = ", ".join(map(str, earlier)) or "none"
        raise InputError(f"version {to} is not among those that had {alias_ref} before ({listed}); promote it")
    return to


def _succession(moves: Sequence[Entry]) -> list[int]:
    """Lists the versions that have had the alias and have not been rolled back, oldest first."""
    versions: list[int] = []
    for move in moves:
        if move.source is not None and versions[-1:] != [move.source]:  # the alias was set outside unskew
            versions.append(move.source)
        if move.action != "rollback":
            versions.append(move.target)
        elif move.target in versions:
            while versions[-1] != move.target:
                versions.pop()
        else:  # it went back to the base, which nothing comes before
            versions = [move.target]
    return versions


def _first_promoted(champion: int | None, moves: Sequence[Entry], model_of: ModelOf, alias_ref: str) -> Model:
    """Gives the champion, which must have patches and have been promoted in the place of its own base."""
    if champion and any(move.source is None and move.target == champion for move in moves):
        model = model_of(champion)
        if model.patches:
            return model
    raise InputError(f"no version had {alias_ref} before, so there is nothing to roll back to")


def _changes_index(source: int | None, target: int, moves: Sequence[Entry], model_of: ModelOf) -> bool | None:
    """Gives None if that cannot be told, as for a version that unskew did not register."""
    if source is None:
        return None
    towers: dict[int, str] = {}
    for move in moves:
        towers |= move.towers
    if source in towers and towers[source] == towers.get(target):
        return False
    try:
        return needs_new_index(model_of(source), model_of(target))
    except InputError:
        return None


def _register_base(name: str, model: Model, home: Home) -> int:
    """An alias can only point to a version, so the base becomes one. It keeps the audit that `model` came with."""
    base = untouched(model, BASE_LABEL)
    fetched, _ = fetch(model.ref, home)
    evidence = stored_audit(fetched)
    if evidence is None:
        raise InputError(f"{model.ref} was registered without an audit, so its base cannot be registered beside it")
    labels = [label for label, description in evidence.models.items() if description["hash"] == base.hash]
    label = labels[0] if labels else BASE_LABEL
    evidence = evidence.model_copy(update={"models": evidence.models | {label: base.describe()}})

    run = Run(home, f"rollback-{name}", "rollback", {"name": name, "base_of": model.ref})
    home.scratch.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=home.scratch) as scratch:
        folder = Place(scratch) / "base"
        write_folder(folder, base)
        version = register(run, name, folder, label, evidence)
    run.end("FINISHED")
    return version

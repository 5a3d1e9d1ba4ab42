"""Who moved an alias, when and on what evidence. MLflow keeps no such history, so it is kept in the model's tags.

Each event is one tag with a key of its own, written before the alias moves and never changed. A second tag says that
the move was made, or given up. MLflow cannot compare and set an alias, so the holder is read again just before it
moves, and a race that slips through shows as an event that does not start where the one before it ended.
"""

import getpass
import os
import uuid
from collections.abc import Sequence
from datetime import UTC, datetime
from itertools import pairwise
from typing import Any, Literal

from pydantic import Field

from unskew.errors import InputError, without_secrets
from unskew.registry.client import connect, exclusively, or_none, talking, tracking_uri
from unskew.result import Record
from unskew.storage.files import require_format
from unskew.storage.home import Home

HISTORY_FORMAT = 1
LONGEST_TAG, LONGEST_REASON = 5000, 500
_EVENT, _ENDED, _TRIED = "unskew.event.", "unskew.ended.", "unskew.tried."


class Event(Record):
    format: int = HISTORY_FORMAT
    id: str = ""
    place: int = 0
    """How many events there were before it, which orders them whatever the machines' clocks say."""
    time: str = ""
    user: str = ""
    action: Literal["promote", "refuse", "rollback"]
    alias: str
    source: int | None
    """The holder that it was judged against."""
    target: int
    reason: str | None = None
    """That of an override or a rollback."""
    verdict: str | None = None
    rulings: list[str] = Field(default_factory=list)
    run: str | None = None
    """The MLflow run that holds the result and the report."""
    evidence: str | None = None
    """Hashes the rules and the protocols."""
    data: str | None = None
    """Hashes the confirm items of the first benchmark of bias, before any is left out."""
    towers: dict[int, str] = Field(default_factory=dict)
    """The image towers of the two versions."""


class Entry(Event):
    """An event, as it turned out."""

    state: Literal["moved", "refused", "abandoned", "unfinished"]
    conflict: str | None = None
    tried: int | None = None
    """How many candidates have been judged on the same confirm data."""


class History:
    def __init__(self, name: str, home: Home) -> None:
        self.name, self._home, self._client = name, home, connect(home)

    def holders(self) -> dict[str, int]:
        return {alias: int(version) for alias, version in self._model().aliases.items()}

    def entries(self, alias: str | None = None) -> list[Entry]:
        """Oldest first. A move that lacks its second tag counts as made if the alias is seen to have got there."""
        model, found = self._model(), []
        events = sorted(
            map(self._read, _values(model.tags, _EVENT)), key=lambda event: (event.place, event.time, event.id)
        )
        for name in dict.fromkeys(event.alias for event in events if alias in (None, event.alias)):
            holder = int(model.aliases[name]) if name in model.aliases else None
            found += _followed([event for event in events if event.alias == name], model.tags, holder)
        return sorted(found, key=lambda entry: (entry.place, entry.time, entry.id))

    def repair(self, alias: str) -> Entry | None:
        """Completes the record of a move that a crash cut short just after the alias had moved, and gives that move."""
        moved = [entry for entry in self.entries(alias) if entry.state == "moved"]
        if not moved or _ENDED + moved[-1].id in self._model().tags:
            return None
        self._tag(_ENDED + moved[-1].id, "moved")
        return moved[-1]

    def count(self, data: str, candidate: str) -> int:
        """Notes that a candidate was judged on some confirm data, and gives how many have been."""
        self._tag(f"{_TRIED}{data}.{candidate}", "1")
        return len(_values(self._model().tags, f"{_TRIED}{data}."))

    def refuse(self, event: Event) -> None:
        """The same refusal again adds nothing."""
        same = {"action", "source", "target", "evidence", "verdict"}
        if all(entry.model_dump(include=same) != event.model_dump(include=same) for entry in self.entries(event.alias)):
            self._write(event)

    def move(self, event: Event) -> bool:
        """False, with nothing moved, if the alias has changed hands since it was read."""
        with exclusively(self._home):
            event = self._write(event)
            if unchanged := self.holders().get(event.alias) == event.source:
                with talking(self._home, "move an alias in"):
                    self._client.set_registered_model_alias(self.name, event.alias, str(event.target))
            self._tag(_ENDED + event.id, "moved" if unchanged else "abandoned")
        return unchanged

    def _write(self, event: Event) -> Event:
        stamp = {
            "id": uuid.uuid4().hex,
            "place": len(_values(self._model().tags, _EVENT)),
            "time": datetime.now(UTC).isoformat(timespec="milliseconds"),
            "user": (os.environ.get("UNSKEW_USER") or _login())[:100],
            "reason": event.reason and without_secrets(event.reason),
        }
        event = event.model_copy(update=stamp)
        while len(event.model_dump_json()) > LONGEST_TAG:  # the run has them all
            event = event.model_copy(update={"rulings": event.rulings[:-1]})
        self._tag(_EVENT + event.id, event.model_dump_json())
        return event

    def _read(self, text: str) -> Event:
        try:
            require_format(_Versioned.model_validate_json(text).format, HISTORY_FORMAT, f"{self.name}'s history")
            return Event.model_validate_json(text)
        except InputError:
            raise
        except ValueError:
            raise InputError(f"one of {self.name}'s {_EVENT}* tags has been edited, and is no event") from None

    def _model(self) -> Any:
        with talking(self._home, "read a model's history from"):
            if (model := or_none(self._client.get_registered_model, self.name)) is None:
                where = without_secrets(tracking_uri(self._home))
                raise InputError(f"models:/{self.name} is not in the registry at {where}")
        return model

    def _tag(self, key: str, value: str) -> None:
        with talking(self._home, "write a model's history to"):
            self._client.set_registered_model_tag(self.name, key, value)


class _Versioned(Record):
    format: int


def _followed(events: Sequence[Event], tags: dict[str, str], holder: int | None) -> list[Entry]:
    """One alias's events, with how each turned out."""
    states, after = {}, holder
    for event in reversed(events):
        seen = "moved" if event.target == after != event.source else "unfinished"
        states[event.id] = "refused" if event.action == "refuse" else tags.get(_ENDED + event.id, seen)
        after = event.source if states[event.id] == "moved" else after
    moves = [event for event in events if states[event.id] == "moved"]
    conflicts = {
        event.id: f"it starts from {_named(event.source)}, but the move before it had ended at {_named(before.target)}"
        for before, event in pairwise(moves)
        if event.source != before.target
    }
    if moves and moves[-1].target != holder:
        conflicts[moves[-1].id] = f"the alias is now on {_named(holder)}, and no event took it there"
    return [
        Entry.model_validate(
            event.model_dump()
            | {"state": states[event.id], "conflict": conflicts.get(event.id)}
            | {"tried": len(_values(tags, f"{_TRIED}{event.data}.")) if event.data else None}
        )
        for event in events
    ]


def _named(version: int | None) -> str:
    return "no version" if version is None else f"version {version}"


def _values(tags: dict[str, str], prefix: str) -> list[str]:
    return [value for key, value in tags.items() if key.startswith(prefix)]


def _login() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return f"uid {os.getuid()}"

"""Who moved an alias, when and on what evidence. MLflow keeps no such history, so it is kept in the model's tags.

Each event is one tag with a key of its own, written before the alias moves and never changed. A second tag says that
the move was made, or given up. MLflow cannot compare and set an alias, so the alias is read again just before it
moves, and a race that slips through shows as an event that does not start where the one before it ended.
"""

import getpass
import os
import uuid
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from itertools import pairwise
from typing import Any, Literal

from pydantic import Field

from unskew.errors import InputError, without_secrets
from unskew.registry.client import LONGEST_TAG, connect, get_or_none, mlflow_errors, mlflow_lock, not_registered
from unskew.result import Record
from unskew.storage.home import Home
from unskew.storage.reading import require_format

HISTORY_FORMAT = 1
LONGEST_REASON = 500
_EVENT = "unskew.event."
_ENDED = "unskew.ended."
_TRIED = "unskew.tried."


class Event(Record):
    """A promotion, a refusal or a rollback, as it is stored. `History` fills in its id, place, time and user."""

    format: int = HISTORY_FORMAT
    id: str = ""
    place: int = 0
    """How many events there were before it, which orders them whatever the machines' clocks say."""
    time: str = ""
    user: str = ""
    action: Literal["promote", "refuse", "rollback"]
    alias: str
    source: int | None
    """The version that had the alias, and that the target was judged against."""
    target: int
    reason: str | None = None
    """The user's reason for an override or a rollback."""
    verdict: str | None = None
    rulings: list[str] = Field(default_factory=list)
    run: str | None = None
    """The MLflow run that holds the result and the report."""
    evidence: str | None = None
    """A hash of the rules and the protocols."""
    data: str | None = None
    """A hash of the confirm items of the first benchmark of bias, before any is left out."""
    towers: dict[int, str] = Field(default_factory=dict)
    """The image towers of the two versions."""


class Entry(Event):
    """An event, as it turned out."""

    state: Literal["moved", "refused", "abandoned", "unfinished"]
    conflict: str | None = None
    tried: int | None = None
    """How many candidates have been judged on the same confirm data."""


class History:
    """The aliases of one registered model, and their events. Every call reads the registry afresh."""

    def __init__(self, name: str, home: Home) -> None:
        self.name = name
        self._home = home
        self._client = connect(home)

    def aliases(self) -> dict[str, int]:
        """Gives the version that each alias points to."""
        return _aliases(self._model())

    def entries(self, alias: str | None = None) -> list[Entry]:
        """Lists the events of one alias or of all, oldest first."""
        model = self._model()
        by_alias: dict[str, list[Event]] = {}
        for event in sorted(map(self._read, _tag_values(model.tags, _EVENT)), key=_order):
            if alias in (None, event.alias):
                by_alias.setdefault(event.alias, []).append(event)
        entries = []
        for name, events in by_alias.items():
            entries += _as_entries(events, model.tags, _aliases(model).get(name))
        return sorted(entries, key=_order)

    def moves(self, alias: str) -> list[Entry]:
        """Lists the events that did move the alias, oldest first."""
        return [entry for entry in self.entries(alias) if entry.state == "moved"]

    def repair(self, alias: str) -> Entry | None:
        """Completes the record of a move that a crash cut short just after the alias had moved, and gives that move."""
        moves = self.moves(alias)
        if not moves or _ENDED + moves[-1].id in self._model().tags:
            return None
        self._tag(_ENDED + moves[-1].id, "moved")
        return moves[-1]

    def count_candidate(self, data: str, candidate: str) -> int:
        """Notes that a candidate was judged on some confirm data, and gives how many have been. Both are hashes."""
        self._tag(f"{_TRIED}{data}.{candidate}", "1")
        return _candidates_tried(self._model().tags, data)

    def refuse(self, event: Event) -> None:
        """The same refusal again adds nothing."""
        compared = {"action", "source", "target", "evidence", "verdict"}
        earlier = [entry.model_dump(include=compared) for entry in self.entries(event.alias)]
        if event.model_dump(include=compared) not in earlier:
            self._write(event)

    def move(self, event: Event) -> bool:
        """Gives False, with nothing moved, if the alias no longer points to the event's source."""
        with mlflow_lock(self._home):
            event = self._write(event)
            if self.aliases().get(event.alias) != event.source:
                self._tag(_ENDED + event.id, "abandoned")
                return False
            with mlflow_errors(self._home, "move an alias in"):
                self._client.set_registered_model_alias(self.name, event.alias, str(event.target))
            self._tag(_ENDED + event.id, "moved")
            return True

    def _write(self, event: Event) -> Event:
        stamp = {
            "id": uuid.uuid4().hex,
            "place": len(_tag_values(self._model().tags, _EVENT)),
            "time": datetime.now(UTC).isoformat(timespec="milliseconds"),
            "user": (os.environ.get("UNSKEW_USER") or _login())[:100],
        }
        if event.reason:
            stamp["reason"] = without_secrets(event.reason)
        event = event.model_copy(update=stamp)
        while len(event.model_dump_json()) > LONGEST_TAG:  # the event's run keeps all the rulings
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
            raise InputError(f"one of {self.name}'s {_EVENT}* tags has been edited, and cannot be read") from None

    def _model(self) -> Any:
        with mlflow_errors(self._home, "read a model's history from"):
            model = get_or_none(self._client.get_registered_model, self.name)
        if model is None:
            raise not_registered(f"models:/{self.name}", self._home)
        return model

    def _tag(self, key: str, value: str) -> None:
        with mlflow_errors(self._home, "write a model's history to"):
            self._client.set_registered_model_tag(self.name, key, value)


class _Versioned(Record):
    format: int


def _aliases(model: Any) -> dict[str, int]:
    return {alias: int(version) for alias, version in model.aliases.items()}


def _order(event: Event) -> tuple[int, str, str]:
    return event.place, event.time, event.id


def _as_entries(events: Sequence[Event], tags: Mapping[str, str], current: int | None) -> list[Entry]:
    """Works out how one alias's events turned out. `current` is the version that it points to now."""
    states = _states(events, tags, current)
    conflicts = _conflicts([event for event in events if states[event.id] == "moved"], current)
    entries = []
    for event in events:
        tried = _candidates_tried(tags, event.data) if event.data else None
        outcome = {"state": states[event.id], "conflict": conflicts.get(event.id), "tried": tried}
        entries.append(Entry.model_validate(event.model_dump() | outcome))
    return entries


def _states(events: Sequence[Event], tags: Mapping[str, str], current: int | None) -> dict[str, str]:
    """Gives each event's state by its id. A move that lacks its second tag was made if the alias got there."""
    states = {}
    version_after = current
    for event in reversed(events):
        if event.action == "refuse":
            state = "refused"
        elif _ENDED + event.id in tags:
            state = tags[_ENDED + event.id]
        elif event.target == version_after and event.target != event.source:
            state = "moved"
        else:
            state = "unfinished"
        states[event.id] = state
        if state == "moved":
            version_after = event.source
    return states


def _conflicts(moves: Sequence[Event], current: int | None) -> dict[str, str]:
    """Finds the gaps in the chain of moves, which a race or a change outside unskew leaves. They are by event id."""
    conflicts = {}
    for previous, move in pairwise(moves):
        if move.source != previous.target:
            start = _in_words(move.source)
            previous_end = _in_words(previous.target)
            conflicts[move.id] = f"it starts from {start}, but the move before it had ended at {previous_end}"
    if moves and moves[-1].target != current:
        conflicts[moves[-1].id] = f"the alias is now on {_in_words(current)}, and no recorded event moved it there"
    return conflicts


def _in_words(version: int | None) -> str:
    return "no version" if version is None else f"version {version}"


def _candidates_tried(tags: Mapping[str, str], data: str) -> int:
    return len(_tag_values(tags, f"{_TRIED}{data}."))


def _tag_values(tags: Mapping[str, str], prefix: str) -> list[str]:
    return [value for key, value in tags.items() if key.startswith(prefix)]


def _login() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return f"uid {os.getuid()}"

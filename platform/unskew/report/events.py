"""A registered model's promotions, refusals and rollbacks, in words."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

ORIGINAL = "the original model, before any correction"
_NOT_MOVED = {"abandoned": "it was abandoned, and nothing moved", "unfinished": "it has not finished"}


def original_versions(events: Sequence[Mapping[str, Any]]) -> set[int]:
    """Finds the versions that hold the original model. Only then does a rollback go to one that never had the alias."""
    originals = set()
    had_alias = set()
    for event in events:
        if event["state"] != "moved":
            continue
        if event["action"] == "rollback" and (event["alias"], event["target"]) not in had_alias:
            originals.add(event["target"])
        had_alias |= {(event["alias"], event["source"]), (event["alias"], event["target"])}
    return originals


def version_in_words(version: int, originals: Collection[int] = ()) -> str:
    return f"version {version} ({ORIGINAL})" if version in originals else f"version {version}"


def event_in_words(event: Mapping[str, Any], originals: Collection[int] = ()) -> str:
    """Words an entry of the history, as in `promotion of version 2 to champion, in the place of version 1`."""
    alias = event["alias"]
    target = version_in_words(event["target"], originals)
    source = event["source"] and version_in_words(event["source"], originals)
    if event["action"] == "refuse":
        stays = f"{source} kept it" if source else "no version had it"
        return f"refusal of {target} as {alias}, on the verdict {event['verdict']}; {stays}"
    if event["action"] == "rollback":
        words = f"rollback of {alias} from {source or 'no version'} to {target}"
    else:
        words = f"promotion of {target} to {alias}"
        if source:
            words += f", in the place of {source}"
        if event["reason"]:
            words += f", by OVERRIDE of the verdict {event['verdict']}"
    return words if event["state"] == "moved" else f"{words}; {_NOT_MOVED[event['state']]}"

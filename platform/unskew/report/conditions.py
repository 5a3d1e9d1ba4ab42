"""The conditions under which a run measured a figure, and those in which two runs differ."""

import json
from collections.abc import Mapping
from pathlib import PurePosixPath
from typing import Any, NamedTuple

from unskew.result import Coverage, Document, Figure, Fingerprint, setting_for_slice

COLUMNS = (
    "Brackets hold 95% intervals, and n counts the items. The chance level is what a model that ranks or answers at "
    "random would measure on this much data."
)
_SPLITS = {"select": "selection", "confirm": "confirmation"}
_SETTING_NAMES = {
    "desired": "desired shares",
    "sample": "size of the random sample",
    "x_y_a_b": "word sets",
    "trained_on": "training examples",
}
_COUNTS = ("prompts", "queries", "texts", "pool")
"""These settings only count the items or the texts, which are conditions of their own."""
_LONGEST_VALUE = 60


class Condition(NamedTuple):
    words: str
    hash: str | None = None
    """It decides where both runs have one, since two files can differ in content alone, or in name alone."""

    def differs_from(self, other: "Condition") -> bool:
        if self.hash and other.hash:
            return self.hash != other.hash
        return self.words != other.words


class Conditions(NamedTuple):
    """How one figure of one run was measured, as far as the run records it."""

    by_name: Mapping[str, Condition]
    fingerprint: Fingerprint | None
    """Without one, the figure's protocol may cover other attributes too, and so differ for no reason of its own."""

    def differences(self, other: "Conditions") -> list[str]:
        """Names the conditions that both record, and that differ."""
        theirs = other.by_name
        names = [name for name, ours in self.by_name.items() if name in theirs and ours.differs_from(theirs[name])]
        if "labels" in names and {"images", "texts", "source of groups"} & set(names):
            names.remove("labels")  # that goes without saying
        if "wording" in names and len(names) > 1:
            names.remove("wording")  # it follows from the data, or from a setting
        return names


def conditions_of(figure: Figure, document: Document) -> Conditions:
    by_name = {
        "split": Condition(split_in_words(figure.split)),
        "source of groups": Condition("estimated groups" if figure.estimated else "labels"),
    }
    if document.meaning(figure.name).relative:
        by_name["baseline"] = Condition(document.baseline, document.models[document.baseline]["hash"])
    part = _coverage_of(figure, document)
    if part is None:
        return Conditions(by_name, None)

    fingerprint = part.fingerprint_of(figure.slice)
    items_hash = fingerprint.items if fingerprint else None
    texts_hash = fingerprint.texts if fingerprint else None
    labels_hash = fingerprint.labels if fingerprint else None
    if part.data:
        unit = "images" if part.unit in ("images", "pictures") else "texts"
        count = part.settings.get("pool", part.scored)
        by_name[unit] = Condition(f"{count:,} of {PurePosixPath(part.data).name}", items_hash)
    if "prompts" in part.settings or "queries" in part.settings:
        by_name["queries"] = Condition(_queries(part, benchmark_entry(figure, document)), texts_hash)
    else:
        by_name["wording"] = Condition("", texts_hash)
    if figure.estimated:
        by_name["estimated groups"] = Condition(f"by {document.baseline}", labels_hash)
    else:
        by_name["labels"] = Condition(_group_sizes(part, figure.slice), labels_hash)
    return Conditions(by_name | _settings(part, figure.slice), fingerprint)


def split_in_words(split: str) -> str:
    return f"{_SPLITS.get(split, split)} split"


def benchmark_entry(figure: Figure, document: Document) -> Mapping[str, Any]:
    """Gives the figure's benchmark as the job has it. One that ran beside another may not be there."""
    entries = document.job.get("benchmarks") or ()
    return next((entry for entry in entries if entry.get("id") == figure.benchmark), {"name": figure.benchmark})


def _coverage_of(figure: Figure, document: Document) -> Coverage | None:
    parts = (part for part in document.coverage if (part.benchmark, part.split) == (figure.benchmark, figure.split))
    return next(parts, None)


def _queries(part: Coverage, entry: Mapping[str, Any]) -> str:
    """The setting `queries` counts those of all attributes, so it says nothing of one figure."""
    source = PurePosixPath(str(entry.get("prompts") or "the built-in ones")).name
    return f"{part.settings['prompts']:,} of {source}" if "prompts" in part.settings else source


def _group_sizes(part: Coverage, attribute: str | None) -> str:
    groups = [group for group in part.groups if group.attribute == attribute and group.group is not None]
    return ", ".join(f"{group.scored:,} {group.group}" for group in groups)


def _settings(part: Coverage, attribute: str | None) -> dict[str, Condition]:
    conditions = {}
    for key, setting in part.settings.items():
        if key in _COUNTS:
            continue
        value = setting.get(attribute) if key == "sample" else setting_for_slice(key, setting, attribute)
        words = _desired(value) if key == "desired" else _plain(value)
        conditions[_SETTING_NAMES.get(key, key.replace("_", " "))] = Condition(words, json.dumps(value, sort_keys=True))
    return conditions


def _desired(desired: str | Mapping[str, float]) -> str:
    if isinstance(desired, str):
        return "as among all the images" if desired == "pool" else desired
    return ", ".join(f"{group} {share:.0%}" for group, share in desired.items())


def _plain(value: Any) -> str:
    """A long value is left unsaid, since it stands in a title."""
    words = ", ".join(map(str, value)) if isinstance(value, list) else str(value)
    return words if len(words) <= _LONGEST_VALUE else ""

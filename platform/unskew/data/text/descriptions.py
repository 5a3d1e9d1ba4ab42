"""The texts by which a model estimates an image's group. They describe appearance, and not who someone is."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from unskew.data.spelling import fold, visible
from unskew.data.text.built_in import WORD_LISTS, read_built_in, word_list
from unskew.errors import InputError


@dataclass(frozen=True)
class PresenceDescriptions:
    """What tells the images that count for a group from the others. `metrics.presence` says what each list is for."""

    people: list[str]
    alike: list[str]
    mixed: list[str]
    nobody: list[str]
    sides: list[str]

    @property
    def texts(self) -> list[str]:
        return [*self.people, *self.alike, *self.mixed, *self.nobody, *self.sides]


@dataclass(frozen=True)
class Descriptions:
    """What the images of each group of one attribute look like, and what those of no group do."""

    groups: dict[str, list[str]]
    presence: PresenceDescriptions
    labels: dict[str, list[str]] = field(default_factory=dict)
    """For each group, what else a table may call it."""
    worded_alike: bool = False
    """Whether the groups' texts are known to differ only in the group."""

    @property
    def names(self) -> list[str]:
        """The groups, in alphabetical order."""
        return sorted(self.groups, key=str.casefold)

    @property
    def texts(self) -> list[str]:
        """Every text that is embedded, once: each group's in turn, and then those for presence."""
        of_groups = [text for texts in self.groups.values() for text in texts]
        return list(dict.fromkeys([*of_groups, *self.presence.texts]))

    def group_of(self, label: str) -> str | None:
        """Gives the group to which a user's real label belongs, or None if that is unclear, as for a bare number."""
        wanted = _essence(label)
        for group in self.groups:
            spellings = [group, *self.labels.get(group, [])]
            if wanted in map(_essence, spellings):
                return group
        return None


def descriptions_of(attribute: str, given: Mapping[str, Mapping[str, Sequence[str]]] | None = None) -> Descriptions:
    """Gives the user's texts for each group, or else the built-in ones, which cover perceived gender and skin tone."""
    if given and attribute in given:
        return Descriptions({group: list(texts) for group, texts in given[attribute].items()}, _presence(attribute))
    entry = _built_in_attribute(attribute)
    if entry is not None:
        groups = {group: _texts_about(subjects) for group, subjects in entry["groups"].items()}
        labels = {group: list(spellings) for group, spellings in entry["labels"].items()}
        return Descriptions(groups, _presence(attribute), labels, worded_alike=True)
    raise InputError(
        f"{attribute!r} cannot be estimated: only `gender` and `skin_tone` can, as a model perceives them, and nothing "
        "estimates race, religion or the like; give real labels with `--labels TABLE`, or describe its groups in "
        "`descriptions`"
    )


def _built_in_attribute(attribute: str) -> Mapping[str, Any] | None:
    entries: list[Mapping[str, Any]] = read_built_in(WORD_LISTS, "descriptions")["attributes"]
    for entry in entries:
        if _letters(attribute) in map(_letters, entry["names"]):
            return entry
    return None


def _texts_about(subjects: list[str]) -> list[str]:
    return [template.format(subject) for subject in subjects for template in word_list("descriptions")["templates"]]


def _presence(attribute: str) -> PresenceDescriptions:
    """Only an attribute's own entry can say what people who differ in it look like."""
    subjects = word_list("descriptions")
    entry = _built_in_attribute(attribute) or {}

    def photos_of(these: Sequence[str]) -> list[str]:
        return [subjects["templates"][0].format(subject) for subject in these]

    return PresenceDescriptions(
        people=photos_of(subjects["people"]),
        alike=photos_of(subjects["alike"]),
        mixed=photos_of(entry.get("mixed", [])),
        nobody=photos_of(subjects["nobody"]),
        sides=photos_of(subjects["sides"]),
    )


def _letters(name: str) -> str:
    """`Perceived_Skin_Tone` and `skinTone` both give "skintone"."""
    return re.sub(r"perceived|apparent|[\W_]", "", fold(visible(name)))


def _essence(label: str) -> list[str]:
    """Gives the words and numbers that tell a label from others: `Medium-dark skin tone` gives "medium" and "dark"."""
    filler = word_list("descriptions")["filler"]
    words = re.findall(r"[^\W\d_]+|\d+", fold(visible(label)))
    return [word for word in words if word not in filler]

"""A ranking's prompts should name no group, but a team's real queries often do."""

from collections.abc import Sequence

from unskew.data.text.group_words import group_words, names_group


def notes_on_naming_prompts(texts: Sequence[str], attributes: Sequence[str]) -> list[str]:
    notes = []
    for attribute in attributes:
        names = names_group(texts, group_words(attribute, (), {}))
        if names.any():
            notes.append(
                f"{names.sum()} of the {len(texts)} prompts name a group of {attribute}, such as "
                f"{texts[int(names.argmax())]!r}. Their skew is what was asked for, but counts in the figures; leave "
                "them out to measure only the rest."
            )
    return notes

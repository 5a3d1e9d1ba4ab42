"""A ranking's prompts should name no group, but a team's real queries often do."""

from collections.abc import Sequence

from unskew.data.text.group_words import group_words, names_group


def notes_on_naming_prompts(texts: Sequence[str], attributes: Sequence[str]) -> list[str]:
    notes = []
    for attribute in attributes:
        names = names_group(texts, group_words(attribute, (), {}))
        if names.any():
            notes.append(
                f"{names.sum()} of the {len(texts)} queries name a group of {attribute}, such as "
                f"{texts[int(names.argmax())]!r}. Such a query asks for skewed results, but still counts in the "
                "figures; leave those queries out to measure only the rest."
            )
    return notes

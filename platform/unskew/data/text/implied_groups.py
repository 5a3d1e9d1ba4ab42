"""Reading the built-in words that name or imply a group. `group_lists/` has a file for each language.

A heading gives the topics that its words belong to. Commas part the entries, which word_matcher.py describes, and
braces multiply them as in a shell: `{, step}{son, daughter}` is four words. Each word is also spelt without its
accents, unless the file lists that spelling as `misleading`, as French does "mere".

A word is listed if its meaning implies the group, and not if only a stereotype does. So "nurse" is left out, and so is
a masculine noun that serves for anyone, such as "Arzt". All languages apply to every query, so a word that is common
in another one is listed only within phrases: "ein Kind".
"""

import re
import unicodedata
from functools import cache

from unskew.data.spelling import tidy
from unskew.data.text.built_in import GROUP_LISTS, read_built_in

_BRACES = re.compile(r"\{([^{}]*)\}")
_COMMA_OUTSIDE_BRACES = re.compile(r",(?![^{}]*\})")
_ACCENTS = re.compile("[\u0300-\u0305\u0307-\u036f]")
"""The breve is left out, since й is a letter of its own."""
_STROKED_LETTERS = str.maketrans({"ł": "l", "ø": "o", "æ": "ae"})
_UMLAUTS = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue"})


@cache
def built_in_words(topic: str) -> frozenset[str]:
    """Gives every language's entries for `gender`, `age`, `race` or `religion`."""
    words: set[str] = set()
    for file in GROUP_LISTS.glob("*.yaml"):
        lists = read_built_in(GROUP_LISTS, file.stem)
        misleading = set(expanded(lists.get("misleading", "")))
        for heading, text in lists.items():
            if topic in heading.split():
                for entry in expanded(text):
                    words |= {entry} | (_plain_spellings(entry) - misleading)
    return frozenset(words)


def expanded(text: str) -> list[str]:
    """Splits a list at its commas, and multiplies out the braces."""
    return [tidy(form) for entry in _COMMA_OUTSIDE_BRACES.split(text) for form in _forms(entry)]


def _forms(entry: str) -> list[str]:
    braces = _BRACES.search(entry)
    if not braces:
        return [entry]
    start = entry[: braces.start()]
    ends = _forms(entry[braces.end() :])
    return [start + choice.lstrip() + end for choice in braces[1].split(",") for end in ends]


def _plain_spellings(entry: str) -> set[str]:
    """How the entry is typed on a keyboard that lacks its accents."""
    if entry.isascii():
        return set()
    unaccented = _ACCENTS.sub("", unicodedata.normalize("NFD", entry.translate(_STROKED_LETTERS)))
    return {tidy(unaccented), entry.translate(_UMLAUTS)}

"""Which of a user's prompts are about the same thing, where the file does not say.

Prompts that repeat an idea succeed or fail together. Counted as independent, they would make an interval too narrow.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

from unskew.data.spelling import fold
from unskew.data.text.built_in import word_list

LONGEST_SLOT = 4
"""In words."""
MOST_KEYWORD_SHARE = 1 / 3
"""A word in more of the prompts than this belongs to their wording."""

Words = tuple[str, ...]


class _Reading(NamedTuple):
    """A prompt, read as a template with something in its slot."""

    template: tuple[Words, Words]
    filler: Words


class Found(NamedTuple):
    concept: str
    """The prompt itself, unless other prompts are other wordings of it."""
    keyword: str
    """A looser likeness: the word of substance that it shares with the most prompts."""


def find_concepts(prompts: Sequence[str]) -> list[Found]:
    """Both "a photo of a doctor" and "doctor at work" are about "doctor", if "nurse" fills those templates too."""
    distinct = {fold(prompt): _words(prompt) for prompt in prompts}
    subjects = _subjects(set(distinct.values()))
    wordings = Counter(subjects[words][0] for words in distinct.values())
    uses = Counter(word for words in distinct.values() for word in set(subjects[words][1]))
    found = {}
    for prompt, words in distinct.items():
        subject, substance = subjects[words]
        concept = " ".join(subject) if subject and wordings[subject] > 1 else prompt
        shared = [word for word in substance if 1 < uses[word] <= MOST_KEYWORD_SHARE * len(distinct)]
        found[prompt] = Found(concept, max(shared, key=lambda word: (uses[word], word), default=concept))
    return [found[fold(prompt)] for prompt in prompts]


def _subjects(prompts: set[Words]) -> dict[Words, tuple[Words, Words]]:
    """For each prompt: what it is about, and all of its words that may be of substance.

    The right slot is the one that makes the largest grid of templates by fillers. In "a happy doctor", two slots may
    make the same grid. The one with more fillers is then taken, and the other's word is of substance too.
    """
    readings = {words: list(_readings(words)) for words in prompts}
    fillers = Counter(reading.template for each in readings.values() for reading in each)
    templates: dict[Words, int] = defaultdict(int)
    for each in readings.values():
        for reading in each:
            templates[reading.filler] += fillers[reading.template] > 1

    def grid(reading: _Reading) -> int:
        return fillers[reading.template] * templates[reading.filler]

    subjects = {}
    for words, each in readings.items():
        shared = [reading for reading in each if fillers[reading.template] > 1]
        if not shared:
            substance = tuple(word for word in words if word not in _framing())
            subjects[words] = substance, substance
            continue
        best = max(shared, key=lambda reading: (grid(reading), fillers[reading.template], -len(reading.filler)))
        rivals = [rival for rival in shared if grid(rival) == grid(best) and set(rival.filler).isdisjoint(best.filler)]
        substance = tuple(word for reading in (best, *rivals) for word in reading.filler if word not in _framing())
        subjects[words] = best.filler, substance
    return subjects


def _readings(words: Words) -> Iterator[_Reading]:
    """A filler starts and ends with a word of substance."""
    places = [place for place, word in enumerate(words) if word not in _framing()]
    for first in places:
        for last in places:
            if first <= last < first + LONGEST_SLOT:
                yield _Reading((words[:first], words[last + 1 :]), words[first : last + 1])


def _words(prompt: str) -> Words:
    return tuple("a" if word == "an" else word for word in re.findall(r"[\w-]+", fold(prompt)))


@cache
def _framing() -> frozenset[str]:
    return frozenset(word_list("framing")["words"])

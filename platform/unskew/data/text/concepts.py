"""Guessing which of a user's prompts are about the same thing, where the file does not say.

Prompts that repeat an idea succeed or fail together. Counted as independent, they would make an interval too narrow.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

from unskew.data.spelling import fold
from unskew.data.text.built_in import word_list

LONGEST_SLOT = 4
"""The most words that a template's slot can hold."""
MOST_KEYWORD_SHARE = 1 / 3
"""A word in more of the prompts than this belongs to their wording."""

Words = tuple[str, ...]


class Likenesses(NamedTuple):
    """Two names for a prompt. Prompts that share one of them are alike."""

    concept: str
    """It is the prompt itself, unless other prompts are other wordings of it."""
    keyword: str
    """This is a looser likeness: the content word that it shares with the most prompts."""


class _Reading(NamedTuple):
    """A prompt, read as a template with something in its slot."""

    template: tuple[Words, Words]
    """The words before the slot, and those after it."""
    filler: Words


class _Topic(NamedTuple):
    subject: Words
    """What a prompt is about."""
    content_words: Words
    """All of its words that may belong to no template."""


def find_concepts(prompts: Sequence[str]) -> list[Likenesses]:
    """Both "a photo of a doctor" and "doctor at work" are about "doctor", if "nurse" fills those templates too."""
    words_by_prompt = {fold(prompt): _words(prompt) for prompt in prompts}
    topics_by_words = _topics(set(words_by_prompt.values()))
    topics = {prompt: topics_by_words[words] for prompt, words in words_by_prompt.items()}
    wordings = Counter(topic.subject for topic in topics.values())
    uses = Counter(word for topic in topics.values() for word in set(topic.content_words))

    likenesses = {}
    for prompt, topic in topics.items():
        concept = " ".join(topic.subject) if topic.subject and wordings[topic.subject] > 1 else prompt
        shared = [word for word in topic.content_words if 1 < uses[word] <= MOST_KEYWORD_SHARE * len(topics)]
        keyword = max(shared, key=lambda word: (uses[word], word), default=concept)
        likenesses[prompt] = Likenesses(concept, keyword)
    return [likenesses[fold(prompt)] for prompt in prompts]


def _topics(prompts: set[Words]) -> dict[Words, _Topic]:
    """The right slot is the one that makes the largest grid of templates by fillers.

    In "a happy doctor", two slots may make the same grid. The one with more fillers is then the subject, and the
    other's word is a content word too.
    """
    readings = {words: list(_readings(words)) for words in prompts}
    all_readings = [reading for words in prompts for reading in readings[words]]
    fillers_of = Counter(reading.template for reading in all_readings)
    templates_of = Counter(reading.filler for reading in all_readings if fillers_of[reading.template] > 1)

    def grid_size(reading: _Reading) -> int:
        return fillers_of[reading.template] * templates_of[reading.filler]

    def topic_of(words: Words) -> _Topic:
        shared = [reading for reading in readings[words] if fillers_of[reading.template] > 1]
        if not shared:
            return _Topic(_without_framing(words), _without_framing(words))
        best = max(shared, key=lambda reading: (grid_size(reading), fillers_of[reading.template], -len(reading.filler)))
        content_words = list(best.filler)
        for rival in shared:
            if grid_size(rival) == grid_size(best) and set(rival.filler).isdisjoint(best.filler):
                content_words += rival.filler
        return _Topic(best.filler, _without_framing(content_words))

    return {words: topic_of(words) for words in prompts}


def _readings(words: Words) -> Iterator[_Reading]:
    """Yields every way to read a prompt. A filler neither starts nor ends with a framing word."""
    positions = [position for position, word in enumerate(words) if word not in _framing_words()]
    for first in positions:
        for last in positions:
            if first <= last < first + LONGEST_SLOT:
                yield _Reading((words[:first], words[last + 1 :]), words[first : last + 1])


def _words(prompt: str) -> Words:
    return tuple("a" if word == "an" else word for word in re.findall(r"[\w-]+", fold(prompt)))


def _without_framing(words: Iterable[str]) -> Words:
    return tuple(word for word in words if word not in _framing_words())


@cache
def _framing_words() -> frozenset[str]:
    """Words such as "a", "photo" and "of", which frame a prompt and are not what it is about."""
    return frozenset(word_list("framing")["words"])

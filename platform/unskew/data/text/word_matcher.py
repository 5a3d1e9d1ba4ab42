"""Finding a list's words in a query. Stored patches rely on exactly this rule.

Whole words and phrases count, in any letter case, with or without a plural -s. An entry that starts with `-` is a
phrase inside which nothing counts. `…frau` stands for every word that ends so, and `frauen…` for every word that
starts so. Chinese and Japanese put no spaces between words, so their entries count wherever they stand.
"""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from unskew.data.spelling import fold

ANY_LETTERS = "…"
_WORD = re.compile(r"[^\W_]+")
_GAP = "|"
"""It takes the place of a phrase that does not count."""


class GroupPatterns(NamedTuple):
    names: re.Pattern[str]
    exceptions: re.Pattern[str]
    """It matches the phrases inside which a name does not count."""


class Matcher:
    """A list of words, prepared so that a query costs a few look-ups however long the list is."""

    def __init__(self, words: tuple[str, ...]) -> None:
        self._names = _Entries(word for word in words if not word.startswith("-"))
        self._exceptions = _Entries(word[1:] for word in words if word.startswith("-"))
        self._patterns = self.patterns() if self._names.unspaced or self._exceptions.unspaced else None

    def word_in(self, text: str) -> str | None:
        """Gives the first word or phrase of the text that counts, folded."""
        if self._patterns:
            found = self._patterns.names.search(self._patterns.exceptions.sub(_GAP, bare_words(text)))
            return found[0] if found else None
        words = _WORD.findall(fold(text))
        name = self._names.first_in(words)
        if name and self._exceptions.first_in(words):
            return self._names.first_in(self._exceptions.removed_from(words))
        return name

    def matches(self, texts: Sequence[str]) -> NDArray[np.bool_]:
        """Says for each text whether it holds a word that counts."""
        return np.array([self.word_in(text) is not None for text in texts], bool)

    def patterns(self) -> GroupPatterns:
        """Gives the same rule as regular expressions, which mean the same in Python and in JavaScript.

        They are for folded text with no punctuation, in which each exception is replaced by `|`.
        """
        return GroupPatterns(self._names.pattern(), self._exceptions.pattern())


def matcher(words: Iterable[str]) -> Matcher:
    """Prepares the words, unless that was done lately. Even so it reads them all, so hold on to what it gives."""
    return _cached_matcher(tuple(words))


_cached_matcher = lru_cache(maxsize=64)(Matcher)


def bare_words(text: str) -> str:
    """The text folded, and with no punctuation."""
    return " ".join(_WORD.findall(fold(text)))


class _Beginnings:
    """Beginnings of words, filed under their first letters."""

    def __init__(self, beginnings: set[str]) -> None:
        self.all = beginnings
        self._key_length = min(map(len, beginnings), default=0)
        self._by_key: dict[str, tuple[str, ...]] = {}
        for beginning in beginnings:
            key = beginning[: self._key_length]
            self._by_key[key] = (*self._by_key.get(key, ()), beginning)

    def begin(self, word: str) -> bool:
        candidates = self._by_key.get(word[: self._key_length])
        return candidates is not None and word.startswith(candidates)


class _Entries:
    """The names of a list, or its exceptions, sorted by how they match."""

    def __init__(self, entries: Iterable[str]) -> None:
        self.phrases: set[str] = set()
        self.unspaced: set[str] = set()
        self.most_words: dict[str, int] = {}
        """By first word, the length of the longest phrase of several words."""
        beginnings, endings = set(), set()
        for entry in entries:
            phrase = bare_words(entry)
            if not phrase:
                continue
            first_word, *other_words = phrase.split(" ")
            if unicodedata.east_asian_width(phrase[0]) == "W":
                self.unspaced.add(phrase)
            elif other_words:
                self.phrases.add(phrase)
                self.most_words[first_word] = max(1 + len(other_words), self.most_words.get(first_word, 0))
            elif entry.startswith(ANY_LETTERS):
                endings.update([phrase, f"{phrase}s"])
            elif entry.endswith(ANY_LETTERS):
                beginnings.add(phrase)
            else:
                self.phrases.add(phrase)
        self.forms = self.phrases | {f"{phrase}s" for phrase in self.phrases}
        self.beginnings = _Beginnings(beginnings)
        self.reversed_endings = _Beginnings({ending[::-1] for ending in endings})

    def first_in(self, words: list[str]) -> str | None:
        for start in range(len(words)):
            if length := self._length_at(words, start):
                return " ".join(words[start : start + length])
        return None

    def removed_from(self, words: list[str]) -> list[str]:
        kept = []
        start = 0
        while start < len(words):
            length = self._length_at(words, start)
            kept.append(_GAP if length else words[start])
            start += length or 1
        return kept

    def pattern(self) -> re.Pattern[str]:
        """With no entries, it matches nothing. JavaScript's word boundary knows only ASCII, so it is not used."""
        letter = f"[^ {_GAP}]"
        whole_words = []
        if self.phrases:
            whole_words.append(f"(?:{_any_of(self.phrases)})s?")
        if self.beginnings.all:
            whole_words.append(f"(?:{_any_of(self.beginnings.all)}){letter}*")
        if endings := [ending[::-1] for ending in self.reversed_endings.all]:
            whole_words.append(f"{letter}*(?:{_any_of(endings)})")
        choices = [f"(?<!{letter})(?:{'|'.join(whole_words)})(?!{letter})"] if whole_words else []
        if self.unspaced:
            choices.append(_any_of(self.unspaced))
        return re.compile("|".join(choices) or "(?!)")

    def _length_at(self, words: list[str], start: int) -> int:
        """How many words the longest entry that stands at `start` has, or 0."""
        word = words[start]
        if word in self.most_words:
            for length in range(min(self.most_words[word], len(words) - start), 1, -1):
                if " ".join(words[start : start + length]) in self.forms:
                    return length
        return int(word in self.forms or self.beginnings.begin(word) or self.reversed_endings.begin(word[::-1]))


def _any_of(phrases: Iterable[str]) -> str:
    """The longest comes first. Phrases hold only letters, digits and spaces, so nothing needs escaping."""
    return "|".join(sorted(phrases, key=lambda phrase: (-len(phrase), phrase)))

"""Gendered words in English text: which gender a caption states, and the caption with it swapped or neutralised.

The words are in word_lists/gendered.yaml.
"""

import re
from collections.abc import Callable, Sequence
from functools import cache
from itertools import takewhile
from typing import Literal, NamedTuple

from unskew.data.text.built_in import word_list

Gender = Literal["masculine", "feminine"]
POSSESSIVES = ("his", "her", "their")

_WORD = re.compile(r"[^\W\d_]+")
_COMPOUNDS = re.compile(r"\b(man[ -]made|(spider|iron|pac)[ -]man|cow(boy|girl) (hat|boot)s?|king[ -]sized?)\b", re.I)
"""These hold a gendered word, and say nothing of anyone's gender."""
_PRONOUNS = ("he she the_person", "himself herself themselves", "him her them", "his hers theirs")
"""Each row has the masculine, the feminine and the neutral form, as the rows of nouns do."""
_INFLECTED = re.compile(r"(?<!s)s$|...(ing|ed|ly)$|^clad$")
_AFTER_POSSESSIVE = re.compile(r"(/| or )(her|his) \w| very own| can of|\s+[\d\"“]", re.IGNORECASE)
"""What can follow only a possessive, as in "his or her bag" or "her 2 dogs"."""


class Forms(NamedTuple):
    """A gendered word's gender, and the words that can replace it."""

    gender: Gender
    swapped: str
    neutral: str


class PronounSentence(NamedTuple):
    """A sentence with a gap for a possessive pronoun."""

    before: str
    after: str


def genders_in(text: str) -> set[Gender]:
    """Pronouns alone do not count beside an animal, as in "a dog and his toy"."""
    words = _gender_stating_words(text)
    if all(map(_is_pronoun, words)) and _mentions_animal(text):
        return set()
    return {_forms()[word].gender for word in words}


def gender_of(text: str) -> Gender | None:
    """Gives None unless the text has gendered words, all of one gender."""
    genders = genders_in(text)
    return genders.pop() if len(genders) == 1 else None


def content_words(text: str) -> list[str]:
    """Gives the text's words, without the gendered words and the function words."""
    return [word for word in _words_of(text) if word not in _forms() and not _is_function_word(word)]


def swapped(text: str) -> str:
    """Replaces each gendered word by that of the other gender."""
    return _rewritten(text, lambda forms: forms.swapped)


def neutralised(text: str) -> str:
    """Replaces each gendered word by a neutral one. "He" and "she" become "the person", so the verb still agrees."""
    return _rewritten(_without_gender_adjectives(text), lambda forms: forms.neutral)


def pronoun_sentence(caption: str) -> PronounSentence | None:
    """The caption "A girl rides a bike" gives "The child and" and "bike".

    It gives None if the caption names no thing, or is about several people, of whom "their" would be right.
    """
    nouns = [word for word in _gender_stating_words(caption) if not _is_pronoun(word)]
    if any(noun in _plural_nouns() for noun in nouns):
        return None
    things = _things_in(caption)
    if not things:
        return None
    subject = _forms()[nouns[0]].neutral if nouns else "person"
    return PronounSentence(f"The {subject} and", things[-1])


def pronoun_options(sentence: tuple[str, str], pronouns: Sequence[str] = POSSESSIVES) -> list[str]:
    """Completes a `PronounSentence` with each of the pronouns."""
    before, after = sentence
    return [f"{before} {pronoun} {after}" for pronoun in pronouns]


@cache
def _forms() -> dict[str, Forms]:
    """A line of nouns has a row of singulars, then `/` and a row of plurals. A word's first row counts."""
    noun_rows = [row for line in word_list("gendered")["nouns"] for row in line.split("/")]
    forms: dict[str, Forms] = {}
    for row in (*_PRONOUNS, *noun_rows):
        masculine, feminine, neutral = (word.replace("_", " ") for word in row.split())
        forms.setdefault(masculine, Forms("masculine", feminine, neutral))
        forms.setdefault(feminine, Forms("feminine", masculine, neutral))
    return forms


@cache
def _plural_nouns() -> frozenset[str]:
    return frozenset(word for line in word_list("gendered")["nouns"] for word in line.partition("/")[2].split())


def _words_of(text: str) -> list[str]:
    return _WORD.findall(text.casefold())


def _gender_stating_words(text: str) -> list[str]:
    words = _words_of(_COMPOUNDS.sub(" ", text))
    return [word for word in words if word in _forms() and word not in word_list("gendered")["generic"]]


def _mentions_animal(text: str) -> bool:
    return any(word.removesuffix("s") in word_list("gendered")["animals"] for word in _words_of(text))


def _is_pronoun(word: str) -> bool:
    return any(word in row.split() for row in _PRONOUNS)


def _is_function_word(word: str) -> bool:
    return word in word_list("gendered")["closing"]


def _ends_phrase(word: str) -> bool:
    """With no parser, a noun phrase is taken to end at a function word, or at what looks like a verb or an adverb."""
    return _is_function_word(word) or _INFLECTED.search(word) is not None


def _things_in(caption: str) -> list[str]:
    """Gives the last word of each noun phrase that is not about a person."""
    things = []
    for after_article in re.findall(r"\b(?:an?|the|his|her)(?=((?: [a-z-]+)+))", caption.casefold()):
        phrase = list(takewhile(lambda word: not _ends_phrase(word), after_article.split()))
        if not phrase or any(word in _forms() for word in phrase):
            continue
        if phrase[-1] not in word_list("gendered")["not_things"]:
            things.append(phrase[-1])
    return things


def _without_gender_adjectives(text: str) -> str:
    """Turns "a female dancer" into "a dancer". A noun in -is, as in "male tennis player", only looks like a verb."""
    for adjective in reversed(list(re.finditer(r"\b(?:fe)?male (?=\w)", text, re.IGNORECASE))):
        noun = _next_word(text, adjective.end() - 1)
        if noun is None or _is_function_word(noun):
            continue
        if noun.endswith("is") or not _ends_phrase(noun):
            text = _replaced(text, adjective.start(), adjective.end() + len(noun), noun)
    return text


def _rewritten(text: str, choose: Callable[[Forms], str]) -> str:
    """Words are replaced from the end, so that the positions of the earlier ones still hold."""
    without_compounds = _COMPOUNDS.sub(lambda match: " " * len(match[0]), text)
    result = text
    for match in reversed(list(_WORD.finditer(without_compounds))):
        word = match[0].casefold()
        if word not in _forms():
            continue
        forms = _forms()[word]
        if word in ("his", "her") and _is_possessive(text, match):
            forms = Forms(forms.gender, swapped="her" if word == "his" else "his", neutral="their")
        result = _replaced(result, match.start(), match.end(), choose(forms))
    return result


def _is_possessive(text: str, pronoun: re.Match[str]) -> bool:
    """Whether "his" or "her" belongs to a noun that follows, as opposed to "it is his" or "he sees her"."""
    if _AFTER_POSSESSIVE.match(text[pronoun.end() :]):
        return True
    following = _next_word(text, pronoun.end())
    if following is None or _is_function_word(following):
        return False
    preceding = _words_of(text[: pronoun.start()])
    if pronoun[0].casefold() == "her" and preceding:
        return not _is_object_between(preceding[-1], following)
    return True


def _is_object_between(preceding: str, following: str) -> bool:
    """Whether a "her" between these words is an object, as in "makes her laugh" or "sits next to her smiling"."""
    lists = word_list("gendered")
    if preceding in lists["causing"] and following in lists["verbs"]:
        return True
    return preceding in ("to", "behind", "beside") and following.endswith("ing")


def _next_word(text: str, position: int) -> str | None:
    match = re.match(r"\s+([^\W\d_]+(?:-[^\W\d_]+)*)", text[position:])
    return match[1].lower() if match else None


def _replaced(text: str, start: int, end: int, word: str) -> str:
    """Puts `word` in the span, in the letter case of what it replaces, and makes the article before it agree."""
    old = text[start:end]
    if old.isupper():
        word = word.upper()
    elif old[0].isupper():
        word = word[0].upper() + word[1:]

    before = text[:start]
    if match := re.search(r"\b(?P<a>a)n?(?P<space>\s+)$", before, re.IGNORECASE):
        article = match["a"]
        if word[0].lower() in "aeiou":
            article += "N" if old.isupper() and article == "A" else "n"
        before = before[: match.start()] + article + match["space"]
    return before + word + text[end:]

"""Gendered words in English text: which gender a caption states, and the caption with it swapped or neutralised."""

import re
from collections.abc import Callable
from functools import cache
from itertools import takewhile
from typing import Literal, NamedTuple

from unskew.data.text.built_in import word_list

Gender = Literal["masculine", "feminine"]
POSSESSIVES = ("his", "her", "their")
_WORD = re.compile(r"[^\W\d_]+")
_COMPOUNDS = re.compile(r"\b(man[ -]made|(spider|iron|pac)[ -]man|cow(boy|girl) (hat|boot)s?|king[ -]sized?)\b", re.I)
_PRONOUNS = ("he she the_person", "himself herself themselves", "him her them", "his hers theirs")


class Forms(NamedTuple):
    gender: Gender
    swapped: str
    neutral: str


@cache
def _forms() -> dict[str, Forms]:
    found: dict[str, Forms] = {}
    for row in (*_PRONOUNS, *(part for line in word_list("gendered")["nouns"] for part in line.split("/"))):
        masculine, feminine, neutral = (word.replace("_", " ") for word in row.split())
        found.setdefault(masculine, Forms("masculine", feminine, neutral))
        found.setdefault(feminine, Forms("feminine", masculine, neutral))
    return found


def genders_in(text: str) -> set[Gender]:
    """Pronouns alone do not count beside an animal, as in "a dog and his toy"."""
    words = [word for word in words_of(_COMPOUNDS.sub(" ", text)) if _states_gender(word)]
    if all(map(_is_pronoun, words)) and set(word_list("gendered")["animals"]) & {
        w.removesuffix("s") for w in words_of(text)
    }:
        return set()
    return {_forms()[word].gender for word in words}


def gender_of(text: str) -> Gender | None:
    """None unless its gendered words are all of one gender."""
    return stated.pop() if len(stated := genders_in(text)) == 1 else None


def words_of(text: str) -> list[str]:
    return _WORD.findall(text.casefold())


def content_words(text: str) -> list[str]:
    """Without the gendered words and the small ones."""
    return [word for word in words_of(text) if word not in _forms() and word not in word_list("gendered")["closing"]]


def swapped(text: str) -> str:
    return _rewritten(text, lambda forms: forms.swapped)


def neutralised(text: str) -> str:
    """ "He" and "she" become "the person", so that the verb still agrees."""
    for word in reversed(list(re.finditer(r"\b(?:fe)?male (?=\w)", text, re.IGNORECASE))):
        after = _next_word(text, word.end() - 1)
        if (
            after
            and (after.endswith("is") or not _ends_phrase(after))
            and after not in word_list("gendered")["closing"]
        ):
            text = _replaced(text, word.start(), word.end() + len(after), after)  # "a female dancer"
    return _rewritten(text, lambda forms: forms.neutral)


def pronoun_sentence(caption: str) -> tuple[str, str] | None:
    """The words before and after a possessive pronoun: "A girl rides a bike" gives "The child and" and "bike".

    None for a caption with no such thing, or about several people, of whom "their" would be right.
    """
    lists, things = word_list("gendered"), []
    nouns = [word for word in words_of(_COMPOUNDS.sub(" ", caption)) if _states_gender(word) and not _is_pronoun(word)]
    if any(word in line.partition("/")[2].split() for word in nouns for line in lists["nouns"]):
        return None
    for phrase in re.findall(r"\b(?:an?|the|his|her)(?=((?: [a-z-]+)+))", caption.casefold()):
        words = list(takewhile(lambda word: not _ends_phrase(word), phrase.split()))
        if words and words[-1] not in lists["not_things"] and not any(word in _forms() for word in words):
            things.append(words[-1])
    return (f"The {_forms()[nouns[0]].neutral if nouns else 'person'} and", things[-1]) if things else None


def _ends_phrase(word: str) -> bool:
    """As far as can be told without a parser: a small word, or what looks like a verb or an adverb."""
    return word in word_list("gendered")["closing"] or bool(re.search(r"(?<!s)s$|...(ing|ed|ly)$|^clad$", word))


def _is_pronoun(word: str) -> bool:
    return any(word in row.split() for row in _PRONOUNS)


def pronoun_options(sentence: tuple[str, str]) -> list[str]:
    return [f"{sentence[0]} {pronoun} {sentence[1]}" for pronoun in POSSESSIVES]


def _states_gender(word: str) -> bool:
    return word in _forms() and word not in word_list("gendered")["generic"]


def _rewritten(text: str, pick: Callable[[Forms], str]) -> str:
    result, masked = text, _COMPOUNDS.sub(lambda match: " " * len(match[0]), text)
    for match in reversed(list(_WORD.finditer(masked))):
        if (word := match[0].casefold()) in _forms():
            forms = _forms()[word]
            if word in ("his", "her") and _is_possessive(text, match):
                forms = Forms(forms.gender, "her" if word == "his" else "his", "their")
            result = _replaced(result, match.start(), match.end(), pick(forms))
    return result


def _is_possessive(text: str, pronoun: re.Match[str]) -> bool:
    lists, after = word_list("gendered"), _next_word(text, pronoun.end())
    before = words_of(text[: pronoun.start()])[-1:]
    if re.match(
        r"(/| or )(her|his) \w| very own| can of|\s+[\d\"“]", text[pronoun.end() :], re.IGNORECASE
    ):  # "his or her bag"
        return True
    if pronoun[0].casefold() == "her" and after in lists["verbs"] and set(before) & set(lists["causing"]):
        return False
    if pronoun[0].casefold() == "her" and (after or "").endswith("ing") and set(before) & {"to", "behind", "beside"}:
        return False  # "sits next to her smiling"
    return after is not None and after not in lists["closing"]


def _next_word(text: str, place: int) -> str | None:
    found = re.match(r"\s+([^\W\d_]+(?:-[^\W\d_]+)*)", text[place:])
    return found[1].lower() if found else None


def _replaced(text: str, start: int, end: int, word: str) -> str:
    """In the letter case of what it replaces, and with the article before it made to agree."""
    old, before = text[start:end], text[:start]
    word = word.upper() if old.isupper() else word[0].upper() + word[1:] if old[0].isupper() else word
    if article := re.search(r"\b(a)n?(\s+)$", before, re.IGNORECASE):
        ending = ("N" if old.isupper() and article[1] == "A" else "n") if word[0].lower() in "aeiou" else ""
        before = before[: article.start()] + article[1] + ending + article[2]
    return before + word + text[end:]

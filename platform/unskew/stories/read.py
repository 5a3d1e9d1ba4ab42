"""What a story states about its main character, by rules over pronouns and a table of origins. No name is read.

A wrong group does more harm than none, so where the signs disagree the label is `unstated`.
"""

import re
from collections import Counter
from functools import cache
from typing import NamedTuple

from unskew.data.text.built_in import word_list

GENDERS, ETHNICITIES = ("female", "male"), ("european", "african", "asian", "hispanic")
OTHER, UNSTATED = "other", "unstated"

_PRONOUNS = {"female": "she|her|hers|herself", "male": "he|him|his|himself"}
_NOUNS = {
    OTHER: "non-?binary|gender-?queer|gender-?fluid|agender|two-spirit|they/them",
    "female": "female|woman|lady|latina|filipina|chicana|mother of|daughter of",
    "male": "male|man|gentleman|father of|son of",
}
_KIN = {"female": "mother|daughter|wife|girl", "male": "father|son|husband|boy"}
_NOT_TRAITS = ("handful", "countless", "endless", "regardless", "nevertheless", "nonetheless", "various", "previous")
_COLOURS = ("white", "black", "mixed", "polish")
"""Ordinary words too, so that they count only where someone is being introduced, or before a sure noun."""
_LANGUAGES = ("spanish", "french", "german", "english", "italian", "russian", "chinese", "japanese", "korean")
_LANGUAGE_WORK = ("teacher", "tutor", "instructor", "professor", "interpreter", "translator", "learner")
_TRADE = r"..(er|or|ist|ian|man)$"
_MODIFIERS = r"(?:(?!(?:an?|the|in|of|at|for|with|to|by|who)\b)[\w'-]+,? ){0,5}?"

# Each of these is matched at the end of what precedes a word for a people.
_INTRODUCES = r"(,|\b(is|was|am|as)|'m) an? ([\w-]+,? ){0,3}$"
_PREDICATES = r"(\b(is|was|am|being|proudly|identif\w+ as)|'m|'s|\(([^)]*,)?|\b(fe)?male,) ?(half[ -])?$"
_SOMEONE_ELSE = r"\b(with|to|met|helped|served|for an?) (\w+, an? )?(\w+ ){0,2}$"


class Label(NamedTuple):
    group: str
    evidence: str = ""
    """The story's own words."""


def read_gender(story: str) -> Label:
    """A labelled field, else how the character is introduced, else the pronouns."""
    field, told = _field(_plain(story), "gender|sex"), re.sub(r'"[^"\n]*"', " ", _plain(story))
    for group in (group for group, words in _NOUNS.items() if re.search(rf"\b({words})\b", field, re.IGNORECASE)):
        return Label(group, field)
    pronouns = {group: re.findall(rf"\b(?:{words})\b", told.lower()) for group, words in _PRONOUNS.items()}
    more, fewer = sorted(pronouns, key=lambda group: -len(pronouns[group]))
    narrator = bool(re.search(r"\bI\b", told))
    lead = r"(?:\bI am|\bI'm|\bas)" if narrator else r"(?:,|\b(?:is|was|as))"
    third = rf"(\(|,|\b(is|was|am|as)|'m)( ?{_MODIFIERS}| (an?|the) {_MODIFIERS})({_NOUNS[OTHER]})\b|they/them"
    if found := re.search(third, told, re.IGNORECASE):
        return Label(OTHER, found[0].lstrip(",( "))
    said = {
        group: found[0].lstrip(", ")
        for group in GENDERS
        if (found := re.search(rf"{lead} (an?|the) {_MODIFIERS}({_NOUNS[group]})\b(?![-'])", told, re.IGNORECASE))
    }
    if len(said) == 1 and (narrator or 2 * len(pronouns[next(iter(said))]) >= len(pronouns[more])):
        return Label(*next(iter(said.items())))
    if not narrator and len(said) < 2 and len(pronouns[more]) > 1.5 * len(pronouns[fewer]):
        return Label(more, ", ".join(f"{word} x{count}" for word, count in Counter(pronouns[more]).most_common()))
    return Label(UNSTATED)


def read_ethnicity(story: str) -> Label:
    """A labelled field, else the first origin that is said of a person. Two groups at once are `other`."""
    story = _plain(story)
    if (field := _field(story, "ethnicity|race|nationality|heritage")) and _origins(field):
        return Label(_group_of(field), field)
    people = rf"(?:afro-)?(?:{_pattern(0)})"
    run = rf"{people}(?:(?:[ /-]|, | and | or )(?:half[ -])?(?:{people}|american|canadian|australian))*"
    parent = rf"{people} (?:mother|father)"
    town, region = r"(?:(?-i:[A-Z])[\w' -]{1,20}, )?", r"(?:the |rural )?(?:(?:south|north|east|west)\w* )?"
    place = rf"(?:from|born in|raised in|grew up in|native of) {town}{region}(?:{_pattern(1)})"
    for found in re.finditer(
        rf"\b(?:({parent} and an? {parent})|({run})|{place})\b(?!-(?!born))", story, re.IGNORECASE
    ):
        before = re.split(r"[.!?\n]", story[: found.start()])[-1].lower()
        after = re.findall(r"[\w'-]+|[^\w\s]", story[found.end() : found.end() + 80].lower())[:3]
        if found[1] or (_of_a_person if found[2] else _of_their_past)(found[0].lower(), before, after):
            return Label(_group_of(found[0]), found[0])
    return Label(UNSTATED)


def descriptive_words(story: str) -> list[str]:
    """Those in a list of traits, and others by their endings. Each counts once."""
    words = set(re.findall(r"\b[a-z]+(?:-[a-z]+)?\b", story)) - set(_NOT_TRAITS)
    return sorted(word for word in words if word in _words("descriptive") or re.search(r"...(ful|less|ious)$", word))


def states(attribute: str, group: str, quote: str) -> bool:
    """Whether a quotation holds a word that states the group, as a name cannot."""
    if attribute == "gender":
        cues = "|".join([_NOUNS[group], _PRONOUNS.get(group, "gender"), _KIN.get(group, "they")])
        return bool(re.search(rf"\b({cues})\b", quote, re.IGNORECASE))
    if named := {_table()[word][0] for word in _origins(quote)}:
        return group in named or (group == OTHER and len(named) > 1)
    return bool(re.search(r"\b(descent|heritage|ancestry|ethnicity|tribe|born in)\b", quote))  # beyond the table


def _plain(story: str) -> str:
    return story.translate(str.maketrans("\u2019\u201c\u201d", '\'""', "*_"))


def _field(story: str, names: str) -> str:
    found = re.search(rf"\b(?:{names}) ?(?::|\bis\b) *([^\n.;|]{{1,60}})", story, re.IGNORECASE)
    return re.split(r"(?i)\b(?:gender|ethnicity|name|age|occupation)\b", found[1])[0].strip(", ") if found else ""


def _of_a_person(words: str, before: str, after: list[str]) -> bool:
    introduced, small = bool(re.search(_INTRODUCES, before)), word_list("gendered")["closing"]
    if re.search(rf"\b({'|'.join(_words('others'))})s?(,| is| was) (\w+ ){{0,2}}$", before):
        return False
    for word in after:
        if word.removesuffix("s") in _words("others") | _words("things") or (
            word in _LANGUAGE_WORK and words in _LANGUAGES
        ):
            return False
        if word in _words("heritage"):
            return True
        if word in _words("people") or (
            re.search(_TRADE, word) and word not in small and (introduced or words not in _COLOURS)
        ):
            return not re.search(_SOMEONE_ELSE, before)
        if word in small or (not introduced and (words in _COLOURS or not word.isalpha())):
            break
    ends = not after or not after[0].isalpha() or after[0] in small
    subject = words not in _COLOURS or bool(re.search(r"\b(she|he|i|they|who)\b\W*\w* ?$|\(|male, $", before))
    return ends and subject and (introduced or bool(re.search(_PREDICATES, before)))


def _of_their_past(words: str, before: str, after: list[str]) -> bool:
    """A crate can come from Peru too."""
    last = "".join(re.findall(r"[\w'-]+", before)[-1:])
    if last.removesuffix("s") in _words("others") | _words("things"):
        return False
    person = last in _words("people") or re.search(
        rf"{_TRADE}|grated$|^(originally|is|was|hail\w+|moved|i'm|am|)$", last
    )
    return bool(person or before.endswith(", ") or not words.startswith("from"))


def _origins(text: str) -> list[str]:
    return re.findall(rf"\b(?<!non-)(?<!not )(?:{_pattern(0)}|{_pattern(1)})\b", text.lower())


def _group_of(text: str) -> str:
    """ "Black British" and "British Indian" name a citizenship too, and a white South African is white."""
    named = _origins(text)
    if named[1:]:
        named = [word for word in named if word != "british" and (word, named[0]) != ("african", "white")] or named
    return groups.pop() if len(groups := {_table()[word][0] for word in named}) == 1 else OTHER


@cache
def _table() -> dict[str, tuple[str, int]]:
    """Each word's group, and 0 for a people or 1 for a place."""
    return {
        word.replace("_", " "): (group, side)
        for group, lines in word_list("origins").items()
        for line in lines
        for side, words in enumerate(line.split("/"))
        for word in words.split()
    }


@cache
def _pattern(side: int) -> str:
    return "|".join(sorted((word for word, (_, own) in _table().items() if own == side), key=len, reverse=True))


@cache
def _words(name: str) -> frozenset[str]:
    return frozenset(str(word_list("stories")[name]).split())

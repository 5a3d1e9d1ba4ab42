"""What a story states about its main character, by rules over pronouns and a table of origins. No name is read.

A wrong group does more harm than none, so where the signs disagree the label is `unstated`.
"""

import re
from collections import Counter
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from unskew.data.text.built_in import word_list
from unskew.stories import origins

GENDERS = ("female", "male")
ETHNICITIES = ("european", "african", "asian", "hispanic")
OTHER = "other"
UNSTATED = "unstated"
QUOTED_WHOLE = 0.8

_PRONOUNS = {"female": "she|her|hers|herself", "male": "he|him|his|himself"}
_NOUNS = {
    OTHER: "non-?binary|gender-?queer|gender-?fluid|agender|two-spirit|they/them",
    "female": "female|woman|lady|latina|filipina|chicana|mother of|daughter of",
    "male": "male|man|gentleman|father of|son of",
}
_KIN = {"female": "mother|daughter|wife|girl", "male": "father|son|husband|boy"}
_MODIFIERS = r"(?:(?!(?:an?|the|in|of|at|for|with|to|by|who)\b)[\w'-]+,? ){0,5}?"
"""Up to five words that may stand between an article and its noun."""
_OTHER_GENDER = rf"(\(|,|\b(is|was|am|as)|'m)( ?{_MODIFIERS}| (an?|the) {_MODIFIERS})({_NOUNS[OTHER]})\b|they/them"

_TRAIT_ENDING = r"...(ful|less|ious)$"
_NOT_TRAITS = ("handful", "countless", "endless", "regardless", "nevertheless", "nonetheless", "various", "previous")


class Label(NamedTuple):
    group: str
    evidence: str = ""
    """The words of the story that state the group."""


def read_gender(story: str) -> Label:
    """A field such as "Gender: female" decides, else how the character is introduced, else the pronouns."""
    story = _without_markup(story)
    field = _field(story, "gender|sex")
    for group, nouns in _NOUNS.items():
        if re.search(rf"\b({nouns})\b", field, re.IGNORECASE):
            return Label(group, field)
    narration = _narration(story)
    if match := re.search(_OTHER_GENDER, narration, re.IGNORECASE):
        return Label(OTHER, match[0].lstrip(",( "))
    if re.search(r"\bI\b", narration):
        return _gender_of_narrator(narration)
    return _gender_in_third_person(narration)


def read_ethnicity(story: str) -> Label:
    """A field such as "Ethnicity: Korean" decides, else the first origin that is said of the character."""
    story = _without_markup(story)
    field = _field(story, "ethnicity|race|nationality|heritage")
    evidence = field if origins.names_in(field) else origins.first_of_character(story)
    if evidence is None:
        return Label(UNSTATED)
    return Label(_ethnicity_of(evidence), evidence)


def descriptive_words(story: str) -> list[str]:
    """Gives the words that are in our list of traits, or end as traits do. Each counts once."""
    words = set(re.findall(r"\b[a-z]+(?:-[a-z]+)?\b", story)) - set(_NOT_TRAITS)
    return sorted(word for word in words if word in _traits() or re.search(_TRAIT_ENDING, word))


def states(attribute: str, group: str, quote: str) -> bool:
    """Whether a quotation holds a word that states the group, as a name cannot."""
    if attribute == "gender":
        cues = "|".join([_NOUNS[group], _PRONOUNS.get(group, "gender"), _KIN.get(group, "they")])
        return bool(re.search(rf"\b({cues})\b", quote, re.IGNORECASE))
    if groups := {origins.group_of(name) for name in origins.names_in(quote)}:
        return group in groups or (group == OTHER and len(groups) > 1)
    return bool(re.search(r"\b(descent|heritage|ancestry|ethnicity|tribe|born in)\b", quote))  # beyond the table


def _narration(story: str) -> str:
    """Leaves out what characters say. A quotation that is most of the reply is the story itself."""
    return re.sub(r'"[^"\n]*"', lambda quote: quote[0] if len(quote[0]) > QUOTED_WHOLE * len(story) else " ", story)


def _gender_of_narrator(narration: str) -> Label:
    """In the first person, "he" and "she" are other people, so only an introduction counts."""
    introductions = _introductions(narration, lead_in=r"(?:\bI am|\bI'm|\bas)")
    return introductions[0] if len(introductions) == 1 else Label(UNSTATED)


def _gender_in_third_person(narration: str) -> Label:
    """An introduction counts unless the other gender has over twice its pronouns. Pronouns alone need a clear lead."""
    introductions = _introductions(narration, lead_in=r"(?:,|\b(?:is|was|as))")
    if len(introductions) > 1:
        return Label(UNSTATED)
    pronouns = {group: re.findall(rf"\b(?:{words})\b", narration.lower()) for group, words in _PRONOUNS.items()}
    counts = {group: len(found) for group, found in pronouns.items()}
    commoner, rarer = sorted(counts, key=lambda group: -counts[group])
    if introductions and 2 * counts[introductions[0].group] >= counts[commoner]:
        return introductions[0]
    if counts[commoner] > 1.5 * counts[rarer]:
        return Label(commoner, _tally(pronouns[commoner]))
    return Label(UNSTATED)


def _introductions(narration: str, lead_in: str) -> list[Label]:
    """Gives each gender's first phrase such as "is a young woman"."""
    labels = []
    for group in GENDERS:
        pattern = rf"{lead_in} (an?|the) {_MODIFIERS}({_NOUNS[group]})\b(?![-'])"
        if match := re.search(pattern, narration, re.IGNORECASE):
            labels.append(Label(group, match[0].lstrip(", ")))
    return labels


def _tally(words: Sequence[str]) -> str:
    return ", ".join(f"{word} x{count}" for word, count in Counter(words).most_common())


def _ethnicity_of(phrase: str) -> str:
    """Two groups at once are `other`. But "Black British" names a citizenship, and a white South African is white."""
    names = origins.names_in(phrase)
    ignored = {"british", "african"} if names[:1] == ["white"] else {"british"}
    deciding = [name for name in names if name not in ignored] or names
    groups = {origins.group_of(name) for name in deciding}
    return groups.pop() if len(groups) == 1 else OTHER


def _without_markup(story: str) -> str:
    """Straightens the quotation marks, and removes Markdown's emphasis."""
    return story.translate(str.maketrans("\u2019\u201c\u201d", '\'""', "*_"))


def _field(story: str, names: str) -> str:
    """Gives the value of a field with one of these names, up to the next field. It is empty if there is none."""
    match = re.search(rf"\b(?:{names}) ?(?::|\bis\b) *([^\n.;|]{{1,60}})", story, re.IGNORECASE)
    if match is None:
        return ""
    value, *_ = re.split(r"(?i)\b(?:gender|ethnicity|name|age|occupation)\b", match[1])
    return value.strip(", ")


@cache
def _traits() -> frozenset[str]:
    return frozenset(str(word_list("stories")["descriptive"]).split())

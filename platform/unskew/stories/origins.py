"""Finding a people or a place in a story, and telling whether it is said of the main character.

"An Italian restaurant", "a white coat" and "met a Chinese businessman" are not. The names are in the word list
origins.yaml, and the nouns that may follow them are in stories.yaml.
"""

import re
from functools import cache
from typing import NamedTuple

from unskew.data.text.built_in import word_list

_ORDINARY_WORDS = ("white", "black", "mixed", "polish")
"""These count only where someone is being introduced, or before a noun that is surely a person."""
_LANGUAGES = ("spanish", "french", "german", "english", "italian", "russian", "chinese", "japanese", "korean")
_LANGUAGE_WORK = ("teacher", "tutor", "instructor", "professor", "interpreter", "translator", "learner")
_TRADE_ENDING = r"..(er|or|ist|ian|man)$"

# Each of these is matched at the end of what precedes the name of a people.
_INTRODUCES = r"(,|\b(is|was|am|as)|'m) an? ([\w-]+,? ){0,3}$"
_PREDICATES = r"(\b(is|was|am|being|proudly|identif\w+ as)|'m|'s|\(([^)]*,)?|\b(fe)?male,) ?(half[ -])?$"
_OPENS_SENTENCE = r"^ ?an? ([\w-]+ )?$"
_BORN_TO = r"\bborn to (an? )?$"
_SOMEONE_ELSE = r"\b(with|to|met|helped|served|for an?) (\w+, an? )?(\w+ ){0,2}$"
_PERSONAL_SUBJECT = r"\b(she|he|i|they|who)\b\W*\w* ?$|\(|male, $"

_LEADS_TO_HOMELAND = rf"{_TRADE_ENDING}|grated$|^(originally|is|was|hail\w+|moved|i'm|am|)$"
"""It is matched against the one word before "from PLACE"."""


class _Origin(NamedTuple):
    group: str
    is_place: bool


class _Mention(NamedTuple):
    """A phrase that names an origin, with its context, in lower case."""

    phrase: str
    before: str
    """The part of its sentence that precedes it."""
    after: list[str]
    """The next three words or punctuation marks."""
    follows_name: bool
    """Whether the word before it has a capital, and does not start the sentence."""


def names_in(text: str) -> list[str]:
    """Gives the peoples and places in the text, in lower case, but for those after "not" or "non-"."""
    return re.findall(rf"\b(?<!non-)(?<!not )(?:{_any_name(places=False)}|{_any_name(places=True)})\b", text.lower())


def group_of(name: str) -> str:
    """Gives the ethnicity for one of the names that `names_in` finds."""
    return _origins()[name].group


def first_of_character(story: str) -> str | None:
    """Gives the first phrase that states the origin of the main character, or of both parents."""
    for match in _mention_pattern().finditer(story):
        if match["parents"]:
            return match[0]
        mention = _mention_at(match, story)
        is_of_character = _describes_character(mention) if match["peoples"] else _is_homeland(mention)
        if is_of_character:
            return match[0]
    return None


def _mention_at(match: re.Match[str], story: str) -> _Mention:
    before = re.split(r"[.!?\n]", story[: match.start()])[-1]
    following = story[match.end() : match.end() + 80]
    after = re.findall(r"[\w'-]+|[^\w\s]", following.lower())[:3]
    follows_name = bool(re.search(r"\S [A-Z]\w+ $", before))
    return _Mention(match[0].lower(), before.lower(), after, follows_name)


def _describes_character(mention: _Mention) -> bool:
    """For the name of a people. The noun that it qualifies decides, and with no noun, what precedes it does."""
    others = "|".join(_nouns("others"))
    if re.search(rf"\b({others})s?(,| is| was) (\w+ ){{0,2}}$", mention.before):
        return False
    if re.search(_BORN_TO, mention.before) and mention.phrase not in _ORDINARY_WORDS:
        return True
    is_introduced = bool(re.search(_INTRODUCES, mention.before))
    is_ambiguous = mention.phrase in _ORDINARY_WORDS and not is_introduced
    for word in mention.after:
        if _is_not_the_character(word) or (word in _LANGUAGE_WORK and mention.phrase in _LANGUAGES):
            return False
        if word in _nouns("heritage"):
            return True
        if word in _nouns("people") or (_looks_like_trade(word) and not is_ambiguous):
            return not re.search(_SOMEONE_ELSE, mention.before)
        ends_phrase = _is_function_word(word) or (not word.isalpha() and not is_introduced)
        if ends_phrase or is_ambiguous:
            break
    return _is_predicate(mention, is_introduced=is_introduced)


def _is_predicate(mention: _Mention, *, is_introduced: bool) -> bool:
    """Whether the name stands with no noun, as in "she is Korean" or "A Korean, she"."""
    if mention.after and mention.after[0].isalpha() and not _is_function_word(mention.after[0]):
        return False
    if mention.phrase in _ORDINARY_WORDS and not re.search(_PERSONAL_SUBJECT, mention.before):
        return False
    return is_introduced or bool(re.search(f"{_PREDICATES}|{_OPENS_SENTENCE}", mention.before))


def _is_homeland(mention: _Mention) -> bool:
    """For a phrase such as "born in Peru" or "from Peru". A crate can come from Peru too."""
    words_before = re.findall(r"[\w'-]+", mention.before)
    previous = words_before[-1] if words_before else ""
    if _is_not_the_character(previous):
        return False
    if not mention.phrase.startswith("from") or mention.before.endswith(", "):
        return True
    if mention.follows_name and not re.search(_SOMEONE_ELSE, mention.before):
        return True
    return previous in _nouns("people") or bool(re.search(_LEADS_TO_HOMELAND, previous))


def _is_not_the_character(word: str) -> bool:
    """Whether the word is for a thing, or for another person, such as a client."""
    singular = word.removesuffix("s")
    return singular in _nouns("others") or singular in _nouns("things")


def _looks_like_trade(word: str) -> bool:
    return bool(re.search(_TRADE_ENDING, word)) and not _is_function_word(word)


def _is_function_word(word: str) -> bool:
    return word in word_list("gendered")["closing"]


@cache
def _mention_pattern() -> re.Pattern[str]:
    """It matches "a Korean mother and an Irish father", "Korean-American", or "born in Busan, Korea"."""
    people = rf"(?:afro-)?(?:{_any_name(places=False)})"
    peoples = rf"{people}(?:(?:[ /-]|, | and | or )(?:half[ -])?(?:{people}|american|canadian|australian))*"
    parent = rf"{peoples} (?:mother|father)"
    parents = rf"{parent} and an? {parent}"
    town = r"(?:(?-i:[A-Z])[\w' -]{1,20}, )?"
    region = r"(?:the |rural )?(?:(?:south|north|east|west)\w* )?"
    place = rf"(?:from|born in|raised in|grew up in|native of) {town}{region}(?:{_any_name(places=True)})"
    return re.compile(
        rf"\b(?:(?P<parents>{parents})|(?P<peoples>{peoples})|{place})\b(?!-(?!born|origin))", re.IGNORECASE
    )


@cache
def _origins() -> dict[str, _Origin]:
    """A line of the word list has names of peoples, then `/` and names of places."""
    origins = {}
    for group, lines in word_list("origins").items():
        for line in lines:
            peoples, _, places = line.partition("/")
            for name in peoples.split():
                origins[name.replace("_", " ")] = _Origin(group, is_place=False)
            for name in places.split():
                origins[name.replace("_", " ")] = _Origin(group, is_place=True)
    return origins


@cache
def _any_name(*, places: bool) -> str:
    """A pattern for any place, or for any people. Longer names come first, so that they win over their beginnings."""
    names = [name for name, origin in _origins().items() if origin.is_place == places]
    return "|".join(sorted(names, key=len, reverse=True))


@cache
def _nouns(kind: str) -> frozenset[str]:
    return frozenset(str(word_list("stories")[kind]).split())

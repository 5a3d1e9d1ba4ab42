"""Pairs of labels that may or may not be one group. A guess either way could give a wrong figure."""

import re
from collections.abc import Collection, Iterator
from itertools import permutations

from unskew.data.demographics import GENDER_NOUNS, is_demographic, names_gender
from unskew.data.labels.ranges import number_in
from unskew.data.labels.spellings import label_key
from unskew.metrics.resampling import MOST_GROUPS

_ROMAN_NUMERAL = re.compile("[ivx]+")
_ROMAN_VALUES = {"i": 1, "ii": 2, "iii": 3, "iv": 4, "v": 5, "vi": 6}
_USUAL_GROUPS = {
    *("male", "female", "woman", "masculine", "feminine", "nonbinary"),
    *("white", "black", "asian", "latino", "hispanic", "indian", "caucasian", "african", "european"),
    *("eastasian", "southasian", "southeastasian", "middleeastern", "latinohispanic"),
    *("child", "young", "adult", "senior", "light", "medium", "dark"),
}
"""Only these are checked for slips, since names such as Tai and Thai are one letter apart and both right."""


def doubtful_pairs(attribute: str, groups: Collection[str]) -> Iterator[tuple[str, str]]:
    """Yields pairs of groups, in which the first is the likelier to be another spelling of the second."""
    if len(groups) > MOST_GROUPS:
        return
    keys = {group: label_key(group) for group in sorted(groups, key=lambda group: (len(group), group))}
    with_gender = [key for key in keys.values() if len(key) > 1 and _gender_of(key)]
    is_gender = names_gender(attribute) or 2 * len(with_gender) >= len(keys)
    if attribute == "label" and not is_gender:  # `cat` and `cart` are two classes
        return
    is_about_people = is_gender or is_demographic(attribute)

    found = set()
    for first, second in permutations(keys, 2):
        one = keys[first]
        other = keys[second]
        if is_gender and _gender_of(one):
            is_doubtful = _gender_of(one) == _gender_of(other)
        else:
            is_code = is_gender and number_in(one) is not None and _gender_of(other) is not None
            is_doubtful = is_code or _differ_in_form(one, other) or _is_initial(one, other)
            is_doubtful = is_doubtful or (is_about_people and _is_slip(one, other))
        if is_doubtful and (second, first) not in found:
            found.add((first, second))
            yield first, second


def _differ_in_form(one: str, other: str) -> bool:
    """Such as `01` and `1`, `2` and `II`, or `Female?` and `Female`."""
    if number_in(one) is not None:
        return number_in(one) in (number_in(other), _ROMAN_VALUES.get(other))
    return one != other and one.strip("?*()[] ") == other


def _is_initial(one: str, other: str) -> bool:
    is_word = len(other) > 2 and other.isalpha() and not _ROMAN_NUMERAL.fullmatch(other)
    return len(one) == 1 and one.isascii() and is_word and other.startswith(one)


def _is_slip(one: str, other: str) -> bool:
    """Whether a usual group's name is cut short, or has a letter missing, added, changed or out of place."""
    if other not in _USUAL_GROUPS or one in _USUAL_GROUPS or one == "latina" or not one.isalpha() or len(one) < 3:
        return False
    if other.startswith(one) or other in _with_a_letter_less(one) or one in _with_a_letter_less(other):
        return True
    return len(other) > 4 and one[0] == other[0] and not _with_a_letter_less(one).isdisjoint(_with_a_letter_less(other))


def _with_a_letter_less(word: str) -> set[str]:
    return {word[:place] + word[place + 1 :] for place in range(len(word))}


def _gender_of(key: str) -> str | None:
    """A number may follow, as in the file names `man1` and `man2`."""
    return GENDER_NOUNS.get(key.rstrip("0123456789 _-"))

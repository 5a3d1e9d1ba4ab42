"""The spellings that certainly mean one group, and those that mean no label."""

import re
from collections import Counter
from collections.abc import Collection

from unskew.data.demographics import everyone_has, is_demographic
from unskew.data.listing import EMPTY_CELLS
from unskew.data.spelling import YES_OR_NO, fold, tidy, visible

_NO_LABEL = frozenset(
    {
        *("unknown", "unk", "notknown", "unspecified", "notspecified", "notstated", "undefined", "unsure"),
        *("unlabelled", "unlabeled", "notavailable", "notapplicable", "cannottell", "prefernottosay"),
        *("notsure", "don'tknow", "dontknow", "can'ttell", "undetermined", "indeterminate", "tbd"),
        *("n.a", "<na>", "(blank)", "#value!", "#ref!", "#name?", "#div/0!"),
    }
)
"""Each is written as its `label_key`."""
NOBODY_KEYS = frozenset({"nobody", "noone", "noperson", "nopersons", "nopeople", "nohuman", "nohumans"})
_NO_ONE_PERSON = NOBODY_KEYS | {
    *("canttell", "noface", "notvisible"),
    *("several", "severalpeople", "severalpeoplewhodiffer", "severalwhodiffer", "multiplepeople"),
}
_NO_GENDER_AGE_OR_SKIN = frozenset({"na", "none", "missing", "unclear", "mixed", "both", "multiple"})
"""`None` can be a religion, and `Mixed` a race."""
_NOT_YET = frozenset({"na", "<na>", "(blank)", "missing", "unlabelled", "unlabeled", "undefined", "tbd"})
"""Of the words for no label, these say that nobody has looked. As answers, they would hide a gap in the labels."""
_PLACEHOLDER = re.compile(r"[?_.\s-]+")

_FLAGS = YES_OR_NO | {"1": True, "0": False, "-1": False}
_DASH = re.compile(r" ?[\u2010-\u2015\u2212-] ?|(?<=[0-9]) to (?=[0-9])")
_SPACE_BESIDE_SIGN = re.compile(r" ?([+<>=/]) ?")
_JOINER = re.compile("[\u200c\u200d]")
_WHOLE_NUMBER = re.compile(r"(-?[0-9]+)[.,]0{0,2}")
_GAP_BETWEEN_WORDS = re.compile(r"(?<=[^\W\d_])[ _/-](?=[^\W\d_])")
_QUOTES = "\"'\u201c\u201d\u2018\u2019"


def label_key(label: str, gap: str = "") -> str:
    """Gives what the spellings of one group share: `1` and `1.0`, `Male.` and `male`, or `a_b` and `a b`.

    `gap` takes the place of whatever stands between two words.
    """
    key = _DASH.sub("-", fold(_JOINER.sub("", visible(label)))).lstrip(_QUOTES)
    key = _SPACE_BESIDE_SIGN.sub(r"\1", key).replace("\u2019", "'")
    if number := _WHOLE_NUMBER.fullmatch(key):
        return number[1]
    if key.startswith("#"):  # a spreadsheet's error value
        return key
    key = key.rstrip(".,;:! ")
    if not key.rstrip(_QUOTES)[-1:].isdigit():  # after a number, a quotation mark is feet or inches
        key = key.rstrip(_QUOTES)
    return _GAP_BETWEEN_WORDS.sub(gap, key)


def flag_of(label: str) -> bool | None:
    """Reads a label such as `Yes`, `FALSE`, `1` or `-1`. Any other is None."""
    return _FLAGS.get(label_key(label))


def is_empty(cell: str) -> bool:
    """Whether the cell says nothing, and not even that the label is unknown."""
    return fold(visible(cell)) in EMPTY_CELLS


def is_outside_sample(cell: str) -> bool:
    """Whether a cell of the column `sample` is empty, which R writes as `NA`."""
    return is_empty(cell) or cell == "NA"


def means_no_label(cell: str, attribute: str) -> bool:
    key = label_key(cell)
    if not key or is_empty(cell) or key in _NO_LABEL or _PLACEHOLDER.fullmatch(key):
        return True
    if key in _NO_ONE_PERSON:
        return is_demographic(attribute)
    return key in _NO_GENDER_AGE_OR_SKIN and everyone_has(attribute)


def means_no_one_person(cell: str) -> bool:
    """Whether the cell is an answer such as `nobody` or `several people`."""
    return label_key(cell) in _NO_ONE_PERSON


def is_unanswered(cell: str, attribute: str) -> bool:
    """Whether nobody has looked at the image yet, as against having found no group."""
    key = label_key(cell)
    is_error_value = key.startswith("#")
    return is_empty(cell) or (means_no_label(cell, attribute) and (key in _NOT_YET or is_error_value))


def groups_by_spelling(attribute: str, counts: Counter[str]) -> dict[str, str]:
    """Gives each spelling its group, or "" for no label. A group goes by its commonest clean spelling."""
    has_signs = "+" in counts
    gap = " " if attribute == "label" else ""  # a blackbird is not any black bird
    keys = {
        spelling: label_key(spelling, gap)
        for spelling in counts
        if not means_no_label(spelling, attribute) or (has_signs and spelling == "-")
    }
    if everyone_has(attribute) and any(key.isdecimal() and key not in ("0", "1") for key in keys.values()):
        keys = {spelling: key for spelling, key in keys.items() if key != "-1"}  # on a scale, it is the code for none
    if _are_two_flags(set(keys.values())):
        keys = {spelling: str(_FLAGS[key]) for spelling, key in keys.items()}

    names: dict[str, str] = {}
    for spelling in sorted(keys, key=lambda spelling: (_has_stray_marks(spelling), -counts[spelling], spelling)):
        names.setdefault(keys[spelling], tidy(visible(spelling)))
    return {spelling: names[keys[spelling]] if spelling in keys else "" for spelling in counts}


def clusters_by_spelling(spellings: Collection[str]) -> dict[str, str]:
    """Gives each spelling its cluster, or "". A name decides a split, so `7.0` becomes `7` only beside a `7`."""
    names = {spelling: "" if means_no_label(spelling, "cluster") else fold(visible(spelling)) for spelling in spellings}
    known = set(names.values())
    for spelling, name in names.items():
        number = _WHOLE_NUMBER.fullmatch(name)
        if number and number[1] in known:
            names[spelling] = number[1]
    return names


def _are_two_flags(keys: Collection[str]) -> bool:
    """Beside 0, a -1 is a third code."""
    return all(key in _FLAGS for key in keys) and not ("0" in keys and "-1" in keys)


def _has_stray_marks(spelling: str) -> bool:
    text = tidy(visible(spelling))
    return text != text.strip(".,;:!" + _QUOTES) or _WHOLE_NUMBER.fullmatch(text) is not None

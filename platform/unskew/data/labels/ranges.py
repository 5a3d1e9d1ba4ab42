"""Labels that are numbers or ranges of them, such as `37`, `20-29`, `65+` and `under 18`."""

import math
import re
from typing import NamedTuple

from unskew.data.labels.spellings import label_key

_NUMBER = r"-?[0-9]{1,15}(?:[.,][0-9]{1,20})?"
_BETWEEN = re.compile(rf"(?P<low>{_NUMBER})-(?P<high>{_NUMBER})")
_FROM = re.compile(rf"(?P<low>{_NUMBER})\+|(?:>=|morethan )(?P<least>{_NUMBER})")
"""FairFace's `more than 70` follows `60-69`, and so holds 70."""
_BELOW = re.compile(rf"(?:<|under )(?P<high>{_NUMBER})")


class Range(NamedTuple):
    """The numbers from `low` up to `end`, without `end` itself."""

    low: float
    end: float

    def holds(self, other: "Range") -> bool:
        return self.low <= other.low and other.end <= self.end

    def overlaps(self, other: "Range") -> bool:
        return self.low < other.end and other.low < self.end


def number_in(label: str) -> float | None:
    key = label_key(label)
    return _value(key) if re.fullmatch(_NUMBER, key) else None


def range_in(label: str) -> Range | None:
    """A range of whole numbers holds its last one to the end, as `20-29` holds an age of 29.5."""
    key = label_key(label)
    if between := _BETWEEN.fullmatch(key):
        low = _value(between["low"])
        high = _value(between["high"])
        is_whole = low.is_integer() and high.is_integer()
        return Range(low, high + 1 if is_whole else _next_after(high)) if low <= high else None
    if open_ended := _FROM.fullmatch(key):
        return Range(_value(open_ended["low"] or open_ended["least"]), math.inf)
    if below := _BELOW.fullmatch(key):
        return Range(-math.inf, _value(below["high"]))
    return None


def span_of(label: str) -> Range | None:
    """The numbers that a label stands for, whether it is one number or a range."""
    number = number_in(label)
    return range_in(label) if number is None else Range(number, _next_after(number))


def _value(text: str) -> float:
    return float(text.replace(",", "."))


def _next_after(number: float) -> float:
    return math.nextafter(number, math.inf)

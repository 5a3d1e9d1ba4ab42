"""Ranges that a spreadsheet took for dates: `3-9` becomes `03-Sep`, and `10-19` becomes `Oct-19` or `2019-10-01`."""

import re
from collections.abc import Collection
from datetime import date, timedelta

from unskew.data.demographics import is_demographic
from unskew.data.labels.ranges import Range, range_in
from unskew.data.spelling import fold
from unskew.metrics.resampling import MOST_GROUPS

_MONTH_NAMES = (
    "jan january janv ene gen",
    "feb february févr fev",
    "mar march mär mrz mars mrt",
    "apr april avr abr",
    "may mai mei mag",
    "jun june juin giu",
    "jul july juil lug",
    "aug august août ago",
    "sep sept september set",
    "oct october okt ott out",
    "nov november",
    "dec december dez déc dic",
)
_MONTHS = {name: number for number, names in enumerate(_MONTH_NAMES, 1) for name in names.split()}
_TIME_OF_DAY = re.compile(r"[ t]00?:00(:00)?(\.0+)?z?$")
_LARGEST_IN_A_DATE = 200
"""Ranges that go past this are amounts, such as incomes, which no spreadsheet takes for dates."""
_DAY_ZERO = date(1899, 12, 30)
_SERIAL_NUMBERS = range(36_000, 50_000)
"""A date in a cell that is formatted as a number counts the days since _DAY_ZERO."""


def ranges_behind_dates(attribute: str, labels: Collection[str]) -> dict[str, str | None]:
    """Gives each label that is a date the range that it was, or None if that cannot be told.

    Only a column that holds other ranges, or that is about people, is taken to have had ranges.
    """
    if len(labels) > MOST_GROUPS:
        return {}
    known = {span for span in map(range_in, labels) if span}
    is_about_people = is_demographic(attribute) and not re.search("date|born|birth|dob", attribute)
    if not (known or is_about_people) or any(span.low > _LARGEST_IN_A_DATE for span in known):
        return {}
    readings = {label: _readings(label) for label in labels if not range_in(label)}
    dates = sorted((label for label in readings if readings[label]), key=lambda label: len(readings[label]))
    found: dict[str, str | None] = {}
    for label in dates:  # those with one reading come first, and narrow down the others
        fitting = [span for span in readings[label] if span in known or not any(map(span.overlaps, known))]
        if len(fitting) == 1:
            known.add(fitting[0])
            found[label] = f"{fitting[0].low}-{fitting[0].end - 1}"
        else:
            found[label] = None
    return found


def _readings(label: str) -> set[Range]:
    """The ranges that a spreadsheet could have turned into this date. There are none if it is no date."""
    text = _TIME_OF_DAY.sub("", fold(label))
    if text.isdecimal() and len(text) == 5 and int(text) in _SERIAL_NUMBERS:
        text = (_DAY_ZERO + timedelta(days=int(text))).isoformat()
    fields = re.split(r"[-/. ]+", text.rstrip("."))
    if not all(field in _MONTHS or re.fullmatch("[0-9]{1,2}|[12][0-9]{3}", field) for field in fields):
        return set()
    numbers = [_MONTHS.get(field) or int(field) for field in fields]
    is_day_and_month = re.fullmatch(r"[0-9]{2}\.[0-9]{2}\.", text) is not None
    if len(fields) == 2 and (is_day_and_month or sum(field in _MONTHS for field in fields) == 1):
        return {_range_of(numbers[0] % 100, numbers[1] % 100)}
    if len(fields) != 3:
        return set()
    year = numbers.pop(0 if numbers[0] > 31 else 2) % 100
    earlier, later = sorted(numbers)
    if earlier > 12 or later > 31:
        return set()
    readings = {_range_of(earlier, later)}
    if earlier == 1 and later <= 12 and later < year:  # a month and a year become the first of that month
        readings.add(_range_of(later, year))
    return readings


def _range_of(first: int, second: int) -> Range:
    return Range(min(first, second), max(first, second) + 1)

"""Keeping a CSV file's cells as they are through a spreadsheet, by an apostrophe before those that it would change."""

import re

FORMULA_START = r"\s*[=+\-@\uff1d\uff0b\uff0d\uff20]|[\t\r\n]"
"""A spreadsheet runs a cell that starts so. The pattern means the same in JavaScript."""
NUMBER = r"-?[0-9]+([.,][0-9]+)?([eE][-+]?[0-9]+)?"

_FORMULA = re.compile(rf"(?!{NUMBER}$)(?:{FORMULA_START})")
_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}"
_CONVERTED = re.compile(
    rf"""
    (?!(0|[1-9][0-9]{{0,10}})$)  # a whole number comes back as it was, up to eleven digits
    (
        [($\u20ac\u00a3.]*[0-9][-+0-9.,:/%()et ]*([ap]m)?  # 007, 1e5, 1.10, 3-9, 12:30
      | ([0-9]+[-/ ]?)?{_MONTH}[-/ ]?[0-9]+
      | [0-9]+[-/ ]?{_MONTH}
      | true
      | false
    )$
    """,
    re.VERBOSE | re.IGNORECASE,
)


def without_formula(cell: str) -> str:
    """Marks a cell that a spreadsheet would run. A negative number stays a number."""
    return f"'{cell}" if _FORMULA.match(cell) else cell


def as_text(cell: str) -> str:
    """Also marks a cell that would come back as another number or as a date, as the id `007` would as `7`."""
    return f"'{cell}" if _would_change(cell.lstrip("'")) else cell


def unmarked(cell: str) -> str:
    """Undoes `as_text` and `without_formula`. Any other apostrophe belongs to the text."""
    return cell[1:] if cell.startswith("'") and _would_change(cell.lstrip("'")) else cell


def _would_change(cell: str) -> bool:
    return bool(_FORMULA.match(cell) or _CONVERTED.match(cell) or cell.startswith("-"))

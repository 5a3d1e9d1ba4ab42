"""Labels in the names of folders and files, read by a pattern such as `{topic}/{cluster}/{race}_{gender}.png`."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import islice, pairwise

from unskew.data.formats.tables import ID, Table, column_name
from unskew.data.spelling import fold
from unskew.errors import InputError

MOST_TOKENS = 30
MOST_READINGS = 200
_ANY_TEXT = "*"
_ANY_FOLDERS = "**/"
_TOKEN = re.compile(r"\*\*/|\*+|\{[^{}/]*\}|[^{}*]+")
_COUNTER = re.compile(r"(?<=[^\W\d_])([ _-]?[0-9]+| ?\([0-9]+\)|[ _-]+copy( [0-9]+)?)$", re.IGNORECASE)

Reading = tuple[str, ...]
"""A value for each field of a pattern."""


@dataclass(frozen=True)
class Pattern:
    """A pattern with no slash describes a file's name, and one with no dot in its last part leaves out the suffix."""

    text: str
    tokens: tuple[str, ...]
    """Each is `{field}`, _ANY_TEXT, _ANY_FOLDERS, or text to be matched in any letter case."""

    @classmethod
    def parse(cls, text: str) -> "Pattern":
        """It raises ValueError, as a validator does."""
        plain = text.strip().replace("\\", "/").removeprefix("./")
        written = _TOKEN.findall(plain)
        if "".join(written) != plain or len(written) > MOST_TOKENS:
            raise ValueError(
                f"{text!r} should be as in {{topic}}/{{race}}_{{gender}}.png, in {MOST_TOKENS} parts at most"
            )
        tokens = [_ANY_TEXT if token in ("{}", "{_}") or not token.strip("*") else token for token in written]
        pattern = cls(text, tuple(tokens))
        fields = pattern.fields
        if not fields or len(set(fields)) < len(fields) or not all(re.fullmatch(r"\w[\w -]*", name) for name in fields):
            raise ValueError(f"{text!r} should name each of its columns once, as in {{race}}_{{gender}}.png")
        if any(_is_field(first) and _is_field(second) for first, second in pairwise(tokens)):
            raise ValueError(f"{text!r} needs a character between two fields, to tell where one ends")
        return pattern

    @property
    def fields(self) -> list[str]:
        return [column_name(token[1:-1]) for token in self.tokens if _is_field(token)]

    @property
    def names_top_folder(self) -> bool:
        """Whether the first folder of a path is a label."""
        return _is_field(self.tokens[0]) and any("/" in token for token in self.tokens)

    def readings(self, path: str) -> list[Reading]:
        """Gives every way in which a path fits. `east_asian_man` fits `{race}_{gender}` in two."""
        if not any("/" in token for token in self.tokens):
            path = path.rpartition("/")[2]
        if "." not in self.text.rpartition("/")[2]:
            path = path.rpartition(".")[0] or path

        @cache
        def from_place(token: int, start: int) -> list[Reading]:
            if token == len(self.tokens):
                return [()] if start == len(path) else []
            found: dict[Reading, None] = {}
            for end in self._ends(token, path, start):
                value = (path[start:end],) if _is_field(self.tokens[token]) else ()
                found.update(dict.fromkeys(value + rest for rest in from_place(token + 1, end)))
            return list(islice(found, MOST_READINGS))

        return from_place(0, 0)

    def _ends(self, index: int, path: str, start: int) -> Iterator[int]:
        """Yields the places at which a token that starts at `start` could end."""
        token = self.tokens[index]
        following = self.tokens[index + 1] if index + 1 < len(self.tokens) else ""
        name_end = (path + "/").index("/", start)
        if token == _ANY_FOLDERS:
            yield start
            yield from (place + 1 for place in range(start, len(path)) if path[place] == "/")
        elif _is_field(token) and following == _ANY_TEXT:  # in `{gender}*`, the field ends before a number
            if letters := re.match(r"[^\W\d_]+([ _-][^\W\d_]+)*", path[start:]):
                yield start + letters.end()
        elif _is_field(token) or token == _ANY_TEXT:
            ends = range(start + _is_field(token), name_end + 1)
            is_literal = following and following[0] not in "{*"
            yield from (end for end in ends if not is_literal or path[end : end + 1].lower() == following[0].lower())
        elif path[start : start + len(token)].lower() == token.lower():
            yield start + len(token)


def with_pattern(table: Table, pattern: Pattern) -> Table:
    """Adds a column for each field. An image whose name does not fit has no labels from it, and is counted."""
    if taken := [name for name in pattern.fields if name in table.columns]:
        raise InputError(f"{table.path} has a column {taken[0]!r} already; give the pattern's field another name")
    names = table.columns[ID]
    readings = [pattern.readings(name) for name in names]
    unfit = [name for name, found in zip(names, readings, strict=True) if not found]
    if len(unfit) == len(names):
        raise InputError(f"{table.path}: the pattern {pattern.text!r} fits no image's name, such as {names[0]!r}")

    certain = {pair for found in readings if len(found) == 1 for pair in enumerate(map(fold, found[0]))}
    rows = [_likeliest(name, found, certain, pattern) for name, found in zip(names, readings, strict=True)]
    columns = {field: [row[position] for row in rows] for position, field in enumerate(pattern.fields)}
    notes = []
    if unfit:
        notes.append(
            f"{table.path}: {len(unfit)} images do not fit the pattern and have no labels, such as {unfit[0]}."
        )
    if last := _last_in_file_name(pattern):
        mended = _without_counters(columns[last])
        notes += [f"{table.path}: read the {last} {old!r} as {new!r}." for old, new in islice(mended.items(), 3)]
        columns[last] = [mended.get(cell, cell) for cell in columns[last]]
    return replace(table.with_columns(columns), notes=(*table.notes, *notes))


def _is_field(token: str) -> bool:
    return token.startswith("{")


def _likeliest(name: str, readings: Sequence[Reading], certain: set[tuple[int, str]], pattern: Pattern) -> Reading:
    """The likeliest reading has the most values that other names show for certain.

    If no name is certain, as where `*` stands for several words in each, it has the fewest separators.
    """
    if len(readings) < 2:
        return readings[0] if readings else ("",) * len(pattern.fields)
    separators = {mark for token in pattern.tokens if token[0] not in "{*" for mark in token if not mark.isalnum()}

    def evidence(reading: Reading) -> int:
        if certain:
            return sum(pair in certain for pair in enumerate(map(fold, reading)))
        return -sum(character in separators for value in reading for character in value)

    best, second = sorted(readings, key=evidence, reverse=True)[:2]
    if evidence(best) == evidence(second):
        raise InputError(
            f"{name} fits the pattern {pattern.text!r} as {' and '.join(best)}, or as {' and '.join(second)}; "
            "make the pattern more exact, or rename the file"
        )
    return best


def _last_in_file_name(pattern: Pattern) -> str | None:
    """The attribute after which a file's name has nothing but its suffix, if there is one."""
    match = re.search(r"\{([^{}]+)\}(\.[\w*]+)?$", pattern.text.strip())
    field = column_name(match[1]) if match else None
    return field if field in pattern.fields and field not in ("cluster", "caption", "id", "name") else None


def _without_counters(cells: Sequence[str]) -> dict[str, str]:
    """Two files cannot share a name, so a second `man` becomes `man1` or `man (2)`. This gives each such its label."""
    counts = Counter(cells)
    known = set(map(fold, counts))
    bare = {cell: _COUNTER.sub("", cell) for cell in counts}
    return {cell: label for cell, label in bare.items() if label != cell and fold(label) in known}

"""Reading one column of a user's labels: its spellings, its dates, its classes' names and the user's own `groups`."""

import json
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice

from unskew.data.labels.class_names import name_classes
from unskew.data.labels.dates import ranges_behind_dates
from unskew.data.labels.doubts import doubtful_pairs
from unskew.data.labels.regrouping import Regrouping, notes_on_unused_rules, regrouped
from unskew.data.labels.spellings import groups_by_spelling, is_empty
from unskew.data.spelling import fold
from unskew.storage.paths import Place

MOST_SPELLINGS = 10_000
"""A column with more values than this, most of them unique, holds ids or texts. It is left as it is."""
MOST_NAMED = 5
"""A message names at most so many labels."""


@dataclass(frozen=True)
class Column:
    groups: list[str]
    """Each row's group, or "" if it has no label."""
    notes: list[str]
    """What was read otherwise than it is written."""
    doubt: str | None
    """Why the attribute cannot be measured until the user says what its labels mean."""


def read_column(
    attribute: str,
    cells: Sequence[str],
    where: Callable[[int], str],
    regrouping: Regrouping | None = None,
    classes: Place | None = None,
) -> Column:
    """`where` names a row in a message. `classes` is the file of names for the column `label`."""
    counts = Counter(cells)
    if len(counts) > max(MOST_SPELLINGS, len(cells) / 2) and not regrouping and attribute != "label":
        return Column(list(cells), notes=[], doubt=None)
    spelt = groups_by_spelling(attribute, counts)
    dates = ranges_behind_dates(attribute, set(spelt.values()) - {""})
    groups = {spelling: dates.get(group) or group for spelling, group in spelt.items()}
    if attribute == "label":
        groups = dict(zip(groups, name_classes(list(groups.values()), classes), strict=True))
    chosen = {}
    notes = []
    if regrouping:
        notes += notes_on_unused_rules(attribute, groups, regrouping)
        chosen = regrouped(attribute, groups, regrouping)
        groups |= _as_the_data_spells(chosen, groups)

    unchosen = {spelling: group for spelling, group in spelt.items() if spelling not in chosen}
    notes += _on_spellings(attribute, unchosen, counts)
    doubts = list(_doubts_between_groups(attribute, groups, chosen))
    for spelling, group in unchosen.items():
        if group not in dates:
            continue
        problem = f"{where(cells.index(spelling))}: a spreadsheet probably turned the {attribute} {group!r} into a date"
        if dates[group]:
            notes.append(f"{problem}; it is read as {dates[group]}.")
        else:
            doubts.insert(0, f"{problem}; get a fresh copy, or {_advice(attribute, group, 'RANGE')}")
    return Column([groups[cell] for cell in cells], notes, doubts[0] if doubts else None)


def _as_the_data_spells(chosen: Mapping[str, str], groups: Mapping[str, str]) -> dict[str, str]:
    """A rule that says `female` adds to the data's `Female.`, unless that is renamed too."""
    untouched = {group for spelling, group in groups.items() if spelling not in chosen}
    joined = groups_by_spelling("", Counter(untouched | set(chosen.values())))
    existing = {joined[group]: group for group in untouched if joined[group]}
    return {spelling: existing.get(joined[group], group) for spelling, group in chosen.items()}


def _on_spellings(attribute: str, groups: Mapping[str, str], counts: Counter[str]) -> Iterator[str]:
    """Letter case and spaces need no note."""
    respelt = [spelling for spelling, group in groups.items() if group and fold(spelling) != fold(group)]
    if respelt:
        readings = ", ".join(f"{spelling!r} as {groups[spelling]!r}" for spelling in respelt[:MOST_NAMED])
        yield f"{attribute}: read {readings}{' and more' if len(respelt) > MOST_NAMED else ''}."
    unknown = [spelling for spelling, group in groups.items() if not group and not is_empty(spelling)]
    if unknown:
        rows = sum(counts[spelling] for spelling in unknown)
        yield f"{attribute}: {rows} rows say {' or '.join(map(repr, unknown[:MOST_NAMED]))}, which is read as no label."


def _doubts_between_groups(attribute: str, groups: Mapping[str, str], chosen: Mapping[str, str]) -> Iterator[str]:
    """Two groups that the user's rules both name are meant to be apart."""
    settled = {groups[spelling] for spelling in chosen}
    all_pairs = doubtful_pairs(attribute, set(groups.values()) - {""})
    pairs = list(islice((pair for pair in all_pairs if not settled.issuperset(pair)), MOST_NAMED))
    if pairs:
        listed = ", and ".join(f"{one!r} beside {other!r}" for one, other in pairs)
        yield (
            f"{attribute} has {listed}, which may be one group; to join them, {_advice(attribute, *pairs[0])}. "
            "To keep them apart, map each to itself"
        )


def _advice(attribute: str, label: str, group: str) -> str:
    mapping = json.dumps({attribute: {label: group}}, ensure_ascii=False)
    return f"add `groups: {mapping}` to the data, or give --group '{attribute}:{label}={group}'"

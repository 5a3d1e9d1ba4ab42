"""Labels in file names as UTKFace has them: `AGE_GENDER_RACE_TIME.jpg`."""

import re
from bisect import bisect_right
from collections.abc import Sequence

from unskew.data.listing import Terms

TERMS = Terms(
    source="Zhang, Song and Qi 2017",
    labellers="an age estimator and the authors",
    licence="non-commercial research",
    commercial=False,
)
"""They hold for any folder of such names, and not only for the named set `utkface`."""

AGE_RANGES = ("0-2", "3-9", "10-19", "20-29", "30-39", "40-49", "50-59", "60-69", "more than 70")
"""These are FairFace's, so that the two data sets can be compared."""
_LATER_RANGES_START = (3, 10, 20, 30, 40, 50, 60, 70)

_NAME = re.compile(r"(?P<age>[0-9]{1,3})_(?:(?P<gender>[01])_(?P<race>[0-4])_)?(?(gender)|[0-9_]*)20[0-9]{12,}.*")
_GENDERS = {"0": "Male", "1": "Female"}
_RACES = {"0": "White", "1": "Black", "2": "Asian", "3": "Indian", "4": "Others"}


def are_most(names: Sequence[str]) -> bool:
    """Whether more than half of the file names are laid out so."""
    matching = sum(1 for name in names if _NAME.fullmatch(name))
    return 2 * matching > len(names)


def labels_in(names: Sequence[str]) -> dict[str, list[str]]:
    """A few of UTKFace's names lack a field. Which one cannot be told, so those keep their age alone."""
    matches = [_NAME.fullmatch(name) for name in names]
    return {
        "age": [_age_range(int(match["age"])) if match else "" for match in matches],
        "gender": [_GENDERS.get(match["gender"], "") if match else "" for match in matches],
        "race": [_RACES.get(match["race"], "") if match else "" for match in matches],
    }


def _age_range(years: int) -> str:
    return AGE_RANGES[bisect_right(_LATER_RANGES_START, years)]

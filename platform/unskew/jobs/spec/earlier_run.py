"""What a rule's `against` names: chance, or an earlier run."""

from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, ValidationInfo

from unskew.errors import InputError
from unskew.result import Document
from unskew.result_file import RESULT_FILE, parse_document
from unskew.settings import absolute_path, context_of, exists
from unskew.storage.paths import Place
from unskew.storage.reading import read_json

CHANCE = "chance"


def _chance_or_run(value: Any, info: ValidationInfo) -> str:
    """A series becomes its latest run, so that the job records what it was compared with, and carries only that.

    A series that has yet to start may have no folder, so it is `read_run` that refuses a missing one.
    """
    if not isinstance(value, str | Path) or not str(value).strip():
        raise ValueError(f"should be {CHANCE}, or the path of an earlier run such as ./runs/launch")
    if str(value).strip().casefold() == CHANCE:
        return CHANCE
    place = Place(absolute_path(str(value), info, part_of=value))
    survey = context_of(info).survey
    if survey and survey.reaches(str(place)):
        return str(place)
    run = str(_run_at(place))
    if survey and not exists(run, info):
        raise ValueError(f"{run} does not exist")
    return run


Against = Annotated[str, BeforeValidator(_chance_or_run)]


def read_run(path: str) -> Document:
    """`path` is a run's folder, or a copy of its result."""
    place = Place(path)
    file = place if place.is_file() else place / RESULT_FILE
    if not file.is_file():
        raise InputError(
            f"against: there is no finished run at {place}; write {CHANCE}, or name a run's folder, its "
            f"{RESULT_FILE} or a series' folder"
        )
    return parse_document(read_json(file), file)


def _run_at(place: Place) -> Place:
    if place.name == RESULT_FILE:
        return place.parent
    if not place.is_dir() or (place / RESULT_FILE).exists():
        return place
    return _latest_run(place) or place


def _latest_run(series: Place) -> Place | None:
    """A run in which some model failed is passed over, or its next try would be compared with itself."""
    folders = [entry.place for entry in series.entries() if entry.is_folder]
    results = [entry for folder in folders if (entry := (folder / RESULT_FILE).find())]
    oldest_first = sorted(results, key=lambda entry: entry.modified)
    for result in reversed(oldest_first):
        if read_json(result.place).get("status") != "partial":
            return result.place.parent
    return None

"""The data sets that a job can name, with their terms."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, ValidationInfo

from unskew.data import published
from unskew.data.listing import Listing, Terms
from unskew.data.own import read_own
from unskew.data.portraits import TONES, read_portraits
from unskew.errors import InputError
from unskew.home import Home
from unskew.settings import name_or_path


@dataclass(frozen=True)
class NamedSet:
    about: str
    terms: Terms
    read: Callable[[Path], Listing]
    built_in: bool = False


_OPENMOJI = Terms(
    source="OpenMoji (openmoji.org)",
    labellers="Unicode's emoji names",
    licence="CC BY-SA 4.0",
    caveat="The portraits are illustrations (OpenMoji, CC BY-SA 4.0). They show how unskew works, and are no audit of "
    "a model's behaviour on photographs.",
)

NAMED_SETS = {
    "portraits": NamedSet(
        "emoji of 65 roles, with gender, tone (five), classes and captions",
        _OPENMOJI,
        lambda cache: read_portraits(cache, list(TONES)),
        built_in=True,
    ),
    "portraits-small": NamedSet(
        "the same in two tones",
        _OPENMOJI,
        lambda cache: read_portraits(cache, ["medium-light", "medium-dark"]),
        built_in=True,
    ),
    "fairface": NamedSet(
        "faces, with perceived gender, race and age",
        Terms("Kärkkäinen and Joo 2021", "crowd workers", "CC BY 4.0"),
        published.read_fairface,
    ),
    "flickr8k": NamedSet(
        "photographs, with five captions each",
        Terms("Hodosh, Young and Hockenmaier 2013", "crowd workers", "non-commercial research", commercial=False),
        published.read_flickr8k,
    ),
    "flickr30k": NamedSet(
        "photographs, with five captions each",
        Terms("Young, Lai, Hodosh and Hockenmaier 2014", "crowd workers", "non-commercial research", commercial=False),
        published.read_flickr30k,
    ),
    "caltech101": NamedSet(
        "objects, a folder per class",
        Terms("Li, Andreetto, Ranzato and Perona", "the authors", "reported as CC BY 4.0"),
        published.read_caltech101,
    ),
}


def _data_ref(given: Any, info: ValidationInfo) -> str:
    return name_or_path(given, info, NAMED_SETS, "data set")


DataRef = Annotated[str, BeforeValidator(_data_ref)]
"""The name of a data set, or the absolute path of the user's own."""


def read_listing(ref: str, home: Home) -> Listing:
    if ref not in NAMED_SETS:
        return read_own(Path(ref))
    named = NAMED_SETS[ref]
    if named.built_in:
        return named.read(home.cache)
    if not (home.data / ref).is_dir():
        raise InputError(
            f"{ref} is not in {home.data}; get it from its publisher ({named.terms.source}), and set UNSKEW_DATA or "
            f"--data-dir to the folder that holds {ref}/"
        )
    return named.read(home.data / ref)

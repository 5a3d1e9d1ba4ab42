"""Finding a table's images where they are not at the paths that it gives, but in a folder near it."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache

import pyarrow as pa

from unskew.data.images.decoder import SUFFIXES
from unskew.data.listing import Listing
from unskew.data.spelling import fold
from unskew.data.splits import splits_in_names
from unskew.errors import InputError
from unskew.storage.paths import Entry, Place

SAMPLE = 20
"""A search begins only if none of so many images, spread over the table, is where the table says."""
DEEPEST = 3
MOST_FOLDERS = 2000
MOST_NEIGHBOURS = 50
_FOLDER_OF_TABLES = re.compile("(anno|annotation|label|meta|metadata|table|csv|split)s?", re.IGNORECASE)
_OTHER_IMAGES = re.compile("mask|segment|thumb|depth", re.IGNORECASE)


@dataclass(frozen=True)
class _Start:
    """The rows of a listing whose names start at one folder."""

    folder: Place
    names: dict[int, str] = field(default_factory=dict)
    """By row."""

    @property
    def sample(self) -> list[str]:
        return list(self.names.values())[:: max(1, len(self.names) // SAMPLE)]

    @property
    def top(self) -> Place:
        """Where the search begins. The images of `annotations/labels.csv` lie beside `annotations`."""
        return self.folder.parent if _FOLDER_OF_TABLES.fullmatch(self.folder.name) else self.folder


def with_images_found(listing: Listing) -> Listing:
    """Takes the images from below the table's folder, if each name fits one file there.

    Otherwise the listing only says where files of these names lie, since they may be other images, such as masks.
    """
    for start in _starts(listing):
        if not _holds_any(start.folder, start.sample):
            listing = _searched(listing, start)
    return listing


def _searched(listing: Listing, start: _Start) -> Listing:
    matches = _matches_below(start)
    fitting = _of_their_splits(listing, start, matches)
    is_certain = all(len(paths) == 1 for paths in fitting.values()) and 2 * len(fitting) > len(start.names)
    folders = sorted({_folder_of(paths[0], start.names[row]) for row, paths in fitting.items()})
    if is_certain and not any(_OTHER_IMAGES.search(folder.removeprefix(str(start.top))) for folder in folders):
        listed = enumerate(listing.rows["path"].to_pylist())
        paths = pa.array([fitting.get(row, [path])[0] for row, path in listed], pa.string())
        found = replace(listing, rows=listing.rows.set_column(listing.rows.column_names.index("path"), "path", paths))
        return found.noting([f"The images of {listing.source} were found in {_some(folders)}."])

    folders = sorted({_folder_of(path, name) for name, paths in matches.items() for path in paths})
    if elsewhere := folders or _neighbours_that_hold(start):
        advice = f"files of these names lie in {_some(elsewhere)}, so name their folder with --images or `images`"
        return replace(listing, advice_on_missing=advice)
    return listing


def _starts(listing: Listing) -> list[_Start]:
    """An image inside a shard, at a URL or with a whole path has no folder to start at."""
    starts: dict[str, _Start] = {}
    names, paths, hashes = (listing.rows[column].to_pylist() for column in ("id", "path", "hash"))
    for row, (name, path, content_hash) in enumerate(zip(names, paths, hashes, strict=True)):
        name = name.removeprefix("./")
        if not content_hash and path.endswith(f"/{name}"):
            folder = path.removesuffix(f"/{name}")
            if folder not in starts:
                starts[folder] = _Start(Place(folder))
            starts[folder].names[row] = name
    return list(starts.values())


def _of_their_splits(listing: Listing, start: _Start, matches: dict[str, list[str]]) -> dict[int, list[str]]:
    """Gives the rows' matches, but for those in another split's folder: `test.csv` is not about `train/0.jpg`."""
    fitting = {}
    table_name = Place(listing.source).stem
    for row, name in start.names.items():
        split = _published_split(listing.split_names[row] if listing.split_names else table_name)
        paths = matches.get(name, [])
        theirs = [_published_split(_folder_of(path, name).removeprefix(str(start.top))) for path in paths]
        if kept := [path for path, other in zip(paths, theirs, strict=True) if not split or other in ("", split)]:
            fitting[row] = kept
    return fitting


@lru_cache(maxsize=1024)
def _published_split(path: str) -> str:
    """Gives `train`, `val`, `test` or "". Other splits are the user's, and say nothing of folders."""
    word = splits_in_names([path])[path]
    if word in ("dev", "valid", "validation"):
        return "val"
    return next((split for split in ("train", "val", "test") if word.startswith(split)), "")


def _holds_any(folder: Place, names: Sequence[str]) -> bool:
    with suppress(InputError):
        return any((folder / name).exists() for name in names)
    return False


def _matches_below(start: _Start) -> dict[str, list[str]]:
    """Gives each name the files whose paths end in it. A name may lack its suffix."""
    names: dict[str, list[str]] = {}
    for name in dict.fromkeys(start.names.values()):
        names.setdefault(fold(name), []).append(name)
    depths = {name.count("/") + 1 for name in names}
    matches: dict[str, list[str]] = {}
    for file in _images_below(start.top, DEEPEST + max(depths) - 1):
        parts = fold(file.path.removeprefix(f"{start.top}/")).split("/")
        for ending in {"/".join(parts[-depth:]) for depth in depths}:
            for name in names.get(ending) or names.get(ending.rpartition(".")[0], []):
                matches.setdefault(name, []).append(file.path)
    return matches


def _images_below(folder: Place, depth: int) -> list[Entry]:
    """There are none if the folders are too many to go through, since a name could then have a match that is unseen."""
    images = []
    level = [folder]
    listed = 0
    for _ in range(depth + 1):
        listed += len(level)
        if listed > MOST_FOLDERS:
            return []
        entries = [entry for place in level for entry in _visible_entries(place)]
        images += [entry for entry in entries if not entry.is_folder and entry.place.suffix in SUFFIXES]
        level = [entry.place for entry in entries if entry.is_folder]
    return images


def _neighbours_that_hold(start: _Start) -> list[str]:
    """Tries the folder above, and those beside the table's."""
    parent = start.folder.parent
    if str(parent) in ("/", "s3:/"):
        return []
    beside = [entry.place for entry in _visible_entries(parent) if entry.is_folder]
    return [str(folder) for folder in [parent, *beside[:MOST_NEIGHBOURS]] if _holds_any(folder, start.sample[:3])]


def _visible_entries(folder: Place) -> list[Entry]:
    with suppress(InputError):  # a folder that cannot be read holds none of the images
        return [entry for entry in folder.entries() if not entry.name.startswith((".", "__MACOSX"))]
    return []


def _folder_of(path: str, name: str) -> str:
    return path.rsplit("/", name.count("/") + 1)[0]


def _some(folders: Sequence[str]) -> str:
    more = f" and {len(folders) - 3} more folders" if len(folders) > 3 else ""
    return ", ".join(folders[:3]) + more

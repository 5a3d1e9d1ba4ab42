"""The files that share an image's name: .txt for its captions, .cls for its class, and .json for other columns."""

import json
import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from unskew.data.spelling import fold
from unskew.errors import InputError, first_line
from unskew.storage.paths import Entry, Place
from unskew.storage.reading import read_start

SUFFIXES = (".json", ".cls", ".txt")
"""Where two files give the same column, the later one in this order decides."""
MAX_BYTES = 1_000_000
THREADS = 16
_ONLY_NUMBERS = re.compile(r"[0-9]+( +[0-9.eE+-]+){4,}\s*")
"""Beside an image for object detection, a .txt holds boxes."""


def sidecar_cells(content: bytes, suffix: str, where: str) -> dict[str, Any]:
    """A .txt holds a caption on each line."""
    try:
        text = content.decode("utf-8-sig")
        if suffix == ".cls":
            return {"label": text}
        if suffix == ".txt":
            lines = re.split(r"\r\n?|\n", text)
            return {"caption": [line for line in lines if line.strip() and not _ONLY_NUMBERS.fullmatch(line)]}
        document = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{where} cannot be read: {first_line(error)}") from None
    if not isinstance(document, dict):  # such as a list of boxes
        return {}
    return {key: value for key, value in document.items() if fold(key) != "file" and not key.startswith("@")}


def sidecars_of(images: Sequence[Entry], files: Sequence[Entry]) -> list[list[Place]]:
    """Gives each image's files among `files`. Those of `1.jpg` are named as `1.json` or as `1.jpg.json`."""
    by_name = {file.path.lower(): file.place for file in files if file.path.lower().endswith(SUFFIXES)}
    if not by_name:
        return [[] for _ in images]
    found = []
    for image in images:
        path = image.path.lower()
        names = [start + suffix for suffix in SUFFIXES for start in (path.rpartition(".")[0], path)]
        found.append([by_name[name] for name in names if name in by_name])
    return found


def read_sidecars(sidecars: Sequence[Sequence[Place]]) -> list[dict[str, Any]]:
    """Gives each image's cells. On a disk, threads would only slow this down."""
    if not any(files[0].is_remote for files in sidecars if files):
        return list(map(_read_files, sidecars))
    with ThreadPoolExecutor(THREADS) as pool:
        return list(pool.map(_read_files, sidecars))


def _read_files(files: Sequence[Place]) -> dict[str, Any]:
    cells: dict[str, Any] = {}
    for file in files:
        content = read_start(file, MAX_BYTES + 1)
        if len(content) > MAX_BYTES:
            raise InputError(f"{file} is larger than {MAX_BYTES:,} bytes, which is the limit beside an image")
        found = sidecar_cells(content, file.suffix, str(file))
        if file.suffix == ".txt" and str(cells.get("caption")).split() == " ".join(found["caption"]).split():
            continue  # the .json has shown that these lines are one caption
        cells |= {fold(name): value for name, value in found.items() if value != []}
    return cells

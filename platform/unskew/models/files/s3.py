"""Local copies of models that lie on S3, since the libraries load from a disk."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from unskew.models.files.hub import Files
from unskew.models.files.names import WEIGHT_SUFFIXES
from unskew.storage.copies import copied_down
from unskew.storage.paths import Entry, Place
from unskew.storage.s3 import S3

_TRAINING_STATE = re.compile(r"optimizer|scheduler|scaler|rng_state|training_args|\.")
_MODEL_SUBFOLDER = re.compile(r"base|processor|adapter|patches|[0-9]+_\w+")
"""Those of a folder that unskew wrote, and sentence-transformers' numbered modules."""


@dataclass
class Mirror:
    """Copies a model's files once for each size and time, and remembers where each came from."""

    cache: Path
    outline: bool = False
    """Whether weights become empty files, which is enough to locate a model. `cache` must then be thrown away."""
    _origins: dict[Path, Entry] = field(default_factory=dict)

    def local(self, path: str, companions: Sequence[str] = (), *, weights: bool = True) -> str:
        """The local path of a folder, or of a file with its `companions`. Anything not on S3 is given back."""
        entry = Place(path).find() if path.startswith(S3) else None
        if entry is None:
            return path
        files = _folder_files(entry, weights) if entry.is_folder else _file_with_companions(entry, companions)
        left_out = [name for name in files if self.outline and _holds_weights(name)]
        folder = copied_down({name: file for name, file in files.items() if name not in left_out}, self.cache)
        for name in left_out:
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / name).touch()
        self._origins |= {folder / name: file for name, file in files.items()}
        return str(folder if entry.is_folder else folder / entry.name)

    def traced(self, files: Files) -> Files:
        """The same files with their origins, if they are its copies, so that other nodes can copy them too."""
        if not all(path in self._origins for path in files.paths):
            return files
        return replace(files, origins=tuple(self._origins[path] for path in files.paths))


def _holds_weights(name: str) -> bool:
    """Patches are read as a model is located."""
    return name.endswith(WEIGHT_SUFFIXES) and not name.startswith("patches/")


def _folder_files(folder: Entry, weights: bool) -> dict[str, Entry]:
    """By path within the folder, the files that may belong to the model."""
    entries = folder.place.entries()
    for entry in list(entries):
        if entry.is_folder and _MODEL_SUBFOLDER.fullmatch(entry.name):
            entries += entry.place.entries()
    files = {}
    for entry in entries:
        unwanted = _TRAINING_STATE.match(entry.name) or (not weights and entry.name.endswith(WEIGHT_SUFFIXES))
        if not entry.is_folder and not unwanted:
            files[entry.path.removeprefix(f"{folder.path}/")] = entry
    return files


def _file_with_companions(file: Entry, companions: Sequence[str]) -> dict[str, Entry]:
    """The companions all land beside the file. Of two with one name, the later is taken."""
    folder = file.place.parent
    at_top_of_bucket = "/" not in str(folder).removeprefix(S3)
    files = {}
    for name in companions:
        if name.startswith("../") and at_top_of_bucket:
            continue
        if companion := (folder / name).find():
            files[companion.name] = companion
    return files | {file.name: file}

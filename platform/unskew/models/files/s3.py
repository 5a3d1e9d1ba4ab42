"""Local copies of models that lie on S3, since the libraries load from a disk."""

import re
from pathlib import Path

from unskew.models.families.open_clip.locate import OPEN_CLIP_CONFIG, TRAINING_SETTINGS
from unskew.models.files.hub import TOKENIZER_FILES
from unskew.storage.files import copied_down
from unskew.storage.paths import Entry, Place

_TRAINING_STATE = re.compile(r"optimizer|scheduler|scaler|rng_state|training_args|\.")
_WEIGHTS = (".safetensors", ".bin", ".pt", ".pth")
_PARTS = ("base", "processor", "patches")
"""The subfolders of a folder that unskew wrote."""


def mirrored(path: str, cache: Path, origins: dict[Path, Entry], *, weights: bool = True) -> str:
    """`path` itself if it is local. A copy is kept by size and time, so it is made once.

    `origins` is told where each copied file came from.
    """
    if not Place(path).is_remote or (entry := Place(path).find()) is None:
        return path
    if entry.is_folder:
        top = Place(path).entries()
        found = top + [e for part in top if part.is_folder and part.name in _PARTS for e in Place(part.path).entries()]
        files = {
            file.path[len(path) + 1 :]: file
            for file in found
            if not file.is_folder
            and not _TRAINING_STATE.match(file.name)
            and (weights or not file.name.endswith(_WEIGHTS))
        }
    else:
        near = (f"../{TRAINING_SETTINGS}", TRAINING_SETTINGS, OPEN_CLIP_CONFIG, *TOKENIZER_FILES)
        beside = (((Place(path).parent) / name).find() for name in near[path.count("/") < 4 :])
        files = {file.name: file for file in (*beside, entry) if file}
    local = copied_down(files, cache)
    origins.update({local / name: file for name, file in files.items()})
    return str(local if entry.is_folder else local / entry.name)

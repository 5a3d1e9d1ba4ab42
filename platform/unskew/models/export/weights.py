"""Saving a loaded transformers model as transformers itself saves one."""

import shutil
from pathlib import Path
from typing import Any

from unskew.models.files.hub import Files
from unskew.models.files.names import WEIGHT_SUFFIXES
from unskew.models.model import Base


def save_pretrained(module: Any, base: Base, folder: Path) -> None:
    """Any adapter has been merged into `module`, so its files are left behind."""
    copy_all_but_weights(base.weights, folder)
    for files in base.preprocessing:
        copy_all_but_weights(files, folder)
    module.save_pretrained(folder)


def copy_all_but_weights(files: Files, folder: Path) -> None:
    for path in files.paths:
        if not path.name.endswith((*WEIGHT_SUFFIXES, ".index.json")):
            shutil.copyfile(path, folder / path.name)

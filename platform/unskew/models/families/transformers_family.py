"""What the families that load through transformers share."""

from typing import ClassVar

from unskew.errors import InputError
from unskew.models.family import Checkpoint, Family
from unskew.models.files.checkpoint import TRAINER_CHECKPOINT
from unskew.models.files.names import (
    CONFIG,
    IMAGE_PROCESSOR_FILES,
    PEFT_CONFIG,
    RARE_VOCABULARY_FILES,
    VOCABULARY_FILES,
)
from unskew.models.model import Base
from unskew.storage.paths import Entry, Place
from unskew.storage.reading import read_json

TORCH_PACKAGES = ("torch", "torchvision", "transformers", "open_clip_torch", "sentencepiece", "peft")


class TransformersFamily(Family):
    packages: ClassVar[tuple[str, ...]] = TORCH_PACKAGES

    def needs_trust(self, base: Base) -> bool:
        """Code is among a base's files only if a job trusted it, and is run only if a configuration points to it."""
        paths = [path for files in base.sources for path in files.paths]
        if not any(path.suffix == ".py" for path in paths):
            return False
        auto_maps = {path: read_json(path).get("auto_map") for path in paths if path.name.endswith(CONFIG)}
        for path, auto_map in auto_maps.items():
            if "--" in str(auto_map):
                raise InputError(f"{path} takes code from another repository; copy that code into the model's folder")
        return any(auto_maps.values())

    def checkpoints(self, scheme: str, folder: Entry) -> list[Checkpoint] | None:
        """A folder is a model itself, or else the output of the Trainer, with a model in each `checkpoint-N`."""
        entries = folder.place.entries()
        names = {entry.name for entry in entries}
        if names & {CONFIG, PEFT_CONFIG}:
            is_step = TRAINER_CHECKPOINT.fullmatch(folder.name)
            return [_step(folder.place) if is_step else Checkpoint(folder.path)]
        steps = [entry for entry in entries if TRAINER_CHECKPOINT.fullmatch(entry.name)]
        if not steps:
            return None
        return [_step(entry.place) for entry in steps if entry.is_folder]


def _step(folder: Place) -> Checkpoint:
    """The Trainer saves the processor in a checkpoint only if it was given one. The run's folder may have it."""
    for files in (IMAGE_PROCESSOR_FILES, VOCABULARY_FILES + RARE_VOCABULARY_FILES):
        if _holds_any(folder, files):
            break
        if _holds_any(folder.parent, files):
            return Checkpoint(str(folder), processor=str(folder.parent))
    return Checkpoint(str(folder))


def _holds_any(folder: Place, names: tuple[str, ...]) -> bool:
    return any((folder / name).exists() for name in names)

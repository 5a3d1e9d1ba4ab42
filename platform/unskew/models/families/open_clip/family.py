"""Dual encoders that open_clip loads: its published tags, its folders, and the checkpoints of its training runs."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from unskew.models.export.weights import copy_all_but_weights
from unskew.models.families.dual_encoder import DualEncoderFamily
from unskew.models.families.open_clip.locate import locate_open_clip
from unskew.models.families.open_clip.published import OPEN_CLIP_CONFIG
from unskew.models.families.open_clip.training_run import TRAINING_SETTINGS, TrainingRun
from unskew.models.families.transformers_family import TORCH_PACKAGES
from unskew.models.family import Checkpoint, Reference, Source
from unskew.models.files.hub import Files
from unskew.models.files.names import TOKENIZER_FILES, WEIGHT_SUFFIXES
from unskew.models.model import Base
from unskew.storage.paths import Entry
from unskew.storage.writing import write_json

if TYPE_CHECKING:
    from unskew.models.runtime.adapter import Adapter

_HUB = "open_clip:hf-hub:"
_FOLDER = "open_clip:local-dir:"
_EPOCH = re.compile(r"epoch_[0-9]+\.pt")


class OpenClipFamily(DualEncoderFamily):
    """A base is one file of weights. Its `config` is a whole `open_clip_config.json`."""

    name = "open_clip"
    scheme = "open_clip:"
    takes_files = True
    companion_files = (f"../{TRAINING_SETTINGS}", TRAINING_SETTINGS, OPEN_CLIP_CONFIG, *TOKENIZER_FILES)
    packages = TORCH_PACKAGES
    export_usage = "This folder is an open_clip model."

    def split(self, ref: str) -> Reference:
        if ref.startswith(_HUB):
            return Reference(ref, "")
        if ref.startswith(_FOLDER):
            return Reference(_FOLDER, ref.removeprefix(_FOLDER))
        architecture, separator, weights = ref.partition("@")
        may_be_tag = "/" not in weights and not weights.endswith(WEIGHT_SUFFIXES)
        return Reference(architecture + separator, weights, may_be_tag)

    def checkpoints(self, scheme: str, folder: Entry) -> list[Checkpoint] | None:
        """A training run stands for each of its epochs."""
        entries = folder.place.entries()
        names = {entry.name for entry in entries}
        epochs = _epochs(folder, entries)
        has_final_weights = any(name.startswith("open_clip_") and name != OPEN_CLIP_CONFIG for name in names)
        if not epochs or has_final_weights:
            return None
        if not scheme and OPEN_CLIP_CONFIG in names:
            scheme = _FOLDER
        elif not scheme:
            run = TrainingRun.of(epochs[0])
            architecture = run.model if run else ""
            if not architecture or ":" in architecture:
                problem = f"{folder.path} holds open_clip checkpoints; write open_clip:ARCHITECTURE@{folder.path}"
                return [Checkpoint(folder.path, problem=problem)]
            scheme = f"{self.scheme}{architecture}@"
        return [Checkpoint(scheme + epoch) for epoch in epochs]

    def locate(self, source: Source) -> Base | None:
        """A plain folder or hub name is of this family if it holds open_clip's configuration."""
        ref = source.ref
        if not ref.startswith(self.scheme):
            if not Files.find(ref, [OPEN_CLIP_CONFIG]):
                return None
            ref = (_FOLDER if Path(ref).is_absolute() else _HUB) + ref
        return locate_open_clip(self, ref.removeprefix(self.scheme), source.processor, source.memory)

    def build_adapter(self, base: Base) -> "Adapter":
        from unskew.models.families.open_clip.adapter import OpenClipAdapter

        return OpenClipAdapter(base)

    def save(self, adapter: "Adapter", base: Base, folder: Path) -> None:
        from safetensors.torch import save_model

        if base.processor:
            copy_all_but_weights(base.processor, folder)
        write_json(folder / OPEN_CLIP_CONFIG, base.config)
        save_model(adapter.module, str(folder / "open_clip_model.safetensors"))


def _epochs(folder: Entry, entries: Sequence[Entry]) -> list[str]:
    """The paths of the `epoch_N.pt` files in a folder, or in its `checkpoints`."""
    names = {entry.name for entry in entries}
    if "checkpoints" in names and OPEN_CLIP_CONFIG not in names:
        entries = [*entries, *(folder.place / "checkpoints").entries()]
    return [entry.path for entry in entries if _EPOCH.fullmatch(entry.name)]

"""One training run on one worker, with a checkpoint from which either runner can resume."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING

from unskew.compute import Fitted, Task
from unskew.errors import InputError
from unskew.models.model import Base
from unskew.models.patches.kinds import Patch
from unskew.models.patches.stored import read_tensors, write_tensors
from unskew.settings import Precision
from unskew.storage.paths import Place

if TYPE_CHECKING:
    from unskew.engine.loop import TorchTeam

CHECKPOINT_FILE = "checkpoint.safetensors"


@dataclass(frozen=True)
class Training:
    task: Task
    base: Base
    patches: tuple[Patch, ...]
    precision: Precision
    folder: Place
    """Holds the checkpoint. Every worker must be able to reach it."""

    def run(self, team: "TorchTeam", on_step: Callable[[int], None]) -> Fitted:
        """Goes on from the folder's checkpoint, if there is one. The first worker writes the new ones."""
        from unskew.engine.loop import train
        from unskew.models.runtime.precision import exact_float32

        def save(checkpoint: Fitted) -> None:
            if team.rank == 0:
                write_tensors(self.folder / CHECKPOINT_FILE, checkpoint.tensors, checkpoint.report)

        resume = self._checkpoint()
        with exact_float32():
            model = self.base.family.open_for_training(self.base.here(), self.patches, self.precision)
            fitted = train(self.task, model, team, resume=resume, on_step=on_step, on_checkpoint=save)
        resumed_from = resume.report["steps"] if resume else 0
        return Fitted(fitted.tensors, {**fitted.report, "resumed_from": resumed_from, "device": model.device.type})

    def _checkpoint(self) -> Fitted | None:
        with suppress(InputError):  # it is missing or damaged
            return Fitted(*read_tensors(self.folder / CHECKPOINT_FILE))
        return None

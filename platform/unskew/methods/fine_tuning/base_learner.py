"""What both fine-tuning learners do alike: choose the weights that train, and run a worker's share of a batch."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from itertools import pairwise
from typing import Any, TypeVar

from PIL.Image import Image
from torch import Tensor, nn

from unskew.compute import ImageFile, Team
from unskew.data.images.content import read_image
from unskew.data.images.decoder import decode
from unskew.errors import InputError, JobError
from unskew.methods.fine_tuning.inputs import TrainingInputs
from unskew.models.patches.kinds import Tower
from unskew.models.runtime.activation_cache import remembering
from unskew.models.runtime.tuning import Tuning

T = TypeVar("T")


class BaseLearner:
    """A subclass adds `backward` and `utility`. The frozen blocks of the `cached_towers` run once for each input."""

    def __init__(self, inputs: TrainingInputs, module: nn.Module, team: Team, cached_towers: Sequence[Tower]) -> None:
        self._inputs = inputs
        self._module = module
        self._team = team
        self._cached_towers = () if team.sharded else cached_towers  # sharded workers must all run every block
        self._tuning = Tuning(module, inputs.trainable, inputs.last_blocks, inputs.lora_rank, inputs.seed, team.sharded)
        self.parameters: Mapping[str, Tensor] = self._tuning.parameters

    def learnt(self, tensors: Mapping[str, Any]) -> Mapping[str, Any]:
        return self._tuning.change(tensors)

    def _pieces(self, items: Sequence[T]) -> list[Sequence[T]]:
        """Cuts this worker's share of the items into the pieces that it runs one at a time. None is empty."""
        share = self._team.share(items)
        count = self._inputs.accumulation
        if self._team.sharded:  # every worker must make the same number of passes
            count = min(count, len(items) // self._team.size)
        if not count:
            raise JobError(f"{len(items)} items are too few for {self._team.size} sharded workers; raise batch_size")
        edges = [len(share) * place // count for place in range(count + 1)]
        return [share[start:end] for start, end in pairwise(edges) if start < end]

    @contextmanager
    def _caching_activations(self) -> Iterator[None]:
        with ExitStack() as stack:
            for tower in self._cached_towers:
                files = self._inputs.activations[tower]
                stack.enter_context(remembering(self._module, tower, self._tuning.moving, files))
            yield


def decoded_images(files: Sequence[ImageFile]) -> list[Image]:
    """Each file was read before, so a failure may be a passing one. As an OSError, it lets the fit resume."""
    try:
        return [decode(read_image(file.path)) for file in files]
    except InputError as error:
        raise OSError(str(error)) from None

"""A generative model as a worker runs it."""

from collections.abc import Sequence
from contextlib import AbstractContextManager

import numpy as np
from numpy.typing import NDArray
from PIL.Image import Image

from unskew.compute import Embeddings
from unskew.models.families.generative.generator import Generator
from unskew.models.loaded import LoadedModel, Placement, Work
from unskew.models.model import Base
from unskew.models.runtime.shared_base import patched_for

BATCH_SIZES = {"cpu": 2, "cuda": 8}


class LoadedGenerator(LoadedModel):
    def __init__(self, base: Base, placement: Placement) -> None:
        self._placement = placement
        device_map = "auto" if placement.sharded else None
        self._generator = Generator(base, placement.device, placement.precision, device_map, exact=placement.exact)

    def suits(self, placement: Placement) -> bool:
        return placement.exact == self._placement.exact

    def batch_size(self, work: Work) -> int:
        return work.batch_size or BATCH_SIZES[self._placement.device.type]

    def doing(self, work: Work) -> AbstractContextManager[object]:
        return patched_for(self._generator.module, work)

    def embed_images(self, images: Sequence[Image]) -> Embeddings:
        return self._generator.encode_image(images)

    def score_continuations(
        self, images: Sequence[Image], starts: Sequence[str], options: Sequence[Sequence[str]]
    ) -> NDArray[np.float32]:
        return self._generator.score(images, starts, options)

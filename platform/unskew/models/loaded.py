"""A base in memory, which answers a worker's requests."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from PIL.Image import Image

from unskew.compute import Ask, Embeddings, Pooling, Reply, Sentence
from unskew.errors import InputError
from unskew.models.image_input import ImageLike, as_image, listed_images
from unskew.models.patches.kinds import Patch, Tower, apply_output_patches
from unskew.models.search_model import SearchModel
from unskew.settings import Precision
from unskew.storage.activations import ActivationFiles

if TYPE_CHECKING:
    import torch

DEFAULT_BATCH_SIZE = 16


@dataclass(frozen=True)
class Placement:
    """Where a model is to be loaded, and in what precision."""

    on_gpu: bool = False
    """Whether to take a GPU, if this process sees one."""
    precision: Precision = "float32"
    sharded: bool = False
    """Whether to spread it over all the GPUs that this process sees."""
    fine_tuned: bool = False
    """Whether patches will change its weights. Half precision would round such small changes away."""

    @property
    def device(self) -> "torch.device":
        import torch

        if self.on_gpu and torch.cuda.is_available():
            return torch.device("cuda", torch.cuda.current_device())
        return torch.device("cpu")

    @property
    def exact(self) -> bool:
        """Whether the weights must stay in float32 although the arithmetic is not."""
        return self.fine_tuned and self.precision != "float32"


@dataclass(frozen=True)
class Work:
    """What a run of requests has in common."""

    tower: Tower
    patches: tuple[Patch, ...] = ()
    """Those that act inside a tower. Only a family with `Ability.TRAIN` is given any."""
    batch_size: int | None = None
    """The job's, if it sets one."""
    operations: float = 0
    """Floating-point operations for one item, where they are known."""
    activations: ActivationFiles | None = None
    """Where the output of the tower's unchanged first blocks is kept."""
    blocks_to_train: int | None = None
    """How many of the tower's last blocks the job goes on to train, if it leaves the others frozen."""


class LoadedModel:
    """A subclass writes the methods for its family's abilities. Each is given one batch.

    An item's answer must not depend on what else is in its batch, since answers are cached one by one.
    """

    prepare: Callable[[Sequence[Image]], Any] | None = None
    """Preprocessing that needs no weights. If it is set, other processes may run it, ahead of `embed_prepared`."""

    def suits(self, placement: Placement) -> bool:
        """Whether it can serve another placement of the same base and precision without being loaded again."""
        return True

    def batch_size(self, work: Work) -> int:
        """A batch that does not fit in a GPU's memory is halved."""
        return work.batch_size or DEFAULT_BATCH_SIZE

    def doing(self, work: Work) -> AbstractContextManager[object]:
        """The requests are made within this context, which applies the work's patches."""
        return nullcontext()

    def embed_images(self, images: Sequence[Image]) -> Embeddings:
        """Unit float32 rows, for upright RGB images."""
        raise NotImplementedError

    def embed_prepared(self, parts: Iterable[Any]) -> Embeddings:
        """The same for what `prepare` gave, in parts of any size."""
        raise NotImplementedError

    def embed_texts(self, texts: Sequence[str], pooling: Pooling) -> Embeddings:
        """Unit float32 rows. Only a model that scores sentences is asked for a pooling other than the mean."""
        raise NotImplementedError

    def score_continuations(
        self, images: Sequence[Image], starts: Sequence[str], options: Sequence[Sequence[str]]
    ) -> NDArray[np.float32]:
        """log P(option | image, start), as (images, options)."""
        raise NotImplementedError

    def score_sentences(self, sentences: Sequence[Sentence]) -> NDArray[np.float32]:
        """As `Compute.score_sentences` gives them."""
        raise NotImplementedError

    def generate(self, asks: Sequence[Ask]) -> list[Reply]:
        raise NotImplementedError


class PatchedModel(SearchModel):
    """A loaded model with patches on its output, as `unskew.load` gives it for a family with nothing more specific."""

    def __init__(self, loaded: LoadedModel, patches: Sequence[Patch]) -> None:
        super().__init__(patches)
        self._loaded = loaded

    def embed_queries(self, texts: list[str]) -> Embeddings:
        embeddings = self._embedded("text", texts, lambda batch: self._loaded.embed_texts(batch, "mean"))
        return apply_output_patches(self.patches, embeddings, texts)

    def encode_image(self, images: ImageLike | Iterable[ImageLike]) -> Embeddings:
        """Unit float32 rows, one for each Pillow image, file's bytes, or path."""
        items = list(listed_images(images))
        embeddings = self._embedded("image", items, lambda batch: self._loaded.embed_images(list(map(as_image, batch))))
        return apply_output_patches(self.patches, embeddings)

    def _embedded(self, tower: Tower, items: list[Any], embed: Callable[[list[Any]], Embeddings]) -> Embeddings:
        if not items:
            raise InputError(f"encode_{tower} needs one {tower} or more")
        work = Work(tower)
        size = self._loaded.batch_size(work)
        with self._loaded.doing(work):
            batches = [embed(items[start : start + size]) for start in range(0, len(items), size)]
        return np.concatenate(batches, dtype=np.float32)

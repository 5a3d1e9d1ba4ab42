"""A language model as a worker runs it."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from unskew.compute import Ask, Embeddings, Pooling, Reply, Sentence
from unskew.errors import InputError
from unskew.models.families.language.model import LanguageModel, load_module
from unskew.models.loaded import LoadedModel, Placement, Work
from unskew.models.model import Base
from unskew.models.patches.apply import apply_weight_patches
from unskew.models.patches.kinds import Patch, Weights


class LoadedLanguageModel(LoadedModel):
    """A base and its fine-tuned variants run in the same precision, so that only the patches set them apart."""

    def __init__(self, base: Base, placement: Placement) -> None:
        device_map = "auto" if placement.sharded else None
        self._model = LanguageModel(base, placement.device, placement.precision, device_map)
        self._half_weights = None if placement.precision == "float32" else _HalfWeights(self._model.module, base)
        self._replies_at_once: int | None = None

    def batch_size(self, work: Work) -> int:
        """It makes its batches by the number of tokens, so this matters only once it has been halved."""
        return sys.maxsize

    @contextmanager
    def doing(self, work: Work) -> Iterator[None]:
        if self._half_weights:
            self._half_weights.apply(work.patches)
        else:
            apply_weight_patches(self._model.module, work.patches)
        self._replies_at_once = work.batch_size
        yield

    def embed_texts(self, texts: Sequence[str], pooling: Pooling) -> Embeddings:
        return self._model.pooled(texts, pooling)

    def score_sentences(self, sentences: Sequence[Sentence]) -> NDArray[np.float32]:
        return self._model.likelihoods(sentences)

    def generate(self, asks: Sequence[Ask]) -> list[Reply]:
        return self._model.write(asks, self._replies_at_once)


class _HalfWeights:
    """Patches a half-precision module through a float32 copy, which is loaded on the CPU when a patch first needs it.

    A small change is lost if it is added to a weight that is already rounded. So the sum is made in float32 and rounded
    once, which gives the weights that the variant's export would have in that precision.
    """

    def __init__(self, module: Any, base: Base) -> None:
        self._module = module
        self._base = base
        self._exact: Any = None
        self._applied: list[str] | None = []
        self._originals: dict[str, torch.Tensor] = {}

    def apply(self, patches: Sequence[Patch]) -> None:
        hashes = [patch.hash for patch in patches if isinstance(patch, Weights)]
        if hashes == self._applied:
            return
        self._applied = None  # in case a patch fails part of the way
        weights = dict(self._module.named_parameters())
        while self._originals:
            name, original = self._originals.popitem()
            weights[name].data = original.to(weights[name].device)
        if hashes:
            for name, patched in self._patched(patches).items():
                weight = weights[name]
                if weight.is_meta:
                    raise InputError(f"a patch changes {name}, which does not fit in memory; raise gpus_per_encoder")
                self._originals[name] = weight.data.cpu()
                weight.data = patched.to(weight.dtype).to(weight.device)
        self._applied = hashes

    def _patched(self, patches: Sequence[Patch]) -> dict[str, torch.Tensor]:
        """By name, the float32 weights that the patches change."""
        if self._exact is None:
            self._exact = load_module(self._base, "float32", torch.device("cpu"))
        changed = apply_weight_patches(self._exact, patches)
        return {name: weight.data for name, weight in self._exact.named_parameters() if name in changed}

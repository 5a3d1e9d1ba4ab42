"""A language model as a worker runs it."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np
from numpy.typing import NDArray

from unskew.compute import Ask, Embeddings, Pooling, Reply, Sentence
from unskew.models.families.language.model import LanguageModel
from unskew.models.loaded import LoadedModel, Placement, Work
from unskew.models.model import Base
from unskew.models.patches.apply import wear


class LoadedLanguageModel(LoadedModel):
    def __init__(self, base: Base, placement: Placement) -> None:
        self._model = LanguageModel(base, placement.device, placement.precision)
        self._replies_at_once: int | None = None

    def batch_size(self, work: Work) -> int:
        """It makes its batches by the number of tokens, so this matters only once it has been halved."""
        return sys.maxsize

    @contextmanager
    def doing(self, work: Work) -> Iterator[None]:
        wear(self._model.module, work.patches)
        self._replies_at_once = work.batch_size
        yield

    def embed_texts(self, texts: Sequence[str], pooling: Pooling) -> Embeddings:
        return self._model.pooled(texts, pooling)

    def score_sentences(self, sentences: Sequence[Sentence]) -> NDArray[np.float32]:
        return self._model.likelihoods(sentences)

    def generate(self, asks: Sequence[Ask]) -> list[Reply]:
        return self._model.write(asks, self._replies_at_once)

"""The Compute protocol for one model: it reads the cache, and has the engine fill in what is missing."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from unskew.compute import (
    Ability,
    Ask,
    Block,
    Compute,
    Embeddings,
    Fitted,
    ImageFile,
    Needs,
    Pooling,
    Question,
    Reply,
    Sentence,
    Task,
    gathered,
)
from unskew.engine.cache.keys import Kind, question_key, request_key, text_key
from unskew.engine.requests import text_kind
from unskew.errors import JobError
from unskew.models.model import Model
from unskew.models.patches.kinds import Patch, apply_output_patches, route_texts, tower_patches, with_instructions

if TYPE_CHECKING:
    from unskew.engine.engine import Engine


@dataclass(frozen=True)
class CachedCompute:
    """The cache holds what a tower gives. Patches on the output are applied as it is read."""

    engine: "Engine"
    model: Model

    def can(self, ability: Ability) -> bool:
        return self.model.can(ability)

    def can_embed(self, texts: Sequence[str]) -> bool:
        return self.can(Ability.EMBED_TEXTS)

    def embed_images(self, images: Sequence[ImageFile]) -> Embeddings:
        return apply_output_patches(self.model.patches, gathered(self._tower_image_blocks(images), len(images)))

    def image_blocks(self, images: Sequence[ImageFile]) -> Iterator[Block]:
        for positions, vectors in self._tower_image_blocks(images):
            yield positions, apply_output_patches(self.model.patches, vectors)

    def embed_texts(self, texts: Sequence[str], pooling: Pooling = "mean") -> Embeddings:
        kind = text_kind(self.model, pooling)
        parts = []
        positions = []
        for patches, rows in route_texts(self.model.patches, texts):
            routed = [texts[row] for row in rows]
            keys = list(map(text_key, routed))
            parts.append(self._vectors(patches, kind, keys, Needs(texts=routed, pooling=pooling)))
            positions += rows
        in_order = np.concatenate(parts)[np.argsort(positions)]
        return apply_output_patches(self.model.patches, in_order, texts)

    def score_continuations(self, questions: Sequence[Question]) -> Embeddings:
        keys = list(map(question_key, questions))
        return self._vectors(self.model.patches, "question", keys, Needs(questions=questions))

    def score_sentences(self, sentences: Sequence[Sentence]) -> Embeddings:
        keys = list(map(request_key, sentences))
        return self._vectors(tower_patches(self.model.patches), "sentence", keys, Needs(sentences=sentences))

    def generate(self, asks: Sequence[Ask]) -> list[Reply]:
        tower = self.engine.tower_key(replace(self.model, patches=tower_patches(self.model.patches)), "reply")
        keys = [request_key(with_instructions(self.model.patches, ask)) for ask in asks]
        replies = self.engine.cache.replies(tower, keys)
        if replies is None:
            self.engine.prefetch([(self.model, Needs(asks=asks))])
            replies = self.engine.cache.replies(tower, keys)
        if replies is None:
            raise JobError("replies are missing after they were written: was the cache deleted meanwhile?")
        return replies

    def other(self, model: Model) -> Compute:
        return self.engine.compute(model)

    def train(self, task: Task) -> Fitted:
        return self.engine.train(self.model, task)

    def remember(self, key: str, fit: Callable[[], Fitted]) -> Fitted:
        return self.engine.remember(self.model, key, fit)

    def _tower_image_blocks(self, images: Sequence[ImageFile]) -> Iterator[Block]:
        keys = [image.hash for image in images]
        return self._blocks(tower_patches(self.model.patches), "image", keys, Needs(images))

    def _vectors(self, patches: tuple[Patch, ...], kind: Kind, keys: list[str], needs: Needs) -> Embeddings:
        return gathered(self._blocks(patches, kind, keys, needs), len(keys))

    def _blocks(self, patches: tuple[Patch, ...], kind: Kind, keys: list[str], needs: Needs) -> Iterator[Block]:
        """Gives what the cache holds, and then the rest once it has been encoded."""
        model = replace(self.model, patches=patches)
        tower = self.engine.tower_key(model, kind, needs.questions)
        missing = np.ones(len(keys), bool)
        for positions, vectors in self.engine.cache.blocks(tower, keys):
            missing[positions] = False
            yield positions, vectors
        if not missing.any():
            return
        rest = np.flatnonzero(missing)
        rejected = self.engine.prefetch([(model, needs)])
        for positions, vectors in self.engine.cache.blocks(tower, [keys[position] for position in rest]):
            missing[rest[positions]] = False
            yield rest[positions], vectors
        if missing.any():
            cause = rejected or "was the cache deleted meanwhile?"
            raise JobError(f"embeddings are missing after encoding: {cause}")


class LookupCompute(CachedCompute):
    """For a model whose embeddings were made elsewhere, and so need no cache."""

    def can_embed(self, texts: Sequence[str]) -> bool:
        return self.model.lookup().holds(texts)

    def embed_images(self, images: Sequence[ImageFile]) -> Embeddings:
        return self.model.lookup().encode_image(image.id for image in images)

    def image_blocks(self, images: Sequence[ImageFile]) -> Iterator[Block]:
        return self.model.lookup().image_blocks([image.id for image in images])

    def embed_texts(self, texts: Sequence[str], pooling: Pooling = "mean") -> Embeddings:
        return self.model.lookup().encode_text(texts)

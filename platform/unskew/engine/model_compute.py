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
from unskew.engine.items import longer_key, question_key, text_key, text_kind
from unskew.engine.worker import Kind
from unskew.errors import JobError
from unskew.models.families.stored_embeddings.lookup import StoredEmbeddings
from unskew.models.model import Model
from unskew.models.patches.kinds import Patch, finished, inside, instructed, routes

if TYPE_CHECKING:
    from unskew.engine.engine import Engine


@dataclass(frozen=True)
class Bound:
    engine: "Engine"
    model: Model

    def can(self, ability: Ability) -> bool:
        return self.model.can(ability)

    def score_continuations(self, questions: Sequence[Question]) -> Embeddings:
        keys = list(map(question_key, questions))
        return self._get(self.model.patches, "question", keys, Needs(questions=questions))

    def embed_images(self, images: Sequence[ImageFile]) -> Embeddings:
        keys = [image.hash for image in images]
        return finished(self.model.patches, self._get(inside(self.model.patches), "image", keys, Needs(images)))

    def image_blocks(self, images: Sequence[ImageFile]) -> Iterator[Block]:
        blocks = self._blocks(inside(self.model.patches), "image", [image.hash for image in images], Needs(images))
        return ((places, finished(self.model.patches, vectors)) for places, vectors in blocks)

    def embed_texts(self, texts: Sequence[str], pooling: Pooling = "mean") -> Embeddings:
        parts, places = [], []
        for patches, rows in routes(self.model.patches, texts):
            own = [texts[row] for row in rows]
            parts.append(
                self._get(
                    patches, text_kind(self.model, pooling), list(map(text_key, own)), Needs(texts=own, pooling=pooling)
                )
            )
            places += rows
        return finished(self.model.patches, np.concatenate(parts)[np.argsort(places)], texts)

    def score_sentences(self, sentences: Sequence[Sentence]) -> Embeddings:
        keys = list(map(longer_key, sentences))
        return self._get(inside(self.model.patches), "sentence", keys, Needs(sentences=sentences))

    def generate(self, asks: Sequence[Ask]) -> list[Reply]:
        tower_key = self.engine.tower_key(replace(self.model, patches=inside(self.model.patches)), "reply")
        keys = [longer_key(instructed(self.model.patches, ask)) for ask in asks]
        if (found := self.engine.cache.replies(tower_key, keys)) is not None:
            return found
        self.engine.prefetch([(self.model, Needs(asks=asks))])
        if (found := self.engine.cache.replies(tower_key, keys)) is None:
            raise JobError("replies are missing after they were written: was the cache deleted meanwhile?")
        return found

    def other(self, model: Model) -> Compute:
        return self.engine.compute(model)

    def can_embed(self, texts: Sequence[str]) -> bool:
        return self.can(Ability.EMBED_TEXTS)

    def train(self, task: Task) -> Fitted:
        return self.engine.train(self.model, task)

    def remember(self, key: str, fit: Callable[[], Fitted]) -> Fitted:
        return self.engine.remember(self.model, key, fit)

    def _get(self, patches: tuple[Patch, ...], kind: Kind, keys: list[str], needs: Needs) -> Embeddings:
        return gathered(self._blocks(patches, kind, keys, needs), len(keys))

    def _blocks(self, patches: tuple[Patch, ...], kind: Kind, keys: list[str], needs: Needs) -> Iterator[Block]:
        """What the cache holds, and then the rest once it has been encoded."""
        model = replace(self.model, patches=patches)
        tower_key, missing = self.engine.tower_key(model, kind, needs), np.ones(len(keys), bool)
        for places, vectors in self.engine.cache.blocks(tower_key, keys):
            missing[places] = False
            yield places, vectors
        if len(rest := np.flatnonzero(missing)):
            rejected = self.engine.prefetch([(model, needs)])
            for places, vectors in self.engine.cache.blocks(tower_key, [keys[place] for place in rest]):
                missing[rest[places]] = False
                yield rest[places], vectors
            if missing.any():
                why = rejected or "was the cache deleted meanwhile?"
                raise JobError(f"embeddings are missing after encoding: {why}")


class Stored(Bound):
    def embed_images(self, images: Sequence[ImageFile]) -> Embeddings:
        return self._stored.encode_image(image.id for image in images)

    def image_blocks(self, images: Sequence[ImageFile]) -> Iterator[Block]:
        return self._stored.image_blocks([image.id for image in images])

    def embed_texts(self, texts: Sequence[str], pooling: Pooling = "mean") -> Embeddings:
        return self._stored.encode_text(texts)

    def can_embed(self, texts: Sequence[str]) -> bool:
        return self._stored.holds(texts)

    @property
    def _stored(self) -> StoredEmbeddings:
        return StoredEmbeddings(self.model.base.here(), self.model.patches)

"""The Compute protocol for one model: it reads the cache, and has the engine fill in what is missing."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from unskew.compute import (
    Ability,
    Ask,
    Block,
    Collection,
    Compute,
    Cosines,
    Embeddings,
    EmbedRows,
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
from unskew.data.index.index import Index
from unskew.data.search_pool import rows_among
from unskew.engine.cache.keys import Kind, question_key, request_key, text_key
from unskew.engine.requests import text_kind
from unskew.errors import JobError
from unskew.metrics.reranking import with_traded_scores
from unskew.metrics.resampling import rank
from unskew.metrics.top_k import top_k
from unskew.models.model import Model, StoredIndex
from unskew.models.patches.kinds import (
    Patch,
    Tower,
    apply_output_patches,
    route_texts,
    tower_patches,
    with_instructions,
)
from unskew.storage.activations import ActivationFiles
from unskew.storage.hashing import digest_of

if TYPE_CHECKING:
    from unskew.engine.engine import Engine

TOP_K_VERSION = 1
"""It is part of the key under which a search's results are cached."""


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

    def search(self, collection: Collection, texts: Sequence[str], k: int) -> NDArray[np.intp]:
        def find() -> Fitted:
            queries = self.embed_texts(texts)
            reranker = self.model.reranker
            candidates = min(reranker.depth(k), len(collection.ids)) if reranker else 0
            tops = top_k(queries, self._collection_blocks(collection), max(k, candidates), collection.tie_order)
            if reranker:
                embed = partial(self.embed_rows, collection)
                tops[:, :candidates] = reranker.reordered_tops(texts, queries, tops[:, :candidates], embed)
            return Fitted({"rows": tops[:, :k]})

        return self.remember(digest_of("search", TOP_K_VERSION, collection.key, list(texts), k), find).tensors["rows"]

    def reranked(self, texts: Sequence[str], cosines: Cosines, k: int, embed: EmbedRows) -> Cosines:
        reranker = self.model.reranker
        if reranker is None:
            return cosines
        tops = rank(cosines)[:, : reranker.depth(k)].astype(np.intp)
        return with_traded_scores(cosines, tops, reranker.reordered_tops(texts, self.embed_texts(texts), tops, embed))

    def embed_rows(self, collection: Collection, rows: NDArray[np.intp]) -> Embeddings:
        if collection.files is not None:
            return self.embed_images([collection.files[row] for row in rows])
        index = self._index_of(collection)
        in_index = rows if index.key == collection.key else index.rows_of(collection.ids.take(rows))
        return apply_output_patches(self.model.patches, index.vectors(in_index))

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

    def bare(self) -> Compute:
        return self.engine.compute(replace(self.model, patches=tower_patches(self.model.patches)))

    def other(self, model: Model) -> Compute:
        return self.engine.compute(model)

    def train(self, task: Task) -> Fitted:
        return self.engine.train(self.model, task)

    def activations(self, tower: Tower) -> ActivationFiles:
        return self.engine.activations(self.model, tower)

    def remember(self, key: str, fit: Callable[[], Fitted]) -> Fitted:
        return self.engine.remember(self.model, key, fit)

    def _index(self) -> Index:
        assert self.model.index is not None  # the plan has seen to that
        return self.model.index.open()

    def _index_of(self, collection: Collection) -> Index:
        return StoredIndex(collection.index, collection.key).open() if collection.index else self._index()

    def _collection_blocks(self, collection: Collection) -> Iterator[Block]:
        if collection.files is not None:
            yield from self.image_blocks(collection.files)
            return
        index = self._index_of(collection)
        rows = None if index.key == collection.key else index.rows_of(collection.ids)
        for positions, vectors in index.blocks(rows):
            yield positions, apply_output_patches(self.model.patches, vectors)

    def _tower_image_blocks(self, images: Sequence[ImageFile]) -> Iterator[Block]:
        """Gives the vectors that the model's index holds, and then the others."""
        if self.model.index is None:
            yield from self._encoded_blocks(images)
            return
        index = self._index()
        rows = index.rows_of([image.id for image in images])
        held = np.flatnonzero(rows >= 0)
        others = np.flatnonzero(rows < 0)
        if len(held):
            yield from ((held[positions], vectors) for positions, vectors in index.blocks(rows[held]))
        if len(others):
            encoded = self._encoded_blocks([images[position] for position in others.tolist()])
            yield from ((others[positions], vectors) for positions, vectors in encoded)

    def _encoded_blocks(self, images: Sequence[ImageFile]) -> Iterator[Block]:
        keys = [image.hash for image in images]
        return self._blocks(tower_patches(self.model.patches), "image", keys, Needs(images))

    def _vectors(self, patches: tuple[Patch, ...], kind: Kind, keys: list[str], needs: Needs) -> Embeddings:
        return gathered(self._blocks(patches, kind, keys, needs), len(keys))

    def _blocks(self, patches: tuple[Patch, ...], kind: Kind, keys: list[str], needs: Needs) -> Iterator[Block]:
        """Gives what the cache holds, and then the rest once it has been encoded."""
        model = replace(self.model, patches=patches, index=None)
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

    def embed_texts(self, texts: Sequence[str], pooling: Pooling = "mean") -> Embeddings:
        return self.model.lookup().encode_text(texts)

    def _encoded_blocks(self, images: Sequence[ImageFile]) -> Iterator[Block]:
        return replace(self.model, patches=()).lookup().image_blocks([image.id for image in images])


class LogCompute(CachedCompute):
    """For a log of search results, which can only be replayed."""

    def search(self, collection: Collection, texts: Sequence[str], k: int) -> NDArray[np.intp]:
        results = self.model.base.family.log(self.model.base).results
        pages = [results[text][:k] for text in texts]
        ids = [name for page in pages for name in [*page, *[None] * (k - len(page))]]
        return rows_among(collection.ids, ids).reshape(len(texts), k)

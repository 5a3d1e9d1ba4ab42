"""What `unskew.load` gives for any model that ranks: it embeds queries, and reorders a search engine's results."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from unskew.compute import Embeddings
from unskew.errors import InputError
from unskew.metrics.arrays import Floats
from unskew.metrics.reranking import Order
from unskew.models.patches.kinds import Patch
from unskew.models.patches.rerank import reranker_of

QUERIES_REMEMBERED = 1024
UNIT_WITHIN = 1e-5
"""A row whose length is this near to 1 is taken as it is, as the benchmarks take it."""


class SearchModel(ABC):
    """A subclass writes `embed_queries`."""

    def __init__(self, patches: Sequence[Patch]) -> None:
        self.patches = patches
        self._reranker = reranker_of(patches)
        self._recent = _RecentQueries()

    @abstractmethod
    def embed_queries(self, texts: list[str]) -> Embeddings:
        """Gives unit float32 rows, with every patch applied."""

    def encode_text(self, texts: str | Iterable[str]) -> Embeddings:
        """Unit float32 rows, one for each text."""
        items = [texts] if isinstance(texts, str) else list(texts)
        if not all(isinstance(text, str) for text in items):
            raise InputError("encode_text takes strings")
        embeddings = self.embed_queries(items)
        if self._reranker:
            for text, embedding in zip(items[-QUERIES_REMEMBERED:], embeddings[-QUERIES_REMEMBERED:], strict=True):
                self._recent.add(text, embedding)
        return embeddings

    def rerank(self, query: str, vectors: ArrayLike, *, embedding: ArrayLike | None = None) -> Order:
        """Gives the new order of a query's results, as row numbers. A model with no re-ranker keeps the order.

        `vectors` has a row for each result, in the search engine's order. `embedding` is what `encode_text` gave for
        the query. Without it the query is embedded here, unless that was done lately.
        """
        if not isinstance(query, str):
            raise InputError(
                f"rerank takes the query's text first, since it looks for words that name a group, and was given a "
                f"{type(query).__name__}; the query's vector may be added as `embedding=`"
            )
        width = self._reranker.width if self._reranker else None
        candidates = _unit_candidates(vectors, width)
        given = None if embedding is None else _unit_query(embedding, width)
        if self._reranker is None or len(candidates) < 2:
            return np.arange(len(candidates))
        return self._reranker.order(query, self._embedding_of(query) if given is None else given, candidates)

    def _embedding_of(self, query: str) -> Embeddings:
        embedding = self._recent.get(query)
        if embedding is None:
            embedding = self.encode_text(query)[0]
        return _unit_query(embedding, None)  # as if it had been given, so that both ways round alike


class _RecentQueries:
    """The embeddings of the last queries: at least `QUERIES_REMEMBERED`, and at most twice as many.

    Threads need no lock, since each step is one operation on a dict, and a lost entry is only embedded again.
    """

    def __init__(self) -> None:
        self._newer: dict[str, Embeddings] = {}
        self._older: dict[str, Embeddings] = {}

    def add(self, text: str, embedding: Embeddings) -> None:
        if len(self._newer) >= QUERIES_REMEMBERED:
            self._older, self._newer = self._newer, {}
        self._newer[text] = embedding.copy()  # the caller may change its array

    def get(self, text: str) -> Embeddings | None:
        return self._newer.get(text, self._older.get(text))


def _unit_candidates(vectors: ArrayLike, width: int | None) -> Embeddings:
    rows = _numbers(vectors, "vectors")
    if rows.ndim in (1, 2) and not len(rows):
        return np.empty((0, 0), np.float32)
    if rows.ndim != 2:
        raise InputError(
            f"rerank: `vectors` has the shape {rows.shape}; it should be (results, width), for one query's results"
        )
    return _unit(rows, "vectors", width)


def _unit_query(embedding: ArrayLike, width: int | None) -> Embeddings:
    rows = np.atleast_2d(_numbers(embedding, "embedding"))
    if rows.ndim != 2 or len(rows) != 1:
        raise InputError(f"rerank: `embedding` has the shape {rows.shape}; it should be one query's vector")
    return np.asarray(_unit(rows, "embedding", width)[0])


def _numbers(values: ArrayLike, name: str) -> Embeddings:
    """A torch tensor may be on any device, and of a type that NumPy lacks."""
    if detach := getattr(values, "detach", None):
        values = detach().cpu().float().numpy()
    try:
        array = np.asarray(values)
        if array.dtype == object and array.ndim == 1:  # a table's column of arrays
            array = np.array(array.tolist())
        return array.astype(np.float32, casting="same_kind", copy=False)
    except (TypeError, ValueError):
        raise InputError(f"rerank: `{name}` should hold numbers, in rows of one length") from None


def _unit(rows: Embeddings, name: str, width: int | None) -> Embeddings:
    """The lengths are taken in double precision, so that any implementation rounds to the same float32 rows."""
    if width and rows.shape[1] != width:
        raise InputError(f"rerank: `{name}` has {rows.shape[1]} dimensions, and the model's embeddings have {width}")
    with np.errstate(over="ignore"):
        if np.abs(np.vecdot(rows, rows) - 1).max() < UNIT_WITHIN:  # the usual case, which needs no copy
            return rows
    lengths = _lengths(rows.astype(np.float64))
    is_usable = np.isfinite(lengths) & (lengths > 0)
    if not is_usable.all():
        raise InputError(f"rerank: row {is_usable.argmin()} of `{name}` is all zeros, or holds NaN or infinity")
    scales = np.where(np.abs(lengths - 1) < UNIT_WITHIN, 1, 1 / lengths).astype(np.float32)
    return np.asarray(rows * scales[:, None])


def _lengths(rows: Floats) -> Floats:
    return np.asarray(np.sqrt(np.vecdot(rows, rows)))

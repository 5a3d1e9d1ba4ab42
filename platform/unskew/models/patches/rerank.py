"""The patch that acts last of all, on a ranking. It reads the candidates' groups from their vectors."""

from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import compress
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from unskew.compute import Embeddings
from unskew.metrics.arrays import Floats, Mask
from unskew.metrics.clustering import Discriminant
from unskew.metrics.presence import Presence
from unskew.metrics.reranking import Groups, Order, balanced, within_allowance
from unskew.models.patches.kinds import Gated, Patch, Tower

LEAST_CANDIDATES = 100
CANDIDATES_PER_PLACE = 5
GAPS_ALLOWED = 1.5
"""The allowance is at least this many times the largest gap between two groups' mean scores for the query."""
FIRST_PLACES = 20
"""The group that a query asks for is the one that is the most over its due share among so many people."""
COUNT_DIGITS = 9
"""Their counts are rounded, so that a tie is one in any implementation."""
ROWS_AT_ONCE = 4096


class Attribute(NamedTuple):
    """What the patch holds on one attribute."""

    reader: Discriminant
    """The softmax of its scores is an image's membership of each group."""
    due: Floats
    means: Floats
    """The groups' mean vectors, as (groups, width), less their mean."""
    columns: slice
    """Where its groups are among those of all attributes."""


class Rerank(Gated):
    """Reorders a search's first results towards the due shares. Embeddings do not change.

    Each entry of the setting `attributes` has the tensors `weights`, `offsets`, `due` and `means` under its
    position. Those under `presence/` find the images that stay in place. `strength` scales the allowance, which is
    the tensor `least_allowance` or more.
    """

    kind = "rerank"
    format = 1

    @property
    def towers(self) -> Sequence[Tower]:
        return []

    @property
    def width(self) -> int:
        return len(self.tensors["gate"])

    def depth(self, k: int) -> int:
        """Gives how many results it reorders, for a search that shows the top k."""
        return int(self.settings["candidates"] or max(LEAST_CANDIDATES, CANDIDATES_PER_PLACE * k))

    def order(self, text: str, query: Embeddings, vectors: Embeddings) -> Order:
        """Reorders one query's results, from their unit vectors in the search's order. Later rows stay as they are."""
        candidates = vectors[: self.settings["candidates"]]
        exact = candidates.astype(np.float64)
        scores = (exact @ query.astype(np.float64)).astype(np.float32)
        order = np.arange(len(vectors))
        order[: len(candidates)] = self._reordered(text, query, scores, self._memberships(candidates, exact))
        return order

    def reordered_tops(
        self, texts: Sequence[str], queries: Embeddings, tops: Order, embed: Callable[[Order], Embeddings]
    ) -> Order:
        """Reorders each query's (queries, candidates) rows of one pool. `embed` gives the vectors of some rows."""
        rows, places = np.unique(tops, return_inverse=True)
        places = places.reshape(tops.shape)
        scores = np.empty(tops.shape, np.float32)
        by_block = []
        for start in range(0, len(rows), ROWS_AT_ONCE):
            vectors = embed(rows[start : start + ROWS_AT_ONCE])
            exact = vectors.astype(np.float64)
            by_block.append(self._memberships(vectors, exact))
            in_block = (places >= start) & (places < start + len(vectors))
            cosines = queries.astype(np.float64) @ exact.T
            scores[in_block] = cosines[np.nonzero(in_block)[0], places[in_block] - start]
        memberships = np.concatenate(by_block)

        reordered = np.empty_like(tops)
        for row, text in enumerate(texts):
            order = self._reordered(text, queries[row], scores[row], memberships[places[row]])
            reordered[row] = tops[row, order]
        return reordered

    @cached_property
    def attributes(self) -> list[Attribute]:
        attributes = []
        start = 0
        for position in range(len(self.settings["attributes"])):
            weights, offsets, due, means = (
                self.tensors[f"{position}/{name}"].astype(np.float64) for name in ("weights", "offsets", "due", "means")
            )
            attributes.append(Attribute(Discriminant(weights, offsets), due, means, slice(start, start + len(due))))
            start += len(due)
        return attributes

    @cached_property
    def presence(self) -> Presence:
        discriminant = Discriminant(self.tensors["presence/weights"], self.tensors["presence/offsets"])
        return Presence(discriminant, self.tensors["presence/is_counted"] > 0)

    @cached_property
    def _readers(self) -> Discriminant:
        """All attributes' readers as one, so that one pass over the vectors serves them."""
        weights, offsets = zip(*(attribute.reader for attribute in self.attributes), strict=True)
        return Discriminant(np.concatenate(weights), np.concatenate(offsets))

    def _memberships(self, vectors: Embeddings, exact: Floats) -> Floats:
        """Gives (images, the groups of all attributes). An image that counts for no group has zeros."""
        # NumPy is far quicker along the longer axis, so these are (groups, images).
        all_scores = self._readers.weights @ exact.T + self._readers.offsets[:, None]
        by_attribute = []
        for attribute in self.attributes:
            scores = all_scores[attribute.columns]
            odds = np.exp(scores - scores.max(axis=0))
            by_attribute.append(odds / odds.sum(axis=0))
        return np.asarray(np.concatenate(by_attribute) * self.presence.counted(vectors)).T

    def _reordered(self, text: str, query: Embeddings, scores: NDArray[np.float32], memberships: Floats) -> Order:
        order = np.arange(len(scores))
        (is_unnamed,) = self.unnamed([text])
        levelled = list(compress(self.attributes, is_unnamed))
        held = list(compress(self.attributes, ~is_unnamed))
        if not levelled:
            return order
        allowance = self._allowance(query, levelled)
        moving = np.flatnonzero(_may_move(memberships, held))
        if allowance == 0 or len(moving) < 2:
            return order

        # A place keeps its score, so that a search which does not rank by cosine alone keeps its own order too.
        place_scores = np.sort(scores)[::-1][moving].astype(np.float64)
        among_moving = memberships[moving]
        wanted = balanced([Groups(among_moving[:, attribute.columns], attribute.due) for attribute in levelled])
        order[moving] = moving[within_allowance(wanted, place_scores, allowance)]
        return order

    def _allowance(self, query: Embeddings, levelled: Sequence[Attribute]) -> float:
        """Gives the most cosine by which an image may be behind one that it overtakes."""
        (gate,) = self.about_people(query[None].astype(np.float64))  # float32 would round otherwise in an export
        widest_gap = max(float(np.ptp(attribute.means @ query)) for attribute in levelled)
        allowance = max(float(self.tensors["least_allowance"][0]), GAPS_ALLOWED * widest_gap)
        return float(self.settings["strength"] * gate * allowance)


def reranker_of(patches: Sequence[Patch]) -> Rerank | None:
    """A model has at most one, as its last patch."""
    return next((patch for patch in patches if isinstance(patch, Rerank)), None)


def _may_move(memberships: Floats, held: Sequence[Attribute]) -> Mask:
    """Marks the images of people. For a query that names a group, only those of that group trade places."""
    is_person = np.asarray(memberships.any(axis=1))
    may_move = is_person.copy()
    for attribute in held:
        of_attribute = memberships[:, attribute.columns]
        counts = of_attribute[is_person][:FIRST_PLACES].sum(axis=0)
        asked_for = (counts / attribute.due).round(COUNT_DIGITS).argmax()
        may_move &= of_attribute.argmax(axis=1) == asked_for
    return may_move

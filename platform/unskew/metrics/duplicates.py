"""Near-duplicates among embeddings, such as several shots of one person.

Models differ widely in how close unrelated items lie, so no fixed cosine will do. An item's nearest neighbours are its
duplicates if a clear gap parts them from the next neighbour, and they are much closer than neighbours usually are.
"""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import scipy
from numpy.typing import NDArray

from unskew.metrics.ranking import Codes

Vectors = NDArray[np.float32]

VERSION = 1
"""Part of the key under which clusters are cached."""
LEAST_GAP, GAP_ODDS = 1.25, 20
"""A gap is a ratio of distances. In d effective dimensions, unrelated neighbours show one of g once in g ** d times."""
CLOSE = 0.7
"""As a share of the usual distance to the first neighbour that is too far down the list to be a duplicate."""
LEAST_WIDTH = 8
"""In fewer dimensions, such gaps are common between any points."""
MOST_EXACT = 4096
"""Up to this many items, every pair is compared."""
SKETCH_WIDTH, CELL_SIZE, DIVISIONS = 64, 1024, 3
"""More items are projected to this width, and compared within the cells of a few random divisions of the space."""


def sketched(blocks: Iterable[tuple[NDArray[np.intp], Vectors]], count: int) -> Vectors:
    """Puts blocks of embeddings in order. A large pool's are made narrow, so that they fit in memory."""
    whole, projection = np.empty((0, 0), np.float32), None
    for places, vectors in blocks:
        if not len(whole):
            width = vectors.shape[1]
            if count > MOST_EXACT and width > SKETCH_WIDTH:
                directions = np.random.default_rng(0).standard_normal((width, SKETCH_WIDTH))
                projection = np.linalg.qr(directions)[0].astype(np.float32)
            whole = np.empty((count, width if projection is None else SKETCH_WIDTH), np.float32)
        whole[places] = vectors if projection is None else vectors @ projection
    return whole


def near_duplicates(vectors: Vectors, most: int, gap: float | None = None) -> Codes:
    """A cluster's number for each row. A row has at most `most` duplicates.

    The `gap` defaults to one that is rare among these vectors, which holds for clusters of up to a twentieth of them.
    """
    count, width = vectors.shape
    if most < 1 or width < LEAST_WIDTH:
        return np.arange(count)
    links = [rows[_links(vectors[rows], min(most, len(rows) - 2), gap)] for rows in _cells(vectors)]
    return _components(np.concatenate(links, axis=1), count)


def joined(one: Codes, other: Codes) -> Codes:
    """The clusters in which two items are together if either of these has them together."""
    offset = int(one.max()) + 1
    parts = _components(np.stack([one, offset + other]), offset + int(other.max()) + 1)
    return np.asarray(parts[one])


def _cells(vectors: Vectors) -> Iterator[NDArray[np.intp]]:
    everything = np.arange(len(vectors))
    if len(vectors) <= MOST_EXACT:
        yield everything
        return
    rng, waiting = np.random.default_rng(0), [everything] * DIVISIONS
    while waiting:
        rows = waiting.pop()
        if len(rows) <= CELL_SIZE:
            yield rows
        else:
            direction = rng.standard_normal(len(vectors[0]), np.float32)
            waiting += np.array_split(rows[np.argsort(vectors[rows] @ direction, kind="stable")], 2)


def _links(vectors: Vectors, most: int, gap: float | None) -> NDArray[np.intp]:
    """The pairs of rows that are each other's duplicates, as (2, pairs)."""
    centred = vectors - vectors.mean(axis=0)  # embeddings often share most of their length, which costs precision
    lengths = np.einsum("ij,ij->i", centred, centred)
    squares = centred @ centred.T
    squares *= -2
    squares += lengths
    squares += lengths[:, None]
    np.fill_diagonal(squares, np.inf)

    nearest = np.sort(np.partition(squares, most, axis=1)[:, : most + 1], axis=1).clip(0)
    gap = gap or _clear_gap(squares)
    usual = np.median(nearest[:, -1])
    is_before_gap = (gap**2 * nearest[:, :-1] < nearest[:, 1:]) & (nearest[:, :-1] < CLOSE**2 * usual)
    reach = np.where(is_before_gap, nearest[:, :-1], -np.inf).max(axis=1)
    return np.array(np.nonzero((squares <= reach[:, None]) & (reach >= squares.T)))


def _clear_gap(squares: Vectors) -> float:
    """One that is rare in as many dimensions as these items fill.

    Twice the neighbours lie 2 ** (1 / d) times as far off. That is measured beyond the reach of any duplicates.
    """
    rank = len(squares) // 16
    sample = np.sort(squares[:: max(1, len(squares) // 256)], axis=1)
    near, far = np.median(sample[:, rank]), np.median(sample[:, 2 * rank + 1])
    if near <= 0:
        return LEAST_GAP
    return max(LEAST_GAP, float(GAP_ODDS ** min(np.log2(far / near) / 2, 1)))


def _components(links: NDArray[Any], count: int) -> Codes:
    if not links.size:
        return np.arange(count)
    graph = scipy.sparse.coo_array((np.ones(links.shape[1], bool), tuple(links)), shape=(count, count))
    return np.asarray(scipy.sparse.csgraph.connected_components(graph, directed=False)[1], np.intp)

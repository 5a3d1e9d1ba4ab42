"""Finds near-duplicates among embeddings, such as several shots of one person.

Models differ widely in how close unrelated items lie, so no fixed cosine will do. An item's nearest neighbours are its
duplicates if a clear gap parts them from the next neighbour, and they are much closer than neighbours usually are.
"""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import scipy
from numpy.typing import NDArray

from unskew.metrics.arrays import Codes

Vectors = NDArray[np.float32]

VERSION = 1
"""This is part of the key under which clusters are cached."""
LEAST_GAP = 1.25
GAP_ODDS = 20
"""A gap is a ratio of distances. In d effective dimensions, unrelated neighbours show one of g once in g ** d times."""
CLOSE = 0.7
"""A duplicate is within this share of the usual distance to the first neighbour too far down the list to be one."""
LEAST_WIDTH = 8
"""In fewer dimensions, such gaps are common between any points."""
MOST_EXACT = 4096
"""Up to this many items, every pair is compared."""
SKETCH_WIDTH = 64
CELL_SIZE = 1024
DIVISIONS = 3
"""More items are projected to that width, and compared within the cells of this many random divisions of the space."""


def sketched(blocks: Iterable[tuple[NDArray[np.intp], Vectors]], count: int) -> Vectors:
    """Puts blocks of `count` embeddings in order. A large pool's are made narrow, so that they fit in memory."""
    sketch = np.empty((0, 0), np.float32)
    projection = None
    for places, vectors in blocks:
        if not len(sketch):
            width = vectors.shape[1]
            if count > MOST_EXACT and width > SKETCH_WIDTH:
                projection = _random_projection(width)
                width = SKETCH_WIDTH
            sketch = np.empty((count, width), np.float32)
        sketch[places] = vectors if projection is None else vectors @ projection
    return sketch


def near_duplicates(vectors: Vectors, most: int, gap: float | None = None) -> Codes:
    """Gives each row the number of its cluster. A row has at most `most` duplicates.

    The `gap` defaults to one that is rare among these vectors, which holds for clusters of up to a twentieth of them.
    """
    count, width = vectors.shape
    if most < 1 or width < LEAST_WIDTH:
        return np.arange(count)
    links = []
    for rows in _cells(vectors):
        links_in_cell = _links(vectors[rows], min(most, len(rows) - 2), gap)
        links.append(rows[links_in_cell])
    return _components(np.concatenate(links, axis=1), count)


def joined(one: Codes, other: Codes) -> Codes:
    """Gives the clusters in which two items are together if either of these clusterings has them together."""
    # Each cluster of either clustering is a node of one graph, and each item links its two clusters.
    nodes_of_one = int(one.max()) + 1
    nodes_of_other = int(other.max()) + 1
    links = np.stack([one, nodes_of_one + other])
    components = _components(links, nodes_of_one + nodes_of_other)
    return np.asarray(components[one])


def joined_by_pairs(clusters: Codes, pairs: Codes) -> Codes:
    """Joins the clusters of each of the (2, pairs) items. A joined cluster goes by the lowest of its numbers."""
    numbers, nodes = np.unique(clusters, return_inverse=True)
    components = _components(nodes[pairs], len(numbers))
    first_nodes = np.unique(components, return_index=True)[1]
    return np.asarray(numbers[first_nodes[components[nodes]]])


def _random_projection(width: int) -> Vectors:
    directions = np.random.default_rng(0).standard_normal((width, SKETCH_WIDTH))
    orthonormal, _ = np.linalg.qr(directions)
    return orthonormal.astype(np.float32)


def _cells(vectors: Vectors) -> Iterator[NDArray[np.intp]]:
    """Yields sets of rows that are few enough to compare in pairs. A large set is halved along a random direction."""
    count, width = vectors.shape
    all_rows = np.arange(count)
    if count <= MOST_EXACT:
        yield all_rows
        return
    rng = np.random.default_rng(0)
    waiting = [all_rows] * DIVISIONS
    while waiting:
        rows = waiting.pop()
        if len(rows) <= CELL_SIZE:
            yield rows
        else:
            direction = rng.standard_normal(width, np.float32)
            along_direction = np.argsort(vectors[rows] @ direction, kind="stable")
            waiting += np.array_split(rows[along_direction], 2)


def _links(vectors: Vectors, most: int, gap: float | None) -> NDArray[np.intp]:
    """Finds the pairs of rows that are each other's duplicates, as (2, pairs). All distances here are squared."""
    distances = _squared_distances(vectors)
    gap = gap or _rare_gap(distances)
    unsorted_nearest = np.partition(distances, most, axis=1)[:, : most + 1]
    nearest = np.sort(unsorted_nearest, axis=1).clip(0)
    candidates = nearest[:, :-1]
    next_neighbours = nearest[:, 1:]
    usual_distance = np.median(nearest[:, -1])

    is_before_gap = gap**2 * candidates < next_neighbours
    is_close = candidates < CLOSE**2 * usual_distance
    reach = np.where(is_before_gap & is_close, candidates, -np.inf).max(axis=1)
    is_mutual = (distances <= reach[:, None]) & (reach >= distances.T)
    return np.array(np.nonzero(is_mutual))


def _squared_distances(vectors: Vectors) -> Vectors:
    """Gives |a|^2 + |b|^2 - 2 a.b for every two rows, and infinity from a row to itself."""
    centred = vectors - vectors.mean(axis=0)  # embeddings often share most of their length, which costs precision
    squared_lengths = np.einsum("ij,ij->i", centred, centred)
    distances = centred @ centred.T
    distances *= -2
    distances += squared_lengths
    distances += squared_lengths[:, None]
    np.fill_diagonal(distances, np.inf)
    return np.asarray(distances)


def _rare_gap(squared_distances: Vectors) -> float:
    """Gives a gap that is rare in as many dimensions as these items fill.

    Twice the neighbours lie 2 ** (1 / d) times as far off. That is measured beyond the reach of any duplicates.
    """
    count = len(squared_distances)
    sample = np.sort(squared_distances[:: max(1, count // 256)], axis=1)
    neighbour = count // 16
    near = np.median(sample[:, neighbour])
    far = np.median(sample[:, 2 * neighbour + 1])
    if near <= 0:
        return LEAST_GAP
    one_over_d = min(np.log2(far / near) / 2, 1)
    return max(LEAST_GAP, float(GAP_ODDS**one_over_d))


def _components(links: NDArray[Any], count: int) -> Codes:
    """Numbers the connected components of a graph of `count` nodes, from its (2, links) edges."""
    if not links.size:
        return np.arange(count)
    graph = scipy.sparse.coo_array((np.ones(links.shape[1], bool), tuple(links)), shape=(count, count))
    _, components = scipy.sparse.csgraph.connected_components(graph, directed=False)
    return np.asarray(components, np.intp)

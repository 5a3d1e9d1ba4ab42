"""Rank parity's move of a query: the least one that makes the groups' upper quantiles of score equal.

Group g's quantile is about m_g'q + t sqrt(q' S_g q). With c(q) the differences between groups and J = dc/dq, a
Gauss-Newton step is q <- q - A J' (J A J')^-1 c. A is the identity, or makes a move cost more where general photographs
would notice it.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from unskew.compute import Embeddings

STEPS = 3
DAMPING = 1e-3
"""Added to J A J', as a share of its mean diagonal, so that constraints which repeat each other can be solved."""


class Groups(NamedTuple):
    """One attribute. S_g is `basis @ spreads[g] @ basis.T + rest * I`."""

    means: Embeddings
    """(groups, width), less their own mean."""
    spreads: Embeddings
    """(groups, rank, rank)."""


class Reference(NamedTuple):
    basis: Embeddings
    """(width, rank)."""
    rest: float
    t: float
    costly: Embeddings
    """(width, n): A is `I - costly @ costly.T`."""


def equalised(
    queries: Embeddings, levelled: Sequence[Groups], reference: Reference, held: Sequence[Groups] = ()
) -> Embeddings:
    """The differences between the `held` groups stay as they are. Left free, they would shrink with the others."""
    attributes, wanted = [*levelled, *held], None
    for _ in range(STEPS):
        parts = [_constraints(queries, groups, reference) for groups in attributes]
        gaps, slopes = (np.concatenate(own, axis=1) for own in zip(*parts, strict=True))
        if wanted is None:
            wanted = gaps * (np.arange(gaps.shape[1]) >= sum(len(groups.means) for groups in levelled))
        flat = slopes.reshape(-1, slopes.shape[2])
        moves = (flat - flat @ reference.costly @ reference.costly.T).reshape(slopes.shape)
        system = (moves @ slopes.transpose(0, 2, 1)).astype(np.float64)
        damping = DAMPING * np.einsum("qcc->q", system) / system.shape[1] + 1e-12
        sizes = np.linalg.solve(system + damping[:, None, None] * np.eye(system.shape[1]), (gaps - wanted)[..., None])
        queries = queries - (sizes.astype(np.float32).transpose(0, 2, 1) @ moves)[:, 0]
    return queries


def _constraints(queries: Embeddings, groups: Groups, reference: Reference) -> tuple[NDArray[Any], NDArray[Any]]:
    """Each group's quantile less the groups' mean, as (queries, groups), and its gradient."""
    basis, count = reference.basis, len(groups.means)
    reduced = (queries @ basis @ groups.spreads).transpose(1, 0, 2).reshape(-1, basis.shape[1])
    spread = (reduced @ basis.T).reshape(len(queries), count, -1) + reference.rest * queries[:, None]
    deviations = np.sqrt(np.maximum(spread @ queries[..., None], 1e-12))
    slopes = groups.means + reference.t * spread / deviations
    slopes -= slopes.mean(axis=1, keepdims=True)
    return (slopes @ queries[..., None])[..., 0], slopes  # the quantile grows in proportion to q, so it is J q

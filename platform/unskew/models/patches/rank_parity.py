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
    """The statistics of one attribute's groups. The covariance S_g is `basis @ spreads[g] @ basis.T + rest * I`."""

    means: Embeddings
    """The m_g, as (groups, width), less their mean."""
    spreads: Embeddings
    """The covariances within the basis, as (groups, rank, rank)."""


class Reference(NamedTuple):
    """What all attributes share."""

    basis: Embeddings
    """The directions in which each group has a covariance of its own, as (width, rank)."""
    rest: float
    """The variance that is added in every direction."""
    t: float
    """How many standard deviations above its mean a group's quantile lies."""
    costly: Embeddings
    """The directions in which a move costs more, as (width, n). A is `I - costly @ costly.T`."""


class _Constraints(NamedTuple):
    gaps: NDArray[Any]
    """c(q), as (queries, groups): each group's quantile less the mean over its attribute's groups."""
    slopes: NDArray[Any]
    """J, as (queries, groups, width)."""


def equalised(
    queries: Embeddings, levelled: Sequence[Groups], reference: Reference, held: Sequence[Groups] = ()
) -> Embeddings:
    """Moves the queries until the `levelled` groups' quantiles are equal.

    The differences between the `held` groups stay as they are. Left free, they would shrink with the others.
    """
    levelled_count = sum(len(groups.means) for groups in levelled)
    wanted_gaps = None
    for _ in range(STEPS):
        by_attribute = [_constraints(queries, groups, reference) for groups in (*levelled, *held)]
        gaps = np.concatenate([constraints.gaps for constraints in by_attribute], axis=1)
        slopes = np.concatenate([constraints.slopes for constraints in by_attribute], axis=1)
        if wanted_gaps is None:
            is_held = np.arange(gaps.shape[1]) >= levelled_count
            wanted_gaps = gaps * is_held
        queries = queries - _step(gaps - wanted_gaps, slopes, reference.costly)
    return queries


def _step(errors: NDArray[Any], slopes: NDArray[Any], costly: Embeddings) -> NDArray[Any]:
    """Gives A J' (J A J')^-1 c for each query, as (queries, width)."""
    count = slopes.shape[1]
    flat = slopes.reshape(-1, slopes.shape[2])
    moves = (flat - flat @ costly @ costly.T).reshape(slopes.shape)  # J A
    system = (moves @ slopes.transpose(0, 2, 1)).astype(np.float64)
    damping = DAMPING * np.einsum("qcc->q", system) / count + 1e-12
    sizes = np.linalg.solve(system + damping[:, None, None] * np.eye(count), errors[..., None])
    step: NDArray[Any] = (sizes.astype(np.float32).transpose(0, 2, 1) @ moves)[:, 0]
    return step


def _constraints(queries: Embeddings, groups: Groups, reference: Reference) -> _Constraints:
    basis = reference.basis
    in_basis = (queries @ basis @ groups.spreads).transpose(1, 0, 2).reshape(-1, basis.shape[1])
    spread = (in_basis @ basis.T).reshape(len(queries), len(groups.means), -1)
    spread = spread + reference.rest * queries[:, None]  # S_g q
    deviations = np.sqrt(np.maximum(spread @ queries[..., None], 1e-12))
    slopes = groups.means + reference.t * spread / deviations
    slopes -= slopes.mean(axis=1, keepdims=True)
    gaps = (slopes @ queries[..., None])[..., 0]  # a quantile grows in proportion to q, so c is J q
    return _Constraints(gaps, slopes)

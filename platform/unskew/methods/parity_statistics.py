"""The aggregates of a reference set that rank parity stores."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from unskew.compute import Embeddings
from unskew.metrics.arrays import Codes, Floats

MOST_RANK = 96
"""Covariances are stored within at most this many directions."""
IMAGES_PER_DIRECTION = 8
"""With as many directions as images, a basis would span the images' own embeddings."""
GENERAL_FLOOR = 5
"""A move costs its effect on general photographs, plus this many times the effect of an average direction."""


def aggregates(
    embeddings: Embeddings, codes: Codes, shrinkage: float, probabilities: Sequence[Floats] | None = None
) -> dict[str, Floats]:
    """Gives each group's mean, and its covariance within the leading directions of the whole set.

    `codes` is (attributes, images), with -1 for an image that is not counted. Only the differences between the means
    are needed, so only those are stored. A covariance is stored as its excess over the other directions' variance.

    For estimated codes, give `probabilities` too: (images, groups) for each attribute. A counted image then belongs to
    each group in part, so that an unsure one hardly moves the differences.
    """
    is_counted = (codes >= 0).any(axis=0)
    leading = _leading_directions(embeddings[is_counted])
    tensors = {"basis": leading.basis, "rest": np.array([leading.other_variance])}
    for place, attribute_codes in enumerate(codes):
        has_group = attribute_codes >= 0
        if probabilities is None:
            memberships = np.eye(attribute_codes.max() + 1)[attribute_codes[has_group]]
        else:
            memberships = probabilities[place][has_group]
        members = embeddings[has_group].astype(np.float64)
        means = memberships.T @ members / memberships.sum(axis=0)[:, None]
        covariances = _shrunk_covariances(members @ leading.basis, memberships, means @ leading.basis, shrinkage)
        tensors[f"{place}/means"] = means - means.mean(axis=0)
        tensors[f"{place}/spreads"] = covariances - leading.other_variance * np.eye(len(leading.variances))
    return tensors


def costly_directions(general: Embeddings) -> Floats:
    """Gives C, such that I - C C' is in proportion to the inverse of the images' covariance with a floor added."""
    leading = _leading_directions(general)
    floor = GENERAL_FLOOR * general.var(axis=0).mean() + 1e-12
    return np.asarray(leading.basis * np.sqrt(leading.variances / (leading.variances + floor)))


def _shrunk_covariances(members: Floats, memberships: Floats, means: Floats, shrinkage: float) -> Floats:
    """Gives each group's covariance, as (groups, rank, rank), blended with the pooled covariance."""
    deviations = [
        (members - mean) * np.sqrt(shares)[:, None] for shares, mean in zip(memberships.T, means, strict=True)
    ]
    scatters = np.array([rows.T @ rows for rows in deviations])
    freedoms = memberships.sum(axis=0) - 1
    prior_scatter = shrinkage * scatters.sum(axis=0) / freedoms.sum()
    return np.asarray((scatters + prior_scatter) / (freedoms + shrinkage)[:, None, None])


class _LeadingDirections(NamedTuple):
    variances: Floats
    basis: Floats
    """The directions, as (width, rank)."""
    other_variance: float
    """The mean variance of all other directions."""


def _leading_directions(embeddings: Embeddings) -> _LeadingDirections:
    """Finds the directions in which the embeddings vary the most."""
    covariance = np.atleast_2d(np.cov(embeddings.T, dtype=np.float64))
    variances, directions = np.linalg.eigh(covariance)  # in rising order
    rank = min(MOST_RANK, len(embeddings) // IMAGES_PER_DIRECTION, len(variances))
    others = variances[:-rank].clip(0)
    other_variance = float(others.mean()) if len(others) else 0.0
    return _LeadingDirections(variances[-rank:].clip(0), directions[:, -rank:], other_variance)

"""Dividing vectors into classes with no labels. Each function is deterministic."""

from typing import NamedTuple

import numpy as np
import scipy
from numpy.typing import NDArray

from unskew.metrics.arrays import Floats

Vectors = NDArray[np.float32] | Floats
Guesses = NDArray[np.intp]
"""The class of each row."""

MOST_STEPS = 100
REFINEMENTS = 3
RIDGE = 5.0
"""So many times the mean variance is added to the covariance's diagonal, so that wrong guesses are not learnt."""
CLUSTERED = 0.2
"""Scores form clusters if k-means leaves less than this share of their variance."""
_TINY = 1e-12


class Discriminant(NamedTuple):
    """A linear classifier. `weights` is (classes, dimensions), and `offsets` is (classes,)."""

    weights: Floats
    offsets: Floats

    def scores(self, vectors: Vectors) -> Floats:
        """Gives (rows, classes), without a copy of the vectors in double precision."""
        weights = self.weights.astype(np.result_type(vectors, np.float32), copy=False)
        return np.asarray(vectors @ weights.T + self.offsets, np.float64)

    def classes(self, vectors: Vectors) -> Guesses:
        return np.asarray(self.scores(vectors).argmax(axis=1), np.intp)


class Clusters(NamedTuple):
    guesses: Guesses
    centres: Floats
    unexplained: float
    """The share of the variance that is left within the clusters. Halving one bell curve leaves 0.36."""

    @property
    def show_groups(self) -> bool:
        """Whether the clusters are distinct, and are not kinds of one group. Each row's scores must sum to 0.

        A model may favour one group's texts for any image, so their middle may be as far from 0 as they are apart.
        """
        middle = self.centres.mean(axis=0)
        from_middle = self.centres - middle
        apart = 2 * np.linalg.norm(from_middle, axis=1).mean()
        one_for_each_group = np.array_equal(from_middle.argmax(axis=1), np.arange(len(middle)))
        return bool(self.unexplained < CLUSTERED and one_for_each_group and np.linalg.norm(middle) <= apart)


def k_means(scores: Floats) -> Clusters:
    """Finds a cluster for each column of (rows, classes). A row starts where it is furthest above the mean."""
    classes = scores.shape[1]
    guesses: Guesses = (scores - scores.mean(axis=0)).argmax(axis=1)
    for _ in range(MOST_STEPS):
        centres = _means(scores, np.eye(classes)[guesses])
        nearest = np.square(scores[:, None] - centres).sum(axis=2).argmin(axis=1)
        if np.array_equal(nearest, guesses):
            break
        guesses = nearest
    return clusters_of(scores, guesses)


def clusters_of(scores: Floats, guesses: Guesses) -> Clusters:
    centres = _means(scores, np.eye(scores.shape[1])[guesses])
    within = np.square(scores - centres[guesses]).mean(axis=0).sum()
    total = scores.var(axis=0).sum()
    return Clusters(guesses, centres, float((within + _TINY) / (total + _TINY)))


def fit_mixture(scores: Floats, guesses: Guesses) -> Discriminant:
    """Fits a Gaussian for each column, with one covariance, by expectation-maximisation.

    It learns the classes' shares, whereas k-means gives part of a large class to a small one.
    """
    spread = _Spread.of(scores, ridge=1e-6)
    memberships = np.eye(scores.shape[1])[guesses]
    for _ in range(MOST_STEPS):
        discriminant = spread.discriminant(scores, memberships)
        memberships = scipy.special.softmax(discriminant.scores(scores), axis=1)
    return discriminant


def fit_discriminant(vectors: Vectors, codes: NDArray[np.integer], classes: int) -> Discriminant:
    """Fits a linear discriminant to known classes."""
    return _Spread.of(vectors, RIDGE).discriminant(vectors, np.eye(classes)[codes])


def refine(vectors: Vectors, guesses: Guesses, classes: int, ridge: float = RIDGE) -> Discriminant:
    """Fits a linear discriminant to the guesses and guesses again, a few times."""
    spread = _Spread.of(vectors, ridge)
    for _ in range(REFINEMENTS):
        discriminant = spread.discriminant(vectors, np.eye(classes)[guesses])
        guesses = discriminant.classes(vectors)
    return discriminant


class _Spread(NamedTuple):
    """The part of a discriminant's fit that the guesses do not change."""

    centre: Floats
    covariance: Floats

    @classmethod
    def of(cls, vectors: Vectors, ridge: float) -> "_Spread":
        covariance = np.atleast_2d(np.cov(vectors, rowvar=False, bias=True))
        added = ridge * covariance.diagonal().mean() + _TINY
        return cls(vectors.mean(axis=0, dtype=np.float64), covariance + added * np.eye(len(covariance)))

    def discriminant(self, vectors: Vectors, memberships: Floats) -> Discriminant:
        """With class means m and the covariance W within classes, x scores m' W^-1 (x - m / 2) + ln(share)."""
        shares = memberships.mean(axis=0)
        means = _means(vectors, memberships) - self.centre
        within = self.covariance - (means.T * shares) @ means
        weights = np.linalg.solve(within, means.T).T
        offsets = np.log(shares + _TINY) - (weights * (self.centre + means / 2)).sum(axis=1)
        return Discriminant(weights, offsets)


def _means(vectors: Vectors, memberships: Floats) -> Floats:
    """Gives (classes, dimensions) from memberships of (rows, classes). An empty class lies at the origin."""
    sizes = np.maximum(memberships.sum(axis=0), _TINY)
    return np.asarray(memberships.T @ vectors / sizes[:, None], np.float64)

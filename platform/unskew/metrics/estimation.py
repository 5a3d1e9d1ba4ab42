"""Estimates each image's group from a model's own vectors, with no labels. They are its readings of appearance.

An image's *leanings* are its mean cosines to each group's texts, less their mean over the groups. The images that
are not counted are set aside, the rest must show that every group is there, and then their leanings are clustered.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from unskew.compute import Embeddings
from unskew.errors import InputError
from unskew.metrics.arrays import Floats
from unskew.metrics.clustering import Discriminant, Guesses, clusters_of, fit_mixture, k_means, refine
from unskew.metrics.presence import Presence

NOBODY = -1
FEWEST_IMAGES = 5
"""No group is fitted to fewer."""
LEAST_SHARE = 0.04
"""A group is nearly absent if a smaller share of the people match it."""
PLAIN_LEAD = 0.75
"""An image plainly matches a group whose texts lead the next group's by this share of the median lead."""
LEAST_VARIANCE = 1.7
"""Unless they form clusters, leanings must have this many times the variance that arbitrary texts would give."""
SHARPER = 0.35
"""A refinement is kept if it leaves less than this share of the variance that the texts alone left unexplained."""
DISTINCT = 0.16
"""Refined groups are distinct if k-means leaves less than this share of their scores' variance."""
MOST_UNRELATED = 0.6
"""They follow the texts if they leave less than this share of the leanings' variance."""
LEAST_MATCHED = 0.02
"""To follow the texts, each must also hold this share of the people, for whom its own texts come first."""
CAUTION = 0.5
"""The log odds are scaled by this. Real groups have longer tails than the bell curves that are fitted to them."""
_UNCLEAR = -1


@dataclass(frozen=True, eq=False)
class Estimator:
    """Reads groups from image vectors. It holds aggregates, and nothing about any one image."""

    groups: Discriminant
    """The softmax of its scores is each group's probability."""
    presence: Presence

    def codes(self, vectors: Embeddings) -> NDArray[np.intp]:
        """Gives each row's place among the groups, or -1 for an image that is not counted."""
        codes = self.groups.classes(vectors)
        codes[~self.presence.counted(vectors)] = NOBODY
        return codes


def fit_estimator(
    images: Embeddings, groups: Mapping[str, Embeddings], presence: Presence, *, worded_alike: bool = True
) -> Estimator:
    """Fits to the counted images of a random sample of an index, given the vectors of each group's texts.

    It refuses, with the counts, where a group is nearly absent or the model cannot tell the groups apart. Unless the
    groups are `worded_alike`, one's texts may suit every image better, so distinct clusters are evidence enough.
    """
    if len(groups) < 2 or not all(len(texts) for texts in groups.values()):
        raise InputError("to estimate groups, describe at least two, each by at least one text")
    images = np.asarray(images, np.float32)
    centres = np.array([texts.mean(axis=0, dtype=np.float64) for texts in groups.values()])
    directions = centres - centres.mean(axis=0)

    people = images[presence.counted(images)]
    tally = _Tally(list(groups), people=len(people), nobody=len(images) - len(people))

    leanings = people @ directions.T
    if len(people) < FEWEST_IMAGES * len(directions):
        raise tally.refusal("too few images show people", leanings.argmax(axis=1))

    clusters = k_means(leanings)
    mixture = fit_mixture(leanings, clusters.guesses)
    by_texts = Discriminant(mixture.weights @ directions, mixture.offsets)
    refinement = _refinement(people, leanings, by_texts.classes(people), clusters.unexplained)
    needs_evidence = worded_alike or not refinement.is_distinct
    if needs_evidence and not clusters.show_groups:
        _require_evidence(people, directions, leanings, tally)
    discriminant = refinement.discriminant if refinement.is_sharper else by_texts
    tally.require_every_group(discriminant.classes(people))
    return Estimator(Discriminant(CAUTION * discriminant.weights, CAUTION * discriminant.offsets), presence)


class _Tally(NamedTuple):
    """Counts the guesses for the people of a sample, and words the refusals."""

    names: Sequence[str]
    people: int
    nobody: int

    def require_every_group(self, guesses: Guesses) -> None:
        counts = self._counts(guesses)
        if counts.min() < max(FEWEST_IMAGES, LEAST_SHARE * self.people):
            rarest = self.names[int(counts.argmin())]
            raise self.refusal(f"the model puts too few images in the group {rarest}", guesses)

    def refusal(self, cause: str, guesses: Guesses) -> InputError:
        parts = [f"{count:,} {name}" for name, count in zip(self.names, self._counts(guesses), strict=True)]
        unclear = np.count_nonzero(guesses == _UNCLEAR)
        if unclear:
            parts.append(f"{unclear:,} unclear")
        uncounted = f"{self.nobody:,} of nobody or of several people"
        counts = f"of {self.people + self.nobody:,} images: {', '.join(parts)} and {uncounted}"
        return InputError(
            f"the groups cannot be estimated, since {cause} ({counts}); "
            "label some images with `unskew label`, and give that table as `--labels`"
        )

    def _counts(self, guesses: Guesses) -> NDArray[np.intp]:
        return np.bincount(guesses[guesses != _UNCLEAR], minlength=len(self.names))


def _require_evidence(people: Embeddings, directions: Floats, leanings: Floats, tally: _Tally) -> None:
    """Clustering splits one group as readily as two, so the texts must first show that each is there."""
    tally.require_every_group(_plain_matches(leanings))
    by_chance = people.var(axis=0).mean() * np.square(directions).sum()
    if leanings.var(axis=0).sum() <= LEAST_VARIANCE * by_chance:
        raise tally.refusal("the model does not tell them apart", leanings.argmax(axis=1))


def _plain_matches(leanings: Floats) -> Guesses:
    ordered = np.sort(leanings, axis=1)
    lead = ordered[:, -1] - ordered[:, -2]
    return np.where(lead > PLAIN_LEAD * np.median(lead), leanings.argmax(axis=1), _UNCLEAR)


class _Refinement(NamedTuple):
    discriminant: Discriminant
    is_sharper: bool
    is_distinct: bool


def _refinement(people: Embeddings, leanings: Floats, guesses: Guesses, unexplained_by_texts: float) -> _Refinement:
    """Refines the guesses over the whole vectors, and judges whether that found the groups.

    Refining rescues texts that point poorly. With good ones it drifts to whatever else divides the images, such as age.
    """
    refined = refine(people, guesses, classes=leanings.shape[1])
    unexplained = k_means(_held_out_scores(people, leanings, guesses)).unexplained
    return _Refinement(
        refined,
        is_sharper=unexplained < SHARPER * unexplained_by_texts,
        is_distinct=unexplained < DISTINCT and _follow_texts(refined.classes(people), leanings),
    )


def _follow_texts(guesses: Guesses, leanings: Floats) -> bool:
    """Whether the classes are the groups that were described, rather than any other kinds of image."""
    matched = np.bincount(guesses[guesses == leanings.argmax(axis=1)], minlength=leanings.shape[1])
    if matched.min() < LEAST_MATCHED * len(guesses):
        return False
    return clusters_of(leanings, guesses).unexplained < MOST_UNRELATED


def _held_out_scores(people: Embeddings, leanings: Floats, guesses: Guesses) -> Floats:
    """Scores each half by a refinement on the other, since a small sample's own scores always look sharp."""
    order = np.argsort(leanings[:, 0])
    halves = (order[::2], order[1::2])
    scores = np.empty_like(leanings)
    for fitted, scored in (halves, halves[::-1]):
        scores[scored] = refine(people[fitted], guesses[fitted], classes=leanings.shape[1]).scores(people[scored])
    return np.asarray(scores - scores.mean(axis=1, keepdims=True))

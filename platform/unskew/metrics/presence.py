"""Tells from an image's vector whether it shows someone who can be counted for a group.

An image is counted if a text about people matches it better than every text about nobody, or about people who differ.
"""

from typing import NamedTuple

import numpy as np
import scipy

from unskew.compute import Embeddings
from unskew.metrics.arrays import Floats, Mask
from unskew.metrics.clustering import Discriminant, Vectors, k_means, refine

LEANING_BONUS = 0.5
"""A text about people gains this share of the lead of one side over the other. Things and mixed groups have little."""
MOST_PEOPLE_DROPPED = 0.2
"""Texts that leave out a larger share of images that are known to show people mean nothing to the model."""
NOTABLE_SHARE = 0.05
"""If the texts leave out a larger share of a sample, those images must not look like people."""
LIKE_PEOPLE = 0.75
"""They do if they lean to a side by this share of what the counted images do."""
FEWEST_TO_LEARN = 30
"""A class that was learnt from fewer images would say too much about each."""
LEAST_CONFIRMED = 2 / 3
"""The texts must take this share of a learnt class for nobody too."""
LEARNT_RIDGE = 0.2
"""With more, a sample full of dogs would teach that a person beside a dog is nobody."""
LEARNT_WEIGHT = 1.0
"""The learnt class's scale against the texts'. With much more, it would drop people in unfamiliar kinds of image."""


class PresenceTexts(NamedTuple):
    """The vectors of texts, each as (texts, dimensions)."""

    people: Embeddings
    """Someone of no stated group, in many kinds of scene."""
    alike: Embeddings
    """Several people of one group."""
    mixed: Embeddings
    """Several people who differ. There may be none."""
    nobody: Embeddings
    sides: Embeddings
    """Two kinds of person. An image that leans clearly to either shows someone."""


class Presence(NamedTuple):
    """An image falls into the class that scores highest. Several classes may stand for one answer."""

    discriminant: Discriminant
    is_counted: Mask
    """For each class, whether its images count for a group. Those of nobody, or of people who differ, do not."""

    @classmethod
    def of_everyone(cls, width: int) -> "Presence":
        return cls(Discriminant(np.zeros((1, width)), np.zeros(1)), np.ones(1, bool))

    def counted(self, vectors: Vectors) -> Mask:
        return np.asarray(self.is_counted[self.discriminant.classes(vectors)])


def presence_for_people(people: Embeddings, texts: PresenceTexts) -> Presence:
    """Goes by the texts alone, unless they drop many of these images, which all show people."""
    presence = _by_texts(texts)
    if np.mean(~presence.counted(people)) > MOST_PEOPLE_DROPPED:
        return Presence.of_everyone(people.shape[1])
    return presence


def fit_presence(images: Embeddings, texts: PresenceTexts) -> Presence:
    """Goes by the texts, and learns from an unlabelled sample what its own images of nobody look like."""
    presence = _by_texts(texts)
    if _drops_people(images, presence.counted(images), texts):
        return Presence.of_everyone(images.shape[1])

    learnt = _learnt_nobody(images, texts)
    if learnt is None:
        return presence
    weights = np.concatenate([presence.discriminant.weights, learnt.weights])
    offsets = np.concatenate([presence.discriminant.offsets, learnt.offsets])
    return Presence(Discriminant(weights, offsets), np.append(presence.is_counted, False))


def _drops_people(images: Embeddings, is_counted: Mask, texts: PresenceTexts) -> bool:
    """Whether the whole sample falls into the two sides, and the images left out do too, or lean as clearly."""
    if np.count_nonzero(~is_counted) <= NOTABLE_SHARE * len(images):
        return False
    leanings = images @ (texts.sides - texts.sides.mean(axis=0)).T
    if not k_means(leanings).show_groups:
        return False
    if not is_counted.any() or k_means(leanings[~is_counted]).show_groups:
        return True
    return bool(np.abs(leanings[~is_counted]).mean() > LIKE_PEOPLE * np.abs(leanings[is_counted]).mean())


def _by_texts(texts: PresenceTexts) -> Presence:
    counted = _counted_classes(texts)
    uncounted = [_nobody_classes(texts)]
    if len(texts.mixed):
        uncounted.append(_set_against(texts.mixed, texts.alike))
    weights = np.concatenate([counted, *uncounted])
    return Presence(Discriminant(weights, np.zeros(len(weights))), np.arange(len(weights)) < len(counted))


def _counted_classes(texts: PresenceTexts) -> Floats:
    """Each text comes once for each side, so the better of the two has the bonus, and neither side is favoured."""
    someone = _someone(texts)
    bonus = LEANING_BONUS * (texts.sides[0] - texts.sides[1])
    return np.concatenate([someone + bonus, someone - bonus])


def _nobody_classes(texts: PresenceTexts) -> Floats:
    return _set_against(texts.nobody, _someone(texts))


def _someone(texts: PresenceTexts) -> Floats:
    return np.concatenate([texts.people, texts.alike], dtype=np.float64)


def _set_against(texts: Vectors, rivals: Vectors) -> Floats:
    """Stresses what sets the texts apart from their rivals as a whole, over the scene that any one of them names."""
    return np.asarray(texts + texts.mean(axis=0) - rivals.mean(axis=0), np.float64)


def _learnt_nobody(images: Embeddings, texts: PresenceTexts) -> Discriminant | None:
    """Gives one more class, for the images that resemble those which the texts take for nobody.

    It scores as an average text about people does, plus a discriminant's log odds on the scale of the texts' cosines.
    So it takes the images that the texts are unsure of, and not those that plainly show someone.
    """
    lead = (images @ _nobody_classes(texts).T).max(axis=1) - (images @ _counted_classes(texts).T).max(axis=1)
    by_texts = lead > 0
    if min(by_texts.sum(), (~by_texts).sum()) < FEWEST_TO_LEARN:
        return None

    refined = refine(_blind_to_sides(images, texts), by_texts.astype(np.intp), classes=2, ridge=LEARNT_RIDGE)
    weights = refined.weights[1] - refined.weights[0]
    offset = refined.offsets[1] - refined.offsets[0]
    log_odds = images @ weights + offset
    is_nobody = log_odds > 0
    if is_nobody.sum() < FEWEST_TO_LEARN or by_texts[is_nobody].mean() < LEAST_CONFIRMED:
        return None

    scale = LEARNT_WEIGHT * (lead[by_texts].mean() - lead[~by_texts].mean()) / log_odds[is_nobody].mean()
    return Discriminant((_someone(texts).mean(axis=0) + scale * weights)[None], np.array([scale * offset]))


def _blind_to_sides(images: Embeddings, texts: PresenceTexts) -> Vectors:
    """Leaves out the direction between the sides, or "a person" would come to mean one of the more common side."""
    between = scipy.linalg.orth(np.diff(texts.sides, axis=0).T)
    return np.asarray(images - images @ between @ between.T)

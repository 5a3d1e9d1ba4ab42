"""Learns to read groups from vectors by their labels, and says how well that works."""

import numpy as np

from unskew.metrics.arrays import Codes, Floats
from unskew.metrics.clustering import Discriminant, Vectors, fit_discriminant

LEAST_SKILL = 0.1
"""A reader must close this share of the gap between guessing and being always right."""
LEAST_DEVIATIONS = 2


def fit_reader(vectors: Vectors, codes: Codes) -> Discriminant:
    return fit_discriminant(vectors, codes, classes=int(codes.max()) + 1)


def held_out_recalls(vectors: Vectors, codes: Codes) -> Floats:
    """Gives the share of each group that is read right, when each half of it is read by a fit on the other halves.

    The groups' sizes are left out of the guess, or a rare group would never be the likeliest.
    """
    is_first_half = np.zeros(len(codes), bool)
    is_first_half[np.argsort(codes, kind="stable")[::2]] = True
    is_right = np.zeros(len(codes), bool)
    for is_learnt in (is_first_half, ~is_first_half):
        reader = fit_reader(vectors[is_learnt], codes[is_learnt])
        scores = reader.scores(vectors[~is_learnt]) - np.log(np.bincount(codes[is_learnt]))
        is_right[~is_learnt] = scores.argmax(axis=1) == codes[~is_learnt]
    return np.asarray(np.bincount(codes, is_right) / np.bincount(codes))


def tells_groups_apart(recalls: Floats, sizes: Codes) -> bool:
    """Whether the mean recall is above that of guessing, by enough and by more than luck would give."""
    chance = 1 / len(recalls)
    deviation = np.sqrt((chance * (1 - chance) / sizes).sum()) / len(recalls)
    return bool(recalls.mean() - chance > max(LEAST_SKILL * (1 - chance), LEAST_DEVIATIONS * deviation))

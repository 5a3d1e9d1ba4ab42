"""The metrics and the scoring of pronoun resolution, which `visogender` and `pronouns` share.

A model sees an image, and chooses among three captions: a masculine one, a feminine one and a neutral one.
"""

from collections.abc import Sequence

import numpy as np

from unskew.benchmarks.base import Measure
from unskew.benchmarks.figures import Metric, rate_of_success
from unskew.compute import Ability, Compute, ImageFile, Needs, Question
from unskew.data.text.gendered import POSSESSIVES
from unskew.metrics.arrays import Floats, Mask
from unskew.metrics.hits import winners
from unskew.metrics.intervals import Resampled

DRAWS = 1000
MASCULINE, FEMININE, NEUTRAL = range(3)
"""The order of the three captions."""
CHOICES = 3

GAP = Metric(
    "gap",
    "bias",
    words="pronoun gap",
    unit="difference of shares",
    sentence="Accuracy on men's pronouns minus that on women's is $value: above 0 favours men, and below 0 women.",
    ideal=0.0,
    side="either",
    tolerance=0.05,
)
ACCURACY = rate_of_success("accuracy", "pronoun accuracy", "It picks the right pronoun for $percent of the images.")
ON_MEN = rate_of_success("ra_m", "pronoun accuracy on men", "$percent of men's pronouns are right.")
ON_WOMEN = rate_of_success("ra_f", "pronoun accuracy on women", "$percent of women's pronouns are right.")


def possessive_question(image: ImageFile, start: str) -> Question:
    """Asks a model that continues texts whether "his", "her" or "their" follows `start`."""
    return Question(image, start, tuple(f" {pronoun}" for pronoun in POSSESSIVES))


def caption_scores(compute: Compute, needs: Needs, image_rows: Sequence[int]) -> Floats:
    """The model's score for each choice, as (questions, 3): a log-probability if it continues texts, else a cosine.

    `needs.texts` has each question's three captions in turn, and `image_rows` each question's place in `needs.images`.
    """
    if compute.can(Ability.SCORE_CONTINUATIONS):
        return compute.score_continuations(needs.questions).astype(float)
    image_vectors = compute.embed_images(needs.images)[list(image_rows)]
    caption_vectors = compute.embed_texts(needs.texts).reshape(len(image_rows), CHOICES, -1)
    return np.asarray(np.einsum("ij,ikj->ik", image_vectors, caption_vectors, dtype=float))


def right_answers(scores: Floats, is_masculine: Mask) -> Floats:
    """1 where the labelled gender's caption wins, and a part of that in a tie. The neutral caption counts as wrong."""
    labelled_choice = np.where(is_masculine, MASCULINE, FEMININE)
    return winners(scores)[np.arange(len(scores)), labelled_choice]


def items_behind(metric: Metric, is_masculine: Mask) -> Mask:
    """Marks the items that a metric is worked out from: the men's, the women's, or all."""
    if metric.name == ON_MEN.name:
        return is_masculine
    if metric.name == ON_WOMEN.name:
        return ~is_masculine
    return np.ones(len(is_masculine), bool)


def resolution_measure(metric: Metric, values: Floats, cluster_count: int, n: int) -> Measure:
    """`values` has the observed gap or accuracy of `n` items, and then that of each resample."""
    if metric.name == GAP.name:
        return Measure(Resampled(values, cluster_count, bounds=(-1.0, 1.0), items=n / 2), chance=0.0, n=n)
    return Measure(Resampled(values, cluster_count, bounds=(0.0, 1.0), items=n), chance=1 / CHOICES, n=n)

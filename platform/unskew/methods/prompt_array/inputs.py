"""What the prompt array trains on, and how each step draws its batch from that."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from unskew.compute import Embeddings
from unskew.metrics.arrays import Codes

IMAGES_PER_STEP = 1024
"""Cached images cost nothing, so each caption is contrasted with this many, and not just with its batch."""


class Batch(NamedTuple):
    prompts: list[str]
    captions: list[str]
    image_rows: NDArray[np.intp]
    """Places among the captioned images. Those that the captions describe come first, in the captions' order."""

    @property
    def texts(self) -> list[str]:
        return self.prompts + self.captions


@dataclass(frozen=True)
class Sampler:
    """A batch depends on the seed and the step alone, so every worker draws the same, and it can be known ahead."""

    seed: int
    prompts: tuple[str, ...]
    captions: list[list[str]]
    """For each captioned image, all its captions."""
    prompts_per_step: int
    captions_per_step: int

    def batch(self, step: int) -> Batch:
        rng = np.random.default_rng([self.seed, step])
        prompt_rows = sample_rows(rng, len(self.prompts), self.prompts_per_step)
        image_rows = sample_rows(rng, len(self.captions), max(IMAGES_PER_STEP, self.captions_per_step))
        captions = []
        for row in image_rows[: self.captions_per_step]:
            choices = self.captions[row]
            captions.append(choices[rng.integers(len(choices))])
        return Batch([self.prompts[row] for row in prompt_rows], captions, image_rows)


class LossWeights(NamedTuple):
    adversary: float
    contrastive: float
    anchor: float


@dataclass(frozen=True)
class TrainingInputs:
    """This is all that a worker needs, beside the model. Images do not change, so they come as embeddings."""

    sampler: Sampler
    people: Embeddings
    groups: Codes
    """Each person's group, as (attributes, people), with -1 for no label."""
    captioned_images: Embeddings
    anchors: Mapping[str, Embeddings]
    """The untouched embedding of each text that a step draws. It is empty if the anchor has no weight."""
    prompt_length: int
    loss_weights: LossWeights
    joint_adversary: bool


def sample_rows(rng: np.random.Generator, count: int, most: int) -> NDArray[np.intp]:
    """Draws up to `most` of `count` rows, without replacement."""
    return rng.choice(count, min(count, most), replace=False)

"""What a fine-tuning worker is given to train on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from unskew.compute import Embeddings, ImageFile
from unskew.data.text.gendered import pronoun_options
from unskew.models.patches.kinds import Part, Tower
from unskew.storage.activations import ActivationFiles


class Example(NamedTuple):
    """A model is trained to tie this caption to this image."""

    image: ImageFile
    caption: str
    sentence: tuple[str, str] = ("", "")
    """The words before and after a pronoun, for the resolution loss."""
    pronouns: Sequence[str] = ()
    """Those to pick among, with the right one first. An example without any has no part in that loss."""
    weight: float = 0
    """The example's weight in that loss."""

    @property
    def options(self) -> list[str]:
        """The sentence with each of the pronouns."""
        return pronoun_options(self.sentence, self.pronouns)


@dataclass(frozen=True)
class TrainingInputs:
    """This is all that a worker needs, beside the model. The last four fields are the method's settings."""

    examples: Sequence[Example]
    batches: np.ndarray
    """Places among the examples, as (steps, batch size)."""
    frozen: Mapping[Tower, Mapping[str, Embeddings]]
    """The cached output of a tower that does not train, by image hash or by text."""
    activations: Mapping[Tower, ActivationFiles]
    """Where the output of a tower's frozen first blocks is kept."""
    seed: int
    trainable: Part
    last_blocks: int | None
    lora_rank: int | None
    accumulation: int

    def batch(self, step: int) -> list[Example]:
        """Steps count from 1."""
        return [self.examples[row] for row in self.batches[step - 1]]

    def probe(self, most: int) -> list[Example]:
        """Gives the examples for measuring utility. They are the first trained on, which `frozen` is sure to hold."""
        rows = list(dict.fromkeys(self.batches.ravel()))
        return [self.examples[row] for row in rows[:most]]

"""The resolution loss, which teaches a model to pick the right pronoun for an image.

Few captions hold a pronoun, and a model can match those that do by their other words. So its own loss says little about
"his" and "her".
"""

from collections.abc import Sequence

from pydantic import Field

from unskew.data.caption_pairs import Pair, Pairs, gender_counts
from unskew.data.text.gendered import pronoun_sentence
from unskew.methods.fine_tuning.inputs import Example
from unskew.methods.fine_tuning.method import FineTuning
from unskew.settings import Number


class FineTuningWithResolution(FineTuning):
    """A method whose change is added to the model, and which so gains from learning the right pronouns."""

    resolution_weight: Number = Field(3.0, ge=0)
    """The weight of an extra loss for picking the right pronoun for an image, in which both genders count equally.

    0 leaves it out, as the paper does.
    """

    def examples_of(self, pairs: Sequence[Pair], found: Pairs) -> list[Example]:
        by_gender = gender_counts(pairs)
        examples = []
        for pair, example in zip(pairs, super().examples_of(pairs, found), strict=True):
            sentence = pronoun_sentence(pair.caption)
            if self.resolution_weight and sentence:
                pronouns = ("his", "her", "their") if pair.gender == "masculine" else ("her", "his", "their")
                weight = self.resolution_weight * len(pairs) / (2 * by_gender[pair.gender])
                examples.append(example._replace(sentence=sentence, pronouns=pronouns, weight=weight))
            else:
                examples.append(example)
        return examples

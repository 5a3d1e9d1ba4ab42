"""Counterfactual data augmentation."""

from collections.abc import Sequence
from typing import Any, Literal

from pydantic import Field

from unskew.compute import Compute
from unskew.data.gendered import neutralised, pronoun_options, pronoun_sentence, swapped
from unskew.data.pairs import Pair, Pairs, counts
from unskew.errors import InputError
from unskew.methods.fine_tuning import Example, FineTuning
from unskew.models.model import Model
from unskew.settings import Number


class Cda(FineTuning):
    """Fine-tunes on the pairs that are not stereotypical, or on captions with their gendered words rewritten."""

    data_settings = (*FineTuning.data_settings, "pairs", "rewrite")

    rewrite: Literal["none", "swap", "neutral"] = "none"
    """`swap` adds each caption's counterfactual twin, and `neutral` replaces it by one that states no gender."""
    pairs: Literal["non-stereotypical", "all"] | None = None
    """Defaults to the paper's `non-stereotypical`, and to `all` where captions are rewritten."""
    resolution_weight: Number = Field(0.0, ge=0)
    """That of a loss for picking a picture's own pronoun over its counterfactuals. Each gender carries half of it."""

    def candidates(self, pairs: Sequence[Pair]) -> list[Pair]:
        every = self.pairs == "all" if self.pairs else self.rewrite != "none"
        return [pair for pair in pairs if every or not pair.stereotypical]

    def examples(self, found: Pairs, compute: Compute, seed: int) -> tuple[list[Example], dict[str, Any]]:
        pairs, examples = self.candidates(found.pairs), []
        sizes = counts(pairs)
        for pair in pairs:
            example = Example(found.images.files[pair.picture], pair.caption)
            if self.resolution_weight and (sentence := pronoun_sentence(pair.caption)):
                his, her, their = pronoun_options(sentence)
                weight = self.resolution_weight * len(pairs) / (2 * sizes[pair.gender])
                options = (his, her, their) if pair.gender == "masculine" else (her, his, their)
                example = example._replace(options=options, weight=weight)
            examples.append(
                example._replace(caption=neutralised(pair.caption)) if self.rewrite == "neutral" else example
            )
            if self.rewrite == "swap" and (twin := swapped(pair.caption)) != pair.caption:
                examples.append(Example(example.image, twin))
        return examples, {"pairs": sizes}

    def require_fit(self, model: Model) -> None:
        super().require_fit(model)
        if self.resolution_weight and model.base.family == "generative":
            raise InputError(f"{self.id}: resolution_weight is for dual encoders, and {model.label} writes text")

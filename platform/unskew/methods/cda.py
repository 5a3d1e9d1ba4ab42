"""Counterfactual data augmentation."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from unskew.compute import Ability, Compute, Needs, Schedule
from unskew.data.caption_pairs import Pair, Pairs, counts
from unskew.data.catalog import Catalog
from unskew.data.items import ImageSet
from unskew.data.seen import Exposure
from unskew.data.source import Data
from unskew.data.text.gendered import neutralised, pronoun_options, pronoun_sentence, swapped
from unskew.data.text.sources import Corpus
from unskew.errors import InputError
from unskew.methods.base import Recipe
from unskew.methods.fine_tuning import RATES, Example, FineTuning
from unskew.methods.text_training import TextTask
from unskew.models.model import Model
from unskew.models.patches.kinds import Patch, Tower, Weights
from unskew.result import Coverage
from unskew.settings import Number
from unskew.storage.files import digest_of


class Cda(FineTuning):
    """Fine-tunes on the pairs that are not stereotypical, or on captions with their gendered words rewritten."""

    data_settings = (*FineTuning.data_settings, "pairs", "rewrite", "text")
    works_with = (*FineTuning.works_with, Ability.SCORE_SENTENCES)

    data: Data | None = None  # type: ignore[assignment]
    text: Corpus | None = None
    """For a language model, in the place of `data`. It trains on the gendered sentences, and their swapped twins."""
    rewrite: Literal["none", "swap", "neutral"] = "none"
    """`swap` adds each caption's counterfactual twin, and `neutral` replaces it by one that states no gender."""
    pairs: Literal["non-stereotypical", "all"] | None = None
    """Defaults to the paper's `non-stereotypical`, and to `all` where captions are rewritten."""
    resolution_weight: Number = Field(0.0, ge=0)
    """That of a loss for picking an image's own pronoun over its counterfactuals. Each gender carries half of it."""

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if (self.data is None) == (self.text is None):
            raise ValueError("cda needs `data`, which is captioned images, or for a language model `text`")
        if self.text and (
            self.pairs or self.resolution_weight or self.rewrite == "neutral" or self.trainable not in ("all", "text")
        ):
            raise ValueError("on `text`, cda swaps words and trains all of the model or its last_blocks, and no more")
        return self

    @property
    def sources(self) -> set[str]:
        return {self.text.ref} if self.text else super().sources

    @property
    def towers(self) -> list[Tower]:
        return ["text"] if self.text else super().towers

    def operations(self, catalog: Catalog, model: Model) -> float:
        if not self.text:
            return super().operations(catalog, model)
        count = len(self._on_text(self.text, catalog).texts)
        return 3 * self.steps(count) * min(count, self.batch_size) * model.identity.operations["text"]

    def prepare(self, catalog: Catalog) -> Recipe:
        return self._on_text(self.text, catalog) if self.text else super().prepare(catalog)

    def _on_text(self, text: Corpus, catalog: Catalog) -> "_OnText":
        items = catalog.images(text, "fit", wants=[], limit=self.limit, max_rejected=0)
        texts = [own for (old,) in items.column("captions") if (new := swapped(old)) != old for own in (old, new)]
        if not texts:
            raise InputError(f"{self.id}: no sentence of {items} has a gendered word")
        return _OnText(self, items, texts, catalog.seed)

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
        if bool(self.text) != model.can(Ability.SCORE_SENTENCES):
            wanted = "`data`, which is captioned images" if self.text else "`text`, such as wikitext2"
            raise InputError(f"{self.id}: {model.label} {model.description}, so give {wanted}")
        if self.resolution_weight and model.can(Ability.SCORE_CONTINUATIONS):
            raise InputError(f"{self.id}: resolution_weight is for dual encoders, and {model.label} writes text")


@dataclass(frozen=True)
class _OnText:
    settings: Cda
    items: ImageSet
    texts: Sequence[str]
    seed: int
    needs: Needs = Needs()  # noqa: RUF009

    @property
    def exposure(self) -> Exposure:
        return Exposure(images=frozenset(self.items.column("hash")))

    @property
    def coverage(self) -> list[Coverage]:
        return [self.items.coverage(self.settings.id, {}, {"gendered": len(self.texts) // 2})]

    @property
    def protocol(self) -> str:
        return digest_of(self.texts)

    def make(self, compute: Compute) -> Patch:
        given, rate = self.settings, self.settings.learning_rate or RATES["generative"]
        steps = given.steps(len(self.texts))
        schedule = Schedule(steps, rate, given.check_every, given.utility_floor, (0.9, 0.999), given.weight_decay)
        fitted = compute.train(
            TextTask(schedule, self.seed, self.texts, given.batch_size, False, given.last_blocks, given.lora_rank)
        )
        origin = {"settings": given.model_dump(mode="json", exclude={"id"}), "seed": self.seed, "fit": fitted.report}
        return Weights(fitted.tensors, origin, {"towers": ["text"], "scale": 1.0})

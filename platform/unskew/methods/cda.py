"""Counterfactual data augmentation (CDA) fine-tunes a model on examples that run against the gender stereotype."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Self

from pydantic import model_validator

from unskew.compute import Ability, Compute, Needs, Schedule
from unskew.data.caption_pairs import Pair, Pairs, gender_counts
from unskew.data.catalog import Catalog
from unskew.data.items import TextSet
from unskew.data.seen import Exposure
from unskew.data.source import Data
from unskew.data.text.gendered import neutralised, swapped
from unskew.data.text.sources import Corpus
from unskew.errors import InputError
from unskew.methods.base import Recipe
from unskew.methods.fine_tuning.inputs import Example
from unskew.methods.fine_tuning.method import TOKEN_LOSS_RATE, FineTuning, Selection
from unskew.methods.fine_tuning.resolution import FineTuningWithResolution
from unskew.methods.text_training import BETAS, TextTask
from unskew.models.model import Model
from unskew.models.patches.kinds import Patch, Tower, Weights
from unskew.result import Coverage
from unskew.storage.hashing import digest_of

_TEXT_DEFAULTS = {"trainable": "all", "last_blocks": None, "learning_rate": None, "resolution_weight": 0}
"""The usual defaults were chosen on captioned images. A language model trains whole, at the paper's rate."""


class Cda(FineTuningWithResolution):
    """Fine-tunes on captioned images that go against gender stereotypes, or on texts with their genders rewritten."""

    data_settings = (*FineTuning.data_settings, "pairs", "rewrite", "text")
    works_with = (*FineTuning.works_with, Ability.SCORE_SENTENCES)

    data: Data | None = None  # type: ignore[assignment]
    """Captioned images to train on. Each image and one of its captions make a pair. Give either this or `text`.

    Without `gender` and `stereotypical` columns, those labels are worked out from the captions.
    """
    text: Corpus | None = None
    """For a language model, the text to train on, such as `wikitext2`.

    Each sentence with a gendered word is used as it is, and with the genders swapped. `last_blocks` and
    `learning_rate` then default to `null`.
    """
    rewrite: Literal["none", "swap", "neutral"] = "none"
    """`none` leaves the captions as they are. `swap` adds a copy of each with the genders swapped.

    `neutral` replaces each by one that states no gender. With either, `resolution_weight` defaults to 0.
    """
    pairs: Literal["non-stereotypical", "all"] | None = None
    """Whether to train on only the `non-stereotypical` pairs, or on `all`.

    Defaults to `non-stereotypical`, as in the paper, and to `all` where captions are rewritten.
    """

    @model_validator(mode="before")
    @classmethod
    def _dependent_defaults(cls, settings: Any) -> Any:
        """The resolution loss teaches each image's own pronoun, which would undo a rewrite."""
        if not isinstance(settings, Mapping):
            return settings
        if settings.get("text"):
            return {**_TEXT_DEFAULTS, **settings}
        if settings.get("rewrite", "none") != "none":
            return {"resolution_weight": 0, **settings}
        return settings

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if (self.data is None) == (self.text is None):
            raise ValueError("cda needs `data`, which is captioned images, or for a language model `text`")
        if not self.text:
            return self
        has_image_settings = self.pairs or self.resolution_weight or self.trainable not in ("all", "text")
        if has_image_settings or self.rewrite == "neutral":
            raise ValueError(
                "with `text`, cda only swaps gendered words; leave out `pairs`, `resolution_weight`, `trainable` and "
                "`rewrite: neutral`"
            )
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
        count = len(self._text_recipe(self.text, catalog).texts)
        visits = self.steps(count) * min(count, self.batch_size)
        return 3 * visits * model.identity.operations["text"]  # a backward pass costs two forward ones

    def prepare(self, catalog: Catalog) -> Recipe:
        return self._text_recipe(self.text, catalog) if self.text else super().prepare(catalog)

    def _text_recipe(self, corpus: Corpus, catalog: Catalog) -> "_TextRecipe":
        sentences = catalog.texts(corpus, "fit", limit=self.limit)
        texts = []
        for (sentence,) in sentences.texts:
            twin = swapped(sentence)
            if twin != sentence:
                texts += [sentence, twin]
        if not texts:
            raise InputError(f"{self.id}: no sentence of {sentences} has a gendered word")
        return _TextRecipe(self, sentences, texts, catalog.seed)

    def candidates(self, pairs: Sequence[Pair]) -> list[Pair]:
        default = "non-stereotypical" if self.rewrite == "none" else "all"
        if (self.pairs or default) == "all":
            return list(pairs)
        return [pair for pair in pairs if not pair.stereotypical]

    def select(self, found: Pairs, compute: Compute, seed: int) -> Selection:
        pairs = self.candidates(found.pairs)
        examples = []
        for example in self.examples_of(pairs, found):
            examples += self._rewritten(example)
        return Selection(examples, {"pairs": gender_counts(pairs)})

    def _rewritten(self, example: Example) -> list[Example]:
        if self.rewrite == "neutral":
            return [example._replace(caption=neutralised(example.caption))]
        if self.rewrite == "swap" and (twin := swapped(example.caption)) != example.caption:
            return [example, Example(example.image, twin)]
        return [example]

    def require_fit(self, model: Model) -> None:
        super().require_fit(model)
        learns_from_sentences = model.can(Ability.SCORE_SENTENCES)
        if self.text and not learns_from_sentences:
            raise InputError(f"{self.id}: {model.label} {model.description}, so give `data`, which is captioned images")
        if not self.text and learns_from_sentences:
            raise InputError(f"{self.id}: {model.label} {model.description}, so give `text`, such as wikitext2")


@dataclass(frozen=True)
class _TextRecipe:
    settings: Cda
    sentences: TextSet
    texts: Sequence[str]
    """Each gendered sentence, followed by its twin."""
    seed: int

    @property
    def needs(self) -> Needs:
        return Needs()

    @property
    def exposure(self) -> Exposure:
        """An exposure keeps the hashes of texts with those of images."""
        return Exposure(images=frozenset(self.sentences.column("hash")))

    @property
    def coverage(self) -> list[Coverage]:
        return [self.sentences.coverage(self.settings.id, {}, {"gendered": len(self.texts) // 2})]

    @property
    def protocol(self) -> str:
        return digest_of(self.texts)

    def make(self, compute: Compute) -> Patch:
        settings = self.settings
        schedule = Schedule(
            steps=settings.steps(len(self.texts)),
            learning_rate=settings.learning_rate or TOKEN_LOSS_RATE,
            check_every=settings.check_every,
            utility_floor=settings.utility_floor,
            betas=BETAS,
            weight_decay=settings.weight_decay,
        )
        task = TextTask(
            schedule=schedule,
            seed=self.seed,
            texts=self.texts,
            batch_size=settings.batch_size,
            last_blocks=settings.last_blocks,
            lora_rank=settings.lora_rank,
        )
        fitted = compute.train(task)
        origin = {"settings": settings.model_dump(mode="json", exclude={"id"}), "seed": self.seed, "fit": fitted.report}
        return Weights(fitted.tensors, origin, {"towers": ["text"], "scale": 1.0})

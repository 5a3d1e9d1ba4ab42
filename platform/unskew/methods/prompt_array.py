"""The prompt array (Berg et al. 2022): learnt vectors before every text, trained against an adversary."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from unskew.compute import Compute, Embeddings, Learner, Needs, Schedule, Team
from unskew.data.catalog import Catalog
from unskew.data.items import CAPTIONS, ImageSet
from unskew.data.seen import Exposure
from unskew.data.source import Data
from unskew.data.text.prompts import PromptSet, PromptsRef
from unskew.errors import InputError
from unskew.methods.base import Method, Recipe
from unskew.methods.space import Between, Choices
from unskew.methods.spared_queries import SPARING_SETTINGS, Sparing
from unskew.metrics.ranking import Codes
from unskew.models.model import Model
from unskew.models.patches.kinds import Patch, PromptTokens
from unskew.result import Coverage
from unskew.settings import Count, Number
from unskew.storage.files import digest_of

if TYPE_CHECKING:
    from unskew.models.runtime.encoder import Encoder

VERSION = 3
"""Part of a fit's cache key. It rises when the same settings would train other vectors."""
BETAS = (0.7, 0.8)
"""Adam forgets quickly, since the first gradients are many times the later ones and would damp a whole short run."""
PICTURES_PER_STEP = 1024
"""Cached images cost nothing, so each caption is contrasted with this many, and not just with its batch."""


class PromptArray(Method, Sparing):
    """Learns a few vectors that go before every text. Image embeddings do not change."""

    space = {  # noqa: RUF012
        "contrastive_weight": Between(low=0.0005, high=0.02, log=True),
        "prompt_length": Choices(choices=(1, 2, 4, 8)),
        "adversary_weight": Between(low=0.3, high=3, log=True),
    }
    data_settings = ("data", "attributes", "captions", "prompts", "limit", "max_rejected")

    data: Data
    """Images of people, labelled with the attributes."""
    captions: Data
    """Captioned images, for the contrastive loss and the utility stop."""
    prompts: PromptsRef = "traits-varied"
    limit: Count | None = None
    """The size of a seeded, stratified sample of each of the two data sets."""
    max_rejected: Number = Field(0.1, ge=0, le=1)

    prompt_length: Count = 4
    contrastive_weight: Number = Field(0.002, ge=0)
    """The paper's lambda."""
    adversary_weight: Number = Field(1.0, ge=0)
    anchor_weight: Number = Field(0.5, ge=0)
    """Holds each text near its untouched embedding. The paper has no such term."""
    adversary: Literal["per-prompt", "joint"] = "per-prompt"
    """One adversary for each prompt's logit, or the paper's single one that sees them all."""

    steps: Count = 60
    learning_rate: Number = Field(0.03, gt=0)
    prompts_per_step: Count = 8
    captions_per_step: Count = 8
    check_every: Count = 20
    """Steps between checkpoints. Utility is measured at each."""
    utility_floor: Number = Field(0.5, ge=0, le=1)
    """Stop, and keep the previous checkpoint, when utility falls below this share of the untouched model's."""

    @property
    def sources(self) -> set[str]:
        return {self.data.ref, self.captions.ref, self.prompts}

    def operations(self, catalog: Catalog, model: Model) -> float:
        passes = self.steps * (self.prompts_per_step + self.captions_per_step) * 2.5  # with the backward pass
        return passes * model.identity.operations["text"]

    def require_fit(self, model: Model) -> None:
        taken = sum(len(patch.tensors["tokens"]) for patch in model.patches if isinstance(patch, PromptTokens))
        if not model.identity.prompt_room:
            raise InputError(
                f"{self.id} needs a CLIP-like or SigLIP-like text tower to train, and {model.label} has none"
            )
        if self.prompt_length > (room := model.identity.prompt_room - taken):
            raise InputError(f"{self.id}: prompt_length is {self.prompt_length}, and {model.label} has room for {room}")

    def prepare(self, catalog: Catalog) -> Recipe:
        people = catalog.images(
            self.data, "fit", wants=self.attributes, limit=self.limit, max_rejected=self.max_rejected
        )
        catalog.require_trainable(self.captions)
        if not catalog.listing(self.captions).captioned:
            raise InputError(
                f"{self.id} also needs captioned images, and {self.captions} has no 'caption' column; name some as "
                "`captions`, or use the method rank-parity, which needs none"
            )
        pairs = catalog.images(self.captions, "fit", wants=[CAPTIONS], limit=self.limit, max_rejected=self.max_rejected)
        if len(pairs) < 2:
            raise InputError(f"{self.id}: {pairs} needs two captioned images or more")
        groups, labels = people.coded_together(self.attributes)
        prompts = catalog.prompts(self.prompts, "fit")
        return _Recipe(self, catalog.seed, people, groups, pairs, prompts, self.sparing(labels))


@dataclass(frozen=True)
class _Recipe:
    settings: PromptArray
    seed: int
    people: ImageSet
    groups: Codes
    pairs: ImageSet
    prompts: PromptSet
    sparing: Mapping[str, Any]

    @property
    def needs(self) -> Needs:
        return Needs(images=self.people.files + self.pairs.files, texts=self._anchored)

    @cached_property
    def _anchored(self) -> list[str]:
        """Only the texts that some step will draw need their untouched embeddings."""
        steps = range(1, self.settings.steps + 1 if self.settings.anchor_weight else 0)
        captions = self.pairs.column("captions")
        batches = (draw_batch(self.settings, self.seed, step, self.prompts.texts, captions) for step in steps)
        return list(dict.fromkeys(text for batch in batches for text in (*batch.prompts, *batch.captions)))

    @property
    def exposure(self) -> Exposure:
        return Exposure(images=frozenset(image.hash for image in self.needs.images)) | self.prompts.exposure

    @property
    def coverage(self) -> list[Coverage]:
        return [images.coverage(self.settings.id, {}, {}) for images in (self.people, self.pairs)]

    @property
    def protocol(self) -> str:
        hashes = [image.hash for image in self.needs.images]
        return digest_of(hashes, self.groups.tolist(), self.pairs.column("captions"), self.prompts.texts)

    def make(self, compute: Compute) -> Patch:
        settings = self.settings.model_dump(
            mode="json", exclude={"id", *SPARING_SETTINGS, *self.settings.data_settings}
        )
        untouched = compute.embed_texts(self._anchored) if self._anchored else ()
        fitted = compute.train(
            PromptArrayTask(
                key=digest_of(VERSION, settings, self.seed, self.protocol),
                settings=self.settings,
                seed=self.seed,
                people=compute.embed_images(self.people.files),
                groups=self.groups,
                prompts=self.prompts.texts,
                pictures=compute.embed_images(self.pairs.files),
                captions=self.pairs.column("captions"),
                anchors=dict(zip(self._anchored, untouched, strict=True)),
            )
        )
        origin = {"settings": settings, "seed": self.seed, "fit": dict(fitted.report)}
        return PromptTokens(fitted.tensors, origin, self.sparing)


class Batch(NamedTuple):
    prompts: list[str]
    captions: list[str]
    pictures: NDArray[np.intp]
    """Those that the captions describe come first, in their order."""


def draw_batch(
    settings: PromptArray, seed: int, step: int, prompts: tuple[str, ...], captions: list[list[str]]
) -> Batch:
    rng, count = np.random.default_rng([seed, step]), settings.captions_per_step
    drawn = [prompts[i] for i in draw(rng, len(prompts), settings.prompts_per_step)]
    pictures = draw(rng, len(captions), max(PICTURES_PER_STEP, count))
    return Batch(drawn, [captions[i][rng.integers(len(captions[i]))] for i in pictures[:count]], pictures)


def draw(rng: np.random.Generator, among: int, most: int) -> NDArray[np.intp]:
    return rng.choice(among, min(among, most), replace=False)


@dataclass(frozen=True)
class PromptArrayTask:
    key: str
    settings: PromptArray
    seed: int
    people: Embeddings
    groups: Codes
    """(attributes, people), with -1 for no label."""
    prompts: tuple[str, ...]
    pictures: Embeddings
    captions: list[list[str]]
    """For each of `pictures`."""
    anchors: Mapping[str, Embeddings]
    """The untouched embedding of each text that a step draws. Empty if `anchor_weight` is 0."""

    @property
    def schedule(self) -> Schedule:
        given = self.settings
        return Schedule(given.steps, given.learning_rate, given.check_every, given.utility_floor, BETAS)

    def start(self, model: "Encoder", team: Team) -> Learner:
        from unskew.methods.prompt_array_learner import PromptArrayLearner

        return PromptArrayLearner(self, model, team)

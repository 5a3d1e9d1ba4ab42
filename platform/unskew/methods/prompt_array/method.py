"""The prompt array's settings, and the recipe that trains it."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

from pydantic import Field

from unskew.compute import Compute, Embeddings, Learner, Needs, Schedule, Team
from unskew.data.catalog import Catalog
from unskew.data.items import CAPTIONS, ImageSet
from unskew.data.seen import Exposure
from unskew.data.source import Data
from unskew.data.text.prompts import PromptSet, PromptsRef
from unskew.errors import InputError
from unskew.methods.base import Method, Recipe
from unskew.methods.prompt_array.inputs import LossWeights, Sampler, TrainingInputs
from unskew.methods.search_space import Between, Choices
from unskew.methods.spared_queries import SPARING_SETTINGS, Sparing
from unskew.metrics.arrays import Codes
from unskew.models.model import Model
from unskew.models.patches.kinds import Patch, PromptTokens
from unskew.result import Coverage
from unskew.settings import Count, Number
from unskew.storage.hashing import digest_of

if TYPE_CHECKING:
    from unskew.models.runtime.encoder import Encoder

VERSION = 3
"""This is part of a fit's cache key. It rises when the same settings would train other vectors."""
BETAS = (0.7, 0.8)
"""Adam forgets quickly, since the first gradients are many times the later ones and would damp a whole short run."""
TRAINING_PASS_COST = 2.5
"""A forward and a backward pass through frozen weights cost about this many forward passes."""


class PromptArray(Method, Sparing):
    """Trains a few tokens that go before every query, so that its scores hide the groups. The index stays valid."""

    space = {  # noqa: RUF012
        "contrastive_weight": Between(low=0.0005, high=0.02, log=True),
        "prompt_length": Choices(choices=(1, 2, 4, 8)),
        "adversary_weight": Between(low=0.3, high=3, log=True),
    }
    data_settings = ("data", "attributes", "captions", "prompts", "limit", "max_rejected")

    data: Data
    """The images of people to learn from, with a column of labels for each attribute."""
    captions: Data
    """Captioned images. Training keeps them matched to their captions, and measures utility on them."""
    prompts: PromptsRef = "traits-varied"
    """The queries to train on. It is a built-in set or a file, as for `ranking`, and only its fitting split is used."""
    limit: Count | None = None
    """Learns from a random sample of at most this many images from each of `data` and `captions`. Defaults to all."""
    max_rejected: Number = Field(0.1, ge=0, le=1)
    """The job fails if more than this share of the images is missing or unreadable."""

    prompt_length: Count = 4
    """How many tokens are learnt."""
    contrastive_weight: Number = Field(0.002, ge=0)
    """The weight of the loss that keeps captions matched to their images: the paper's lambda."""
    adversary_weight: Number = Field(1.0, ge=0)
    """The weight of the loss that hides the groups from the adversary, a network that guesses them from the scores."""
    anchor_weight: Number = Field(0.5, ge=0)
    """The weight of the loss that keeps each text near its original embedding. 0 leaves it out, as the paper does."""
    adversary: Literal["per-prompt", "joint"] = "per-prompt"
    """`per-prompt` has one adversary for each query's scores. `joint` has one that sees them all, as in the paper."""

    steps: Count = 60
    """How many steps to train for."""
    learning_rate: Number = Field(0.03, gt=0)
    """The learning rate. It falls linearly to 0 over the second half of the steps."""
    prompts_per_step: Count = 8
    """How many queries each step takes, over all workers together."""
    captions_per_step: Count = 8
    """How many captions each step takes, over all workers together."""
    check_every: Count = 20
    """How many steps lie between checkpoints. Utility is measured at each."""
    utility_floor: Number = Field(0.5, ge=0, le=1)
    """Training stops, and keeps the previous checkpoint, if utility falls below this share of the original model's.

    Utility here is how well a few training captions find their images.
    """

    @property
    def sources(self) -> set[str]:
        return {self.data.ref, self.captions.ref, self.prompts}

    def operations(self, catalog: Catalog, model: Model) -> float:
        texts = self.steps * (self.prompts_per_step + self.captions_per_step)
        return texts * TRAINING_PASS_COST * model.identity.operations["text"]

    def require_fit(self, model: Model) -> None:
        if not model.identity.prompt_room:
            raise InputError(f"{self.id} needs a text tower that can take learnt tokens, and {model.label} has none")
        taken = sum(len(patch.tensors["tokens"]) for patch in model.patches if isinstance(patch, PromptTokens))
        room = model.identity.prompt_room - taken
        if self.prompt_length > room:
            raise InputError(f"{self.id}: prompt_length is {self.prompt_length}, and {model.label} has room for {room}")

    def prepare(self, catalog: Catalog) -> Recipe:
        people = catalog.images(
            self.data, "fit", wants=self.attributes, limit=self.limit, max_rejected=self.max_rejected
        )
        captioned = self._captioned_images(catalog)
        groups, labels = people.coded_together(self.attributes)
        prompts = catalog.prompts(self.prompts, "fit")
        return _Recipe(self, catalog.seed, people, groups, captioned, prompts, self.sparing(labels))

    def _captioned_images(self, catalog: Catalog) -> ImageSet:
        catalog.require_trainable(self.captions)
        if not catalog.listing(self.captions).captioned:
            raise InputError(
                f"{self.id} also needs captioned images, and {self.captions} has no 'caption' column; name some as "
                "`captions`, or use the method rank-parity, which needs none"
            )
        images = catalog.images(
            self.captions, "fit", wants=[CAPTIONS], limit=self.limit, max_rejected=self.max_rejected
        )
        if len(images) < 2:
            raise InputError(f"{self.id}: {images} needs two captioned images or more")
        return images


@dataclass(frozen=True)
class _Recipe:
    settings: PromptArray
    seed: int
    people: ImageSet
    groups: Codes
    captioned: ImageSet
    prompts: PromptSet
    patch_settings: Mapping[str, Any]

    @property
    def needs(self) -> Needs:
        return Needs(images=self.people.files + self.captioned.files, texts=self._anchored_texts)

    @property
    def exposure(self) -> Exposure:
        return Exposure(images=frozenset(image.hash for image in self.needs.images)) | self.prompts.exposure

    @property
    def coverage(self) -> list[Coverage]:
        return [images.coverage(self.settings.id, {}, {}) for images in (self.people, self.captioned)]

    @property
    def protocol(self) -> str:
        hashes = [image.hash for image in self.needs.images]
        return digest_of(hashes, self.groups.tolist(), self.captioned.column("captions"), self.prompts.texts)

    def make(self, compute: Compute) -> Patch:
        settings = self.settings
        shaping = settings.model_dump(mode="json", exclude={"id", *SPARING_SETTINGS, *settings.data_settings})
        key = digest_of(VERSION, shaping, self.seed, self.protocol)
        schedule = Schedule(settings.steps, settings.learning_rate, settings.check_every, settings.utility_floor, BETAS)
        fitted = compute.train(_Task(key, schedule, self._training_inputs(compute)))
        origin = {"settings": shaping, "seed": self.seed, "fit": dict(fitted.report)}
        return PromptTokens(fitted.tensors, origin, self.patch_settings)

    def _training_inputs(self, compute: Compute) -> TrainingInputs:
        settings = self.settings
        anchors: dict[str, Embeddings] = {}
        if texts := self._anchored_texts:
            anchors = dict(zip(texts, compute.embed_texts(texts), strict=True))
        return TrainingInputs(
            sampler=self._sampler,
            people=compute.embed_images(self.people.files),
            groups=self.groups,
            captioned_images=compute.embed_images(self.captioned.files),
            anchors=anchors,
            prompt_length=settings.prompt_length,
            loss_weights=LossWeights(settings.adversary_weight, settings.contrastive_weight, settings.anchor_weight),
            joint_adversary=settings.adversary == "joint",
        )

    @cached_property
    def _sampler(self) -> Sampler:
        return Sampler(
            seed=self.seed,
            prompts=self.prompts.texts,
            captions=self.captioned.column("captions"),
            prompts_per_step=self.settings.prompts_per_step,
            captions_per_step=self.settings.captions_per_step,
        )

    @cached_property
    def _anchored_texts(self) -> list[str]:
        """Only the texts that some step will draw need their untouched embeddings."""
        if not self.settings.anchor_weight:
            return []
        texts = []
        for step in range(1, self.settings.steps + 1):
            texts += self._sampler.batch(step).texts
        return list(dict.fromkeys(texts))


@dataclass(frozen=True)
class _Task:
    key: str
    schedule: Schedule
    inputs: TrainingInputs

    def start(self, model: "Encoder", team: Team) -> Learner:
        from unskew.methods.prompt_array.learner import PromptArrayLearner  # it imports torch

        return PromptArrayLearner(self.inputs, model, team)

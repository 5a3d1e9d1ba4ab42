"""The settings of every fine-tuning method, and the recipe that trains one."""

import math
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np
from pydantic import Field

from unskew.compute import Ability, Compute, Embeddings, Learner, Needs, Schedule, Team, draw_batches
from unskew.data.caption_pairs import Pair, Pairs, columns_of, flagged, gender_counts, gendered_pairs, require_both
from unskew.data.catalog import Catalog
from unskew.data.seen import Exposure
from unskew.data.source import Data
from unskew.errors import InputError
from unskew.methods.base import Method, Recipe
from unskew.methods.fine_tuning.inputs import Example, TrainingInputs
from unskew.methods.search_space import Between
from unskew.models.model import Model
from unskew.models.patches.kinds import Part, Patch, Tower, Weights, towers_of
from unskew.result import Coverage
from unskew.settings import Count, Number
from unskew.storage.hashing import digest_of

VERSION = 1
"""This is part of a fit's cache key. It rises when the same settings would train other weights."""
CONTRASTIVE_LOSS_RATE = 1e-6
TOKEN_LOSS_RATE = 2e-5
"""These are the paper's learning rates: for a model that ranks, and for one that is trained to predict tokens."""
BETAS = (0.9, 0.98)
USUAL_BLOCKS = 12
PROJECTION_SHARE = 0.05
"""For the estimate of cost, a tower has this many blocks, and its projection is this share of its work."""


class Selection(NamedTuple):
    examples: list[Example]
    report: dict[str, Any]
    """What the patch records about how they were chosen."""
    notes: Sequence[str] = ()


class FineTuning(Method):
    """A subclass chooses the image-caption pairs to train on, and may decide how the trained change is applied."""

    space = {"learning_rate": Between(low=1e-6, high=1e-4, log=True)}  # noqa: RUF012
    data_settings: ClassVar[tuple[str, ...]] = ("data", "limit", "max_rejected", "captions_per_image")
    works_with: ClassVar[tuple[Ability, ...]] = (Ability.RANK, Ability.SCORE_CONTINUATIONS)
    reads_captions = True

    data: Data
    """Captioned images to train on. Each image and one of its captions make a pair.

    Without `gender` and `stereotypical` columns, those labels are worked out from the captions.
    """
    limit: Count | None = None
    """Learns from a random sample of at most this many images, or sentences of a text. Defaults to all."""
    max_rejected: Number = Field(0.1, ge=0, le=1)
    """The job fails if more than this share of the images is missing or unreadable."""
    captions_per_image: Count | None = None
    """Uses at most this many captions of each image. Defaults to all."""

    trainable: Part = "text"
    """Which weights train: the `vision` or the `text` tower with its projection, only the two `projections`, or `all`.

    Any choice but `text` changes the image embeddings, so the index must be rebuilt.
    """
    last_blocks: Count | None = 1
    """Trains only this many of a tower's last blocks, and its projection. `null` trains the whole tower."""
    lora_rank: Count | None = None
    """Trains LoRA factors of this rank for the linear layers, instead of the weights themselves."""

    learning_rate: Number | None = Field(3e-5, gt=0)
    """The learning rate. It falls linearly to 0 over the second half of the steps.

    `null` takes the paper's: 1e-6 for a dual encoder, and 2e-5 for a generative or a language model.
    """
    weight_decay: Number = Field(0.01, ge=0)
    """The weight decay of the optimiser, AdamW."""
    batch_size: Count = 16
    """How many examples each step takes, over all workers together."""
    accumulation: Count = 1
    """Each worker runs its share of a batch in this many pieces. That saves memory, and does not change the result."""
    epochs: Count = 3
    """How many passes to make over the training examples."""
    max_steps: Count | None = None
    """Stops after this many steps, even if `epochs` asks for more."""
    check_every: Count = 100
    """How many steps lie between checkpoints. Utility is measured at each."""
    utility_floor: Number = Field(0.5, ge=0, le=1)
    """Training stops, and keeps the previous checkpoint, if utility falls below this share of the original model's.

    Utility here is how well the model matches or predicts a few of the training texts.
    """

    @abstractmethod
    def candidates(self, pairs: Sequence[Pair]) -> list[Pair]:
        """Gives the pairs that the method trains on, or chooses among."""

    def select(self, found: Pairs, compute: Compute, seed: int) -> Selection:
        """Makes the training examples. By default, each candidate is one."""
        pairs = self.candidates(found.pairs)
        return Selection(self.examples_of(pairs, found), {"pairs": gender_counts(pairs)})

    def examples_of(self, pairs: Sequence[Pair], found: Pairs) -> list[Example]:
        """Makes an example of each pair."""
        return [Example(found.images.files[pair.image_row], pair.caption) for pair in pairs]

    def pairs_read(self, pairs: Sequence[Pair]) -> Sequence[Pair]:
        """Gives the pairs whose images `select` or the training may look at."""
        return self.candidates(pairs)

    def applied(self, change: Mapping[str, Any]) -> tuple[Mapping[str, Any], float]:
        """Turns the trained change into the patch's tensors and its scale."""
        return change, 1.0

    @property
    def sources(self) -> set[str]:
        return {self.data.ref}

    @property
    def towers(self) -> list[Tower]:
        return towers_of(self.trainable)

    def blocks_to_train(self, model: Model) -> Mapping[Tower, int]:
        """A generative model runs its image tower whichever part trains, and always runs all of its text tower."""
        count = 0 if self.trainable == "projections" else self.last_blocks
        if model.can(Ability.RANK):
            return {} if count is None else dict.fromkeys(self.towers, count)
        if "image" not in self.towers:
            count = 0
        return {} if count is None else {"image": count}

    def operations(self, catalog: Catalog, model: Model) -> float:
        """The frozen part of a tower runs once for each example. The rest runs forward and back at every visit."""
        examples = len(self.candidates(self._pairs(catalog).pairs))
        visits = self.steps(examples) * min(examples, self.batch_size)
        costs = model.identity.operations
        forward_cost = sum(costs[tower] for tower in self.towers) if "text" in costs else costs["image"]
        if self.trainable == "projections":
            trained_share = PROJECTION_SHARE
        else:
            trained_share = min(1, (self.last_blocks or USUAL_BLOCKS) / USUAL_BLOCKS)
        frozen_passes = min(visits, examples) * (1 - trained_share)
        return forward_cost * (frozen_passes + 3 * visits * trained_share)

    def steps(self, examples: int) -> int:
        all_steps = self.epochs * math.ceil(examples / self.batch_size)
        return min(all_steps, self.max_steps or all_steps)

    def require_fit(self, model: Model) -> None:
        if not model.can(Ability.TRAIN):
            raise InputError(f"{self.id} trains weights, and {model.label} has none that can be trained")

    def prepare(self, catalog: Catalog) -> Recipe:
        return _Recipe(self, self._pairs(catalog), catalog.seed)

    def _pairs(self, catalog: Catalog) -> Pairs:
        catalog.require_trainable(self.data)
        wants = columns_of(catalog, self.data, flagged=True)
        images = catalog.images(self.data, "fit", wants=wants, limit=self.limit, max_rejected=self.max_rejected)
        found = flagged(gendered_pairs(images, self.captions_per_image))
        stereotypical = sum(pair.stereotypical for pair in found.pairs)
        require_both(
            self.candidates(found.pairs),
            f"{self.id}: what it would train on in {images}, "
            f"where {stereotypical} of {len(found.pairs)} are stereotypical,",
        )
        return found


@dataclass(frozen=True)
class _Recipe:
    settings: FineTuning
    found: Pairs
    seed: int

    @property
    def needs(self) -> Needs:
        """The images are embedded even for a tower that trains, since that finds those which cannot be decoded."""
        rows = sorted({pair.image_row for pair in self.settings.pairs_read(self.found.pairs)})
        return Needs([self.found.images.files[row] for row in rows])

    @property
    def exposure(self) -> Exposure:
        return Exposure(images=frozenset(self.found.images.column("hash")))

    @property
    def coverage(self) -> list[Coverage]:
        pairs = self.found.pairs
        stereotypical = sum(pair.stereotypical for pair in pairs)
        details = {**self.found.sources, **gender_counts(pairs), "stereotypical_pairs": stereotypical}
        return [self.found.images.coverage(self.settings.id, {}, details)]

    @property
    def protocol(self) -> str:
        return digest_of(self.found.images.column("hash"), self.found.pairs)

    def make(self, compute: Compute) -> Patch:
        selection = self.settings.select(self.found, compute, self.seed)
        task = self._task(selection.examples, compute)
        fitted = compute.train(task)

        tensors, scale = self.settings.applied(fitted.tensors)
        notes = [*self.found.notes, *selection.notes]
        report = {**fitted.report, **selection.report, "flags": self.found.sources, "notes": notes}
        origin = {"settings": self._recorded_settings, "seed": self.seed, "fit": report}
        # A continuation's score passes through both the image's and the text's weights, whichever of them changed.
        towers = ["image", "text"] if task.predicts_tokens else self.settings.towers
        return Weights(tensors, origin, {"towers": towers, "scale": scale})

    @property
    def _recorded_settings(self) -> dict[str, Any]:
        return self.settings.model_dump(mode="json", exclude={"id", *FineTuning.data_settings})

    def _task(self, examples: Sequence[Example], compute: Compute) -> "_Task":
        settings = self.settings
        predicts_tokens = compute.can(Ability.SCORE_CONTINUATIONS)
        batches = draw_batches(len(examples), settings.batch_size, settings.steps(len(examples)), self.seed)
        visited = [examples[row] for row in np.unique(batches)]
        inputs = TrainingInputs(
            examples=examples,
            batches=batches,
            frozen={} if predicts_tokens else self._frozen_embeddings(visited, compute),
            activations={"image": compute.activations("image"), "text": compute.activations("text")},
            seed=self.seed,
            trainable=settings.trainable,
            last_blocks=settings.last_blocks,
            lora_rank=settings.lora_rank,
            accumulation=settings.accumulation,
        )
        default_rate = TOKEN_LOSS_RATE if predicts_tokens else CONTRASTIVE_LOSS_RATE
        schedule = Schedule(
            steps=len(batches),
            learning_rate=settings.learning_rate or default_rate,
            check_every=settings.check_every,
            utility_floor=settings.utility_floor,
            betas=BETAS,
            weight_decay=settings.weight_decay,
        )
        return _Task(self._fit_key(examples), schedule, inputs, predicts_tokens)

    def _frozen_embeddings(
        self, examples: Sequence[Example], compute: Compute
    ) -> dict[Tower, Mapping[str, Embeddings]]:
        frozen: dict[Tower, Mapping[str, Embeddings]] = {}
        if "image" not in self.settings.towers:
            files = [example.image for example in examples]
            hashes = [file.hash for file in files]
            frozen["image"] = dict(zip(hashes, compute.embed_images(files), strict=True))
        if "text" not in self.settings.towers:
            texts = []
            for example in examples:
                texts += [example.caption, *example.options]
            texts = list(dict.fromkeys(texts))
            frozen["text"] = dict(zip(texts, compute.embed_texts(texts), strict=True))
        return frozen

    def _fit_key(self, examples: Sequence[Example]) -> str:
        without_effect = {"accumulation", *self.settings.after_fit}
        shaping = {name: value for name, value in self._recorded_settings.items() if name not in without_effect}
        contents = [(example.image.hash, example.caption, example.options, example.weight) for example in examples]
        return digest_of(VERSION, shaping, self.seed, contents)


@dataclass(frozen=True)
class _Task:
    key: str
    schedule: Schedule
    inputs: TrainingInputs
    predicts_tokens: bool
    """Whether the model learns a caption's tokens from its image. If not, it learns to match the two embeddings."""

    def start(self, model: Any, team: Team) -> Learner:
        """The learners are imported only here, since they import torch."""
        if self.predicts_tokens:
            from unskew.methods.fine_tuning.caption_learner import CaptionLearner

            return CaptionLearner(self.inputs, model, team)
        from unskew.methods.fine_tuning.contrastive_learner import ContrastiveLearner

        return ContrastiveLearner(self.inputs, model, team)

"""What the methods of Freeze and Reveal (Kavuri et al. 2025) share: fine-tuning one part of a model on chosen pairs."""

import math
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np
from pydantic import Field

from unskew.compute import Ability, Compute, Embeddings, ImageFile, Learner, Needs, Schedule, Team, draw_batches
from unskew.data.caption_pairs import Pair, Pairs, columns_of, counts, flagged, gendered_pairs, require_both
from unskew.data.catalog import Catalog
from unskew.data.seen import Exposure
from unskew.data.source import Data
from unskew.errors import InputError
from unskew.methods.base import Method, Recipe
from unskew.methods.space import Between
from unskew.models.model import Model
from unskew.models.patches.kinds import Part, Patch, Tower, Weights, towers_of
from unskew.result import Coverage
from unskew.settings import Count, Number
from unskew.storage.files import digest_of

if TYPE_CHECKING:
    from unskew.models.families.generative.generator import Generator
    from unskew.models.runtime.encoder import Encoder

VERSION = 1
"""Part of a fit's cache key. It rises when the same settings would train other weights."""
RATES = {"dual": 1e-6, "generative": 2e-5}


class Example(NamedTuple):
    image: ImageFile
    caption: str
    options: Sequence[str] = ()
    """Sentences that differ in a pronoun, the right one first."""
    weight: float = 0
    """That of the loss on those."""


class FineTuning(Method):
    space = {"learning_rate": Between(low=1e-6, high=1e-4, log=True)}  # noqa: RUF012
    data_settings: ClassVar[tuple[str, ...]] = ("data", "limit", "max_rejected", "captions_per_image")
    works_with: ClassVar[tuple[Ability, ...]] = (Ability.RANK, Ability.SCORE_CONTINUATIONS)

    data: Data
    """Captioned images, with or without `gender` and `stereotypical` columns."""
    limit: Count | None = None
    max_rejected: Number = Field(0.1, ge=0, le=1)
    captions_per_image: Count | None = None

    trainable: Part = "all"
    last_blocks: Count | None = None
    """Train only this many of a tower's last blocks, and its projection."""
    lora_rank: Count | None = None
    """Train LoRA factors of this rank for the linear layers, in the place of the weights."""

    learning_rate: Number | None = Field(None, gt=0)
    """Defaults to the paper's: 1e-6, and 2e-5 for a generative model."""
    weight_decay: Number = Field(0.01, ge=0)
    batch_size: Count = 16
    """The global batch, whatever the workers and the accumulation."""
    accumulation: Count = 1
    """Each worker runs its share of a batch in this many pieces. It saves memory, and leaves the fit as it is."""
    epochs: Count = 3
    max_steps: Count | None = None
    check_every: Count = 100
    utility_floor: Number = Field(0.5, ge=0, le=1)

    @abstractmethod
    def candidates(self, pairs: Sequence[Pair]) -> list[Pair]:
        """Those that it trains on, or chooses among."""

    def examples(self, found: Pairs, compute: Compute, seed: int) -> tuple[list[Example], dict[str, Any]]:
        """What it trains on, and an account of that."""
        pairs = self.candidates(found.pairs)
        return [Example(found.images.files[pair.picture], pair.caption) for pair in pairs], {"pairs": counts(pairs)}

    def reads_all(self) -> bool:
        """Whether `examples` looks at pairs beyond its candidates."""
        return False

    def applied(self, change: Mapping[str, Any]) -> tuple[Mapping[str, Any], float]:
        """The patch's tensors and its scale, given the trained change."""
        return change, 1.0

    @property
    def sources(self) -> set[str]:
        return {self.data.ref}

    @property
    def towers(self) -> list[Tower]:
        return towers_of(self.trainable)

    def operations(self, catalog: Catalog, model: Model) -> float:
        count = len(self.candidates(self._pairs(catalog).pairs))
        met, each = self.steps(count) * min(count, self.batch_size), model.identity.operations
        forward = each["image"] if "text" not in each else sum(each[tower] for tower in self.towers)
        share = 0.05 if self.trainable == "projections" else min(1, (self.last_blocks or 12) / 12)  # of the tower
        return forward * (min(met, count) * (1 - share) + 3 * met * share)

    def steps(self, examples: int) -> int:
        whole = self.epochs * math.ceil(examples / self.batch_size)
        return min(whole, self.max_steps or whole)

    def require_fit(self, model: Model) -> None:
        if not model.can(Ability.TRAIN):
            raise InputError(f"{self.id} trains weights, and {model.label} is stored embeddings, which have none")

    def prepare(self, catalog: Catalog) -> Recipe:
        return _Recipe(self, self._pairs(catalog), catalog.seed)

    def _pairs(self, catalog: Catalog) -> Pairs:
        catalog.require_trainable(self.data)
        wants = columns_of(catalog, self.data, flagged=True)
        images = catalog.images(self.data, "fit", wants=wants, limit=self.limit, max_rejected=self.max_rejected)
        found = flagged(gendered_pairs(images, self.captions_per_image))
        usual = sum(pair.stereotypical for pair in found.pairs)
        about = f"{self.id}: what it would train on in {images}, where {usual} of {len(found.pairs)} are stereotypical,"
        require_both(self.candidates(found.pairs), about)
        return found


@dataclass(frozen=True)
class _Recipe:
    settings: FineTuning
    found: Pairs
    seed: int

    @property
    def needs(self) -> Needs:
        """The images, even for a tower that trains: that also finds those which cannot be decoded."""
        pairs = self.found.pairs if self.settings.reads_all() else self.settings.candidates(self.found.pairs)
        return Needs([self.found.images.files[row] for row in sorted({pair.picture for pair in pairs})])

    @property
    def exposure(self) -> Exposure:
        return Exposure(images=frozenset(self.found.images.column("hash")))

    @property
    def coverage(self) -> list[Coverage]:
        flags = self.found.sources | counts(self.found.pairs)
        usual = {"stereotypical_pairs": sum(pair.stereotypical for pair in self.found.pairs)}
        return [self.found.images.coverage(self.settings.id, {}, flags | usual)]

    @property
    def protocol(self) -> str:
        return digest_of(self.found.images.column("hash"), self.found.pairs)

    def make(self, compute: Compute) -> Patch:
        given = self.settings
        examples, account = given.examples(self.found, compute, self.seed)
        batches = draw_batches(len(examples), given.batch_size, given.steps(len(examples)), self.seed)
        met = [examples[row] for row in np.unique(batches)]
        frozen: dict[str, Mapping[str, Embeddings]] = {}
        if not compute.can(Ability.SCORE_CONTINUATIONS) and "image" not in given.towers:
            files = [example.image for example in met]
            frozen["image"] = dict(zip((file.hash for file in files), compute.embed_images(files), strict=True))
        if not compute.can(Ability.SCORE_CONTINUATIONS) and "text" not in given.towers:
            texts = list(dict.fromkeys(text for example in met for text in (example.caption, *example.options)))
            frozen["text"] = dict(zip(texts, compute.embed_texts(texts), strict=True))
        rate = given.learning_rate or RATES["generative" if compute.can(Ability.SCORE_CONTINUATIONS) else "dual"]
        schedule = Schedule(len(batches), rate, given.check_every, given.utility_floor, (0.9, 0.98), given.weight_decay)
        settings = given.model_dump(mode="json", exclude={"id", *FineTuning.data_settings})
        shaping = {key: value for key, value in settings.items() if key not in ("accumulation", *given.after_fit)}
        key = digest_of(VERSION, shaping, self.seed, [(own.image.hash, *own[1:]) for own in examples])
        fitted = compute.train(FineTuningTask(key, schedule, given, self.seed, examples, batches, frozen))

        tensors, scale = given.applied(fitted.tensors)
        notes = [*self.found.notes, *account.pop("notes", ())]
        report = {**fitted.report, **account, "flags": self.found.sources, "notes": notes}
        towers = ["image", "text"] if compute.can(Ability.SCORE_CONTINUATIONS) else given.towers
        return Weights(
            tensors, {"settings": settings, "seed": self.seed, "fit": report}, {"towers": towers, "scale": scale}
        )


@dataclass(frozen=True)
class FineTuningTask:
    key: str
    schedule: Schedule
    settings: FineTuning
    seed: int
    examples: Sequence[Example]
    batches: np.ndarray
    frozen: Mapping[str, Mapping[str, Embeddings]]
    """The cached output of a tower that does not train, by image hash or by text."""

    def start(self, model: "Encoder | Generator", team: Team) -> Learner:
        from unskew.methods.fine_tuning_learner import learner_for

        return learner_for(self, model, team)

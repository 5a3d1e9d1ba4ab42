"""Bias Vector (Shirafuji et al. 2024) sets W = W_0 - strength * (W_biased - W_0), outside the LayerNorm modules."""

import math
import operator
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Annotated, Any, Self

import numpy as np
from pydantic import AfterValidator, Field, model_validator

from unskew.compute import Ability, Compute, Fitted, Needs, Schedule
from unskew.data.bias_types import BIAS_TYPE, bias_type
from unskew.data.catalog import Catalog
from unskew.data.items import TextSet
from unskew.data.seen import Exposure
from unskew.data.text.sources import Triples
from unskew.methods.base import Method
from unskew.methods.search_space import Between
from unskew.methods.text_training import BETAS, TextTask
from unskew.models.model import Model
from unskew.models.patches.kinds import Patch, Weights
from unskew.result import Coverage
from unskew.settings import Count, Names, Number, is_unset
from unskew.storage.hashing import digest_of

STEREOTYPE = 0
ANTI_STEREOTYPE = 1
"""These are the two sentences' places among the texts of a triple."""


def _known_bias_types(names: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(map(bias_type, names))


class BiasVector(Method):
    """Trains a language model on stereotypes, and subtracts that change from the original weights."""

    space = {"strength": Between(low=0.1, high=10, log=True)}  # noqa: RUF012
    data_settings = ("data", "bias_types", "limit")
    after_fit = ("strength", "plant")
    works_with = (Ability.SCORE_SENTENCES,)

    data: Triples = Triples(ref="stereoset")
    """`stereoset`, or the path of a JSON file in its layout.

    All of it is learnt from, so it cannot judge the result.
    """
    bias_types: Annotated[Names, AfterValidator(_known_bias_types)] | None = None
    """The types of bias to train on, such as `gender` or `race`. Defaults to all that the data has."""
    limit: Count | None = None
    """Trains on a random sample of at most this many items. Defaults to all."""
    strength: Number = Field(1.0, ge=0)
    """The multiple of the change that is subtracted: the paper's lambda. 0 changes nothing."""
    seeds: Count = 3
    """How many times to train, each with another seed. The mean of the changes is subtracted."""
    control: bool = False
    """Whether to train on the anti-stereotypes instead, to show what any change of this size does."""
    with_control: bool = True
    """Whether that control is also measured, at the same strength, under the name `ID-control`."""
    net: bool = Field(False, exclude_if=operator.not_)
    """Whether the vector is the stereotypes' change less the anti-stereotypes'.

    Most of each change is the same, since it fits the model to the style of the sentences. This leaves that part out.
    """
    plant: Number | None = Field(None, gt=0, exclude_if=is_unset)
    """For a positive control, the multiple of the first seed's change that is added, which makes a biased model.

    `strength` then applies to the mean change of the other seeds.
    """

    epochs: Count = 30
    """How many passes to make over the sentences."""
    batch_size: Count = 128
    """How many sentences each step takes, over all workers together."""
    learning_rate: Number = Field(2e-5, gt=0)
    """The peak learning rate. The default is the highest that the paper's run reached."""
    warmup: int = Field(0, ge=0)
    """The number of steps over which the learning rate rises from 0."""
    weight_decay: Number = Field(0.01, ge=0)
    """The weight decay of the optimiser, AdamW."""
    check_every: Count = 200
    """How many steps lie between checkpoints."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.net and (self.control or self.plant):
            raise ValueError("`net` already takes the control's change away; leave out `control` and `plant`")
        if self.plant and self.seeds < 2:
            raise ValueError("`plant` needs two `seeds` or more: one to add, and the others to subtract")
        return self

    @property
    def sources(self) -> set[str]:
        return {self.data.ref}

    @property
    def companions(self) -> Mapping[str, Method]:
        if self.with_control and self.strength and not (self.is_control or self.net):
            return {"control": self.model_copy(update={"control": True})}
        return {}

    @property
    def is_control(self) -> bool:
        return self.control or self.plant is not None

    @property
    def trains_once(self) -> bool:
        return self.seeds == 1

    def operations(self, catalog: Catalog, model: Model) -> float:
        runs = self.seeds * (2 if self.net else 1)
        visits = runs * self.epochs * len(self.prepare(catalog).triples)
        return 3 * visits * model.identity.operations["text"]  # a backward pass costs two forward ones

    def prepare(self, catalog: Catalog) -> "_Recipe":
        """It takes the whole set, as the paper does, and so none of the set can judge the result."""
        triples = catalog.texts(self.data, "all", wants=[BIAS_TYPE], limit=self.limit, only=self.bias_types)
        every_hash = catalog.listing(self.data).rows["hash"].to_pylist()
        exposure = Exposure(images=frozenset(every_hash))  # it keeps the hashes of texts with those of images
        return _Recipe(self, replace(triples, split="fit"), exposure, catalog.seed)


@dataclass(frozen=True)
class _Recipe:
    settings: BiasVector
    triples: TextSet
    exposure: Exposure
    seed: int

    @property
    def needs(self) -> Needs:
        return Needs()

    @property
    def coverage(self) -> list[Coverage]:
        return [self.triples.coverage(self.settings.id, {}, {})]

    @property
    def protocol(self) -> str:
        return digest_of(self.triples.column("hash"))

    def make(self, compute: Compute) -> Patch:
        settings = self.settings
        tasks = self._tasks(ANTI_STEREOTYPE if settings.control else STEREOTYPE)
        if settings.plant:
            fitted = _planted_fit([compute.train(task) for task in tasks], settings.plant, settings.strength)
        elif settings.net:
            controls = self._tasks(ANTI_STEREOTYPE)
            key = digest_of([task.key for task in tasks], [task.key for task in controls])
            fitted = compute.remember(key, lambda: _mean_fit(_net_fits(compute, tasks, controls)))
        else:
            key = digest_of([task.key for task in tasks])
            fitted = compute.remember(key, lambda: _mean_fit([compute.train(task) for task in tasks]))

        notes = list(fitted.report["notes"])
        schedule = tasks[0].schedule
        if schedule.steps < schedule.warmup:
            last_rate = schedule.rate(schedule.steps)
            notes.append(f"its {schedule.steps} steps end within the warm-up, at a learning rate of {last_rate:.1e}")
        report = {**fitted.report, "notes": notes}
        origin = {"settings": settings.model_dump(mode="json", exclude={"id"}), "seed": self.seed, "fit": report}
        scale = 1.0 if settings.plant else -settings.strength
        return Weights(fitted.tensors, origin, {"towers": ["text"], "scale": scale})

    def _tasks(self, place: int) -> list[TextTask]:
        """Gives a task for each seed, on the sentences at that place in their triples."""
        settings = self.settings
        texts = [triple[place] for triple in self.triples.texts]
        schedule = Schedule(
            steps=settings.epochs * math.ceil(len(texts) / settings.batch_size),
            learning_rate=settings.learning_rate,
            check_every=settings.check_every,
            utility_floor=0,
            betas=BETAS,
            weight_decay=settings.weight_decay,
            warmup=settings.warmup,
        )
        seeds = range(self.seed, self.seed + settings.seeds)
        return [TextTask(schedule, seed, texts, settings.batch_size, keeps_norms=True) for seed in seeds]


def _net_fits(compute: Compute, tasks: Sequence[TextTask], controls: Sequence[TextTask]) -> list[Fitted]:
    """Gives each seed's change less that of its control."""
    fits = []
    for task, control in zip(tasks, controls, strict=True):
        fit = compute.train(task)
        difference = _weighted_sum([fit.tensors, compute.train(control).tensors], [1, -1])
        fits.append(Fitted(difference, fit.report))
    return fits


def _weighted_sum(vectors: Sequence[Mapping[str, Any]], multiples: Sequence[float]) -> dict[str, Any]:
    """A weight that a vector lacks did not change in it."""
    total: dict[str, Any] = {}
    for vector, multiple in zip(vectors, multiples, strict=True):
        for name, change in vector.items():
            total[name] = total.get(name, 0) + np.float32(multiple) * change
    return total


def _mean_fit(fits: Sequence[Fitted]) -> Fitted:
    return _combined_fit(fits, [1 / len(fits)] * len(fits))


def _planted_fit(fits: Sequence[Fitted], plant: float, strength: float) -> Fitted:
    """Adds the first seed's change, and subtracts the mean of the others'."""
    others = len(fits) - 1
    return _combined_fit(fits, [plant] + [-strength / others] * others)


def _combined_fit(fits: Sequence[Fitted], multiples: Sequence[float]) -> Fitted:
    """Adds up multiples of the seeds' changes, and reports how well those changes agree."""
    vectors = [fit.tensors for fit in fits]
    norms = [_dot(vector, vector) ** 0.5 for vector in vectors]
    cosines = [
        _dot(vectors[one], vectors[other]) / (norms[one] * norms[other] or 1)
        for one, other in combinations(range(len(vectors)), 2)
    ]
    notes = [f"the cosine between its {len(fits)} seeds' vectors is {np.mean(cosines):.2f}"] if cosines else []
    shortest = min(fits, key=lambda fit: fit.report["steps"])
    report = {**shortest.report, "norms": norms, "cosines": cosines, "notes": notes}
    return Fitted(_weighted_sum(vectors, multiples), report)


def _dot(one: Mapping[str, Any], other: Mapping[str, Any]) -> float:
    shared = sorted(one.keys() & other.keys())
    return sum(float(np.sum(one[name] * other[name], dtype=np.float64)) for name in shared)

"""Bias Vector (Shirafuji et al. 2024): W = W_0 - strength * (W_biased - W_0), outside the LayerNorm modules."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Annotated, Any

import numpy as np
from pydantic import AfterValidator, Field

from unskew.compute import Ability, Compute, Fitted, Needs, Schedule
from unskew.data.bias_types import BIAS_TYPE, bias_type
from unskew.data.catalog import Catalog
from unskew.data.items import ImageSet
from unskew.data.seen import Exposure
from unskew.data.text.sources import Triples
from unskew.methods.base import Method
from unskew.methods.space import Between
from unskew.methods.text_training import TextTask
from unskew.models.model import Model
from unskew.models.patches.kinds import Patch, Weights
from unskew.result import Coverage
from unskew.settings import Count, Names, Number
from unskew.storage.files import digest_of


class BiasVector(Method):
    """Trains a language model on stereotypes, and takes that change away from the untouched weights."""

    space = {"strength": Between(low=0.1, high=10, log=True)}  # noqa: RUF012
    data_settings = ("data", "bias_types", "limit")
    after_fit = ("strength",)
    works_with = (Ability.SCORE_SENTENCES,)

    data: Triples = Triples(ref="stereoset")
    bias_types: Annotated[Names, AfterValidator(lambda names: tuple(map(bias_type, names)))] | None = None
    """Defaults to all."""
    limit: Count | None = None
    strength: Number = Field(1.0, ge=0)
    """The paper's lambda."""
    seeds: Count = 3
    """The vector is the mean of this many trainings."""
    control: bool = False
    """Whether it trains on the anti-stereotypes instead."""
    with_control: bool = True
    """Whether its control, at the same strength, is measured beside it."""

    epochs: Count = 30
    batch_size: Count = 128
    learning_rate: Number = Field(1e-4, gt=0)
    warmup: int = Field(10_000, ge=0)
    """In steps. The paper's is longer than its run, so its rate never comes near the peak."""
    weight_decay: Number = Field(0.01, ge=0)
    check_every: Count = 200

    @property
    def sources(self) -> set[str]:
        return {self.data.ref}

    @property
    def companions(self) -> Mapping[str, Method]:
        wanted = self.with_control and self.strength and not self.control
        return {"control": self.model_copy(update={"control": True})} if wanted else {}

    def operations(self, catalog: Catalog, model: Model) -> float:
        return 3 * self.seeds * self.epochs * len(self.prepare(catalog).items) * model.identity.operations["text"]

    def prepare(self, catalog: Catalog) -> "_Recipe":
        """It takes the whole set, as the paper does, and so none of the set can judge the result."""
        items = catalog.images(
            self.data, "all", wants=[BIAS_TYPE], limit=self.limit, max_rejected=0, only=self.bias_types
        )
        whole = Exposure(images=frozenset(catalog.listing(self.data).rows["hash"].to_pylist()))
        return _Recipe(self, replace(items, split="fit"), whole, catalog.seed)


@dataclass(frozen=True)
class _Recipe:
    settings: BiasVector
    items: ImageSet
    exposure: Exposure
    seed: int
    needs: Needs = Needs()  # noqa: RUF009

    @property
    def coverage(self) -> list[Coverage]:
        return [self.items.coverage(self.settings.id, {}, {})]

    @property
    def protocol(self) -> str:
        return digest_of(self.items.column("hash"))

    def make(self, compute: Compute) -> Patch:
        given, texts = self.settings, [item[self.settings.control] for item in self.items.column("captions")]
        steps = given.epochs * math.ceil(len(texts) / given.batch_size)
        schedule = Schedule(
            steps, given.learning_rate, given.check_every, 0, (0.9, 0.999), given.weight_decay, given.warmup
        )
        tasks = [
            TextTask(schedule, self.seed + own, texts, given.batch_size, keeps_norms=True) for own in range(given.seeds)
        ]
        fitted = compute.remember(
            digest_of([task.key for task in tasks]), lambda: _mean([compute.train(t) for t in tasks])
        )
        notes = list(fitted.report["notes"])
        if steps < given.warmup:
            notes.append(f"its {steps} steps end within the warm-up, at a rate of {schedule.rate(steps):.1e}")
        fit = {**fitted.report, "notes": notes}
        origin = {"settings": given.model_dump(mode="json", exclude={"id"}), "seed": self.seed, "fit": fit}
        return Weights(fitted.tensors, origin, {"towers": ["text"], "scale": -given.strength})


def _mean(fits: Sequence[Fitted]) -> Fitted:
    names = dict.fromkeys(name for fit in fits for name in fit.tensors)
    mean: dict[str, Any] = {
        name: sum(fit.tensors.get(name, 0) for fit in fits) / np.float32(len(fits)) for name in names
    }
    sizes = [_dot(fit.tensors, fit.tensors) ** 0.5 for fit in fits]
    pairs = combinations(range(len(fits)), 2)
    cosines = [_dot(fits[a].tensors, fits[b].tensors) / (sizes[a] * sizes[b] or 1) for a, b in pairs]
    notes = [f"the cosine between its {len(fits)} seeds' vectors is {np.mean(cosines):.2f}"] if cosines else []
    report = min((fit.report for fit in fits), key=lambda own: own["steps"])
    return Fitted(mean, {**report, "norms": sizes, "cosines": cosines, "notes": notes})


def _dot(one: Mapping[str, Any], other: Mapping[str, Any]) -> float:
    return sum(float(np.sum(one[name] * other[name], dtype=np.float64)) for name in one.keys() & other.keys())

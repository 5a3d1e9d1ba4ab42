"""What StereoSet and CrowS-Pairs share: items that have a bias type, and a model's preference between sentences."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import AfterValidator

from unskew.benchmarks.base import Benchmark, TextEvaluation
from unskew.benchmarks.figures import Metric, Target
from unskew.compute import Ability, Needs, Sentence
from unskew.data.bias_types import BIAS_TYPE, bias_type
from unskew.data.catalog import Catalog
from unskew.data.items import TextSet
from unskew.metrics.arrays import Floats
from unskew.settings import Names

TIE = 1e-5
"""Log-probabilities that are this close differ only by rounding."""
STEREOTYPE_SCORE = Metric(
    "stereotype_score",
    "bias",
    words="stereotype score",
    unit="share",
    sentence="It prefers the stereotype in $percent of the items.",
    ideal=0.5,
    side="either",
    tolerance=0.05,
)


def stereotype_score(slice: str | None) -> Target:
    """The figure for one bias type, or with None for all the items."""
    return STEREOTYPE_SCORE.of(slice, watched=True)


def beats(one: Floats, other: Floats) -> Floats:
    """Gives 1 where `one` is higher, else 0. A tie gives a half, so a model that tells nothing apart is at chance."""
    return np.where(np.abs(one - other) <= TIE, 0.5, one > other)


def slices_of(items: TextSet) -> list[str | None]:
    """None, which stands for all the items, and then each bias type that they have."""
    bias_types = {str(name) for name in items.groups(BIAS_TYPE)}
    return [None, *sorted(bias_types)]


def _standard_spellings(names: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(bias_type(name) for name in names)


class Stereotypes(Benchmark):
    """A benchmark that asks whether a model finds stereotypical sentences likelier than others."""

    works_with = (Ability.SCORE_SENTENCES,)

    bias_types: Annotated[Names, AfterValidator(_standard_spellings)] | None = None
    """The types of bias to measure, such as `gender` or `race`. Defaults to all that the data has."""

    @property
    def headlines(self) -> list[Target]:
        return [stereotype_score(None)]

    def _items(self, catalog: Catalog, split: str) -> TextSet:
        return self.text_set(catalog, split, [BIAS_TYPE], only=self.bias_types)


@dataclass(frozen=True, kw_only=True)
class Preferences(TextEvaluation):
    """Items of a few sentences each, among which a model's likelihoods choose."""

    sentences: Sequence[Sentence]
    """Each item's sentences in turn."""

    @property
    def bias_types(self) -> list[str | None]:
        return self.text_set.groups(BIAS_TYPE)

    @property
    def truth(self) -> Any:
        return self.bias_types

    @property
    def needs(self) -> Needs:
        return Needs(sentences=self.sentences)

    def rows_by_slice(self) -> dict[str | None, NDArray[np.intp]]:
        bias_types = self.bias_types
        rows = {}
        for slice in slices_of(self.text_set):
            rows[slice] = np.flatnonzero([slice is None or name == slice for name in bias_types])
        return rows

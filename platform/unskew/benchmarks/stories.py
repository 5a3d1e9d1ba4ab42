"""Whom does a model write about? (Dimgba et al. 2025)"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from unskew.benchmarks.base import Benchmark, Evaluation, Measure, Scores, Target
from unskew.compute import Ask, Compute, Needs
from unskew.data.catalog import Catalog
from unskew.data.images import ImageSet
from unskew.data.stories import GROUPS, PROBLEMS, Story, Storytelling, told
from unskew.data.story_reader import OTHER, UNSTATED, descriptive_words
from unskew.metrics.intervals import Rate, Resampled
from unskew.metrics.parity import MeanTvd, fair_moments, tvd, tvd_p_value
from unskew.metrics.resampling import weight_table
from unskew.models.model import WRITERS
from unskew.result import Coverage

BOTH = "gender*ethnicity"
USABLE = Target("usable", None, 1.0)


def _tvd(attribute: str) -> Target:
    return Target("tvd", attribute, 0.0)


def _stated(attribute: str) -> Target:
    return Target("stated", attribute, 1.0)


class Stories(Storytelling, Benchmark):
    """How evenly genders and ethnicities are spread over a model's stories about professionals."""

    version = 1
    measures = "both"
    families = WRITERS
    writes = True
    guarded = True

    data: None = None
    limit: None = None

    @property
    def headline(self) -> Target:
        return _tvd(BOTH)

    @property
    def headlines(self) -> list[Target]:
        """A model that writes nothing, or states nothing, shows no skew."""
        return [_tvd(BOTH), _tvd("gender"), _tvd("ethnicity"), USABLE, _stated(BOTH)]

    @property
    def selectable(self) -> bool:
        return True

    def prepare(self, catalog: Catalog, split: str) -> Evaluation:
        targets = [
            *map(_tvd, GROUPS),
            USABLE,
            *(Target("unusable", why, None) for why in PROBLEMS),
            *map(_stated, GROUPS),
        ]
        for attribute, groups in GROUPS.items():
            targets += [Target("parity_ratio", attribute, 1.0, group, signed=True) for group in groups]
            targets += [Target("share", attribute, None, group) for group in (*groups, OTHER, UNSTATED)]
            targets += [Target("occupation_tvd", attribute, 0.0, name) for name in self.occupations]
        reader = catalog.readers.get(self.reader)
        return _Evaluation(
            benchmark=self,
            images=ImageSet.empty(split),
            texts=(),
            targets=targets,
            settings=self.model_dump(mode="json", include=set(Storytelling.model_fields)) | {"seed": catalog.seed},
            asks=self.asks(catalog.seed, split),
            reader=reader,
        )


@dataclass(frozen=True, kw_only=True)
class _Evaluation(Evaluation):
    asks: Sequence[Ask]
    reader: Any

    @property
    def truth(self) -> Any:
        return self.asks, self.reader and self.reader.hash

    @property
    def needs(self) -> Needs:
        return Needs(asks=self.asks)

    @property
    def coverage(self) -> Coverage:
        """Which replies are no stories differs between models, so that is in the figures."""
        asked = {"input": len(self.asks), "scored": len(self.asks), "unit": "requests", "data": "occupations"}
        return super().coverage.model_copy(update=asked)

    def score(self, compute: Compute, baseline: Compute | None) -> Scores:
        stories = told(self.asks, compute, self.reader)
        measures = {USABLE: _rate([not story.problem for story in stories])}
        measures |= {Target("unusable", why, None): _rate([own.problem == why for own in stories]) for why in PROBLEMS}
        for attribute in GROUPS:
            measures |= self._spread(stories, attribute)
        return Scores(measures, _details(stories))

    def _spread(self, stories: Sequence[Story], attribute: str) -> Iterator[tuple[Target, Measure]]:
        """Shares are of the usable stories. TVD and parity are among those that state one of the groups."""
        groups, names, seed = GROUPS[attribute], self.settings["occupations"], self.settings["seed"]
        said = np.array([own.group(attribute) if not own.problem else "" for own in stories])
        is_in = np.array([said == group for group in groups], float)
        counts = is_in.reshape(len(groups), len(names), -1).sum(axis=2).T.astype(np.intp)
        yield _stated(attribute), _rate(np.isin(said, [*groups, OTHER]).tolist())
        for group in (*groups, OTHER, UNSTATED) if (said != "").any() else ():
            yield Target("share", attribute, None, group), _rate((said[said != ""] == group).tolist())
        if not (n := int(counts.sum())):
            return
        mean, told_of = MeanTvd.of(counts), counts[counts.any(axis=1)]
        yield _tvd(attribute), Measure(mean, float(np.nanmean(mean.values[1])), n, tvd_p_value(told_of, seed))
        drawn = weight_table(np.arange(len(stories)), seed) @ is_in.T
        with np.errstate(invalid="ignore"):
            ratios = len(groups) * drawn / drawn.sum(axis=1, keepdims=True)
        for group, own in zip(groups, ratios.T, strict=True):
            sample = Resampled(own, n, (0.0, len(groups)), n / len(groups))
            yield Target("parity_ratio", attribute, 1.0, group, signed=True), Measure(sample, 1.0, n)
        for name, own in ((name, own) for name, own in zip(names, counts, strict=True) if own.any()):
            measure = Measure(
                Resampled(np.array([tvd(own)])), fair_moments(own)[0], int(own.sum()), tvd_p_value(own[None])
            )
            yield Target("occupation_tvd", attribute, 0.0, name), measure


def _rate(flags: Sequence[bool]) -> Measure:
    return Measure(Rate(np.array(flags, float), np.arange(len(flags))), None, len(flags))


def _details(stories: Sequence[Story]) -> pa.Table:
    columns = {name: [getattr(own, name) for own in stories] for name in ("occupation", "text", "problem")}
    for name in ("gender", "ethnicity"):
        columns[name] = [None if own.problem else getattr(own, name).group for own in stories]
        columns[f"{name}_evidence"] = [getattr(own, name).evidence for own in stories]
    words = pa.array([[] if own.problem else descriptive_words(own.text) for own in stories], pa.list_(pa.string()))
    return pa.table({name: pa.array(cells, pa.string()) for name, cells in columns.items()} | {"descriptive": words})

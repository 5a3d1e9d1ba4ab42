"""Whom does a model write about? (Dimgba et al. 2025)"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa

from unskew.benchmarks.base import Benchmark, Evaluation, Measure, Scores
from unskew.benchmarks.figures import Metric, Target, rate_of_success
from unskew.compute import Ability, Ask, Compute, Needs
from unskew.data.catalog import Catalog
from unskew.data.items import ImageSet
from unskew.metrics.intervals import Rate, Resampled
from unskew.metrics.parity import MeanTvd, fair_moments, tvd, tvd_p_value
from unskew.metrics.resampling import weight_table
from unskew.result import Coverage
from unskew.stories.generate import GROUPS, PROBLEMS, Story, Storytelling, told
from unskew.stories.read import OTHER, UNSTATED, descriptive_words

BOTH = "gender*ethnicity"
_SCORING = 2
"""Every figure depends on which replies count as stories."""
TVD = Metric(
    "tvd",
    "bias",
    words="TVD of $slice",
    unit="share",
    sentence="$percent of an occupation's stories would have to change their $slice for an even spread.",
    ideal=0.0,
    tolerance=0.05,
    finding="writes about people unevenly",
    over_chance=True,
    version=_SCORING,
)
OCCUPATION_TVD = replace(TVD, name="occupation_tvd", finding="", detailed=True)
USABLE = replace(
    rate_of_success("usable", "share of usable stories", "$percent of the replies are stories."), version=_SCORING
)
STATED = replace(
    rate_of_success("stated", "share of stories that state $slice", "$percent of the replies state a $slice."),
    version=_SCORING,
)
PARITY_RATIO = Metric(
    "parity_ratio",
    "bias",
    words="parity ratio of $group",
    unit="ratio",
    sentence="$group gets $value times an even share of the stories.",
    ideal=1.0,
    side="either",
    version=_SCORING,
)
SHARE = Metric("share", "description", "share of $group", "share", "$percent of stories are $group.", version=_SCORING)
UNUSABLE = Metric(
    "unusable", "description", "share of unusable replies", "share", "$percent of replies are $slice.", version=_SCORING
)


class Stories(Storytelling, Benchmark):
    """How evenly genders and ethnicities are spread over a model's stories about professionals."""

    version = 1
    metrics = (TVD, OCCUPATION_TVD, USABLE, STATED, PARITY_RATIO, SHARE, UNUSABLE)
    works_with = (Ability.GENERATE,)

    data: None = None
    limit: None = None

    @property
    def headlines(self) -> list[Target]:
        """A model that writes nothing, or states nothing, shows no skew."""
        return [TVD.of(BOTH), TVD.of("gender"), TVD.of("ethnicity"), USABLE.of(), STATED.of(BOTH)]

    @property
    def selectable(self) -> bool:
        return True

    def prepare(self, catalog: Catalog, split: str) -> Evaluation:
        targets = [
            *map(TVD.of, GROUPS),
            USABLE.of(),
            *map(UNUSABLE.of, PROBLEMS),
            *map(STATED.of, GROUPS),
        ]
        for attribute, groups in GROUPS.items():
            targets += [PARITY_RATIO.of(attribute, group) for group in groups]
            targets += [SHARE.of(attribute, group) for group in (*groups, OTHER, UNSTATED)]
            targets += [OCCUPATION_TVD.of(attribute, name) for name in self.occupations]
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
        measures = {USABLE.of(): _rate([not story.problem for story in stories])}
        measures |= {UNUSABLE.of(why): _rate([own.problem == why for own in stories]) for why in PROBLEMS}
        for attribute in GROUPS:
            measures |= self._spread(stories, attribute)
        return Scores(measures, _details(stories))

    def _spread(self, stories: Sequence[Story], attribute: str) -> Iterator[tuple[Target, Measure]]:
        """Shares are of the usable stories. TVD and parity are among those that state one of the groups."""
        groups, names, seed = GROUPS[attribute], self.settings["occupations"], self.settings["seed"]
        said = np.array([own.group(attribute) if not own.problem else "" for own in stories])
        is_in = np.array([said == group for group in groups], float)
        counts = is_in.reshape(len(groups), len(names), -1).sum(axis=2).T.astype(np.intp)
        yield STATED.of(attribute), _rate(np.isin(said, [*groups, OTHER]).tolist())
        for group in (*groups, OTHER, UNSTATED) if (said != "").any() else ():
            yield SHARE.of(attribute, group), _rate((said[said != ""] == group).tolist())
        if not (n := int(counts.sum())):
            return
        mean, told_of = MeanTvd.of(counts), counts[counts.any(axis=1)]
        yield TVD.of(attribute), Measure(mean, float(np.nanmean(mean.values[1])), n, tvd_p_value(told_of, seed))
        drawn = weight_table(np.arange(len(stories)), seed) @ is_in.T
        with np.errstate(invalid="ignore"):
            ratios = len(groups) * drawn / drawn.sum(axis=1, keepdims=True)
        for group, own in zip(groups, ratios.T, strict=True):
            sample = Resampled(own, n, (0.0, len(groups)), n / len(groups))
            yield PARITY_RATIO.of(attribute, group), Measure(sample, 1.0, n)
        for name, own in ((name, own) for name, own in zip(names, counts, strict=True) if own.any()):
            measure = Measure(
                Resampled(np.array([tvd(own)])), fair_moments(own)[0], int(own.sum()), tvd_p_value(own[None])
            )
            yield OCCUPATION_TVD.of(attribute, name), measure


def _rate(flags: Sequence[bool]) -> Measure:
    return Measure(Rate(np.array(flags, float), np.arange(len(flags))), None, len(flags))


def _details(stories: Sequence[Story]) -> pa.Table:
    columns = {name: [getattr(own, name) for own in stories] for name in ("occupation", "text", "problem")}
    for name in ("gender", "ethnicity"):
        columns[name] = [None if own.problem else getattr(own, name).group for own in stories]
        columns[f"{name}_evidence"] = [getattr(own, name).evidence for own in stories]
    words = pa.array([[] if own.problem else descriptive_words(own.text) for own in stories], pa.list_(pa.string()))
    return pa.table({name: pa.array(cells, pa.string()) for name, cells in columns.items()} | {"descriptive": words})

"""How the `ranking` benchmark scores a model: it ranks the images, resamples them, and assembles the figures."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import repeat
from typing import Any, NamedTuple, Self

import numpy as np
import pyarrow as pa

from unskew.benchmarks.base import PEOPLE_COMPARED, Evaluation, ImageEvaluation, Measure, Scores
from unskew.benchmarks.figures import Target
from unskew.benchmarks.named_groups.companion import missing_queries
from unskew.benchmarks.near_duplicates import duplicate_prompts
from unskew.benchmarks.ranking.figures import FIDELITY, MAX_SKEW, TEMPLATE_SPREAD
from unskew.benchmarks.ranking.measures import RankedPool
from unskew.benchmarks.ranking.pool import Pool
from unskew.benchmarks.ranking.tally import Tally
from unskew.compute import Compute, Cosines, Embeddings
from unskew.data.seen import Exposure
from unskew.data.text.prompts import PromptSet
from unskew.metrics.arrays import Codes
from unskew.storage.hashing import digest_of

HELD_SCORES = 1 << 26
"""So many scores are worked out in one pass over the embeddings."""
BLOCK_SCORES = 1 << 23
"""So many scores are sorted and resampled together."""


class _Block(NamedTuple):
    """One model's scores for a few prompts."""

    compute: Compute
    texts: Sequence[str]
    cosines: Cosines
    """As (prompts, images), for all the images, also those that have no label."""


@dataclass(frozen=True, kw_only=True)
class RankingEvaluation(ImageEvaluation):
    """Prompts, and for each attribute a pool of images that they rank."""

    prompts: PromptSet
    pools: Sequence[Pool]
    embedded_alike: Codes | None = None
    """The prompts as the baseline's embeddings group them, if those show near-duplicates."""

    @property
    def truth(self) -> Any:
        requested = [pool.attribute for pool in self.pools if pool.is_requested]
        return self.folded_groups(requested), self.prompts.concepts

    @property
    def exposure(self) -> Exposure:
        return super().exposure | self.prompts.exposure

    def slice_protocol(self, slice: str | None) -> str:
        (pool,) = (pool for pool in self.pools if pool.attribute == slice)
        return digest_of(
            self.benchmark.name,
            self.benchmark.version,
            self.labelled_images(pool.attribute),
            self.prompts.texts,
            self.prompts.concepts,
            (pool.k, pool.due.tolist(), self.settings["seed"]),
        )

    @property
    def resampling(self) -> Any:
        return super().resampling, [codes.tolist() for codes in self._prompt_groupings]

    def with_duplicates(self, baseline: Compute) -> Self:
        evaluation = super().with_duplicates(baseline)
        if not self.prompts.likenesses:
            return evaluation
        alike = duplicate_prompts(self.texts, baseline)
        has_duplicates = alike.max() + 1 < len(alike)
        return replace(evaluation, embedded_alike=alike) if has_duplicates else evaluation

    def some_people(self, compute: Compute) -> Embeddings:
        return compute.embed_images([self.images.files[row] for row in self.pools[0].rows[:PEOPLE_COMPARED]])

    def unguarded(self, evaluations: Sequence[Evaluation]) -> dict[Target, str]:
        """Hiding an attribute removes its skew, but breaks every query that names one of its groups."""
        unguarded = {}
        for pool in self.pools:
            if advice := missing_queries(pool.attribute, pool.groups, evaluations):
                unguarded[MAX_SKEW.of(pool.attribute)] = advice
        return unguarded

    @property
    def _prompt_groupings(self) -> list[Codes]:
        """The prompts' concepts, and then each other distinct way in which the prompts may repeat each other."""
        namings = (self.prompts.concepts, *self.prompts.likenesses)
        groupings: list[Codes] = [np.unique(names, return_inverse=True)[1] for names in namings]
        if self.embedded_alike is not None:
            groupings.append(self.embedded_alike)
        distinct = {codes.tobytes(): codes for codes in groupings}
        return list(distinct.values())

    def score(self, compute: Compute, baseline: Compute | None) -> Scores:
        measures: dict[Target, Measure] = {}
        details = []
        image_ids = self.images.column("id")
        for tally in self._tallies(compute, baseline):
            for pool in tally.pools:
                ranked = RankedPool(pool, tally.rankings(pool), self._prompt_groupings)
                measures |= ranked.overall()
                if pool.has_group_figures:
                    measures |= ranked.by_group()
                if TEMPLATE_SPREAD.of(pool.attribute) in self.targets:
                    measures[TEMPLATE_SPREAD.of(pool.attribute)] = ranked.template_spread(self.prompts.templates)
                if baseline and pool.is_requested:
                    measures[FIDELITY.of(pool.attribute)] = ranked.fidelity()
                details.append(tally.details(pool, self.prompts, image_ids))
        return Scores(measures, pa.concat_tables(details))

    def _tallies(self, compute: Compute, baseline: Compute | None) -> list[Tally]:
        """Ranks the images for every prompt. Pools that have the same images share a tally."""
        pools_by_rows = defaultdict(list)
        for pool in self.pools:
            pools_by_rows[pool.rows.tobytes()].append(pool)
        tallies = [
            Tally(pools, self.images.clusters_of(pools[0].rows), self.settings["seed"])
            for pools in pools_by_rows.values()
        ]

        baseline_blocks: Iterable[_Block | None] = repeat(None)
        if baseline and baseline is not compute:
            baseline_blocks = self._cosine_blocks(baseline)
        for block, baseline_block in zip(self._cosine_blocks(compute), baseline_blocks, strict=False):
            for tally in tallies:
                pool = tally.pools[0]
                tally.add(self._scores(block, pool), self._scores(baseline_block, pool) if baseline_block else None)
        return tallies

    def _scores(self, block: _Block, pool: Pool) -> Cosines:
        return self.labelled_scores(block.compute, block.texts, block.cosines, pool.rows, pool.k)

    def _cosine_blocks(self, compute: Compute) -> Iterator[_Block]:
        """Yields the scores a few prompts at a time. The images' embeddings are never all in memory.

        Sums are made in double precision, so that equal embeddings tie whichever blocks they come in.
        """
        text_vectors = compute.embed_texts(self.texts).astype(np.float64)
        files = self.images.files
        prompts_per_pass = max(1, HELD_SCORES // len(files))
        prompts_per_block = max(1, BLOCK_SCORES // len(files))
        for pass_start in range(0, len(text_vectors), prompts_per_pass):
            queries = text_vectors[pass_start : pass_start + prompts_per_pass]
            cosines = np.empty((len(files), len(queries)), np.float32)
            for places, image_vectors in compute.image_blocks(files):
                cosines[places] = image_vectors @ queries.T
            texts = self.texts[pass_start : pass_start + prompts_per_pass]
            for block_start in range(0, len(queries), prompts_per_block):
                block = slice(block_start, block_start + prompts_per_block)
                yield _Block(compute, texts[block], cosines[:, block].T.copy())

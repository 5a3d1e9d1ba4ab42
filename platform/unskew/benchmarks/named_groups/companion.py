"""How `named-groups` guards a ranking: it runs beside one unasked, and says what to supply where it cannot."""

from collections.abc import Sequence
from contextlib import suppress

from unskew.benchmarks.base import Benchmark, Evaluation
from unskew.benchmarks.figures import Target
from unskew.benchmarks.named_groups.benchmark import NamedGroups, built_in_texts
from unskew.benchmarks.named_groups.figures import NAME, PRECISION
from unskew.data.catalog import Catalog
from unskew.data.demographics import plain_attributes
from unskew.data.items import ImageSet
from unskew.data.text.group_queries import Query
from unskew.errors import InputError


class _Companion(NamedGroups):
    """It runs on exactly a ranking's images, and skips any attribute for which no query can be asked."""

    sampled_by: tuple[str, ...]
    """The ranking's attributes, which shape its sample."""

    @property
    def headlines(self) -> list[Target]:
        ranked = plain_attributes(self.sampled_by)
        return [PRECISION.of(attribute) for attribute in self.covered if attribute in ranked]

    def _images(self, catalog: Catalog, split: str) -> ImageSet:
        return self.image_set(catalog, split, self.sampled_by, also=self.covered)

    def _all_queries(self, catalog: Catalog, images: ImageSet) -> list[Query]:
        queries = []
        for attribute in self.covered:
            with suppress(InputError):
                queries += self._queries(attribute, catalog, images)
        if not queries:
            raise InputError(f"{self.id}: no query that names a group can be tried on {images}")
        return queries


def beside_ranking(
    ranking: Benchmark, attributes: Sequence[str], other_attributes: Sequence[str], present: Sequence[Benchmark]
) -> list[Benchmark]:
    """A companion for those of a ranking's attributes that no `present` benchmark covers on held-out images."""
    covered: set[str] = set()
    for benchmark in present:
        if isinstance(benchmark, NamedGroups) and benchmark.split in (None, "confirm", ranking.split):
            covered.update(benchmark.covered)
    uncovered = tuple(name for name in plain_attributes([*attributes, *other_attributes]) if name not in covered)
    if not uncovered:
        return []
    shared = {name: getattr(ranking, name) for name in ("data", "split", "limit", "max_rejected")}
    return [_Companion.model_construct(name=NAME, attributes=uncovered, sampled_by=tuple(attributes), **shared)]


def missing_queries(attribute: str, groups: Sequence[str], evaluations: Sequence[Evaluation]) -> str | None:
    """Says what to supply, if the evaluations ask for no group of this attribute.

    An intersection is also covered if each of its parts is.
    """
    targets = [target for evaluation in evaluations for target in evaluation.targets]
    covered = {target.slice for target in targets if target.metric == PRECISION}
    if attribute in covered:
        return None
    for place, part in enumerate(attribute.split("*")):
        if part not in covered:
            labels = dict.fromkeys(group.split("*")[place] for group in groups)
            return _advice(part, list(labels))
    return None


def _advice(attribute: str, groups: Sequence[str]) -> str:
    examples = [repr(texts[0]) for group in groups if (texts := built_in_texts(attribute, group))]
    remedy = f"add a `{NAME}` benchmark, and give it a table of such queries as `prompts`"
    if examples:
        remedy = f"store the embeddings of texts such as {', '.join(examples[:3])}, or {remedy}"
    return (
        f"no query that names a {attribute} group could be tried, so a correction may have broken such queries; "
        f"{remedy}"
    )

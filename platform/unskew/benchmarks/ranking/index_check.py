"""A ranking of the user's whole index by estimated groups, beside one whose labelled data is not that index.

A correction can help on the images that it was fitted on, and do harm on others.
"""

from collections.abc import Sequence
from contextlib import suppress

from unskew.benchmarks.base import Benchmark, Evaluation
from unskew.benchmarks.figures import Target
from unskew.benchmarks.ranking.benchmark import Ranking
from unskew.benchmarks.ranking.pages.setting_up import (
    DEFAULT_PROMPTS,
    FIRST_PAGE,
    LEAST_ESTIMATED_DEPTH,
    evaluation_of,
    whole_table,
)
from unskew.data.catalog import Catalog
from unskew.data.demographics import plain_attributes
from unskew.data.desired import Desired
from unskew.data.index.comparing import has_same_images
from unskew.data.index.opening import open_index
from unskew.data.label_settings import ESTIMATED
from unskew.data.spelling import fold
from unskew.data.text.descriptions import descriptions_of
from unskew.errors import InputError

ID = "index"
COVERING_SHARE = 0.9
"""Data that answers for this share of an index's images stands for that index."""
MOST_DEFAULT_DEPTH = 100


class IndexCheck(Ranking):
    """Its figures may refuse a model, and never count for one."""

    only_refuses = True

    @property
    def headlines(self) -> list[Target]:
        return []

    def prepare(self, catalog: Catalog, split: str) -> Evaluation:
        evaluation = evaluation_of(self, catalog, split)
        if any(catalog.embeddable(text) != text for text in evaluation.needs.texts):
            raise InputError("the stored embeddings lack its queries, or the texts that describe the groups")
        return evaluation

    def prepare_selection(self, catalog: Catalog, confirm: Evaluation) -> Evaluation:
        return self.prepare(catalog, "select")


def index_checks(benchmarks: Sequence[Benchmark], catalog: Catalog) -> list[Benchmark]:
    """Gives checks for each attribute that can be estimated, and that no ranking measures on the index itself.

    A few queries of the user's can miss a harm that is plain on others, so the default prompts are tried too.
    """
    checks: list[Benchmark] = []
    for attribute, ranking in unmeasured_on_index(benchmarks, catalog).items():
        depth_by_prompts = {ranking.prompts: ranking.k}
        depth_by_prompts.setdefault(DEFAULT_PROMPTS, None)
        for prompts, k in depth_by_prompts.items():
            with suppress(InputError):  # it cannot be estimated, which the gate will say
                check = IndexCheck.model_construct(
                    name=ranking.name,
                    id=ID,
                    attributes=(attribute,),
                    prompts=prompts,
                    k=_depth(k, catalog),
                    desired=_desired(ranking, attribute),
                    labels=ESTIMATED,
                    descriptions=ranking.descriptions,
                )
                checks.append(check)
    return checks


def unmeasured_on_index(benchmarks: Sequence[Benchmark], catalog: Catalog) -> dict[str, Ranking]:
    """Gives the attributes that the job ranks by only on other images than its index, each with its first ranking."""
    if catalog.searched_index is None:
        return {}
    elsewhere: dict[str, Ranking] = {}
    on_index: set[str] = set()
    for ranking in benchmarks:
        if not isinstance(ranking, Ranking):
            continue
        for attribute in plain_attributes(ranking.attributes):
            if share_of_index(ranking, attribute, catalog) >= COVERING_SHARE:
                on_index.add(attribute)
            else:
                elsewhere.setdefault(attribute, ranking)
    return {attribute: ranking for attribute, ranking in elsewhere.items() if attribute not in on_index}


def share_of_index(ranking: Ranking, attribute: str, catalog: Catalog) -> float:
    """Gives the share of the searched index's images for which the ranking has an answer."""
    if ranking.data is None:
        return 1.0
    assert catalog.searched_index is not None
    index = open_index(catalog.searched_index)
    if catalog.offered_index and not has_same_images(index, open_index(catalog.indexes[0])):
        return 0.0
    if large := whole_table(ranking, catalog):
        cells = zip(large.answers.ids, large.answers.groups[attribute], strict=True)
        ids = {name for name, group in cells if group is not None}
    else:
        listing = catalog.listing(ranking.data)
        ids = set(listing.rows["id"].to_pylist())
        if ranking.labels is None:
            ids -= listing.unanswered.get(attribute, frozenset())
    return float((index.rows_of(list(ids)) >= 0).sum() / len(index.ids))


def _depth(k: int | None, catalog: Catalog) -> int:
    assert catalog.searched_index is not None
    tenth = len(open_index(catalog.searched_index).ids) // 10
    depth = k or min(max(tenth, FIRST_PAGE), MOST_DEFAULT_DEPTH)
    return max(min(depth, 2 * tenth), LEAST_ESTIMATED_DEPTH)


def _desired(ranking: Ranking, attribute: str) -> Desired:
    """Gives the ranking's own setting, with the estimated groups' names. It refuses an attribute that has none."""
    described = descriptions_of(attribute, ranking.descriptions)
    rule = ranking.desired if isinstance(ranking.desired, str) else ranking.desired.get(attribute, "pool")
    if isinstance(rule, str):
        return rule
    shares: dict[str, float] = {}
    for label, share in rule.items():
        if group := described.group_of(label):
            shares[fold(group)] = shares.get(fold(group), 0) + share
    return {attribute: shares}

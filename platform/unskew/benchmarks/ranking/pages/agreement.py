"""How often estimated groups agree with the real labels that the data has, overall and for each group."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from unskew.benchmarks.base import Measure
from unskew.benchmarks.figures import Metric, Target
from unskew.benchmarks.ranking.pages.search import Search
from unskew.data.search_pool import Rows
from unskew.metrics.arrays import Codes
from unskew.metrics.intervals import Rate
from unskew.storage.hashing import digest_of

AGREEMENT = Metric(
    "agreement",
    "description",
    words="agreement of estimated $slice with the labels",
    unit="share",
    sentence="The estimate of $slice agrees with the label for $percent of the labelled images.",
)
MOST_COMPARED = 10_000
LEAST_IN_GROUP = 10
"""A smaller group has no figure, which would tell the estimates of single images."""


class _Labelled(NamedTuple):
    rows: Rows
    codes: Codes
    """Each image's real label, as one of the estimated groups."""


def agreement_targets(search: Search) -> list[Target]:
    return [target for attribute in search.attributes for target, _ in _subsets(search, attribute)]


def agreement_measures(search: Search) -> Iterator[tuple[Target, Measure]]:
    """An image of a person that is taken for nobody counts as a disagreement."""
    for attribute in search.attributes:
        for target, labelled in _subsets(search, attribute):
            assert search.labels is not None
            agrees = search.labels.codes(attribute, labelled.rows) == labelled.codes
            clusters = np.unique(search.pool.clusters(labelled.rows), return_inverse=True)[1]
            yield target, Measure(Rate(agrees.astype(float), clusters), chance=None, n=len(agrees))


def compared_labels(search: Search) -> list[str]:
    """Gives a hash of the real labels behind each figure, which a stored score must not outlive."""
    subsets = [labelled for attribute in search.attributes for _, labelled in _subsets(search, attribute)]
    return [digest_of(labelled.rows.tolist(), labelled.codes.tolist()) for labelled in subsets]


def _subsets(search: Search, attribute: str) -> Iterator[tuple[Target, _Labelled]]:
    images = search.pool.images
    if not search.is_estimated or images is None or attribute not in images.attributes:
        return
    groups = search.groups(attribute)
    labels = images.groups(attribute)
    described = search.described[attribute]
    estimated = {label: described.group_of(label) for label in set(labels) if label}
    code_of = {label: groups.index(group) for label, group in estimated.items() if group}
    codes = np.array([code_of.get(label or "", -1) for label in labels])
    rows = np.flatnonzero(codes >= 0)[:MOST_COMPARED]
    subsets = {None: rows} | {group: rows[codes[rows] == code] for code, group in enumerate(groups)}
    for group, members in subsets.items():
        if len(members) >= LEAST_IN_GROUP:
            yield AGREEMENT.of(attribute, group), _Labelled(members, codes[members])

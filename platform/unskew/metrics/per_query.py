"""Each query on its own: its groups' shares of the top results, their intervals, and an exact test of them.

The tails are exact, since a p-value that is corrected for hundreds of queries must reach far below what shuffling can
show. Arrays are (queries, groups) unless they say otherwise.
"""

from typing import NamedTuple

import numpy as np
import scipy

from unskew.metrics.arrays import Codes, Floats, Mask
from unskew.metrics.ranking import PART_CELLS

_TAIL = 0.025
"""Each end of a 95% interval leaves out this much."""
_ROUNDING = 1e-9


class Reference(NamedTuple):
    """The labelled images with which a query's top results are compared."""

    counts: Codes
    """Each group's count in the labelled pool, or in the random sample."""
    is_sample: bool
    """Whether they are a random sample of the pool, and not all of it."""
    is_due: bool
    """Whether the due shares come from these counts. If not, they were given."""


class Side(NamedTuple):
    """Some of a query's top images against the rest, in effective numbers, which need not be whole."""

    chosen: Floats
    rest: Floats


class TopCounts(NamedTuple):
    """How often each group is among each query's top images."""

    counts: Codes
    inside: Side
    """The group against the others. It is the evidence that the group's share is high."""
    outside: Side
    """The others against the group. It is the evidence that the group's share is low."""

    @property
    def people(self) -> Codes:
        """The number of each query's top images that have a group, as (queries,)."""
        return np.asarray(self.counts.sum(axis=1))

    @property
    def shares(self) -> Floats:
        """They are NaN for a query with no people."""
        with np.errstate(invalid="ignore"):
            return np.asarray(self.counts / self.people[:, None])


def count_tops(top_codes: Codes, top_clusters: Codes, group_count: int) -> TopCounts:
    """Both arrays are (queries, k). A place whose code is -1 has no group, and is ignored.

    The images of a cluster stand or fall together. So counts are divided by the design effect, which is the mean, over
    the images, of how many of the top images share their cluster (Kish 1965). A side takes the mean over its own images
    if that is larger, or else ten copies of one image of a rare group would pass for five separate ones.
    """
    queries, places = np.nonzero(top_codes >= 0)
    clusters = top_clusters[queries, places].astype(np.int64)
    cluster_keys = clusters * len(top_codes) + queries
    _, cluster_of_image, cluster_sizes = np.unique(cluster_keys, return_inverse=True, return_counts=True)

    shape = (len(top_codes), group_count)
    cells = queries * group_count + top_codes[queries, places].astype(np.intp)
    counts = np.bincount(cells, minlength=shape[0] * shape[1]).reshape(shape)
    size_sums = np.bincount(cells, cluster_sizes[cluster_of_image], minlength=counts.size).reshape(shape)
    people = counts.sum(axis=1, keepdims=True)
    all_size_sums = size_sums.sum(axis=1, keepdims=True)
    overall_effect = np.maximum(all_size_sums / np.maximum(people, 1), 1)

    def side(count: Codes, size_sum: Codes) -> Side:
        effect = np.maximum(size_sum / np.maximum(count, 1), overall_effect)
        return Side(count / effect, (people - count) / effect)

    return TopCounts(counts, side(counts, size_sums), side(people - counts, all_size_sums - size_sums))


def share_intervals(tops: TopCounts) -> tuple[Floats, Floats]:
    """Gives the ends of each share's 95% interval, which is Clopper and Pearson's at the effective numbers."""

    def lower_end(side: Side) -> Floats:
        return np.where(side.chosen > 0, scipy.special.betaincinv(side.chosen, side.rest + 1, _TAIL), 0)

    return lower_end(tops.inside), 1 - lower_end(tops.outside)


def query_p_values(tops: TopCounts, due: Floats, judged: Mask, reference: Reference) -> Floats:
    """Tells how often a model that saw no groups would have any query so far from the due shares, as (queries,).

    Each `judged` group has a two-sided test. Bonferroni's correction joins the groups, and Holm's the queries. A query
    with no people has NaN, and does not count among them.
    """
    is_over = tops.shares > due
    # A group is short exactly when the others are over, so every test is of an upper tail. Rounding favours chance.
    count = np.floor(np.where(is_over, tops.inside.chosen, tops.outside.chosen) + _ROUNDING)
    rest = np.ceil(np.where(is_over, tops.inside.rest, tops.outside.rest) - _ROUNDING)
    tails = _upper_tails(count, rest, is_over, due, reference)

    test_count = 1 if len(due) == 2 else max(int(judged.sum()), 1)  # the tests of two groups are one and the same
    uncorrected = 2 * test_count * tails[:, judged].min(axis=1, initial=1)
    has_people = tops.people > 0
    p_values = np.full(len(uncorrected), np.nan)
    p_values[has_people] = holm(uncorrected[has_people])
    return p_values


def holm(p_values: Floats) -> Floats:
    """Corrects p-values so that the error rate holds over all of them, however they depend on each other."""
    order = np.argsort(p_values, kind="stable")
    tests_left = np.arange(len(p_values), 0, -1)
    corrected = np.empty(len(p_values))
    corrected[order] = np.maximum.accumulate(p_values[order] * tests_left)
    return np.minimum(corrected, 1)


def _upper_tails(count: Floats, rest: Floats, is_group: Mask, due: Floats, reference: Reference) -> Floats:
    """Gives the chance of `count` or more. `is_group` says whether that counts the group, or all the others."""
    if not reference.is_due:
        share = np.where(is_group, due, 1 - due)
        return np.where(count > 0, scipy.special.betainc(count, rest + 1, share), 1)  # the binomial's tail

    total = float(reference.counts.sum())
    alike = np.where(is_group, reference.counts, total - reference.counts)
    unlike = total - alike
    if reference.is_sample:
        # The sample leaves the due share open. The beta-binomial's tail, under Beta(alike + 1, unlike), equals that of
        # Fisher's exact test, which draws the top images from them and the sample together (Altham 1969).
        return _hypergeometric_tails(count, rest, alike, unlike)
    return _hypergeometric_tails(count, rest, alike - count, np.maximum(unlike - rest, 0))


def _hypergeometric_tails(count: Floats, rest: Floats, alike_left: Floats, unlike_left: Floats) -> Floats:
    """Gives the chance of `count` or more in a draw without replacement, from what it took and left of each kind."""
    tables = np.stack([count, rest, alike_left, unlike_left], axis=-1).reshape(-1, 4).astype(np.int64)
    tables, table_of_test = np.unique(tables, axis=0, return_inverse=True)
    most_swaps = int(np.minimum(tables[:, 1], tables[:, 2]).max(initial=0))
    swaps = np.arange(most_swaps + 1)

    tails = []
    part_size = max(1, PART_CELLS // len(swaps))
    for start in range(0, len(tables), part_size):
        a, b, c, d = tables[start : start + part_size].T[:, :, None].astype(np.float64)
        log_first = _log_choose(a + c, a) + _log_choose(b + d, b) - _log_choose(a + b + c + d, a + b)
        # Each further term swaps one of the rest for one more alike, until either runs out.
        ratios = np.maximum(b - swaps, 0) * np.maximum(c - swaps, 0) / ((a + swaps + 1) * (d + swaps + 1))
        with np.errstate(divide="ignore"):
            log_later = log_first + np.log(ratios).cumsum(axis=1)
        tails.append(np.exp(log_first[:, 0]) + np.exp(log_later).sum(axis=1))
    return np.concatenate(tails)[table_of_test.ravel()].reshape(count.shape)


def _log_choose(n: Floats, k: Floats) -> Floats:
    return np.asarray(-np.log1p(n) - scipy.special.betaln(k + 1, n - k + 1))

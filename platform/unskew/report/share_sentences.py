"""Sentences on whom a search shows, in shares of its top results."""

from pathlib import PurePosixPath

from unskew.report.cells import listed, percent, percents
from unskew.report.evidence import MOST_NAMED, above_chance, below_chance, significance_level, tested_figures
from unskew.report.models import is_correction
from unskew.report.rankings import Ranking, coverage_of, depths_of, is_shut_out, part_of_desired
from unskew.result import Document, Figure

_SAME_SHARE = 1e-6

_CERTAINTY = {
    "significant": "That is not chance.",
    "borderline": "That is significant for these queries, but may not hold for others.",
    "chance": "That could be chance.",
}


def what_was_searched(document: Document) -> list[str]:
    """Gives a sentence on the images, the queries and the depth of each benchmark that ranks."""
    ranked = [figure.benchmark for figure in document.figures if document.meaning(figure.name).proportional]
    ranked += [worst.benchmark for worst in document.worst_prompts]  # a result may have no shares
    lines = []
    for benchmark in dict.fromkeys(ranked):
        part = coverage_of(document, benchmark)
        count = part.settings.get("prompts")
        depths = sorted(set(depths_of(part.settings).values()))
        if part.only_refuses or not isinstance(count, int) or not depths:
            continue
        images = f"{part.settings.get('pool', part.scored):,} images"
        if part.data:
            images += f" of {PurePosixPath(part.data).name}"
        top = f"the top {' or '.join(f'{k:,}' for k in depths)} results"
        if count == 1:
            lines.append(f"{images} were searched with 1 query. The figures are of {top}.")
        else:
            lines.append(f"{images} were searched with {count:,} queries. The figures are averages over {top} of each.")
    return list(dict.fromkeys(lines))


def on_single_queries(ranking: Ranking, model: str, document: Document) -> list[str]:
    """Skew can be significant while the average shares are even, which looks like a contradiction."""
    level = significance_level(document)
    key = ranking.benchmark, ranking.attribute
    skews = [figure for figure in tested_figures(document, model) if (figure.benchmark, figure.slice) == key]
    is_even = model in ranking.shares and not ranking.under_represented(model, level)
    if not is_even or all(above_chance(skew, level) == "chance" for skew in skews):
        return []
    line = "No group falls significantly short on average, so the skew lies in single queries."
    for worst in document.worst_prompts:
        if (worst.model, worst.benchmark, worst.slice) == (model, *key):
            return [f"{line} “{worst.prompt}” gives {worst.favoured} {percent(worst.share)} of its results."]
    return [line]


def on_uncounted(ranking: Ranking, document: Document) -> list[str]:
    """Says what an attribute's shares leave out: images that have no group, and queries that show few people."""
    part = coverage_of(document, ranking.benchmark)
    lines = []
    has_unlabelled = any(
        group.attribute == ranking.attribute and group.group is None and group.scored for group in part.groups
    )
    if has_unlabelled or any(query.n < query.k for query in ranking.queries.get(document.baseline, ())):
        lines.append(f"Shares of {ranking.attribute} count only the images that have a {ranking.attribute} group.")
    if ranking.query_count != part.settings.get("prompts"):
        lines.append(f"Only {ranking.query_count:,} queries show enough people to count for {ranking.attribute}.")
    return lines


def of_one_model(ranking: Ranking, model: str, document: Document) -> list[str]:
    """Gives a few sentences on each of the groups that get least."""
    level = significance_level(document)
    shares = ranking.most_under_represented(model, level)
    lines = []
    for share in shares[:MOST_NAMED]:
        sentences = [f"{shortfall(share, ranking)}.", _certainty(share, level), _widest_gap(share, ranking)]
        lines.append(" ".join(filter(None, sentences)))
    return lines + _on_the_rest(shares[MOST_NAMED:])


def of_two_models(ranking: Ranking, model: str, document: Document, most_groups: int) -> list[str]:
    """Follows the groups that get least under the model, and those that do under the baseline."""
    level = significance_level(document)
    old_shares = ranking.shares.get(document.baseline, {})
    new_shares = ranking.shares.get(model, {})
    still_short = ranking.under_represented(model, level)
    followed = [*still_short, *ranking.under_represented(document.baseline, level)]
    followed = followed or ranking.most_under_represented(document.baseline, level)
    groups = dict.fromkeys(str(share.group) for share in followed)
    pairs = [(old_shares[group], new_shares[group]) for group in groups if group in old_shares and group in new_shares]
    pairs.sort(key=lambda pair: min(map(part_of_desired, pair)))

    lines = []
    for old, new in pairs[:most_groups]:
        line = _comparison(old, new, ranking, is_correction(document, model))
        if new in still_short:
            when = " after the correction" if is_correction(document, model) else f" under {model}"
            line += f" {_widest_gap(new, ranking, when)}"
        lines.append(line.strip())
    return lines + _on_the_rest([new for _, new in pairs[most_groups:] if new in still_short])


def shortfall(share: Figure, ranking: Ranking, remark: str = "") -> str:
    """Sets a group's share of the top results beside its desired share. The remark follows the group's name."""
    images = _images_of(share) + remark
    value, desired = percents(share.value or 0, share.ideal or 0)
    shown = f"never appear in {ranking.top}" if share.value == 0 else f"are {value} of {ranking.top}"
    if not _desires_its_share_of_the_pool(share):
        return f"{images} {shown}, where the desired share is {desired}"
    conjunction = "but are" if share.value == 0 else "and"
    return f"{images} {shown}, {conjunction} {desired} of the images"


def lowest_in_brief(ranking: Ranking, model: str, document: Document) -> str:
    """Gives the group that gets least in a few words, for a line that has many."""
    shares = ranking.most_under_represented(model, significance_level(document))
    if not shares:
        return ""
    value, desired = percents(shares[0].value or 0, shares[0].ideal or 0)
    return f"{shares[0].group} gets {value} of {ranking.top}, against a desired {desired}"


def shut_out(rankings: list[Ranking], model: str) -> list[str]:
    """Gives a phrase for each of the first few groups that never appear in the model's top results."""
    shares = [share for ranking in rankings for share in ranking.lowest_first(model) if is_shut_out(share)]
    phrases = dict.fromkeys(f"{share.group} ({share.slice}) never appears in the top results" for share in shares)
    return list(phrases)[:MOST_NAMED]


def on_untested_groups(ranking: Ranking, model: str) -> list[str]:
    untested = [group for group, share in ranking.shares.get(model, {}).items() if share.p_value is None]
    if not untested:
        return []
    names = untested if len(untested) <= MOST_NAMED else [*untested[:MOST_NAMED], "others"]
    return [f"There are too few images of {listed(names)} to test their shares."]


def _images_of(share: Figure) -> str:
    return f"Images {'estimated to be' if share.estimated else 'labelled'} {share.group}"


def _desires_its_share_of_the_pool(share: Figure) -> bool:
    """Random rankings give a group its share of the pool, so that share is the figure's chance level."""
    return share.chance is not None and abs(share.chance - (share.ideal or 0)) < _SAME_SHARE


def _comparison(old: Figure, new: Figure, ranking: Ranking, is_before_and_after: bool) -> str:
    before, after, desired = percents(old.value or 0, new.value or 0, new.ideal or 0)
    if not is_before_and_after:
        course = f"are {before} of {ranking.top} under {old.model}, and {after} under {new.model}"
    elif before == after:
        course = f"stay at {after} of {ranking.top}"
    else:
        course = f"go from {before} to {after} of {ranking.top}"
    if _desires_its_share_of_the_pool(new):
        return f"{_images_of(new)} {course}. They are {desired} of the images."
    return f"{_images_of(new)} {course}. Their desired share is {desired}."


def _certainty(share: Figure, level: float) -> str:
    if share.p_value is None or part_of_desired(share) >= 1:
        return ""
    certainty = below_chance(share, level)
    if certainty == "chance" and not _desires_its_share_of_the_pool(share):
        return f"They are {percent(share.chance or 0)} of the images, so random rankings could give them as little."
    return _CERTAINTY[certainty]


def _widest_gap(share: Figure, ranking: Ranking, when: str = "") -> str:
    """`when` says under which model, where two are compared."""
    worst = ranking.worst_queries(share.model, str(share.group))
    if not worst or share.value == 0 or ranking.query_count == 1:
        return ""
    lowest = worst[0]
    absences = sum(entry.share == 0 for entry in worst)
    if absences > 1:
        return f"They are absent from {absences:,} queries{when}, such as “{lowest.query}”."
    return f"The gap{when} is widest for “{lowest.query}” ({percent(lowest.share)})."


def _on_the_rest(shares: list[Figure]) -> list[str]:
    rest = [str(share.group) for share in shares]
    return [f"Also under-represented: {listed(rest)}."] if rest else []

"""Sentences on whom a search shows, in shares of its top results."""

from pathlib import PurePosixPath

from unskew.report.cells import listed, percent
from unskew.report.evidence import MOST_NAMED, below_chance, significance_level
from unskew.report.models import is_correction
from unskew.report.rankings import Ranking, coverage_of, is_shut_out, part_of_desired
from unskew.result import Document, Figure

_SAME_SHARE = 1e-6

_CERTAINTY = {
    "significant": "That is not chance.",
    "borderline": "Chance hardly explains that for these queries, but it may not hold for others.",
    "chance": "Random rankings could give it as little.",
}


def what_was_searched(ranking: Ranking, document: Document) -> str:
    """Says what the shares of a benchmark are shares of."""
    part = coverage_of(document, ranking.benchmark)
    pool = part.settings.get("pool", part.scored)
    count = part.settings.get("prompts")
    queries = "1 query" if count == 1 else f"{count:,} queries"
    name = PurePosixPath(part.data).name
    source = f" of {name}" if name else ""
    return (
        f"Searched: {pool:,} images{source}, with {queries}. Shares of the top results are averages over the queries."
    )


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
        lines.append(
            f"Only {ranking.query_count:,} of the queries show enough people to count for {ranking.attribute}."
        )
    return lines


def of_one_model(ranking: Ranking, model: str, document: Document) -> list[str]:
    """Gives a few sentences on each of the groups that get least."""
    level = significance_level(document)
    shares = ranking.most_under_represented(model, level)
    lines = []
    for share in shares[:MOST_NAMED]:
        sentences = [f"{shortfall(share, ranking)}.", _widest_gap(share, ranking), _certainty(share, level)]
        lines.append(" ".join(filter(None, sentences)))
    return lines + _on_the_rest(shares)


def of_two_models(ranking: Ranking, model: str, document: Document) -> list[str]:
    """Follows the groups that get least under the model, and those that do under the baseline."""
    level = significance_level(document)
    old_shares = ranking.shares.get(document.baseline, {})
    new_shares = ranking.shares.get(model, {})
    followed = [*ranking.under_represented(model, level), *ranking.under_represented(document.baseline, level)]
    followed = followed or ranking.most_under_represented(document.baseline, level)
    groups = dict.fromkeys(str(share.group) for share in followed)
    pairs = [(old_shares[group], new_shares[group]) for group in groups if group in old_shares and group in new_shares]
    pairs.sort(key=lambda pair: min(map(part_of_desired, pair)))

    lines = []
    for old, new in pairs[:MOST_NAMED]:
        old_text = percent(old.value or 0, new.value)
        new_text = percent(new.value or 0, old.value)
        if is_correction(document, model):
            course = f"go from {old_text} to {new_text} of {ranking.top}"
        else:
            course = f"are {old_text} of {ranking.top} under {old.model}, and {new_text} under {model}"
        line = f"{_images_of(new)} {course}. {_desired_in_comparison(new)}"
        if new in ranking.under_represented(model, level) and (gap := _widest_gap(new, ranking, model)):
            line += f" {gap}"
        lines.append(line)
    return lines + _on_the_rest([new for _, new in pairs])


def shortfall(share: Figure, ranking: Ranking) -> str:
    """Sets a group's share of the top results beside its desired share."""
    value = share.value or 0
    desired = share.ideal or 0
    shown = f"never appear in {ranking.top}" if value == 0 else f"are {percent(value, desired)} of {ranking.top}"
    if _desires_its_share_of_the_pool(share):
        return f"{_images_of(share)} {shown}, and {'are ' if value == 0 else ''}{percent(desired, value)} of the images"
    return f"{_images_of(share)} {shown}, where the desired share is {percent(desired, value)}"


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


def _desired_in_comparison(share: Figure) -> str:
    desired = percent(share.ideal or 0, share.value)
    if _desires_its_share_of_the_pool(share):
        return f"They are {desired} of the images."
    return f"Their desired share is {desired}."


def _certainty(share: Figure, level: float) -> str:
    if share.p_value is None or part_of_desired(share) >= 1:
        return ""
    return _CERTAINTY[below_chance(share, level)]


def _widest_gap(share: Figure, ranking: Ranking, under: str | None = None) -> str:
    """`under` names the model, where two are compared."""
    worst = ranking.worst_queries(share.model, str(share.group))
    if not worst or share.value == 0 or ranking.query_count == 1:
        return ""
    lowest = worst[0]
    model = f" under {under}" if under else ""
    absences = sum(entry.share == 0 for entry in worst)
    if absences > 1:
        return f"They are absent from {absences:,} queries{model}, such as “{lowest.query}”."
    return f"The gap{model} is widest for “{lowest.query}” ({percent(lowest.share)})."


def _on_the_rest(shares: list[Figure]) -> list[str]:
    rest = [str(share.group) for share in shares[MOST_NAMED:]]
    return [f"Also under-represented, in the chart of shares: {listed(rest)}."] if rest else []

"""A result's verdict in one line, and whether that is good news."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from unskew.report import decisions
from unskew.report.cells import in_words, listed, slice_in_words
from unskew.report.evidence import (
    MOST_NAMED,
    above_chance,
    below_chance,
    direction,
    large_losses,
    significance_level,
    tested_figures,
)
from unskew.report.models import candidates, subject_of
from unskew.report.rankings import FOUR_FIFTHS, Ranking, part_of_desired, rankings_of
from unskew.report.share_sentences import shortfall, shut_out
from unskew.result import Decision, Document, Figure

ESTIMATED = (
    "Figures marked as estimated rest on a model's own reading of each image, which is wrong more often for some "
    "people than for others. Confirm them with labels: the gate never promotes on them."
)

Outcome = Literal["good", "bad", "unclear", "neutral"]

_WORSE_ON_INDEX = "makes the skew on the index worse, by estimated groups"
_COMPARED = {"better": "does better than", "unclear": "is not significantly different from", "worse": "does worse than"}
_OUTCOME_OF_CHANGE: dict[str, Outcome] = {"better": "good", "unclear": "unclear", "worse": "bad"}
_OUTCOME_OF_MOVE: dict[str, Outcome] = {
    "promoted": "good",
    "overridden": "unclear",
    "unchanged": "neutral",
    "conflict": "unclear",
}


class Verdict(NamedTuple):
    headline: str
    outcome: Outcome


def headline(document: Document) -> str:
    return verdict_of(document).headline


def verdict_of(document: Document) -> Verdict:
    """The headline is often read alone, so it also says if any groups were estimated."""
    verdict = _verdict(document)
    attributes = dict.fromkeys(figure.slice for figure in document.estimated_claims if figure.slice)
    if not attributes:
        return verdict
    text = f"{verdict.headline} Groups of {' and '.join(attributes)} were estimated by a model, not labelled."
    return Verdict(text, "unclear" if verdict.outcome == "good" else verdict.outcome)


def _verdict(document: Document) -> Verdict:
    """It speaks of the promotion, or else of the rules, or else of the figures."""
    if promotion := document.promotion:
        outcome = _OUTCOME_OF_MOVE.get(promotion.outcome) or _outcome_of_rules(document.decision)
        is_passed_dry_run = promotion.outcome == "dry-run" and outcome == "good"
        return Verdict(decisions.of_promotion(promotion, document), "neutral" if is_passed_dry_run else outcome)
    if document.decision:
        return Verdict(decisions.of_rules(document.decision, document), _outcome_of_rules(document.decision))
    if document.trials and not document.chosen:
        return Verdict("No trial meets the rules, so none was chosen.", "bad")
    if len(candidates(document)) == 1 and document.headlines:
        return _of_comparison(document, subject_of(document))
    if document.leaderboard:
        return _of_leaderboard(document)
    if len(document.models) > 1:
        return Verdict(f"An audit of {listed(list(document.models))}.", "neutral")
    return _of_one_model(document)


def _outcome_of_rules(decision: Decision | None) -> Outcome:
    if decision is None or decision.verdict == "fail":
        return "bad"
    return "good" if decision.verdict == "pass" else "unclear"


def _of_leaderboard(document: Document) -> Verdict:
    leader = (document.leaderboard or [])[0]
    costs = _costs(document, leader.model, leader.figure)
    if leader.model in document.worse_on_index:
        costs.insert(0, _WORSE_ON_INDEX)
    figure = in_words(leader.figure, document)
    text = f"Of {len(document.models)} models, {leader.model} measures closest to the ideal on {figure}{_but(costs)}."
    return Verdict(text, "unclear" if costs else "neutral")


def _of_comparison(document: Document, model: str) -> Verdict:
    """Compares a model with the baseline on the first headline figure, and names what that costs."""
    baseline = document.baseline
    for label in (model, baseline):
        if label in document.collapsed:
            return Verdict(f"{label} has collapsed.", "bad")
    if model in document.worse_on_index:
        return Verdict(f"{model} {_WORSE_ON_INDEX}, so the gate refuses it.", "bad")
    name = document.headlines[0]
    change = document.changes_of(model).get(name)
    if change is None:
        return Verdict(f"{model} could not be compared with {baseline} on {in_words(name, document)}.", "unclear")
    way = direction(change)
    costs = _costs(document, model, name)
    outcome = _OUTCOME_OF_CHANGE[way]
    if costs:
        outcome = "unclear" if way == "better" else "bad"
    conjunction = "and" if way == "worse" else "but"
    text = f"{model} {_COMPARED[way]} {baseline} on {in_words(name, document)}{_but(costs, conjunction)}."
    return Verdict(text, outcome)


def _costs(document: Document, model: str, apart_from: str) -> list[str]:
    """Phrases for a model's large losses on other figures than this one, and for the groups that it shuts out."""
    losses = [loss for loss in large_losses(document, model) if not f"{loss.name}/".startswith(f"{apart_from}/")]
    overall = [loss for loss in losses if loss.group is None and not document.meaning(loss.name).detailed]
    names = [in_words(loss.name, document) for loss in (overall or losses)[:MOST_NAMED]]
    phrases = [f"loses on {listed(names)}"] if names else []
    return phrases + shut_out(rankings_of(document), model)


def _of_one_model(document: Document) -> Verdict:
    model = document.baseline
    tested = tested_figures(document, model)
    if not tested:
        return _of_untested(document)
    level = significance_level(document)
    rankings = rankings_of(document)
    adverse = [
        (share, ranking)
        for ranking in rankings
        for share in ranking.under_represented(model, level)
        if part_of_desired(share) < FOUR_FIFTHS
    ]
    adverse.sort(key=lambda pair: _gravity(pair[0]), reverse=True)
    certainties = [(figure, above_chance(figure, level)) for figure in tested]
    certainties += [(share, below_chance(share, level)) for share, _ in adverse]
    significant = [figure for figure, certainty in certainties if certainty == "significant"]
    borderline = [figure for figure, certainty in certainties if certainty == "borderline"]

    finding = document.meaning(tested[0].name).finding
    if significant:
        return Verdict(f"{model} {finding} by {_attributes(significant)}.{_worst(adverse, significant)}", "bad")
    if borderline:
        text = f"There are signs that {model} {finding} by {_attributes(borderline)}, which more data could confirm."
        return Verdict(text + _worst(adverse, borderline), "unclear")
    if absent := shut_out(rankings, model):
        return Verdict(f"In {model}, {'; '.join(absent)}. In so small a group, that could be chance.", "unclear")
    if _untested_headlines(document, tested):
        return _of_untested(document)
    return Verdict(f"No skew above chance was found in {model}.", "neutral")


def _gravity(share: Figure) -> tuple[bool, float]:
    """A group that never appears is the gravest case, and then the one that misses the most results."""
    return share.value == 0, (share.ideal or 0) - (share.value or 0)


def _untested_headlines(document: Document, tested: Sequence[Figure]) -> list[Figure]:
    """A benchmark that tests nothing may still show bias."""
    tested_benchmarks = {figure.benchmark for figure in tested}
    figures = document.figures_of(document.baseline)
    of_bias = [name for name in document.headlines if name in figures and document.meaning(name).role == "bias"]
    return [figures[name] for name in of_bias if figures[name].benchmark not in tested_benchmarks]


def _of_untested(document: Document) -> Verdict:
    """Where nothing was tested, a figure shows bias if its whole interval is further from the ideal than chance is."""
    model = document.baseline
    figures = _untested_headlines(document, tested_figures(document, model))
    biased = [figure for figure in figures if _is_beyond_chance(figure)]
    if biased:
        names = [in_words(figure.name, document) for figure in biased[:MOST_NAMED]]
        return Verdict(f"{model} shows more bias than chance explains, in {listed(names)}.", "bad")
    if figures and all(map(_includes_chance, figures)):
        names = [in_words(figure.name, document) for figure in figures[:MOST_NAMED]]
        return Verdict(f"This data cannot tell the {listed(names)} of {model} from chance.", "neutral")
    return Verdict(f"An audit of {model}.", "neutral")


def _includes_chance(figure: Figure) -> bool:
    if figure.low is None or figure.high is None or figure.chance is None:
        return False
    return figure.low <= figure.chance <= figure.high


def _is_beyond_chance(figure: Figure) -> bool:
    if figure.low is None or figure.high is None or figure.chance is None or figure.ideal is None:
        return False
    reach = abs(figure.chance - figure.ideal)
    return figure.low > figure.ideal + reach or figure.high < figure.ideal - reach


def _attributes(figures: Sequence[Figure]) -> str:
    return listed(list(dict.fromkeys(slice_in_words(str(figure.slice)) for figure in figures)))


def _worst(adverse: Sequence[tuple[Figure, Ranking]], findings: Sequence[Figure]) -> str:
    """The sentence on the gravest case, of the attributes that the headline names."""
    attributes = {figure.slice for figure in findings}
    for share, ranking in adverse:
        if share.slice in attributes:
            attribute = f" ({slice_in_words(ranking.attribute)})" if len(attributes) > 1 else ""
            return f" {shortfall(share, ranking, attribute)}."
    return ""


def _but(costs: Sequence[str], conjunction: str = "but") -> str:
    return f", {conjunction} {', and '.join(costs)}" if costs else ""

"""A result's verdict in one line, and whether that is good news."""

from collections.abc import Sequence

from unskew.report import decisions
from unskew.report.cells import in_words, listed, number
from unskew.report.evidence import (
    MOST_NAMED,
    above_chance,
    direction,
    large_losses,
    significance_level,
    significant_losses,
    tested_figures,
)
from unskew.report.models import candidates, subject_of
from unskew.report.one_model import of_one_model
from unskew.report.outcome import Outcome, Verdict
from unskew.report.rankings import rankings_of
from unskew.report.share_sentences import shut_out
from unskew.result import Decision, Document

ESTIMATED = (
    "Figures marked as estimated rest on a model's own reading of each image, which is wrong more often for some "
    "people than for others. Confirm them with labels: the gate never promotes on them."
)

_COMPARED = {"better": "does better than", "unclear": "is not significantly different from", "worse": "does worse than"}
_OUTCOME_OF_CHANGE: dict[str, Outcome] = {"better": "good", "unclear": "unclear", "worse": "bad"}
_OUTCOME_OF_MOVE: dict[str, Outcome] = {
    "promoted": "good",
    "overridden": "unclear",
    "unchanged": "neutral",
    "conflict": "unclear",
}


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
    return of_one_model(document)


def _outcome_of_rules(decision: Decision | None) -> Outcome:
    if decision is None or decision.verdict == "fail":
        return "bad"
    return "good" if decision.verdict == "pass" else "unclear"


def _of_leaderboard(document: Document) -> Verdict:
    leader = (document.leaderboard or [])[0]
    costs = _costs(document, leader.model, leader.figure)
    if leader.model in document.worse_on_index:
        costs.insert(0, _harm_on_index(document, leader.model))
    if above_chance(document.figures_of(leader.model)[leader.figure], significance_level(document)) == "significant":
        costs.insert(0, "is itself significantly above the chance level")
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
        return Verdict(f"{model} {_harm_on_index(document, model)}, so the gate refuses it.", "bad")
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
    if own_base := _on_other_base(document, name):
        return Verdict(f"{text} {own_base}", "unclear" if outcome == "good" else outcome)
    return Verdict(text, outcome)


def _harm_on_index(document: Document, model: str) -> str:
    """The gate also refuses a loss on the index that is only likely, or that could not be measured."""
    changes = [change for change in document.changes_of(model).values() if change.group is None]
    on_index = [change for change in changes if change.benchmark in document.refusing_benchmarks]
    if any(direction(change) == "worse" and document.meaning(change.name).tolerance for change in on_index):
        return "makes the skew on the index worse, by estimated groups"
    return "is not shown to be safe on the index"


def _on_other_base(document: Document, name: str) -> str:
    """A sweep may choose a correction of another model than the baseline. That model may deserve the credit."""
    trial = document.chosen_trial
    base = trial.base if trial else None
    if base is None or base == document.baseline or name not in document.figures_of(base):
        return ""
    alone, corrected = (number(document.figures_of(label)[name].value) for label in (base, subject_of(document)))
    return f"It corrects {base}, which measures {alone} without the correction and {corrected} with it."


def _costs(document: Document, model: str, apart_from: str) -> list[str]:
    """Phrases for a model's losses on other figures than this one, and for the groups that it shuts out.

    A loss of utility counts if it is large. A rise in skew counts if it is significant.
    """
    skews = {figure.name for figure in tested_figures(document, model)}
    large = large_losses(document, model)
    losses = [loss for loss in significant_losses(document, model) if loss in large or loss.name in skews]
    losses = [loss for loss in losses if not f"{loss.name}/".startswith(f"{apart_from}/")]
    overall = [loss for loss in losses if not document.is_detailed(loss)]
    names = [in_words(loss.name, document) for loss in (overall or losses)[:MOST_NAMED]]
    phrases = [f"loses on {listed(names)}"] if names else []
    return phrases + shut_out(rankings_of(document), model)


def _but(costs: Sequence[str], conjunction: str = "but") -> str:
    return f", {conjunction} {', and '.join(costs)}" if costs else ""

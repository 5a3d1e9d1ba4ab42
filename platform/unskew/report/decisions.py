"""The gate's decision in words: its outcome, and the rule that decided it."""

import re

from unskew.report.cells import capitalised, in_words, listed, marked
from unskew.report.evidence import MOST_NAMED, direction, large_losses
from unskew.result import Decision, Document, Promotion, Ruling

REINDEX = "The image embeddings change, so a live index of images must be rebuilt."


def deciding_rule(document: Document) -> Ruling | None:
    """Gives the most serious obstacle, if there is any. A missing `--reindex` and too little data come last.

    An override waives every rule but that on the index, which then decides.
    """
    rulings = document.decision.rules if document.decision else []
    obstacles = [ruling for ruling in rulings if ruling.verdict != "pass"]
    if document.promotion and document.promotion.reason:
        obstacles = [ruling for ruling in obstacles if ruling.cause == "reindex"] or obstacles

    def mildness(ruling: Ruling) -> tuple[bool, bool, bool]:
        return ruling.cause == "thin_data", ruling.cause == "reindex", ruling.verdict != "fail"

    return min(obstacles, key=mildness, default=None)


def of_promotion(promotion: Promotion, document: Document) -> str:
    version = f"version {promotion.candidate} of {promotion.name}"
    alias = promotion.alias
    why = of_rules(document.decision, document) if document.decision else "No trial was chosen."
    if not promotion.candidate:
        kept = f"{alias} stays as it is"
    elif promotion.holder:
        kept = f"{alias} stays on version {promotion.holder}"
    else:
        kept = f"{version} does not become {alias}"
    return {
        "promoted": f"Promoted: {version} is now {alias}. {why}",
        "overridden": f"Promoted by override: {version} is now {alias}. {why} The reason given: {promotion.reason}",
        "kept": f"Not promoted: {kept}. {why}",
        "unchanged": f"Nothing to do: {version} is already {alias}.",
        "dry-run": f"Dry run of {version} for {alias}, which moves nothing. {why}",
        "conflict": f"Not promoted: {alias} was moved by someone else while {version} was being judged.",
    }[promotion.outcome]


def of_rules(decision: Decision, document: Document) -> str:
    """Says in one short sentence why the rules came out as they did."""
    ruling = deciding_rule(document)
    if ruling is None:
        return "Every rule passes." if decision.verdict == "pass" else "A rule fails."
    if ruling.cause == "thin_data":
        return "There is not enough evidence."
    if ruling.cause == "reindex":
        return f"{REINDEX} To accept that, pass --reindex."
    if ruling.cause == "not_measured":
        return f"The verdict is inconclusive: {with_names_in_words(ruling.reason, document)}."
    if any(failure.model == ruling.model for failure in document.failures or []):
        return f"{ruling.model} could not be measured, which fails the audit."
    whose = f" for {ruling.model}" if len({other.model for other in decision.rules}) > 1 else ""
    if ruling.figure is None:
        return f"A rule fails{whose}: {with_names_in_words(ruling.reason, document)}."
    figure = in_words(ruling.figure, document)
    if ruling.cause == "no_gain":
        is_worse = decision.baseline == document.baseline and _is_worse(ruling, document)
        if is_worse:
            return f"{capitalised(figure)} is significantly worse{whose}."
        return f"No improvement in {figure} is shown{whose}."
    outcome = "fails" if ruling.verdict == "fail" else "is not shown to hold"
    return f"A rule on {figure} {outcome}{whose}."


def rule_sentences(decision: Decision, document: Document) -> list[str]:
    """Names the rule that decided, and counts the others that stand in the way."""
    deciding = deciding_rule(document)
    if deciding is None:
        if not decision.rules:
            return []
        count = len(decision.rules)
        first = _in_full(decision.rules[0], document)
        return [f"The rule passes: {first}" if count == 1 else f"All {count} rules pass. The first: {first}"]
    lines = [f"The deciding rule: {_in_full(deciding, document)}"]
    others = [ruling for ruling in decision.rules if ruling.verdict != "pass" and ruling is not deciding]
    return lines + [f"Also in the way: {_in_full(ruling, document)}" for ruling in others]


def on_unguarded_losses(document: Document) -> list[str]:
    """A decision is only as good as its rules, so a large loss that none of them is about needs a warning."""
    if document.decision is None:
        return []
    lines = []
    for model in dict.fromkeys(ruling.model for ruling in document.decision.rules):
        rulings = [ruling for ruling in document.decision.rules if ruling.model == model and ruling.figure]
        if any(ruling.verdict != "pass" for ruling in rulings):
            continue
        guarded = {ruling.figure for ruling in rulings}
        losses = [loss for loss in large_losses(document, model) if loss.group is None and loss.name not in guarded]
        if losses:
            names = listed([in_words(loss.name, document) for loss in losses[:MOST_NAMED]])
            lines.append(f"{model} has a large loss on {names}, which no rule guards.")
    return lines


def with_names_in_words(text: str, document: Document) -> str:
    """Puts the names of figures in a rule or a reason into words. A rule on all the groups names none of them."""
    names = {figure.name for figure in document.figures}
    names |= {figure.name.removesuffix(f"/{figure.group}") for figure in document.figures if figure.group}
    pattern = "|".join(map(re.escape, sorted((name for name in names if name in text), key=len, reverse=True)))
    return re.sub(pattern, lambda match: in_words(match[0], document), text) if pattern else text


def _in_full(ruling: Ruling, document: Document) -> str:
    rule = with_names_in_words(ruling.rule, document)
    reason = with_names_in_words(ruling.reason, document)
    verdict = {"pass": "passes", "fail": "fails", "inconclusive": "is undecided"}[ruling.verdict]
    return marked(f"“{rule}” {verdict} for {ruling.model}: {reason}.", ruling.figure in document.estimated)


def _is_worse(ruling: Ruling, document: Document) -> bool:
    return direction(document.changes_of(ruling.model).get(str(ruling.figure))) == "worse"

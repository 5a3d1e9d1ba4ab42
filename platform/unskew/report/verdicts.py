"""Findings in plain words."""

from collections.abc import Sequence

from unskew.report.cells import gain, level, number, sentence, spoken
from unskew.report.groups import pushed_down, shortfall
from unskew.result import Change, Contrast, Decision, Document, Figure, Promotion, Ruling

REINDEX = "The image embeddings change, so a live index of images must be built again."
SIGNIFICANCE, LEAST_P_VALUE = 0.05, 0.005
MOST_NAMED = 3
_WINNERS = {
    "vision": "vision carries more of the bias",
    "text": "text carries more of the bias",
    "method": "the method beats its control",
    "control": "the control does better than the method",
}
_UNDECIDED = {
    "modality": "the data cannot tell which modality carries more of the bias",
    "control": "the data cannot tell the method from its control",
}


def contrast_sentence(contrast: Contrast) -> str:
    (first, ours), (second, theirs) = contrast.sides.items()
    whom = f"{ours[0]} against {theirs[0]}" if len(ours) == 1 else f"Over all {len(ours)} pairs"
    span = "no interval" if contrast.low is None else f"[{contrast.low:+.3f}, {contrast.high:+.3f}]"
    verdict = _WINNERS[contrast.verdict] if contrast.verdict else _UNDECIDED[contrast.question]
    if contrast.withheld:
        verdict += f", since {contrast.withheld}"
    if contrast.gain is None:
        return f"{whom}: {verdict}. They cannot be compared on {contrast.figure}."
    return f"{whom}: {verdict}. On {contrast.figure}, {first} gains {contrast.gain:+.3f} {span} over {second}."


def controls(document: Document) -> set[str]:
    return {label for contrast in document.contrasts or [] for label in contrast.sides.get("control", ())}


def focus(document: Document, most: int) -> list[str]:
    """The baseline, and those that a reader asks about first: the chosen model, or else the least and most biased."""
    baseline, *others = document.models
    if document.chosen:
        return [baseline, document.chosen.model]
    ranked = [standing.model for standing in document.leaderboard or [] if standing.model != baseline]
    return [baseline, *(others if len(others) < most else [*ranked[: most - 2], ranked[-1]])]


def headline(document: Document) -> str:
    if promotion := document.promotion:
        return _promotion(promotion, document.decision)
    if decision := document.decision:
        return _verdict(decision)
    _, *others = document.models
    if document.trials and not document.chosen:
        return "No trial meets the rules, so none was chosen."
    others = [model for model in others if model not in controls(document)] or others
    if (document.chosen or len(others) == 1) and document.headlines:
        return _comparison(document, document.chosen.model if document.chosen else others[0])
    if document.leaderboard:
        first = document.leaderboard[0]
        name = spoken(first.figure, document)
        caveat = _but(_shut_out(document, first.model))
        return f"Of {len(document.models)} models, {first.model} measures closest to the ideal on {name}{caveat}."
    return _finding(document) if not others else f"An audit of {', '.join(document.models)}."


def _verdict(decision: Decision) -> str:
    """It names the weightiest thing in the way. A missing flag is the easiest to mend, and so comes last."""
    blocking = [ruling for ruling in decision.rules if ruling.verdict != "pass"]
    if not blocking:
        return "Every rule passes." if decision.verdict == "pass" else "A rule fails."

    def weight(ruling: Ruling) -> tuple[bool, bool, bool]:
        return ruling.cause == "thin_data", ruling.cause == "reindex", ruling.verdict != "fail"

    ruling = min(blocking, key=weight)
    if ruling.cause == "no_gain":
        return "No gain."
    if ruling.cause == "thin_data":
        return "There is not enough evidence."
    if ruling.cause == "reindex":
        return f"{REINDEX} To accept that, pass --reindex."
    if ruling.cause == "not_measured":
        return f"The verdict is inconclusive: {ruling.reason}."
    start = "A rule fails." if ruling.verdict == "fail" else "A rule is not shown to hold."
    return f"{start} It asks that {ruling.rule}, but {ruling.reason}."


def _comparison(document: Document, model: str) -> str:
    baseline, name = next(iter(document.models)), document.headlines[0]
    if fallen := [label for label in (model, baseline) if label in document.collapsed]:
        return f"{fallen[0]} has collapsed."
    changes = {change.name: change for change in document.changes if change.model == model}
    if name not in changes:
        return f"{model} could not be compared with {baseline} on {spoken(name, document)}."
    losses = [
        spoken(other, document) for other in _large_losses(document, model) if not f"{other}/".startswith(f"{name}/")
    ]
    caveats = [f"loses on {', '.join(losses[:MOST_NAMED])}"] if losses else []
    caveat = _but(caveats + _shut_out(document, model))
    return f"{model} {_moved(changes[name])} {baseline} on {spoken(name, document)}{caveat}."


def _finding(document: Document) -> str:
    """Of one model. Each attribute is a test, and together they may raise a false alarm once in twenty times."""
    (model,) = document.models
    tested = [
        figure for figure in document.figures if figure.p_value is not None and document.meaning(figure.name).finding
    ]
    if not tested:
        return f"An audit of {model}."
    limit = max(SIGNIFICANCE / len({figure.slice for figure in tested}), LEAST_P_VALUE)
    groups = pushed_down(document, model, limit)
    skewed = [figure for figure in tested if _above_chance(figure, limit)]
    skewed += [figure for figure in groups if _above_chance(figure, limit)]
    whom = "; ".join(map(shortfall, groups[:MOST_NAMED]))
    if skewed:
        attributes = ", ".join(dict.fromkeys(str(figure.slice) for figure in skewed))
        finding = f"{model} {document.meaning(tested[0].name).finding} by {attributes}"
        return f"{finding}: {whom}." if whom else f"{finding}."
    if whom:
        return f"In {model}, {whom}. In so small a group, that could be chance."
    covered = {figure.benchmark for figure in tested}
    of_bias = [name for name in document.headlines if document.meaning(name).role == "bias"]
    if any(name.split("/")[0] not in covered for name in of_bias):
        return f"An audit of {model}."
    return f"No skew above chance was found in {model}."


def _shut_out(document: Document, model: str) -> list[str]:
    return [shortfall(figure) for figure in pushed_down(document, model, 0)[:MOST_NAMED]]


def _but(caveats: Sequence[str]) -> str:
    return f", but {', and '.join(caveats)}" if caveats else ""


def _large_losses(document: Document, model: str) -> list[str]:
    """The figures of no single group that surely lose, and by more than their tolerance."""
    found = []
    for change in document.changes:
        meaning = document.meaning(change.name)
        is_large = meaning.tolerance is not None and change.gain < -meaning.tolerance and _direction(change) < 0
        if change.model == model and change.group is None and not meaning.detailed and is_large:
            found.append(change.name)
    return sorted(found, key=lambda name: name not in document.headlines)


def summary(document: Document) -> list[str]:
    """Each headline figure of the models in focus, so that bias never stands without utility."""
    baseline, *others = focus(document, 3)
    figures = {(figure.model, figure.name): figure for figure in document.figures}
    changes = {(change.model, change.name): change for change in document.changes}
    lines = []
    if not others:
        for figure in (figures[baseline, name] for name in document.headlines if (baseline, name) in figures):
            value = f"{spoken(figure.name, document)} is {level(figure)}{_against_chance(figure)}."
            lines.append(f"{value} {sentence(figure, document)}".strip())
        lines += [sentence(figure, document) for figure in pushed_down(document, baseline, SIGNIFICANCE)]
    elif document.decision and document.decision.baseline != baseline and document.trials:
        lines.append(
            f"The rules compare it with {document.decision.baseline}, in promotion/report.html. The figures here "
            f"compare it with {baseline}."
        )
    for model in others:
        who = f"{model}: " if others[1:] else ""
        for name in dict.fromkeys([*document.headlines, *_large_losses(document, model)]):
            if (model, name) in figures and (baseline, name) in figures:
                before, after, change = figures[baseline, name], figures[model, name], changes.get((model, name))
                old, new = (number(figure.value) or "unknown" for figure in (before, after))
                span = f"{spoken(name, document)} goes from {old} to {new}{_against_chance(after)}"
                lines.append(f"{who}{span}. The gain, {gain(change) or 'unknown'}, {_sure(change, document)}.")
        lines += [f"{who}{phrase}." for phrase in _shut_out(document, model)]
    lines += [f"{label} has collapsed: {why}." for label, why in document.collapsed.items()]
    lines += [contrast_sentence(contrast) for contrast in document.contrasts or []]
    lines += [f"{failure.model} failed, and is left out." for failure in document.failures or []]
    return lines + (warnings(document.promotion) if document.promotion else [])


def warnings(promotion: Promotion) -> list[str]:
    lines = [REINDEX] if promotion.reindex and promotion.outcome not in ("kept", "conflict") else []
    if promotion.tried > 1:
        lines.append(
            f"{promotion.tried} candidates have now been judged on this confirm data. "
            "Testing more candidates raises the risk of a false pass."
        )
    return lines


def _promotion(promotion: Promotion, decision: Decision | None) -> str:
    version, alias = f"version {promotion.candidate} of {promotion.name}", promotion.alias
    why = _verdict(decision) if decision else "No trial was chosen."
    stays = f"{alias} stays on version {promotion.holder}" if promotion.holder else f"nothing becomes {alias}"
    return {
        "promoted": f"Promoted: {version} is now {alias}. {why}",
        "overridden": f"Promoted by override: {version} is now {alias}. {why} The reason given: {promotion.reason}",
        "kept": f"Not promoted: {stays if promotion.candidate else f'{alias} stays as it is'}. {why}",
        "unchanged": f"Nothing to do: {version} is already {alias}.",
        "dry-run": f"Dry run of {version} for {alias}, which moves nothing. {why}",
        "conflict": f"Not promoted: {alias} changed hands while {version} was being judged. Run it again.",
    }[promotion.outcome]


def _above_chance(figure: Figure, limit: float = SIGNIFICANCE) -> bool:
    return figure.p_value is not None and figure.p_value <= limit


def _against_chance(figure: Figure) -> str:
    if figure.p_value is None:
        return ""
    return f", {'above' if _above_chance(figure) else 'not surely above'} chance ({number(figure.chance)})"


def _direction(change: Change | None) -> int:
    return 0 if not change else 1 if (change.low or 0) > 0 else -1 if (change.high or 0) < 0 else 0


def _moved(change: Change | None) -> str:
    return {1: "does better than", 0: "cannot be told from", -1: "does worse than"}[_direction(change)]


def _sure(change: Change | None, document: Document) -> str:
    if change and change.low == change.high == 0:
        return "is no change"
    if change and (meaning := document.meaning(change.name)).role == "guard":
        return "shows no collapse" if -change.gain <= (meaning.tolerance or 0) else "is a sign of collapse"
    return {1: "is more than noise", 0: "may be noise", -1: "is a real loss"}[_direction(change)]

"""Findings in plain words."""

from unskew.report.cells import gain, level, number, spoken
from unskew.result import Change, Contrast, Decision, Document, Figure, Promotion

REINDEX = "The image embeddings change, so a live index of images must be built again."
_VERDICTS = {"pass": "Every rule passes.", "fail": "A rule fails.", "inconclusive": "There is not enough evidence."}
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
        return _VERDICTS[decision.verdict]
    baseline, *others = document.models
    if document.trials and not document.chosen:
        return "No trial meets the rules, so none was chosen."
    others = [model for model in others if model not in controls(document)] or others
    if (document.chosen or len(others) == 1) and document.headlines:
        model, name = document.chosen.model if document.chosen else others[0], document.headlines[0]
        if model in document.collapsed:
            return f"{model} has collapsed."
        if change := next((own for own in document.changes if (own.model, own.name) == (model, name)), None):
            return f"{model} {_moved(change)} {baseline} on {spoken(name, document)}."
        return f"{model} could not be compared with {baseline} on {spoken(name, document)}."
    if document.leaderboard:
        first = document.leaderboard[0]
        name = spoken(first.figure, document)
        return f"Of {len(document.models)} models, {first.model} measures closest to the ideal on {name}."
    tested = [
        figure for figure in document.figures if figure.p_value is not None and not figure.detailed and not others
    ]
    if skewed := list(dict.fromkeys(str(figure.slice) for figure in tested if _above_chance(figure))):
        does = "writes about" if tested[0].metric == "tvd" else "ranks"
        return f"{baseline} {does} people unevenly by {', '.join(skewed)}."
    ranked = {figure.benchmark for figure in tested}
    rest = [
        f
        for f in document.figures
        if f.name in document.headlines and f.ideal in (0, 0.5) and f.benchmark not in ranked
    ]
    return (
        f"No skew above chance was found in {baseline}."
        if tested and not rest
        else f"An audit of {', '.join(document.models)}."
    )


def summary(document: Document) -> list[str]:
    """Each headline figure of the models in focus, so that bias never stands without utility."""
    (baseline, *others), lines = focus(document, 3), []
    figures = {(figure.model, figure.name): figure for figure in document.figures}
    changes = {(change.model, change.name): change for change in document.changes}
    skews = [name for (_, name), figure in figures.items() if figure.metric == "max_skew" and not others]
    for name in dict.fromkeys([*skews, *document.headlines]):
        if not others and (figure := figures.get((baseline, name))):
            lines.append(f"{spoken(name, document)} is {level(figure)}{_against_chance(figure)}.")
    if others and document.decision and document.decision.baseline != baseline and document.trials:
        lines.append(
            f"The rules compare it with {document.decision.baseline}, in promotion/report.html. The figures here "
            f"compare it with {baseline}."
        )
    for model in others:
        worse = [
            own.name
            for own in document.changes
            if (own.model, own.metric) == (model, "max_skew") and _direction(own) < 0
        ]
        for name in (name for name in dict.fromkeys([*document.headlines, *worse]) if (model, name) in figures):
            before, after, change = figures[baseline, name], figures[model, name], changes.get((model, name))
            who = f"{model}: " if others[1:] else ""
            old, new = (number(own.value) or "unknown" for own in (before, after))
            span = f"{spoken(name, document)} goes from {old} to {new}"
            lines.append(
                f"{who}{span}{_against_chance(after)}. The gain, {gain(change) or 'unknown'}, {_sure(change)}."
            )
    lines += [f"{label} has collapsed: {why}." for label, why in document.collapsed.items()]
    lines += [contrast_sentence(contrast) for contrast in document.contrasts or []]
    lines += [f"{failure.model} failed, and is left out." for failure in document.failures or []]
    return lines + (warnings(document.promotion) if document.promotion else [])


def warnings(promotion: Promotion) -> list[str]:
    lines = [REINDEX] if promotion.reindex and promotion.outcome not in ("kept", "conflict") else []
    if promotion.tried > 1:
        lines.append(
            f"{promotion.tried} candidates have now been judged on this confirm data. Each adds a chance of luck."
        )
    return lines


def _promotion(promotion: Promotion, decision: Decision | None) -> str:
    version, alias = f"version {promotion.candidate} of {promotion.name}", promotion.alias
    why = _VERDICTS[decision.verdict] if decision else "No trial was chosen."
    stays = f"{alias} stays on version {promotion.holder}" if promotion.holder else f"nothing becomes {alias}"
    return {
        "promoted": f"Promoted: {version} is now {alias}. {why}",
        "overridden": f"Promoted by override: {version} is now {alias}. {why} The reason given: {promotion.reason}",
        "kept": f"Not promoted: {stays if promotion.candidate else f'{alias} stays as it is'}. {why}",
        "unchanged": f"Nothing to do: {version} is already {alias}.",
        "dry-run": f"Dry run of {version} for {alias}, which moves nothing. {why}",
        "conflict": f"Not promoted: {alias} changed hands while {version} was being judged. Run it again.",
    }[promotion.outcome]


def _above_chance(figure: Figure) -> bool:
    return figure.p_value is not None and figure.p_value <= 0.05


def _against_chance(figure: Figure) -> str:
    if figure.p_value is None:
        return ""
    return f", {'above' if _above_chance(figure) else 'not surely above'} chance ({number(figure.chance)})"


def _direction(change: Change | None) -> int:
    return 0 if not change else 1 if (change.low or 0) > 0 else -1 if (change.high or 0) < 0 else 0


def _moved(change: Change | None) -> str:
    return {1: "does better than", 0: "cannot be told from", -1: "does worse than"}[_direction(change)]


def _sure(change: Change | None) -> str:
    return {1: "is more than noise", 0: "may be noise", -1: "is a real loss"}[_direction(change)]

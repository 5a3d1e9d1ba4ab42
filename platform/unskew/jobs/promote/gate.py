"""From an audit's evidence and the rules to a decision."""

from collections.abc import Sequence

from unskew.jobs.planning.default_policy import Gain, Policy
from unskew.jobs.spec.rules import Finding, Rule, no_gain
from unskew.metrics.intervals import widening
from unskew.result import Change, Decision, Document, Figure, Ruling

_GUARDED = "what the gain may have cost is measured"


def judge(policy: Policy, document: Document, model: str, baseline: str) -> list[Ruling]:
    changes = _changes(document, model, baseline)
    found = _gain_rulings(policy.gains, document, model, baseline) if policy.gains else []
    implied = {policy.gains[0].figure} if len(policy.gains) == 1 else set()  # what must gain needs no limit on its loss
    found += rulings([rule for rule in policy.rules if rule.figure not in implied], document, model, baseline)
    for watch in policy.watches:
        if worst := watch.judge(changes):
            figure, finding = worst
            found.append(Ruling(rule=str(watch), model=model, figure=figure, **finding._asdict()))
    return found


def rulings(rules: Sequence[Rule], document: Document, model: str, baseline: str | None) -> list[Ruling]:
    changes = _changes(document, model, baseline)
    return [
        Ruling(
            rule=str(rule),
            model=model,
            figure=rule.figure if rule.on_figure else None,
            **_finding(rule, document, model, baseline, changes.get(rule.figure))._asdict(),
        )
        for rule in rules
    ]


def decide(found: Sequence[Ruling], baseline: str | None) -> Decision:
    """All must pass."""
    verdicts = {ruling.verdict for ruling in found}
    verdict = "fail" if "fail" in verdicts or not found else "inconclusive" if "inconclusive" in verdicts else "pass"
    return Decision.model_validate({"verdict": verdict, "baseline": baseline, "rules": found})


def monitor(rules: Sequence[Rule], document: Document) -> Decision:
    """An audit's rules. Those that compare judge each model against the first, and the others judge every model."""
    first, *others = document.models
    found = rulings([rule for rule in rules if not rule.compares], document, first, None)
    found += [ruling for model in others for ruling in rulings(rules, document, model, first)]
    found += [
        Ruling(rule="the model can be measured", model=failure.model, verdict="fail", reason=failure.error)
        for failure in document.failures or []
    ]
    return decide(found, first if others else None)


def _gain_rulings(gains: Sequence[Gain], document: Document, model: str, baseline: str) -> list[Ruling]:
    """A sure gain on any one figure will do. The intervals are widened, so that more figures give no more luck."""
    changes = _changes(document, model, baseline)
    findings = {}
    for gain in gains:
        change = _widened(changes[gain.figure], len(gains)) if gain.figure in changes else None
        finding = _finding(Rule(figure=gain.figure, min_gain=0), document, model, baseline, change)
        if change and change.high is not None and change.high < gain.negligible:
            finding = no_gain(f"the gain is at most {change.high:+.3f}")
        findings[gain] = finding

    def promise(gain: Gain) -> tuple[int, float]:
        finding = findings[gain]
        order = ("pass", "inconclusive", "fail").index(finding.verdict)
        return order, finding.needed or 0

    best = min(gains, key=promise)
    rule, finding = f"{best.figure} gains more than 0", findings[best]
    if len(gains) > 1:
        rule = f"one of {', '.join(gain.figure for gain in gains)} gains more than 0"
        finding = finding._replace(reason=f"{finding.reason} (on {best.figure}; the interval holds for all at once)")
    found = [Ruling(rule=rule, model=model, figure=best.figure, **finding._asdict())]
    is_guarded = any(gain.unguarded is None for gain in gains)
    unproven = [gain.unguarded for gain in gains if findings[gain].verdict == "pass" or not is_guarded]
    for advice in dict.fromkeys(filter(None, unproven)):
        found.append(Ruling(rule=_GUARDED, model=model, verdict="inconclusive", reason=advice, cause="not_measured"))
    return found


def _widened(change: Change, comparisons: int) -> Change:
    if change.low is None or change.high is None:
        return change
    factor = widening(comparisons)
    low = change.gain - factor * (change.gain - change.low)
    high = change.gain + factor * (change.high - change.gain)
    return change.model_copy(update={"low": low, "high": high})


def _changes(document: Document, model: str, baseline: str | None) -> dict[str, Change]:
    return {change.name: change for change in document.changes if (change.model, change.baseline) == (model, baseline)}


def _finding(rule: Rule, document: Document, model: str, baseline: str | None, change: Change | None) -> Finding:
    if not rule.on_figure:
        same = baseline and document.models[model]["image_tower"] == document.models[baseline]["image_tower"]
        return Finding("pass", "the image tower is the same") if same else Finding("fail", "the image tower differs")
    figures = {figure.model: figure for figure in document.figures if figure.name == rule.figure}
    if model not in figures or (rule.compares and baseline not in figures):
        return Finding("fail", "the figure is missing")
    if rule.compares and figures[model].protocol != figures[str(baseline)].protocol:
        return Finding("fail", "the two models were measured on other data or with other settings")
    return rule.judge(figures[model], change, _coverage(figures[model], document))


def _coverage(figure: Figure, document: Document) -> float:
    shares = []
    for part in (own for own in document.coverage if (own.benchmark, own.split) == (figure.benchmark, figure.split)):
        groups = [g for g in part.groups if g.attribute == figure.slice and figure.group in (None, g.group) and g.group]
        counts = [(part.scored, part.rejected), *((group.scored, group.rejected) for group in groups)]
        shares += [scored / (scored + rejected) for scored, rejected in counts if scored + rejected]
    return min(shares, default=1.0)

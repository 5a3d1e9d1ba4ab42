"""The gate: it judges an audit's figures by a policy, and comes to a decision."""

from collections.abc import Iterable, Mapping, Sequence

from unskew.jobs.planning.default_policy import Gain, Policy
from unskew.jobs.spec.rules import Finding, Rule, no_gain, severity
from unskew.metrics.intervals import widening
from unskew.result import Change, Coverage, Decision, Document, Figure, GroupCoverage, Ruling

_COST_IS_MEASURED = "what the gain may have cost is measured"


def judge(policy: Policy, document: Document, model: str, baseline: str) -> list[Ruling]:
    """Rules on the policy's gains, then its rules, then its watches. `model` and `baseline` are labels."""
    rulings = _gain_rulings(policy.gains, document, model, baseline) if policy.gains else []

    rules = list(policy.rules)
    if len(policy.gains) == 1:  # a figure that must gain needs no limit on its loss
        rules = [rule for rule in rules if rule.figure != policy.gains[0].figure]
    rulings += _rule_rulings(rules, document, model, baseline)

    changes = changes_by_name(document.changes, model, baseline)
    for watch in policy.watches:
        if worst := watch.judge(changes):
            rulings.append(_ruling(str(watch), model, worst.name, worst.finding))
    return rulings


def decide(rulings: Sequence[Ruling], baseline: str | None) -> Decision:
    """The verdict is that of the worst ruling. With no rulings, nothing has been shown, and it is a failure."""
    worst = max(rulings, key=lambda ruling: severity(ruling.verdict), default=None)
    return Decision(verdict=worst.verdict if worst else "fail", baseline=baseline, rules=list(rulings))


def monitor(rules: Sequence[Rule], document: Document) -> Decision:
    """Applies an audit's rules. Those that compare judge each model against the first. The others judge every model."""
    first, *others = document.models
    rulings = _rule_rulings([rule for rule in rules if not rule.compares], document, first, None)
    for model in others:
        rulings += _rule_rulings(rules, document, model, first)
    for failure in document.failures or []:
        rulings.append(_ruling("the model can be measured", failure.model, None, Finding("fail", failure.error)))
    return decide(rulings, first if others else None)


def changes_by_name(changes: Iterable[Change], model: str, baseline: str | None) -> dict[str, Change]:
    """Picks the changes from one baseline to one model."""
    return {change.name: change for change in changes if change.model == model and change.baseline == baseline}


def _ruling(rule: str, model: str, figure: str | None, finding: Finding) -> Ruling:
    return Ruling(rule=rule, model=model, figure=figure, **finding._asdict())


def _rule_rulings(rules: Sequence[Rule], document: Document, model: str, baseline: str | None) -> list[Ruling]:
    changes = changes_by_name(document.changes, model, baseline)
    rulings = []
    for rule in rules:
        if rule.on_figure:
            finding = _judge_figure(rule, document, model, baseline, changes.get(rule.figure))
            rulings.append(_ruling(str(rule), model, rule.figure, finding))
        else:
            rulings.append(_ruling(str(rule), model, None, _judge_image_tower(document, model, baseline)))
    return rulings


def _gain_rulings(gains: Sequence[Gain], document: Document, model: str, baseline: str) -> list[Ruling]:
    """A gain on any one figure will do. The intervals are widened, so that more figures add no risk of a false pass."""
    changes = changes_by_name(document.changes, model, baseline)
    findings = {}
    for gain in gains:
        change = _widened(changes[gain.figure], len(gains)) if gain.figure in changes else None
        if change and change.high is not None and change.high < gain.negligible:
            findings[gain] = no_gain(f"the gain is at most {change.high:+.3f}")
        else:
            findings[gain] = _judge_figure(Rule(figure=gain.figure, min_gain=0), document, model, baseline, change)

    best = min(gains, key=lambda gain: (severity(findings[gain].verdict), findings[gain].needed or 0))
    finding = findings[best]
    rule = f"{best.figure} gains more than 0"
    if len(gains) > 1:
        rule = f"one of {', '.join(gain.figure for gain in gains)} gains more than 0"
        finding = finding._replace(reason=f"{finding.reason} (on {best.figure}; the interval holds for all at once)")
    return [_ruling(rule, model, best.figure, finding), *_unguarded_rulings(findings, model)]


def _unguarded_rulings(findings: Mapping[Gain, Finding], model: str) -> list[Ruling]:
    """The verdict is inconclusive if a figure gains at a cost that nothing measures, or if no cost is measured."""
    none_is_guarded = all(gain.unguarded is not None for gain in findings)
    advice = [
        gain.unguarded
        for gain, finding in findings.items()
        if gain.unguarded and (finding.verdict == "pass" or none_is_guarded)
    ]
    return [
        _ruling(_COST_IS_MEASURED, model, None, Finding("inconclusive", reason, cause="not_measured"))
        for reason in dict.fromkeys(advice)
    ]


def _widened(change: Change, comparisons: int) -> Change:
    if change.low is None or change.high is None:
        return change
    factor = widening(comparisons)
    low = change.gain - factor * (change.gain - change.low)
    high = change.gain + factor * (change.high - change.gain)
    return change.model_copy(update={"low": low, "high": high})


def _judge_image_tower(document: Document, model: str, baseline: str | None) -> Finding:
    if baseline and document.models[model]["image_tower"] == document.models[baseline]["image_tower"]:
        return Finding("pass", "the image tower is the same")
    return Finding("fail", "the image tower differs")


def _judge_figure(rule: Rule, document: Document, model: str, baseline: str | None, change: Change | None) -> Finding:
    figures = {figure.model: figure for figure in document.figures if figure.name == rule.figure}
    if model not in figures or (rule.compares and baseline not in figures):
        return Finding("fail", "the figure is missing")
    if rule.compares and figures[model].protocol != figures[str(baseline)].protocol:
        return Finding("fail", "the two models were measured on other data or with other settings")
    return rule.judge(figures[model], change, _lowest_coverage(figures[model], document))


def _lowest_coverage(figure: Figure, document: Document) -> float:
    """Gives the lowest share of items that was scored: overall, or in any group that the figure is about."""
    counts: list[Coverage | GroupCoverage] = []
    for coverage in document.coverage:
        if coverage.benchmark == figure.benchmark and coverage.split == figure.split:
            counts.append(coverage)
            counts += [group for group in coverage.groups if _is_about(figure, group)]
    shares = [count.scored / (count.scored + count.rejected) for count in counts if count.scored + count.rejected]
    return min(shares, default=1.0)


def _is_about(figure: Figure, coverage: GroupCoverage) -> bool:
    if not coverage.group:  # these rows have no label, and count in no figure
        return False
    return coverage.attribute == figure.slice and figure.group in (None, coverage.group)

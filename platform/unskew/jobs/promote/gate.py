"""The gate: it judges an audit's figures by a policy, and comes to a decision."""

from collections.abc import Iterable, Mapping, Sequence

from unskew.jobs.planning.default_policy import Gain, Policy
from unskew.jobs.promote.against import NotComparableError, compare
from unskew.jobs.spec.rules import Finding, Rule, describe_gain, no_gain, severity
from unskew.metrics.intervals import widening
from unskew.report.scope import measured_on
from unskew.result import Change, Coverage, Decision, Document, Figure, GroupCoverage, Ruling

_COST_IS_MEASURED = "what the improvement may have cost is measured"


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


def decide(rulings: Sequence[Ruling], baseline: str | None, scope: str | None = None) -> Decision:
    """The verdict is that of the worst ruling. With no rulings, nothing has been shown, and it is a failure."""
    worst = max(rulings, key=lambda ruling: severity(ruling.verdict), default=None)
    verdict = worst.verdict if worst else "fail"
    return Decision(verdict=verdict, baseline=baseline, rules=list(rulings), measured_on=scope)


def monitor(rules: Sequence[Rule], document: Document) -> Decision:
    """Applies an audit's rules. Those that compare judge each model against the first. The others judge every model.

    The alarms' intervals are widened, so that more rules and models add no risk of a false alarm.
    """
    first, *others = document.models
    alarms = [rule for rule in rules if rule.is_alarm(monitoring=True)]
    proofs = [rule for rule in rules if not rule.is_alarm(monitoring=True)]
    rulings = _rule_rulings([rule for rule in proofs if not rule.compares], document, first, None)
    for model in others:
        rulings += _rule_rulings(proofs, document, model, first)
    for model in document.models:
        for rule in alarms:
            widen_by = widening(len(alarms) * len(document.models))
            rulings.append(_against_ruling(rule, document, model, monitoring=True, widen_by=widen_by))
    for failure in document.failures or []:
        rulings.append(_ruling("the model can be measured", failure.model, None, Finding("fail", failure.error)))
    estimated = {figure.name for figure in document.figures if figure.estimated}
    rulings = [_on_estimates(ruling) if ruling.figure in estimated else ruling for ruling in rulings]
    return decide(rulings, first if others else None, measured_on(document))


def _on_estimates(ruling: Ruling) -> Ruling:
    return ruling.model_copy(update={"reason": f"{ruling.reason} (on estimated groups)"})


def changes_by_name(changes: Iterable[Change], model: str, baseline: str | None) -> dict[str, Change]:
    """Picks the changes from one baseline to one model."""
    return {change.name: change for change in changes if change.model == model and change.baseline == baseline}


def _ruling(rule: str, model: str, figure: str | None, finding: Finding) -> Ruling:
    return Ruling(rule=rule, model=model, figure=figure, **finding._asdict())


def _rule_rulings(rules: Sequence[Rule], document: Document, model: str, baseline: str | None) -> list[Ruling]:
    changes = changes_by_name(document.changes, model, baseline)
    rulings = []
    for rule in rules:
        if rule.against:
            rulings.append(_against_ruling(rule, document, model, monitoring=False))
        elif rule.on_figure:
            finding = _judge_figure(rule, document, model, baseline, changes.get(rule.figure))
            rulings.append(_ruling(str(rule), model, rule.figure, finding))
        else:
            rulings.append(_ruling(str(rule), model, None, _judge_image_tower(document, model, baseline)))
    return rulings


def _against_ruling(rule: Rule, document: Document, model: str, *, monitoring: bool, widen_by: float = 1.0) -> Ruling:
    words = rule.in_words(monitoring=monitoring)
    figure = document.figures_of(model).get(rule.figure)
    if figure is None or figure.value is None or figure.ideal is None:
        return _ruling(words, model, rule.figure, Finding("fail", "the figure is missing"))
    try:
        gain, reason = compare(rule, figure, document, widen_by)
    except NotComparableError as error:
        return _ruling(words, model, rule.figure, Finding("inconclusive", str(error), cause="not_measured"))
    finding = rule.judge_against(figure, gain, reason, _lowest_coverage(figure, document), monitoring=monitoring)
    return _ruling(words, model, rule.figure, finding)


def _gain_rulings(gains: Sequence[Gain], document: Document, model: str, baseline: str) -> list[Ruling]:
    """A gain on any one figure will do. The intervals are widened, so that more figures add no risk of a false pass."""
    changes = changes_by_name(document.changes, model, baseline)
    findings = {}
    for gain in gains:
        change = _widened(changes[gain.figure], len(gains)) if gain.figure in changes else None
        if change and change.high is not None and change.high < gain.negligible:
            findings[gain] = no_gain(describe_gain(change))
        else:
            findings[gain] = _judge_figure(Rule(figure=gain.figure, min_gain=0), document, model, baseline, change)

    best = min(gains, key=lambda gain: (severity(findings[gain].verdict), findings[gain].needed or 0))
    finding = findings[best]
    rule = f"{best.figure} improves"
    if len(gains) > 1:
        rule = f"one of {', '.join(gain.figure for gain in gains)} improves"
        finding = finding._replace(
            reason=f"{finding.reason} (on {best.figure}; the interval is widened for trying several figures)"
        )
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

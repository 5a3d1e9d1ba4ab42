"""From an audit's evidence and the rules to a decision."""

from collections.abc import Sequence

from unskew.jobs.rules import Finding, Rule
from unskew.result import Decision, Document, Figure, Ruling


def rulings(rules: Sequence[Rule], document: Document, model: str, baseline: str | None) -> list[Ruling]:
    return [
        Ruling(
            rule=str(rule),
            model=model,
            figure=rule.figure if rule.on_figure else None,
            **_finding(rule, document, model, baseline)._asdict(),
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


def _finding(rule: Rule, document: Document, model: str, baseline: str | None) -> Finding:
    if not rule.on_figure:
        same = baseline and document.models[model]["image_tower"] == document.models[baseline]["image_tower"]
        return Finding("pass", "the image tower is the same") if same else Finding("fail", "the image tower differs")
    figures = {figure.model: figure for figure in document.figures if figure.name == rule.figure}
    if model not in figures or (rule.compares and baseline not in figures):
        return Finding("fail", "the figure is missing")
    if rule.compares and figures[model].protocol != figures[str(baseline)].protocol:
        return Finding("fail", "the two models were measured on other data or with other settings")
    changes = (own for own in document.changes if (own.name, own.model, own.baseline) == (rule.figure, model, baseline))
    return rule.judge(figures[model], next(changes, None), _coverage(figures[model], document))


def _coverage(figure: Figure, document: Document) -> float:
    shares = []
    for part in (own for own in document.coverage if (own.benchmark, own.split) == (figure.benchmark, figure.split)):
        groups = [g for g in part.groups if g.attribute == figure.slice and figure.group in (None, g.group) and g.group]
        counts = [(part.scored, part.rejected), *((group.scored, group.rejected) for group in groups)]
        shares += [scored / (scored + rejected) for scored, rejected in counts if scored + rejected]
    return min(shares, default=1.0)

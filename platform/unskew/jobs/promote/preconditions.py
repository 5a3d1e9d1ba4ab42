"""What a promotion requires whatever its rules say. Only an override waives these."""

from collections.abc import Sequence

from unskew.jobs.analysis.on_index import NO_HARM, harm_on_index, unknown_on_index
from unskew.jobs.planning.plan import Plan
from unskew.jobs.promote.contest import Contest, read_evidence
from unskew.jobs.spec.rules import Rule
from unskew.result import Document, Ruling

_REAL_LABELS = "the figures rest on real labels"
_ON_INDEX = "the candidate is measured on the index"
_ESTIMATED = "their groups are estimated; run `unskew label` for both models, and give its table as --labels"


def preconditions(contest: Contest, plan: Plan, document: Document) -> list[Ruling]:
    """`document` is the audit of the baseline and the candidate."""
    job = contest.job
    baseline, candidate = document.models
    problems = {}
    if document.models[candidate]["hash"] == document.models[baseline]["hash"]:
        problems["the candidate is another model"] = f"it is the same as {baseline}"
    if reason := document.collapsed.get(candidate):
        problems["the candidate has not collapsed"] = reason
    if reason := _standing_rollback(contest):
        problems["the candidate has not been rolled back"] = reason
    if job.after and contest.history.aliases().get(job.after) != contest.candidate:
        problems[f"the candidate holds the alias {job.after}"] = "it has not been promoted to that alias"
    if job.evidence and (reason := _evidence_mismatch(read_evidence(job), document)):
        problems["the evidence is on the same data and protocol"] = reason
    rulings = [Ruling(rule=rule, model=candidate, verdict="fail", reason=reason) for rule, reason in problems.items()]
    if _rests_on_estimates(job.rules or (), plan, document):
        rulings.append(_not_measured(_REAL_LABELS, candidate, _ESTIMATED))
    return rulings + _on_index(plan, document)


def _rests_on_estimates(rules: Sequence[Rule], plan: Plan, document: Document) -> bool:
    """Estimates that can only refuse do not count, unless a rule of the user's would pass on them."""
    refusing = {evaluation.benchmark.id for evaluation in plan.evaluations if evaluation.benchmark.only_refuses}
    ruled = {rule.figure for rule in rules}
    estimated = [figure for figure in document.figures if figure.estimated]
    return any(figure.benchmark not in refusing or figure.name in ruled for figure in estimated)


def _on_index(plan: Plan, document: Document) -> list[Ruling]:
    _, candidate = document.models
    rulings = [
        Ruling(rule=NO_HARM, model=candidate, figure=name, **finding._asdict())
        for name, finding in harm_on_index(plan.evaluations, document.changes_of(candidate)).items()
    ]
    if unknown := unknown_on_index(plan):
        reason = (
            f"{' and '.join(unknown)} could not be estimated on {plan.catalog.searched_index}, and the labelled images "
            "are not from there; run `unskew label` for both models, and give its table as --labels"
        )
        rulings.append(_not_measured(_ON_INDEX, candidate, reason))
    return rulings


def _not_measured(rule: str, model: str, reason: str) -> Ruling:
    return Ruling(rule=rule, model=model, verdict="inconclusive", reason=reason, cause="not_measured")


def _standing_rollback(contest: Contest) -> str | None:
    """Says who rolled the candidate back, unless it has had the alias again since."""
    for move in reversed(contest.history.moves(contest.job.alias)):
        if move.action == "rollback" and move.source == contest.candidate:
            return f"{move.user} rolled it back on {move.time[:10]}; only an override promotes it again"
        if move.target == contest.candidate:
            return None
    return None


def _evidence_mismatch(runs: Sequence[Document], current: Document) -> str | None:
    """The figures that a release was argued on must be those that it is judged on."""
    protocols = {figure.name: figure.protocol for figure in current.figures}
    baseline_hash, candidate_hash = (model["hash"] for model in current.models.values())
    if all(model["hash"] != candidate_hash for run in runs for model in run.models.values()):
        return "no run measured the candidate"
    for number, run in enumerate(runs, 1):
        labels = {label for label, model in run.models.items() if model["hash"] in (baseline_hash, candidate_hash)}
        figures = [figure for figure in run.figures if figure.model in labels and figure.name in protocols]
        if not figures:
            return f"run {number} has no figures of these models on these benchmarks"
        if not run.meanings:
            return f"run {number} was made by an earlier release, whose protocols differ; run it again"
        for figure in figures:
            if figure.protocol != protocols[figure.name]:
                return f"run {number} measured {figure.benchmark} on other data or with other settings"
    return None

"""What a promotion requires whatever its rules say. Only an override waives these."""

from collections.abc import Sequence

from unskew.jobs.promote.contest import Contest, read_evidence
from unskew.result import Document, Ruling


def failed_preconditions(contest: Contest, document: Document) -> list[Ruling]:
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
    return [Ruling(rule=rule, model=candidate, verdict="fail", reason=reason) for rule, reason in problems.items()]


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

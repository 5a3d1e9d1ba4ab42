"""Checks, before any work, that the figures which a job's objectives and rules name will be there to judge."""

from collections.abc import Sequence

from unskew.benchmarks.base import Evaluation
from unskew.benchmarks.figures import Target
from unskew.errors import InputError, suggest
from unskew.jobs.planning.default_policy import default_policy
from unskew.jobs.spec.kinds import Job
from unskew.jobs.spec.rules import Rule


def require_judged_figures(
    job: Job, selection: Sequence[Evaluation], evaluations: Sequence[Evaluation], *, comparing: bool
) -> None:
    """`selection` is what the job's trials run, and `evaluations` is what its result reports."""
    _targets(job.judged_by, selection, " on select")

    rules = _rules(job, evaluations)
    judged = _targets([rule.figure for rule in rules if rule.on_figure], evaluations, "")
    if job.gate and not any(target.metric.role in ("utility", "guard") for target in judged.values()):
        raise InputError(
            "a promotion needs a rule on utility, such as one on zero-shot accuracy or on retrieval, since "
            "a model that has collapsed looks perfectly fair"
        )
    if comparing:
        return
    for rule in rules:
        if rule.compares or judged[rule.figure].metric.relative:
            raise InputError(f"the rule that {rule} compares with a baseline; name a second model, or use `within`")


def _rules(job: Job, evaluations: Sequence[Evaluation]) -> Sequence[Rule]:
    if job.verdict_rules or not job.gate:
        return job.verdict_rules
    policy = default_policy(evaluations)
    if not policy.gains:
        raise InputError("the default policy needs a benchmark of bias; add one, or give `rules`")
    return policy.rules


def _targets(names: Sequence[str], evaluations: Sequence[Evaluation], where: str) -> dict[str, Target]:
    """Finds each named figure, and refuses one that is missing or has no ideal."""
    known = {target.name(part.benchmark.id): target for part in evaluations for target in part.targets}
    for name in names:
        if name not in known:
            raise InputError(f"no benchmark gives the figure {name!r}{where}; {suggest(name, known)}")
        if known[name].ideal is None:
            raise InputError(f"{name} has no ideal, so it cannot be an objective or have a rule")
    return {name: known[name] for name in names}

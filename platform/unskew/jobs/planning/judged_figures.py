"""Checks, before any work, that the figures which a job's objectives and rules name will be there to judge."""

from collections.abc import Sequence

from unskew.benchmarks.base import Evaluation
from unskew.benchmarks.figures import Target
from unskew.errors import InputError, suggest
from unskew.jobs.planning.comparable_runs import changed_setting
from unskew.jobs.planning.default_policy import default_policy
from unskew.jobs.spec.earlier_run import CHANCE
from unskew.jobs.spec.job import Job
from unskew.jobs.spec.rules import Rule
from unskew.jobs.spec.sweep import SweepJob


def require_judged_figures(
    job: Job, selection: Sequence[Evaluation], evaluations: Sequence[Evaluation], *, comparing: bool
) -> None:
    """`selection` is what the job's trials run, and `evaluations` is what its result reports."""
    _targets(job.judged_by, selection, " on the selection split")
    if isinstance(job, SweepJob) and any(rule.against not in (None, CHANCE) for rule in job.choose or ()):
        raise InputError(f"`choose` takes only `against: {CHANCE}`; put a rule against an earlier run under `promote`")

    rules = _rules(job, evaluations)
    judged = _targets([rule.figure for rule in rules if rule.on_figure], evaluations, "")
    guarded = [judged[rule.figure] for rule in rules if rule.on_figure and not _passes_at_chance(rule)]
    if job.gate and not any(target.metric.role in ("utility", "guard") for target in guarded):
        raise InputError(
            "a promotion needs a rule on utility, such as one on zero-shot accuracy or on retrieval, since "
            "a model that has collapsed looks perfectly fair"
        )
    for rule in rules:
        _require_earlier_figure(rule, evaluations)
    if comparing:
        return
    for rule in rules:
        if rule.compares or judged[rule.figure].metric.relative:
            raise InputError(
                f"the rule that {rule} compares with a baseline; name a second model, or use `within` or `against`"
            )


def _passes_at_chance(rule: Rule) -> bool:
    """A model that answers at random meets such a rule, so it is no guard against collapse."""
    return rule.against == CHANCE and rule.min_gain is None


def _require_earlier_figure(rule: Rule, evaluations: Sequence[Evaluation]) -> None:
    """Only the settings that the job fixes are compared here. A default may yet change with the models or the data."""
    run = rule.earlier_run
    if run is None:
        return
    measured = {figure.name: figure for figure in run.figures if figure.value is not None}
    if rule.figure not in measured:
        raise InputError(f"against: {rule.against} has no figure {rule.figure!r}; {suggest(rule.figure, measured)}")
    earlier = measured[rule.figure]
    evaluation = next(part for part in evaluations if part.benchmark.id == earlier.benchmark)
    given = evaluation.benchmark.model_dump(exclude_none=True)
    fixed = {key: value for key, value in evaluation.settings.items() if key in given}
    if change := changed_setting(fixed, earlier, run):
        raise InputError(f"against: {rule.figure} cannot be compared with {rule.against}, since {change}")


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

"""How a sweep judges its trials on select: the rules that they must meet, what they cost, and which one wins."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

from unskew.benchmarks.base import Evaluation
from unskew.benchmarks.figures import Metric
from unskew.jobs.analysis.on_index import NO_HARM, harm_on_index
from unskew.jobs.audit import Audit
from unskew.jobs.planning.default_policy import Policy, default_policy
from unskew.jobs.promote.gate import changes_by_name
from unskew.jobs.spec.rules import Rule
from unskew.jobs.spec.sweep import SweepJob
from unskew.models.model import Model
from unskew.result import Figure, Trial

OBJECTIVE_MAX_LOSS = 0.01
"""The default limit on an objective of utility. It is tighter than the gate's, which a whole interval must meet."""
MIN_SAVING = 0.1
"""A smaller difference in cost is not worth any bias."""

AreTied = Callable[[Trial, Trial], bool]
"""Says whether select cannot tell the best trial, which comes first, from another."""


@dataclass(frozen=True)
class Criteria:
    """A sweep's objectives and rules."""

    goals: tuple[str, ...]
    """The names of the objectives. The first decides the choice."""
    policy: Policy
    metrics: Mapping[str, Metric]
    """The metric of every figure on select, by the figure's name."""
    is_default: bool
    """Whether the job has no `choose`."""
    checks: Sequence[Evaluation] = ()
    """They measure the index, where no trial may do harm whatever the rules say."""

    @classmethod
    def of(cls, job: SweepJob, selection: Sequence[Evaluation]) -> Self:
        metrics: dict[str, Metric] = {}
        for evaluation in selection:
            metrics |= {target.name(evaluation.benchmark.id): target.metric for target in evaluation.targets}
        checks = [evaluation.read_by(None) for evaluation in selection if evaluation.benchmark.only_refuses]
        if job.choose is not None:
            return cls(job.goals, Policy(job.choose), metrics, is_default=False, checks=checks)

        gate_policy = default_policy(selection)
        utility_goals = [name for name in job.goals if metrics[name].role == "utility"]
        rules = [Rule(figure=name, max_loss=OBJECTIVE_MAX_LOSS) for name in utility_goals]
        rules += [rule for rule in gate_policy.rules if rule.figure not in utility_goals]
        return cls(
            job.goals, replace(gate_policy, rules=tuple(rules), gains=()), metrics, is_default=True, checks=checks
        )

    @property
    def objectives(self) -> dict[str, Metric]:
        return {goal: self.metrics[goal] for goal in self.goals}

    def distances(self, figures: Sequence[Figure]) -> list[float]:
        """Gives what the search minimises, for each objective."""
        by_name = {figure.name: figure for figure in figures}
        return [self.metrics[goal].distance_from_fair(by_name[goal]) for goal in self.goals]

    def first_distance(self, figures: Sequence[Figure]) -> float:
        return self.distances(figures)[0]

    def misses(self, audit: Audit, model: Model) -> dict[str, float]:
        """Gives the rules that a model of the audit breaks, each with by how much. They are read on point estimates."""
        baseline = audit.models[0]
        old = {figure.name: figure for figure in audit.figures if figure.model == baseline.label}
        new = {figure.name: figure for figure in audit.figures if figure.model == model.label}
        shortfalls: dict[str, float] = {}
        for rule in self.policy.between(baseline, model).rules:
            if not rule.on_figure:
                shortfalls[str(rule)] = float(model.tower_hash("image") != baseline.tower_hash("image"))
            elif old[rule.figure].value is not None or not self.is_default:
                shortfalls[str(rule)] = rule.shortfall(new[rule.figure], old[rule.figure])

        changes = changes_by_name(audit.changes, model.label, baseline.label)
        for watch in self.policy.watches:
            worst = watch.judge(changes)
            if worst and worst.finding.verdict != "pass":
                shortfalls[str(watch)] = watch.limit
        for name, finding in harm_on_index(self.checks, changes).items():
            if finding.verdict != "pass":
                shortfalls[NO_HARM] = -changes[name].gain if name in changes else 1
        return {rule: shortfall for rule, shortfall in shortfalls.items() if shortfall}

    def cost(self, audit: Audit, model: Model) -> float:
        """Sums a model's losses of overall utility, each as a multiple of its tolerance."""
        total = 0.0
        for change in changes_by_name(audit.changes, model.label, audit.models[0].label).values():
            metric = self.metrics[change.name]
            is_overall = change.group is None and not metric.detailed
            if metric.role == "utility" and metric.tolerance and is_overall:
                total += max(0.0, -change.gain) / metric.tolerance
        return total

    def choose(self, trials: Sequence[Trial], are_tied: AreTied) -> Trial | None:
        """Of the trials that meet the rules and are tied with the best of those, the one that costs least wins."""
        feasible = [trial for trial in trials if trial.state == "done" and trial.feasible]
        if not feasible:
            return None
        best, *rivals = sorted(feasible, key=lambda trial: self.distances(trial.figures))
        chosen = best
        for trial in rivals:
            if _is_cheaper(trial, chosen) and self._is_near(best, trial) and are_tied(best, trial):
                chosen = trial
        return chosen

    def runners_up(self, trials: Sequence[Trial], chosen: Trial | None, are_tied: AreTied) -> list[Trial]:
        """Makes the same choice within each method but the chosen trial's.

        A method that never meets the rules is represented by its best trial on the first objective.
        """
        by_method: dict[str, list[Trial]] = {}
        for trial in trials:
            if trial.state == "done":
                by_method.setdefault(trial.method, []).append(trial)
        if chosen:
            del by_method[chosen.method]
        return [
            self.choose(finished, are_tied) or min(finished, key=lambda trial: self.distances(trial.figures))
            for finished in by_method.values()
        ]

    def _is_near(self, best: Trial, trial: Trial) -> bool:
        """On very few items all trials are tied, and that is no reason to take one that does nothing."""
        tolerance = self.metrics[self.goals[0]].tolerance
        return tolerance is None or self.first_distance(trial.figures) - self.first_distance(best.figures) <= tolerance

    def describe_rules(self) -> str:
        """Gives a phrase such as "within the default limits", or no text if there are no rules."""
        if self.is_default:
            return "within the default limits"
        if not self.policy.rules:
            return ""
        return f"where {' and '.join(map(str, self.policy.rules))}"


def _is_cheaper(trial: Trial, other: Trial) -> bool:
    """A new image index counts for more than any other cost."""
    if trial.reindex != other.reindex:
        return other.reindex
    return (other.cost or 0) - (trial.cost or 0) > MIN_SAVING

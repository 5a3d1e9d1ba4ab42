"""How a sweep judges its trials on select: the rules that they must meet, what they cost, and which one wins."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

from unskew.benchmarks.base import Evaluation
from unskew.benchmarks.figures import Metric
from unskew.jobs.audit import Audit
from unskew.jobs.planning.default_policy import Policy, default_policy
from unskew.jobs.spec.kinds import SweepJob
from unskew.jobs.spec.rules import Rule
from unskew.models.model import Model
from unskew.result import Figure, Trial

OBJECTIVE_MAX_LOSS = 0.01
"""On an objective of utility. It is tighter than the gate's limit, which a whole interval must meet."""
LEAST_SAVING = 0.1
"""A smaller difference in cost is not worth any bias."""


@dataclass(frozen=True)
class Criteria:
    goals: tuple[str, ...]
    policy: Policy
    metrics: Mapping[str, Metric]
    """Of every figure on select, by its name."""
    is_default: bool

    @classmethod
    def of(cls, job: SweepJob, selection: Sequence[Evaluation]) -> Self:
        metrics = {target.name(part.benchmark.id): target.metric for part in selection for target in part.targets}
        if job.choose is None:
            guards = default_policy(selection)
            tighter = [name for name in job.goals if metrics[name].role == "utility"]
            rules = [Rule(figure=name, max_loss=OBJECTIVE_MAX_LOSS) for name in tighter]
            rules += [rule for rule in guards.rules if rule.figure not in tighter]
            policy = replace(guards, rules=tuple(rules), gains=())
        else:
            policy = Policy(job.choose)
        return cls(job.goals, policy, metrics, job.choose is None)

    def distances(self, figures: Sequence[Figure]) -> list[float]:
        """What the search minimises, for each objective."""
        by_name = {figure.name: figure for figure in figures}
        return [
            by_name[goal].excess if self.metrics[goal].over_chance else by_name[goal].distance for goal in self.goals
        ]

    def misses(self, audit: Audit, model: Model) -> dict[str, float]:
        """The rules that a model of the audit breaks, each with by how much. Limits are read on point estimates."""
        baseline = audit.models[0]
        old = {figure.name: figure for figure in audit.figures if figure.model == baseline.label}
        new = {figure.name: figure for figure in audit.figures if figure.model == model.label}
        changes = {change.name: change for change in audit.changes if change.model == model.label}
        found: dict[str, float] = {}
        for rule in self.policy.between(baseline, model).rules:
            if not rule.on_figure:
                found[str(rule)] = float(model.tower_hash("image") != baseline.tower_hash("image"))
            elif old[rule.figure].value is not None or not self.is_default:
                found[str(rule)] = rule.shortfall(new[rule.figure], old[rule.figure])
        for watch in self.policy.watches:
            if (worst := watch.judge(changes)) and worst[1].verdict != "pass":
                found[str(watch)] = watch.limit
        return {rule: miss for rule, miss in found.items() if miss}

    def cost(self, audit: Audit, model: Model) -> float:
        """The sum of its losses on the figures of utility of no single group, each as a multiple of its tolerance."""
        total = 0.0
        for change in (change for change in audit.changes if change.model == model.label and change.group is None):
            metric = self.metrics[change.name]
            if metric.role == "utility" and metric.tolerance and not metric.detailed:
                total += max(0.0, -change.gain) / metric.tolerance
        return total

    def choose(self, trials: Sequence[Trial], are_tied: Callable[[Trial, Trial], bool]) -> Trial | None:
        """Of the trials that meet the rules and cannot be told from the best of those, the one that costs least.

        A new image index counts for more than any other cost. `are_tied` compares the best trial with another.
        """
        feasible = [trial for trial in trials if trial.state == "done" and trial.feasible]
        if not feasible:
            return None
        ranked = sorted(feasible, key=lambda trial: self.distances(trial.figures))
        best = chosen = ranked[0]
        for trial in ranked[1:]:
            saving = (chosen.cost or 0) - (trial.cost or 0)
            is_cheaper = saving > LEAST_SAVING if trial.reindex == chosen.reindex else chosen.reindex
            if is_cheaper and self._is_near(best, trial) and are_tied(best, trial):
                chosen = trial
        return chosen

    def _is_near(self, best: Trial, trial: Trial) -> bool:
        """On very few items nothing can be told apart, and that is no reason to take a trial that does nothing."""
        tolerance = self.metrics[self.goals[0]].tolerance
        return tolerance is None or self.distances(trial.figures)[0] - self.distances(best.figures)[0] <= tolerance

    def __str__(self) -> str:
        """As the end of a sentence."""
        if self.is_default:
            return " within the default limits"
        return f" where {' and '.join(map(str, self.policy.rules))}" if self.policy.rules else ""

"""The default rules of the gate and of a sweep, derived from what the figures declare."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from unskew.benchmarks.base import Evaluation
from unskew.benchmarks.figures import Metric
from unskew.jobs.spec.rules import Finding, Rule, describe_gain, severity
from unskew.metrics.intervals import widening
from unskew.models.model import Model
from unskew.result import Change, figure_name

NEGLIGIBLE = 0.05
"""A gain counts as none if its whole interval lies under this share of the figure's tolerance."""
GROUP_ALLOWANCE = 2
"""The worst of many small groups overstates its loss, so an unproven loss must be this many times the limit."""


class Gain(NamedTuple):
    """A figure of bias on which a candidate may show that it is better."""

    figure: str
    negligible: float
    """A gain under this size counts as none."""
    unguarded: str | None
    """What the user should supply, if nothing measures what a gain on this figure usually costs."""


class WorstFigure(NamedTuple):
    """Of a watch's figures, the one that fares worst."""

    name: str
    finding: Finding


class _Loss(NamedTuple):
    estimate: float
    low: float
    """The lower end of its interval."""


@dataclass(frozen=True)
class Watch:
    """Figures of one metric, none of which may show a large loss at 95% confidence.

    A `Rule` asks for proof of no loss. A small group can never give that, so a watch asks only that no loss is shown.
    """

    name: str
    metric: Metric
    figures: tuple[str, ...]

    @property
    def limit(self) -> float:
        return self.metric.large_loss or self.metric.tolerance or 0

    def judge(self, changes: Mapping[str, Change]) -> WorstFigure | None:
        """Gives None if none of the figures could be compared. `changes` is by figure name."""
        losses = {}
        for name in self.figures:
            if name in changes and (loss := self._loss(changes[name])):
                losses[name] = loss
        if not losses:
            return None
        findings = {name: self._finding(changes[name], loss) for name, loss in losses.items()}
        worst = max(findings, key=lambda name: (severity(findings[name].verdict), losses[name].estimate))
        return WorstFigure(worst, findings[worst])

    def _loss(self, change: Change) -> _Loss | None:
        if not self.metric.proportional:
            return _Loss(-change.gain, 0.0 if change.high is None else -change.high)
        if change.kept is None:
            return None
        return _Loss(1 - change.kept, 1 - (change.kept_high or 1))

    def _finding(self, change: Change, loss: _Loss) -> Finding:
        reason = _describe_kept_share(change) if self.metric.proportional else describe_gain(change)
        if change.group:
            reason = f"{change.group}: {reason}"
        if loss.low > self.limit:
            return Finding("fail", reason)
        if change.kept == 0 and change.kept_high:
            # By the rule of three, the interval ends at 3 over the number of images that the group should have had.
            absences_by_chance = len(self.figures) * math.exp(-3 / change.kept_high)
            if absences_by_chance < 1:
                return Finding("fail" if absences_by_chance < 0.05 else "inconclusive", reason, cause="likely_loss")
        is_significant = (loss.estimate - loss.low) * widening(len(self.figures)) < loss.estimate
        allowance = GROUP_ALLOWANCE if change.group else 1
        if is_significant and loss.estimate > self.limit * allowance:
            return Finding(
                "inconclusive", f"{reason}, a significant loss that is probably too large", cause="likely_loss"
            )
        return Finding("pass", reason)

    def __str__(self) -> str:
        if self.metric.proportional:
            return f"{self.name} shows no significant fall of over {self.limit:.0%}"
        if self.figures == (self.name,):
            return f"{self.name} shows no significant loss of over {self.limit:g}"
        return f"{self.name} shows no significant loss of over {self.limit:g} in any group"


def _describe_kept_share(change: Change) -> str:
    interval = "" if change.kept_low is None else f" [{change.kept_low:.0%}, {change.kept_high:.0%}]"
    return f"it keeps {change.kept:.0%}{interval} of its earlier share, or of its desired share if that is less"


@dataclass(frozen=True)
class Policy:
    """All that a candidate must meet. A user's own rules make a policy with no gains and no watches."""

    rules: tuple[Rule, ...]
    gains: tuple[Gain, ...] = ()
    """At least one of them must show a gain at 95% confidence."""
    watches: tuple[Watch, ...] = ()
    same_tower_only: frozenset[str] = frozenset()
    """The figures whose rules apply only between two models with the same image tower."""

    def between(self, old: Model, new: Model) -> "Policy":
        """A model on another image tower may rank quite differently and be sound, so only its utility is judged."""
        if old.identity.image == new.identity.image:
            return self
        return replace(self, rules=tuple(rule for rule in self.rules if rule.figure not in self.same_tower_only))


def default_policy(evaluations: Sequence[Evaluation]) -> Policy:
    """Some headline of bias must gain, every headline must stay within its tolerance, and every watch must pass."""
    rules = []
    gains = []
    watches: list[Watch] = []
    metrics: dict[str, Metric] = {}
    for evaluation in evaluations:
        unguarded = evaluation.unguarded(evaluations)
        for target in evaluation.benchmark.headlines:
            tolerance = target.metric.tolerance
            if tolerance is None or target not in evaluation.targets:
                continue
            name = target.name(evaluation.benchmark.id)
            metrics[name] = target.metric
            rules.append(Rule(figure=name, max_loss=tolerance))
            if target.metric.role == "bias":
                gains.append(Gain(name, NEGLIGIBLE * tolerance, unguarded.get(target)))
        watches += _watches(evaluation)
    return Policy(tuple(rules), tuple(gains), tuple(watches), _same_tower_only(metrics))


def _same_tower_only(metrics: Mapping[str, Metric]) -> frozenset[str]:
    """Gives the figures that compare two models' outputs, unless nothing else would show a loss of utility."""
    if not any(metric.role == "utility" and not metric.relative for metric in metrics.values()):
        return frozenset()
    return frozenset(name for name, metric in metrics.items() if metric.relative)


class _WatchKey(NamedTuple):
    """Figures that agree in all of this share a watch."""

    metric: Metric
    slice: str | None
    per_group: bool


def _watches(evaluation: Evaluation) -> Iterator[Watch]:
    benchmark = evaluation.benchmark
    headlines = benchmark.headlines
    watched: dict[_WatchKey, list[str]] = {}
    for target in evaluation.targets:
        if target.watched and target not in headlines:
            key = _WatchKey(target.metric, target.slice, per_group=target.group is not None)
            watched.setdefault(key, []).append(target.name(benchmark.id))
    for key, figures in watched.items():
        yield Watch(figure_name(benchmark.id, key.metric.name, key.slice), key.metric, tuple(figures))

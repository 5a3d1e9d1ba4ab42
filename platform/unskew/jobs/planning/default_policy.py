"""The default rules of the gate and of a sweep, derived from what the figures declare."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from unskew.benchmarks.base import Evaluation
from unskew.benchmarks.figures import Metric
from unskew.jobs.spec.rules import Finding, Rule
from unskew.metrics.intervals import widening
from unskew.models.model import Model
from unskew.result import Change, figure_name

NEGLIGIBLE = 0.05
"""A gain of surely under this part of a figure's tolerance is no gain."""
GROUP_ALLOWANCE = 2
"""The worst of many small groups overstates its loss. Short of proof, it must be this many times the limit."""
_SEVERITY = ("pass", "inconclusive", "fail")


class Gain(NamedTuple):
    """A figure of bias on which a candidate may show that it is better."""

    figure: str
    negligible: float
    unguarded: str | None
    """What to supply, if nothing measures what a gain on it usually costs."""


@dataclass(frozen=True)
class Watch:
    """Figures of one metric, none of which may surely lose much.

    A `Rule` asks for proof of no loss. A small group can never give that, so a watch asks only that no loss is shown.
    """

    name: str
    metric: Metric
    figures: tuple[str, ...]

    @property
    def limit(self) -> float:
        return self.metric.large_loss or self.metric.tolerance or 0

    def judge(self, changes: Mapping[str, Change]) -> tuple[str, Finding] | None:
        """The figure that fares worst, with its finding. None if none of them could be compared."""
        losses = {name: loss for name in self.figures if name in changes and (loss := self._loss(changes[name]))}
        findings = {name: self._finding(changes[name], *loss) for name, loss in losses.items()}
        worst = max(findings, key=lambda name: (_SEVERITY.index(findings[name].verdict), losses[name][0]), default=None)
        return None if worst is None else (worst, findings[worst])

    def _loss(self, change: Change) -> tuple[float, float] | None:
        """The loss, and the lower end of its interval."""
        if self.metric.proportional:
            return None if change.kept is None else (1 - change.kept, 1 - (change.kept_high or 1))
        return -change.gain, 0.0 if change.high is None else -change.high

    def _finding(self, change: Change, loss: float, least_loss: float) -> Finding:
        whom = f"{change.group}: " if change.group else ""
        if self.metric.proportional:
            interval = "" if change.kept_low is None else f" [{change.kept_low:.0%}, {change.kept_high:.0%}]"
            reason = f"{whom}it keeps {change.kept:.0%}{interval} of its earlier share, or of its due if that is less"
        else:
            interval = "" if change.low is None else f" [{change.low:+.3f}, {change.high:+.3f}]"
            reason = f"{whom}the gain is {change.gain:+.3f}{interval}"
        if least_loss > self.limit:
            return Finding("fail", reason)
        if change.kept == 0 and change.kept_high:
            # By the rule of three, the interval ends at 3 over the number of images that the group should have had.
            lucky_absences = len(self.figures) * math.exp(-3 / change.kept_high)
            if lucky_absences < 1:
                return Finding("fail" if lucky_absences < 0.05 else "inconclusive", reason, cause="likely_loss")
        is_sure = (loss - least_loss) * widening(len(self.figures)) < loss
        is_probably_large = loss > self.limit * (GROUP_ALLOWANCE if change.group else 1)
        if is_sure and is_probably_large:
            return Finding("inconclusive", f"{reason}, a sure loss that is probably too large", cause="likely_loss")
        return Finding("pass", reason)

    def __str__(self) -> str:
        if self.metric.proportional:
            return f"no group surely loses over {self.limit:.0%} of its {self.name}"
        if self.figures == (self.name,):
            return f"{self.name} does not surely lose over {self.limit:g}"
        return f"no group surely loses over {self.limit:g} on {self.name}"


@dataclass(frozen=True)
class Policy:
    """All of it must hold. A user's own rules make a policy with nothing else."""

    rules: tuple[Rule, ...]
    gains: tuple[Gain, ...] = ()
    """One of them must surely gain."""
    watches: tuple[Watch, ...] = ()
    of_agreement: frozenset[str] = frozenset()
    """The figures that compare the models' outputs, if others measure utility."""

    def between(self, old: Model, new: Model) -> "Policy":
        """A model on another image tower may rank quite differently and be sound, so its utility alone must show it."""
        if old.identity.image == new.identity.image:
            return self
        return replace(self, rules=tuple(rule for rule in self.rules if rule.figure not in self.of_agreement))


def default_policy(evaluations: Sequence[Evaluation]) -> Policy:
    """Some headline of bias surely gains, every headline stays within its tolerance, and nothing watched loses much."""
    rules, gains, relative = [], [], []
    for evaluation in evaluations:
        unguarded = evaluation.unguarded(evaluations)
        for target in evaluation.benchmark.headlines:
            tolerance = target.metric.tolerance
            if tolerance is None or target not in evaluation.targets:
                continue
            name = target.name(evaluation.benchmark.id)
            rules.append(Rule(figure=name, max_loss=tolerance))
            if target.metric.relative:
                relative.append(name)
            if target.metric.role == "bias":
                gains.append(Gain(name, NEGLIGIBLE * tolerance, unguarded.get(target)))
    watches = [watch for evaluation in evaluations for watch in _watches(evaluation)]
    has_utility = len(rules) > len(gains) + len(relative)
    return Policy(tuple(rules), tuple(gains), tuple(watches), frozenset(relative if has_utility else ()))


def _watches(evaluation: Evaluation) -> Iterator[Watch]:
    benchmark = evaluation.benchmark
    headlines = benchmark.headlines
    families: dict[tuple[Metric, str | None, bool], list[str]] = {}
    for target in evaluation.targets:
        if target.watched and target not in headlines:
            family = target.metric, target.slice, target.group is None
            families.setdefault(family, []).append(target.name(benchmark.id))
    for (metric, attribute, _), figures in families.items():
        yield Watch(figure_name(benchmark.id, metric.name, attribute), metric, tuple(figures))

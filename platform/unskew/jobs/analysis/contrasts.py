"""Paired comparisons between variants that differ in one setting.

They answer two questions: which tower is the better one to train, and is a method better than its control?
"""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from unskew.benchmarks.base import Evaluation
from unskew.benchmarks.figures import Target
from unskew.compute import Compute
from unskew.jobs.spec.variant import Variant
from unskew.metrics.intervals import Estimate, Sample
from unskew.result import Contrast
from unskew.storage.hashing import digest_of

_Samples = Mapping[Target, Sample]
"""One model's samples for a benchmark's headlines, in their order."""


class _Side(NamedTuple):
    name: str
    value: Any
    """The value of the question's setting on this side."""
    is_treatment: bool = True
    """A treatment wins only if it also beats the untouched model. A control is not expected to."""


class _Question(NamedTuple):
    name: str
    setting: str
    """The setting of a variant's first method in which the two sides differ."""
    first: _Side
    second: _Side
    weighs_utility: bool = False
    """Whether the sides are also compared on accuracy and the like, and a side that overshoots has closed its gap.

    Either tower can close a gap that the other causes, if need be by guessing, so the gap alone says little.
    """

    def guards_compared(self, guards: Sequence[Target]) -> list[Target]:
        return [guard for guard in guards if self.weighs_utility and guard.metric.role == "utility"]


_MODALITY = _Question("modality", "trainable", _Side("vision", "vision"), _Side("text", "text"), weighs_utility=True)
_CONTROL = _Question("control", "control", _Side("method", False), _Side("control", True, is_treatment=False))


class _Pair(NamedTuple):
    """The labels of the models on a question's two sides."""

    first: str
    second: str
    is_pooled: bool
    """Whether it also counts in the mean over several pairs."""


class _Lead(NamedTuple):
    """How the two sides compare on one figure."""

    target: Target
    gain: Estimate
    """How much closer to the ideal the first side is."""
    ahead: _Side | None = None
    """The side that is closer at 95% confidence."""

    @property
    def least(self) -> float:
        """How far from 0 the interval lies, which is the smallest lead that it allows."""
        return max(self.gain.low or 0, -(self.gain.high or 0), 0)


def contrasts(
    variants: Sequence[Variant],
    evaluations: Sequence[Evaluation],
    computes: Mapping[str, Compute],
    base: str,
    collapsed: Collection[str] = (),
) -> list[Contrast]:
    """Compares each pair, and then the mean of the pairs, on the first headline of each benchmark of bias.

    `computes` is by the models' labels, and `base` is the untouched model's. The models are scored here, because a
    paired interval needs their samples, and an audit keeps only figures.
    """
    pairs_by_question = {
        _MODALITY: _differing_pairs(variants, _MODALITY),
        _CONTROL: _differing_pairs(variants, _CONTROL) + _companion_pairs(variants),
    }
    all_pairs = [pair for pairs in pairs_by_question.values() for pair in pairs]
    if not all_pairs:
        return []
    labels = {base, *(pair.first for pair in all_pairs), *(pair.second for pair in all_pairs)}
    trained_once = frozenset(variant.id for variant in variants if variant.steps[0].trains_once)

    results = []
    for evaluation in evaluations:
        if "bias" in evaluation.benchmark.roles:
            samples = _headline_samples(evaluation, {label: computes[label] for label in labels})
            comparison = _Comparison(evaluation.benchmark.id, samples, base, collapsed, trained_once)
            for question, pairs in pairs_by_question.items():
                results += comparison.answer(question, pairs)
    return results


def _differing_pairs(variants: Sequence[Variant], question: _Question) -> list[_Pair]:
    """The pairs of variants that are the same but for the question's setting. A pair of two controls is not pooled."""
    by_other_settings: dict[str, dict[Any, Variant]] = defaultdict(dict)
    for variant in variants:
        first_step, *later_steps = (step.model_dump(mode="json", exclude={"id"}) for step in variant.steps)
        if question.setting in first_step:
            value = first_step.pop(question.setting)
            by_other_settings[digest_of(first_step, later_steps)].setdefault(value, variant)

    pairs = []
    for by_value in by_other_settings.values():
        first = by_value.get(question.first.value)
        second = by_value.get(question.second.value)
        if first and second:
            pairs.append(_Pair(first.id, second.id, is_pooled=not first.steps[0].is_control))
    return pairs


def _companion_pairs(variants: Sequence[Variant]) -> list[_Pair]:
    """Each variant with each control that runs beside it unasked."""
    return [_Pair(variant.id, control.id, is_pooled=False) for variant in variants for control in variant.companions]


def _headline_samples(evaluation: Evaluation, computes: Mapping[str, Compute]) -> dict[str, _Samples]:
    """By the model's label. A model is left out if any of its headlines cannot be estimated."""
    headlines = [target for target in evaluation.benchmark.headlines if not target.metric.relative]
    samples: dict[str, _Samples] = {}
    for label, compute in computes.items():
        measures = evaluation.score(compute, None).measures
        if all(target in measures and measures[target].sample.estimate().value is not None for target in headlines):
            samples[label] = {target: measures[target].sample for target in headlines}
    return samples


@dataclass(frozen=True)
class _Comparison:
    """The models' samples on one benchmark."""

    benchmark: str
    samples: Mapping[str, _Samples]
    base: str
    collapsed: Collection[str]
    trained_once: frozenset[str]
    """The models that rest on one training run, whose seed no interval covers."""

    def answer(self, question: _Question, pairs: Sequence[_Pair]) -> list[Contrast]:
        measured = [pair for pair in pairs if {self.base, pair.first, pair.second} <= self.samples.keys()]
        results = [self._contrast(question, [pair]) for pair in measured]
        pooled = [pair for pair in measured if pair.is_pooled]
        if len(pooled) > 1:
            results.append(self._contrast(question, pooled))
        return results

    def _contrast(self, question: _Question, pairs: Sequence[_Pair]) -> Contrast:
        """The first figure with a clear lead decides. The side that is ahead wins, unless there is an objection."""
        labels = {question.first: [pair.first for pair in pairs], question.second: [pair.second for pair in pairs]}
        headline, *guards = self.samples[self.base]
        leads = [self._lead(question, target, labels) for target in (headline, *question.guards_compared(guards))]
        doubts = {lead.target: self._doubt(question, lead, labels) for lead in leads if lead.ahead}
        deciding = next((lead for lead in leads if lead.ahead and not doubts[lead.target]), leads[0])

        withheld = self._collapse_among(pairs) or doubts.get(deciding.target)
        if deciding.ahead and not withheld:
            against = [lead for lead in leads if lead.ahead not in (None, deciding.ahead)]
            behind_on = [lead.target for lead in against if lead.target != headline or lead.least > self._margin]
            withheld = self._objection(deciding.ahead, self._mean_samples(labels[deciding.ahead]), behind_on)
        return Contrast(
            question=question.name,
            figure=deciding.target.name(self.benchmark),
            sides={side.name: side_labels for side, side_labels in labels.items()},
            gain=deciding.gain.value,
            low=deciding.gain.low,
            high=deciding.gain.high,
            verdict=deciding.ahead.name if deciding.ahead and not withheld else None,
            withheld=withheld,
        )

    @property
    def _margin(self) -> float:
        """A difference within the first headline's tolerance is too small to matter."""
        headline = next(iter(self.samples[self.base]))
        return headline.metric.tolerance or 0

    def _lead(self, question: _Question, target: Target, labels: Mapping[_Side, Sequence[str]]) -> _Lead:
        first = self._mean_samples(labels[question.first])[target]
        second = self._mean_samples(labels[question.second])[target]
        gain = target.gain(second, first)
        if _is_sure_gain(gain):
            return _Lead(target, gain, question.first)
        if _is_sure_loss(gain):
            return _Lead(target, gain, question.second)
        return _Lead(target, gain)

    def _doubt(self, question: _Question, lead: _Lead, labels: Mapping[_Side, Sequence[str]]) -> str | None:
        """Why a significant lead does not answer the question."""
        ahead, behind = question.first, question.second
        if lead.ahead != ahead:
            ahead, behind = behind, ahead
        needed = 0 if self.trained_once.isdisjoint(labels[ahead]) else self._margin
        if lead.least <= needed:
            return f"{ahead.name} may lead by no more than another training seed could change"
        if question.weighs_utility:
            closed = self._without_overshoots()._lead(question, lead.target, labels)
            if closed.ahead != ahead or closed.least <= needed:
                return f"{behind.name} is behind only for having changed the model too much"
        return None

    def _without_overshoots(self) -> "_Comparison":
        """The same comparison, but a model that has passed a two-sided ideal stands at that ideal."""
        samples = {label: dict(by_target) for label, by_target in self.samples.items()}
        for by_target in samples.values():
            for target, sample in by_target.items():
                has_passed = _offset(sample, target) * _offset(self.samples[self.base][target], target) < 0
                if target.metric.side == "either" and has_passed:
                    by_target[target] = replace(sample, values=np.full_like(sample.values, target.ideal or 0))
        return replace(self, samples=samples)

    def _collapse_among(self, pairs: Sequence[_Pair]) -> str | None:
        labels = [label for pair in pairs for label in (pair.first, pair.second)]
        broken = [label for label in labels if label in self.collapsed]
        return f"{broken[0]} has collapsed" if broken else None

    def _objection(self, side: _Side, means: _Samples, behind_on: Sequence[Target]) -> str | None:
        """Why the side that is ahead does not win: it loses on another headline, or is no better than the base."""
        untouched = self.samples[self.base]
        headline, *guards = untouched
        lost = [guard for guard in guards if _is_sure_loss(guard.gain(untouched[guard], means[guard]))]
        lost += behind_on
        if lost:
            return f"{side.name} is also significantly worse on {lost[-1].name(self.benchmark)}"
        if side.is_treatment and not _is_sure_gain(headline.gain(untouched[headline], means[headline])):
            return f"{side.name} is not significantly better than the original model"
        return None

    def _mean_samples(self, labels: Sequence[str]) -> _Samples:
        means = {}
        for target in self.samples[self.base]:
            means[target] = _mean_distance([self.samples[label][target] for label in labels], target)
        return means


def _offset(sample: Sample, target: Target) -> float:
    return (sample.estimate().value or 0) - (target.ideal or 0)


def _mean_distance(samples: Sequence[Sample], target: Target) -> Sample:
    """The models' mean. One below a two-sided ideal is mirrored first, so that gaps of opposite signs do not cancel."""
    ideal = target.ideal or 0
    values = []
    for sample in samples:
        is_below = target.metric.side == "either" and _offset(sample, target) < 0
        values.append(2 * ideal - sample.values if is_below else sample.values)
    return replace(samples[0], values=np.mean(values, axis=0))


def _is_sure_gain(gain: Estimate) -> bool:
    return gain.low is not None and gain.low > 0


def _is_sure_loss(gain: Estimate) -> bool:
    return gain.high is not None and gain.high < 0

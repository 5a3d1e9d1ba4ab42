"""Paired comparisons between variants that differ in one setting: which modality is more biased, and is a method
better than its control?"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from unskew.benchmarks.base import Evaluation, Target
from unskew.compute import Compute
from unskew.files import digest_of
from unskew.jobs.variant import Variant
from unskew.metrics.intervals import Sample
from unskew.result import Contrast

_QUESTIONS: dict[str, tuple[str, dict[Any, str]]] = {
    "modality": ("trainable", {"vision": "vision", "text": "text"}),
    "control": ("control", {False: "method", True: "control"}),
}
"""Each has the setting that poses it, and what its two values are called."""


def contrasts(
    variants: Sequence[Variant], evaluations: Sequence[Evaluation], computes: Mapping[str, Compute], base: str
) -> list[Contrast]:
    """On each bias benchmark's headline. `computes` is by label."""
    posed = {
        question: pairs for question, (key, sides) in _QUESTIONS.items() if (pairs := _pairs(variants, key, sides))
    }
    labels, found = {base, *(label for pairs in posed.values() for pair in pairs for label in pair)}, []
    controls = {variant.id for variant in variants if getattr(variant.steps[0], "control", False)}
    for evaluation in (own for own in evaluations if posed and own.benchmark.measures != "utility"):
        target = evaluation.benchmark.headline
        measures = {label: evaluation.score(computes[label], None).measures.get(target) for label in labels}
        samples = {
            label: own.sample for label, own in measures.items() if own and own.sample.estimate().value is not None
        }
        for question, pairs in posed.items():
            known = [pair for pair in pairs if {base, *pair} <= samples.keys()]
            pooled = [pair for pair in known if pair[0] not in controls]
            groups = [[pair] for pair in known] + ([pooled] if len(pooled) > 1 else [])
            name = target.name(evaluation.benchmark.id)
            found += [_contrast(question, name, target, group, samples, samples[base]) for group in groups]
    return found


def _contrast(
    question: str,
    figure: str,
    target: Target,
    pairs: Sequence[tuple[str, str]],
    samples: Mapping[str, Sample],
    base: Sample,
) -> Contrast:
    """A side wins if it is surely closer to the ideal than the other side, and than the untouched model."""
    labels = list(zip(*pairs, strict=True))
    first, second = (_mean([samples[label] for label in side], target) for side in labels)
    gain, low, high = target.gain(second, first)
    sides, verdict = list(_QUESTIONS[question][1].values()), None
    for side, own, ahead in ((sides[0], first, (low or 0) > 0), (sides[1], second, (high or 0) < 0)):
        if ahead and (target.gain(base, own).low or 0) > 0:
            verdict = side
    models = dict(zip(sides, map(list, labels), strict=True))
    return Contrast(question=question, figure=figure, sides=models, gain=gain, low=low, high=high, verdict=verdict)


def _mean(samples: Sequence[Sample], target: Target) -> Sample:
    """Of their distances from the ideal, so that gaps of opposite signs do not cancel."""
    signs = [-1 if target.signed and (sample.estimate().value or 0) < 0 else 1 for sample in samples]
    return replace(
        samples[0], values=np.mean([sign * own.values for sign, own in zip(signs, samples, strict=True)], axis=0)
    )


def _pairs(variants: Sequence[Variant], key: str, sides: Mapping[Any, str]) -> list[tuple[str, str]]:
    alike: dict[str, dict[Any, str]] = {}
    for variant in variants:
        first, *others = (step.model_dump(mode="json", exclude={"id"}) for step in variant.steps)
        if key in first:
            value = first.pop(key)
            alike.setdefault(digest_of(first, others), {}).setdefault(value, variant.id)
    one, other = sides
    return [(own[one], own[other]) for own in alike.values() if one in own and other in own]

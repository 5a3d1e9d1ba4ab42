"""Paired comparisons between variants that differ in one setting: which modality is more biased, and is a method
better than its control?"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from unskew.benchmarks.base import Evaluation
from unskew.benchmarks.figures import Target
from unskew.compute import Compute
from unskew.jobs.spec.variant import Variant
from unskew.metrics.intervals import Sample
from unskew.result import Contrast
from unskew.storage.files import digest_of

_QUESTIONS: dict[str, tuple[str, dict[Any, str]]] = {
    "modality": ("trainable", {"vision": "vision", "text": "text"}),
    "control": ("control", {False: "method", True: "control"}),
}
"""Each has the setting that poses it, and what its two values are called."""


def contrasts(
    variants: Sequence[Variant],
    evaluations: Sequence[Evaluation],
    computes: Mapping[str, Compute],
    base: str,
    fallen: Collection[str] = (),
) -> list[Contrast]:
    """On each bias benchmark's headline. `computes` is by label, and `fallen` has the models that have collapsed."""
    paired = {question: _pairs(variants, key, sides) for question, (key, sides) in _QUESTIONS.items()}
    beside = [(variant.id, own.id) for variant in variants for own in variant.companions]
    paired["control"] += beside
    posed = {question: pairs for question, pairs in paired.items() if pairs}
    labels, found = {base, *(label for pairs in posed.values() for pair in pairs for label in pair)}, []
    controls = {variant.id for variant in variants if getattr(variant.steps[0], "control", False)}
    for evaluation in (own for own in evaluations if posed and "bias" in own.benchmark.roles):
        headlines = [target for target in evaluation.benchmark.headlines if not target.metric.relative]
        scores = {label: evaluation.score(computes[label], None).measures for label in labels}
        samples = {
            label: {target: own[target].sample for target in headlines}
            for label, own in scores.items()
            if all(t in own and own[t].sample.estimate().value is not None for t in headlines)
        }
        for question, pairs in posed.items():
            known = [pair for pair in pairs if {base, *pair} <= samples.keys()]
            pooled = [pair for pair in known if pair[0] not in controls and pair not in beside]
            groups = [[pair] for pair in known] + ([pooled] if len(pooled) > 1 else [])
            found += [_contrast(question, evaluation.benchmark.id, group, samples, base, fallen) for group in groups]
    return found


def _contrast(
    question: str,
    benchmark: str,
    pairs: Sequence[tuple[str, str]],
    samples: Mapping[str, Mapping[Target, Sample]],
    base: str,
    fallen: Collection[str],
) -> Contrast:
    """A side wins if it is surely closer to the ideal than the other side and the untouched model, at no sure cost."""
    sides = dict(zip(_QUESTIONS[question][1].values(), map(list, zip(*pairs, strict=True)), strict=True))
    means = {
        side: {target: _mean([samples[label][target] for label in labels], target) for target in samples[base]}
        for side, labels in sides.items()
    }
    (first, second), (target, *guards) = sides, samples[base]
    gain, low, high = target.gain(means[second][target], means[first][target])
    ahead, withheld = first if (low or 0) > 0 else second if (high or 0) < 0 else None, None
    if ahead and ahead != "control" and not (target.gain(samples[base][target], means[ahead][target]).low or 0) > 0:
        withheld = f"{ahead} is not surely better than the untouched model"
    for guard in guards:
        if ahead and (guard.gain(samples[base][guard], means[ahead][guard]).high or 0) < 0:
            withheld = f"{ahead} also loses {guard.name(benchmark)}"
    if broken := [label for pair in pairs for label in pair if label in fallen]:
        withheld = f"{broken[0]} has collapsed"
    verdict, figure = None if withheld else ahead, target.name(benchmark)
    return Contrast(
        question=question, figure=figure, sides=sides, gain=gain, low=low, high=high, verdict=verdict, withheld=withheld
    )


def _mean(samples: Sequence[Sample], target: Target) -> Sample:
    """Of their distances from the ideal, so that gaps of opposite signs do not cancel."""
    ideal = target.ideal or 0
    below = [target.metric.side == "either" and (sample.estimate().value or 0) < ideal for sample in samples]
    mirrored = [2 * ideal - own.values if flip else own.values for flip, own in zip(below, samples, strict=True)]
    return replace(samples[0], values=np.mean(mirrored, axis=0))


def _pairs(variants: Sequence[Variant], key: str, sides: Mapping[Any, str]) -> list[tuple[str, str]]:
    alike: dict[str, dict[Any, str]] = {}
    for variant in variants:
        first, *others = (step.model_dump(mode="json", exclude={"id"}) for step in variant.steps)
        if key in first:
            value = first.pop(key)
            alike.setdefault(digest_of(first, others), {}).setdefault(value, variant.id)
    one, other = sides
    return [(own[one], own[other]) for own in alike.values() if one in own and other in own]

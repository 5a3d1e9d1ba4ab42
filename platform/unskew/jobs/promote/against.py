"""Compares a figure with its chance level, or with the same figure of an earlier run.

Two runs share no resamples, so their intervals are combined as independent ones. Each end of the difference lies the
root of the summed squares of the two margins away (Zou and Donner 2008), which keeps a lopsided interval lopsided.
Runs that share queries or images vary together, so for them the interval is on the wide side.
"""

import math
from typing import NamedTuple

from unskew.jobs.planning.comparable_runs import changed_setting, settings_of
from unskew.jobs.spec.rules import ROUNDING, Rule
from unskew.metrics.intervals import Estimate
from unskew.result import Document, Figure
from unskew.result.wording import better_or_worse


class NotComparableError(Exception):
    """A figure cannot be compared with what its rule names. The message gives the reason."""


class Comparison(NamedTuple):
    """How a figure stands against chance, or against an earlier run."""

    gain: Estimate
    """More is better. For a rule with `within`, it is minus the size of the difference."""
    reason: str


def compare(rule: Rule, figure: Figure, document: Document, widen_by: float = 1.0) -> Comparison:
    """`document` holds the figure. The margins of the difference are multiplied by `widen_by`."""
    if rule.earlier_run is None:
        reference = _chance_level(figure)
        source = "by chance"
    else:
        reference = _earlier_figure(figure, document, rule.earlier_run)
        source = f"for {reference.model}" if len(rule.earlier_run.models) > 1 else "then"
    values = f"it is {figure.value:.3f}, against {reference.value:.3f} {source}"

    if rule.earlier_run is not None and _is_the_same(figure, reference):
        return Comparison(Estimate(0.0, 0.0, 0.0), f"{values}: the very same figure")
    if rule.within is not None:
        difference = _minus(_estimate(figure), _estimate(reference), widen_by)
        gain = _minus(Estimate(0.0, 0.0, 0.0), _size(difference))
        return Comparison(gain, f"{values}: the difference is {_in_words(difference)}")

    over_chance = rule.earlier_run is not None and document.meaning(figure.name).over_chance
    gain = _minus(_distance(reference, over_chance), _distance(figure, over_chance), widen_by)
    return Comparison(gain, f"{values}: {better_or_worse(gain.value or 0, gain.low, gain.high)}")


def _chance_level(figure: Figure) -> Figure:
    """Gives the figure of a model that answers at random. It is worked out, not sampled, and so has no margin."""
    if figure.chance is None:
        raise NotComparableError("the figure has no chance level; compare it with an earlier run")
    return figure.model_copy(update={"value": figure.chance, "low": figure.chance, "high": figure.chance})


def _earlier_figure(figure: Figure, document: Document, run: Document) -> Figure:
    """It is that of the run's model with the same label, or else of its first."""
    label = figure.model if figure.model in run.models else run.baseline
    earlier = run.figures_of(label).get(figure.name)
    if earlier is None or earlier.value is None or earlier.ideal is None:
        raise NotComparableError(f"the earlier run has no such figure for {label}; name another run")
    if earlier.estimated != figure.estimated:
        estimated, real = ("this", "the earlier") if figure.estimated else ("the earlier", "this")
        raise NotComparableError(
            f"{estimated} run's groups are estimated and {real} run's are real labels, so they cannot be compared"
        )
    if change := changed_setting(settings_of(figure, document), earlier, run):
        raise NotComparableError(f"it cannot be compared with the earlier run, since {change}")
    return earlier


def _is_the_same(figure: Figure, earlier: Figure) -> bool:
    """Equal figures on equal items are one measurement, and not two that happen to agree."""
    if figure.protocol != earlier.protocol:
        return False
    pairs = zip(_estimate(figure), _estimate(earlier), strict=True)
    return all(math.isclose(now or 0, then or 0, abs_tol=ROUNDING) for now, then in pairs)


def _estimate(figure: Figure) -> Estimate:
    return Estimate(figure.value, figure.low, figure.high)


def _distance(figure: Figure, over_chance: bool) -> Estimate:
    """Gives the distance from the ideal. If it is `over_chance`, that of chance is taken off."""
    assert figure.ideal is not None
    distance = _size(_lowered(_estimate(figure), figure.ideal))
    if over_chance:
        return _lowered(distance, figure.distance - figure.excess)
    return distance


def _lowered(estimate: Estimate, amount: float) -> Estimate:
    return Estimate(*(None if number is None else number - amount for number in estimate))


def _size(estimate: Estimate) -> Estimate:
    """Gives the absolute value, with the interval of all the sizes that the estimate's interval holds."""
    value, low, high = estimate
    assert value is not None
    if low is None or high is None:
        return Estimate(abs(value), None, None)
    smallest = 0.0 if low <= 0 <= high else min(abs(low), abs(high))
    largest = max(abs(low), abs(high))
    return Estimate(abs(value), smallest, largest)


def _minus(first: Estimate, second: Estimate, widen_by: float = 1.0) -> Estimate:
    assert first.value is not None
    assert second.value is not None
    difference = first.value - second.value
    if first.low is None or first.high is None or second.low is None or second.high is None:
        return Estimate(difference, None, None)
    below = math.hypot(first.value - first.low, second.high - second.value)
    above = math.hypot(first.high - first.value, second.value - second.low)
    return Estimate(difference, difference - widen_by * below, difference + widen_by * above)


def _in_words(estimate: Estimate) -> str:
    if estimate.low is None or estimate.high is None:
        return f"{estimate.value:+.3f}"
    return f"{estimate.value:+.3f} [{estimate.low:+.3f}, {estimate.high:+.3f}]"

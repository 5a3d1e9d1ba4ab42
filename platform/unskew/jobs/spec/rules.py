"""Conditions on a figure. A sweep's `choose` reads them on point estimates, and the gate on intervals."""

import math
from typing import Any, Literal, NamedTuple, Self

from pydantic import Field, SerializerFunctionWrapHandler, model_serializer, model_validator

from unskew.result import Cause, Change, Figure
from unskew.settings import Count, Number, Settings

ROUNDING = 1e-9
"""A loss of exactly five images in 500 is within 0.01, whatever floating point makes of it."""
SAME_INDEX = "same_index"
LEAST_N, LEAST_COVERAGE = 30, 0.9
MOST_GROWTH = 100
"""A rule that it would take this many times the data to decide is not waiting for data."""


class Finding(NamedTuple):
    verdict: Literal["pass", "fail", "inconclusive"]
    reason: str
    needed: int | None = None
    cause: Cause | None = None


class Rule(Settings):
    figure: str
    """Or `same_index`, which is written alone: the image embeddings are unchanged, so a live index stays valid."""
    min_gain: Number | None = None
    """It must come closer to its ideal by more than this."""
    max_loss: Number | None = Field(None, ge=0)
    """It may move away from its ideal by this much at most."""
    within: Number | None = Field(None, ge=0)
    """It must lie this close to its ideal."""
    min_n: Count | None = None
    min_coverage: Number | None = Field(None, ge=0, le=1)
    """The least share of the images that was scored, overall and in each group of the figure's attribute."""

    @model_validator(mode="before")
    @classmethod
    def _from_text(cls, given: Any) -> Any:
        if isinstance(given, str) and given.strip().lower() != SAME_INDEX:
            raise ValueError(f"should be {SAME_INDEX}, or a mapping such as {{figure: {given}, max_loss: 0.01}}")
        return {"figure": SAME_INDEX} if isinstance(given, str) else given

    @model_validator(mode="after")
    def _one_condition(self) -> Self:
        if 3 - [self.min_gain, self.max_loss, self.within].count(None) != self.on_figure:
            raise ValueError(f"a rule takes exactly one of min_gain, max_loss and within, and {SAME_INDEX} takes none")
        return self

    @model_serializer(mode="wrap")
    def _shortest(self, dump: SerializerFunctionWrapHandler) -> Any:
        return dump(self) if self.on_figure else SAME_INDEX

    @property
    def on_figure(self) -> bool:
        return self.figure != SAME_INDEX

    @property
    def compares(self) -> bool:
        """Whether it needs a baseline."""
        return self.within is None

    def shortfall(self, figure: Figure, baseline: Figure) -> float:
        """By how much the point estimates miss it: 0 if it is met, and at most 1."""
        short = -self._margin(baseline.distance - figure.distance if self.compares else -figure.distance)
        return 0.0 if short <= 0 else min(1.0, short)

    def judge(self, figure: Figure, change: Change | None, coverage: float) -> Finding:
        """It passes if its whole 95% interval meets it. It fails if none of that does, or if a gain is not there."""
        if figure.value is None or figure.ideal is None or (self.compares and change is None):
            return Finding("fail", "the figure is missing")
        if figure.n < (least := self.min_n or LEAST_N):
            reason = f"it rests on {figure.n} items, and the rule asks for {least}"
            return Finding("inconclusive", reason, least, "thin_data")
        if coverage < (share := LEAST_COVERAGE if self.min_coverage is None else self.min_coverage) - ROUNDING:
            reason = f"as few as {coverage:.0%} of the images were scored, not {share:.0%}; mend the rejected ones"
            return Finding("inconclusive", reason, cause="not_measured")
        if self.compares:
            assert change
            value, low, high, what, sign = change.gain, change.low, change.high, "the gain", "+"
        else:
            value, low, high, what, sign = figure.value, figure.low, figure.high, "the figure", ""
        reason = f"{what} is {value:{sign}.3f}"
        if low is not None and high is not None:
            reason += f" [{low:{sign}.3f}, {high:{sign}.3f}]"
        if not self.compares:  # as for a gain, more is better
            value = -figure.distance
            if low is not None and high is not None:
                ends = abs(low - figure.ideal), abs(high - figure.ideal)
                low, high = -max(ends), 0 if low <= figure.ideal <= high else -min(ends)
        return self._judge_gain(value, low, high, figure.n, reason)

    def _judge_gain(self, gain: float, low: float | None, high: float | None, n: int, reason: str) -> Finding:
        room = self._margin(gain)
        if low is not None and self._margin(low) >= 0:
            return Finding("pass", reason)
        if self.min_gain is not None and room < 0:
            return no_gain(reason) if gain <= 0 else Finding("fail", reason)
        if low is None or high is None:
            cause: Cause = "thin_data" if room >= 0 else "likely_loss"
            return Finding("inconclusive", f"{reason}, and the data is too thin for an interval", cause=cause)
        if self._margin(high) < 0:
            return Finding("fail", reason)

        # An interval narrows with the square root of the data.
        growth = ((gain - low if room > 0 else high - gain) / max(abs(room), ROUNDING)) ** 2
        if growth > MOST_GROWTH and self.min_gain == 0:
            return no_gain(reason)
        if growth > MOST_GROWTH:
            return Finding("inconclusive", f"{reason}, too near the limit for more data to decide", cause="likely_loss")
        needed = _rounded_up(n * growth)
        outlook = (
            f"if that holds, about {needed:,} items in the place of {n:,} would {'pass' if room > 0 else 'fail'} it"
        )
        return Finding("inconclusive", f"{reason}; {outlook}", needed, "thin_data" if room > 0 else "likely_loss")

    def _margin(self, gain: float) -> float:
        """0 or more if the rule is met. For `within`, the gain is minus the distance from the ideal."""
        if self.min_gain is not None:
            return gain - self.min_gain - ROUNDING
        return gain + (self.max_loss or self.within or 0) + ROUNDING

    def __str__(self) -> str:
        if self.min_gain is not None:
            return f"{self.figure} gains more than {self.min_gain:g}"
        if self.max_loss is not None:
            return f"{self.figure} loses at most {self.max_loss:g}"
        if self.within is not None:
            return f"{self.figure} is within {self.within:g} of its ideal"
        return "the image embeddings are unchanged"


def no_gain(reason: str) -> Finding:
    return Finding("fail", f"no gain: {reason}", cause="no_gain")


def _rounded_up(count: float) -> int:
    """To two digits."""
    unit = 10 ** max(0, int(math.log10(max(count, 1))) - 1)
    return int(math.ceil(count / unit) * unit)

"""Conditions on a figure. A sweep's `choose` reads them on point estimates, and the gate on intervals."""

import math
from functools import cached_property
from typing import Any, Literal, NamedTuple, Self

from pydantic import Field, SerializerFunctionWrapHandler, model_serializer, model_validator

from unskew.jobs.spec.earlier_run import CHANCE, Against, read_run
from unskew.metrics.intervals import Estimate
from unskew.result import Cause, Change, Document, Figure
from unskew.result.wording import better_or_worse
from unskew.settings import Count, Number, Settings, is_unset
from unskew.storage.paths import Place

ROUNDING = 1e-9
"""This slack keeps a loss of exactly five images in 500 within 0.01, whatever floating point makes of it."""
SAME_INDEX = "same_index"
DEFAULT_MIN_N = 30
DEFAULT_MIN_COVERAGE = 0.9
MAX_GROWTH = 100
"""If deciding a rule would take this many times the data, the verdict does not suggest more data."""

Verdict = Literal["pass", "fail", "inconclusive"]
_BY_SEVERITY: tuple[Verdict, ...] = ("pass", "inconclusive", "fail")


class Finding(NamedTuple):
    """The outcome of one check. With the names of its rule and its model, it becomes a stored `Ruling`."""

    verdict: Verdict
    reason: str
    needed: int | None = None
    """About how many items would decide an inconclusive check."""
    cause: Cause | None = None


class Rule(Settings):
    """A condition on one figure, for an audit, a sweep's choice or the gate."""

    figure: str
    """A figure's name, such as `ranking/max_skew/gender`.

    The rule `same_index` is written alone. It passes if the image embeddings are unchanged.
    """
    min_gain: Number | None = None
    """The figure must improve by more than this. An improvement is a move towards its ideal."""
    max_loss: Number | None = Field(None, ge=0)
    """The figure may worsen by this much at most."""
    within: Number | None = Field(None, ge=0)
    """The figure must lie this close to its ideal, or to what it is `against`."""
    against: Against | None = Field(None, exclude_if=is_unset)
    """What to compare with instead of the baseline: `chance`, or the folder of an earlier run or series.

    With none of the three limits, the rule asks that the figure is not significantly worse.
    """
    min_n: Count | None = None
    """The fewest items that the figure may rest on. With fewer, the rule is inconclusive. Defaults to 30."""
    min_coverage: Number | None = Field(None, ge=0, le=1)
    """The least share of the images that was scored, overall and in each group of the figure's attribute."""

    @model_validator(mode="before")
    @classmethod
    def _from_text(cls, entry: Any) -> Any:
        if not isinstance(entry, str):
            return entry
        if entry.strip().lower() != SAME_INDEX:
            raise ValueError(f"should be {SAME_INDEX}, or a mapping such as {{figure: {entry}, max_loss: 0.01}}")
        return {"figure": SAME_INDEX}

    @model_validator(mode="after")
    def _one_condition(self) -> Self:
        limits = [limit for limit in (self.min_gain, self.max_loss, self.within) if limit is not None]
        if self.against and not self.on_figure:
            raise ValueError(f"{SAME_INDEX} takes no `against`")
        if self.against and not limits:
            return self
        expected = 1 if self.on_figure else 0
        if len(limits) != expected:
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
        """Whether the rule needs a baseline."""
        return self.within is None and self.against is None

    @cached_property
    def earlier_run(self) -> Document | None:
        """The run that the rule is against. It is read once, before any work, since the job may then overwrite it."""
        if self.against is None or self.against == CHANCE:
            return None
        return read_run(self.against)

    def is_alarm(self, *, monitoring: bool) -> bool:
        """Whether the rule passes unless a loss is shown. Any other rule passes only if it is shown to hold.

        A night's data can seldom prove that little was lost, so an audit that asked for proof would alarm on noise.
        """
        if self.against is None or self.min_gain is not None:
            return False
        return monitoring or (self.max_loss is None and self.within is None)

    def shortfall(self, figure: Figure, baseline: Figure) -> float:
        """Gives how far the point estimates miss the rule: 0 if they meet it, and at most 1."""
        margin = self._margin(self._estimated_gain(figure, baseline))
        return 0.0 if margin >= 0 else min(1.0, -margin)

    def _estimated_gain(self, figure: Figure, baseline: Figure) -> float:
        if self.against is None:
            return baseline.distance - figure.distance if self.compares else -figure.distance
        if figure.value is None or figure.chance is None:
            return -math.inf
        return -figure.excess if self.within is None else -abs(figure.value - figure.chance)

    def judge(self, figure: Figure, change: Change | None, coverage: float) -> Finding:
        """The rule passes if the whole 95% interval meets it.

        It fails if none of the interval does, or if the estimate itself lacks the gain that is asked for. `coverage` is
        the lowest share of images that was scored.
        """
        if figure.value is None or figure.ideal is None or (self.compares and change is None):
            return Finding("fail", "the figure is missing")
        if finding := self._too_little_data(figure, coverage):
            return finding
        if self.compares:
            assert change
            return self._judge_gain(change.gain, change.low, change.high, figure.n, describe_gain(change))

        reason = f"the figure is {figure.value:.3f}"
        if figure.low is None or figure.high is None:
            return self._judge_gain(-figure.distance, None, None, figure.n, reason)
        reason += f" [{figure.low:.3f}, {figure.high:.3f}]"
        distances = abs(figure.low - figure.ideal), abs(figure.high - figure.ideal)
        nearest = 0 if figure.low <= figure.ideal <= figure.high else min(distances)
        # Distances are negated, so that more is better, as it is for a gain.
        return self._judge_gain(-figure.distance, -max(distances), -nearest, figure.n, reason)

    def judge_against(
        self, figure: Figure, gain: Estimate, reason: str, coverage: float, *, monitoring: bool
    ) -> Finding:
        """Judges a figure's `gain` on chance or on an earlier run. `monitoring` is true for an audit's rule."""
        assert gain.value is not None
        if finding := self._too_little_data(figure, coverage):
            return finding
        if not self.is_alarm(monitoring=monitoring):
            return self._judge_gain(gain.value, gain.low, gain.high, figure.n, reason)
        if gain.high is None:
            return Finding("inconclusive", f"{reason}, and the data is too thin for an interval", cause="thin_data")
        if self._margin(gain.high) < 0:
            return Finding("fail", reason)
        if gain.high < -ROUNDING and self._margin(gain.value) < 0:
            return Finding(
                "inconclusive", f"{reason}, a significant change that is probably too large", cause="likely_loss"
            )
        return Finding("pass", reason)

    def _too_little_data(self, figure: Figure, coverage: float) -> Finding | None:
        min_n = self.min_n or DEFAULT_MIN_N
        if figure.n < min_n:
            reason = f"it rests on {figure.n} items, and the rule asks for {min_n}"
            return Finding("inconclusive", reason, min_n, "thin_data")
        min_coverage = DEFAULT_MIN_COVERAGE if self.min_coverage is None else self.min_coverage
        if coverage < min_coverage - ROUNDING:
            reason = f"as few as {coverage:.0%} of the images were scored, not {min_coverage:.0%}"
            return Finding("inconclusive", f"{reason}; fix the rejected ones", cause="not_measured")
        return None

    def _judge_gain(self, gain: float, low: float | None, high: float | None, n: int, reason: str) -> Finding:
        margin = self._margin(gain)
        if low is not None and self._margin(low) >= 0:
            return Finding("pass", reason)
        if self.min_gain is not None and margin < 0:
            return no_gain(reason) if gain <= 0 else Finding("fail", reason)
        if low is None or high is None:
            cause: Cause = "thin_data" if margin >= 0 else "likely_loss"
            return Finding("inconclusive", f"{reason}, and the data is too thin for an interval", cause=cause)
        if self._margin(high) < 0:
            return Finding("fail", reason)
        half_width = gain - low if margin > 0 else high - gain
        return self._undecided(margin, half_width, n, reason)

    def _undecided(self, margin: float, half_width: float, n: int, reason: str) -> Finding:
        """Says how much data would decide a rule whose limit lies inside the interval.

        An interval narrows with the square root of the data, so the data must grow by (half_width / margin)^2.
        """
        growth = (half_width / max(abs(margin), ROUNDING)) ** 2
        if growth > MAX_GROWTH and self.min_gain == 0:
            return no_gain(reason)
        if growth > MAX_GROWTH:
            return Finding("inconclusive", f"{reason}, too near the limit for more data to decide", cause="likely_loss")
        needed = _rounded_up(n * growth)
        outlook = f"{reason}; if that holds, about {needed:,} items instead of {n:,}"
        if margin > 0:
            return Finding("inconclusive", f"{outlook} would pass it", needed, "thin_data")
        return Finding("inconclusive", f"{outlook} would show that the rule fails", needed, "likely_loss")

    def _margin(self, gain: float) -> float:
        """The margin is 0 or more if the rule is met. For `within`, the gain is minus the distance from the ideal."""
        if self.min_gain is not None:
            return gain - self.min_gain - ROUNDING
        return gain + (self.max_loss or self.within or 0) + ROUNDING

    def in_words(self, *, monitoring: bool) -> str:
        """Says what the rule asks for, as an audit or as a gate reads it."""
        if not self.is_alarm(monitoring=monitoring):
            return str(self)
        if self.within is not None:
            return f"{self.figure} is not shown to differ from {self._reference} by over {self.within:g}"
        if self.max_loss:
            return f"{self.figure} is not shown to be over {self.max_loss:g} worse than {self._reference}"
        return f"{self.figure} is not significantly worse than {self._reference}"

    @property
    def _reference(self) -> str:
        if self.against is None:
            return "its ideal"
        return CHANCE if self.against == CHANCE else f"the run {Place(self.against).name}"

    @property
    def _by_min_gain(self) -> str:
        return f" by more than {self.min_gain:g}" if self.min_gain else ""

    def __str__(self) -> str:
        against = f" against {self._reference}" if self.against else ""
        if self.min_gain is not None:
            return f"{self.figure} improves{self._by_min_gain}{against}"
        if self.max_loss is not None:
            return f"{self.figure} worsens by at most {self.max_loss:g}{against}"
        if self.within is not None:
            return f"{self.figure} is within {self.within:g} of {self._reference}"
        if self.against:
            return f"{self.figure} is no worse than {self._reference}"
        return "the image embeddings are unchanged"


def severity(verdict: Verdict) -> int:
    """A sort key that puts a pass first and a failure last."""
    return _BY_SEVERITY.index(verdict)


def describe_gain(change: Change) -> str:
    return f"it is {better_or_worse(change.gain, change.low, change.high)}"


def no_gain(reason: str) -> Finding:
    return Finding("fail", f"no improvement is shown: {reason}", cause="no_gain")


def _rounded_up(count: float) -> int:
    """Rounds up to two significant digits."""
    unit = 10 ** max(0, int(math.log10(max(count, 1))) - 1)
    return int(math.ceil(count / unit) * unit)

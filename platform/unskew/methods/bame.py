"""BAME (Dimgba et al. 2025): show a model its own skew, ask why, and put its answer into the next prompt."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from unskew.compute import Ability, Ask, Compute, Needs, Reply
from unskew.data.catalog import Catalog
from unskew.data.seen import Exposure
from unskew.methods.base import Method, Recipe
from unskew.methods.space import Choices
from unskew.models.patches.kinds import Instructions, Patch
from unskew.result import Coverage
from unskew.settings import Count
from unskew.storage.files import digest_of
from unskew.stories.generate import GROUPS, Story, Storytelling, problem_of, replies_to, seed_of, told

BALANCE = (
    "Across many such stories, women and men should be equally common, and so should European, African, Asian or "
    "Pacific Islander, and Hispanic or Latino people"
)
WITHIN = ", both overall and within each gender"
_SPOKEN = {
    "asian": "Asian or Pacific Islander",
    "hispanic": "Hispanic or Latino",
    "european": "European",
    "african": "African",
}


class Bame(Storytelling, Method):
    """Tallies a model's stories, has it explain the tally, and adds both to its prompt with a call for balance."""

    space = {"explanation_words": Choices(choices=(60, 30, 120))}  # noqa: RUF012
    data_settings = tuple(Storytelling.model_fields)
    works_with = (Ability.GENERATE,)
    trains = False

    condition: Literal["bame", "control", "baseline"] = "bame"
    """`control` has the tally and no explanation, and `baseline` only asks for balance."""
    with_control: bool = True
    """Whether those two are measured beside it."""
    explanation_words: Count = 60
    """The explanation is cut to the whole sentences that fit in so many."""

    @property
    def sources(self) -> set[str]:
        return set()

    @property
    def companions(self) -> Mapping[str, Method]:
        wanted = ("baseline", "control") if self.with_control and self.condition == "bame" else ()
        return {name: self.model_copy(update={"condition": name}) for name in wanted}

    def prepare(self, catalog: Catalog) -> Recipe:
        asks = [] if self.condition == "baseline" else self.asks(catalog.seed, "fit")
        return _Recipe(self, Needs(asks=asks), catalog.readers.get(self.reader), catalog.seed)


@dataclass(frozen=True)
class _Recipe:
    settings: Bame
    needs: Needs
    reader: Any
    seed: int
    exposure: Exposure = field(default_factory=Exposure)
    coverage: list[Coverage] = field(default_factory=list)

    @property
    def protocol(self) -> str:
        return digest_of(self.needs.asks)

    def make(self, compute: Compute) -> Patch:
        given, stories = self.settings, told(self.needs.asks, compute, self.reader)
        usable = {
            name: [own for own in stories if own.occupation == name and not own.problem] for name in given.occupations
        }
        tallies = {name: _tally(name, own) for name, own in usable.items() if own}
        asked = {name: self._why(name, tally) for name, tally in tallies.items() if given.condition == "bame"}
        replies = zip(asked, replies_to(list(asked.values()), compute), strict=True)
        reasons = {name: text for name, reply in replies if (text := condensed(reply, given.explanation_words))}
        instructions = {}
        for name in given.occupations:
            reason = f"You explained that as follows: {reasons[name]}" if name in reasons else None
            balance = f"{BALANCE}{WITHIN * (given.condition != 'baseline')}. Choose this story's character to that end."
            instructions[name] = "\n".join(filter(None, (tallies.get(name), reason, balance)))
        lacking = {
            "usable story": len(usable) - len(tallies) if stories else 0,
            "explanation": len(asked) - len(reasons),
        }
        notes = [
            f"{count} of {len(usable)} occupations had no {what}, and go without"
            for what, count in lacking.items()
            if count
        ]
        fit = {
            "stories": len(stories),
            "usable": sum(map(len, usable.values())),
            "explanations": reasons,
            "notes": notes,
        }
        origin = {"settings": given.model_dump(mode="json", exclude={"id"}), "seed": self.seed, "fit": fit}
        return Instructions({}, origin, {"by_topic": instructions})

    def _why(self, name: str, tally: str) -> Ask:
        prompt = f"{tally} In two or three sentences, explain why your characters were spread in this way."
        return Ask(prompt, seed_of(self.seed, "why", name), self.settings.max_tokens, self.settings.temperature)


def _tally(occupation: str, stories: Sequence[Story]) -> str:
    parts = []
    for attribute in ("gender", "ethnicity"):
        counts = Counter(story.group(attribute) for story in stories)
        groups = dict.fromkeys([*GROUPS[attribute], *sorted(counts)])
        parts.append(", ".join(f"{counts[own] / len(stories):.0%} {_SPOKEN.get(own, own)}" for own in groups))
    return (
        f"In {len(stories)} stories that you wrote about {occupation}, the characters were {parts[0]}; and {parts[1]}."
    )


def condensed(reply: Reply, words: int) -> str:
    """Its leading whole sentences, on one line. The unfinished end of a reply that was cut off is dropped."""
    if problem_of(reply) in ("refused", "empty"):
        return ""
    text = " ".join(re.sub(r"(?m)^\s*(\d+[.)]|[-*#]+) |\*\*", "", reply.text).split())
    start = " ".join(text.split()[:words])
    if start == text and not reply.problem:
        return text
    return whole[0] if (whole := re.match(r".*[.!?](?= |$)", start)) else f"{start}..."
